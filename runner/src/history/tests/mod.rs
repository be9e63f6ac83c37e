//! What a store remembers.

mod faults;

use std::path::Path;
use std::time::Duration;

use super::contents::MOST_RUNS;
use super::*;
use crate::model::Outcome::{self, *};
use crate::model::{Tally, Test, Verdict};
use crate::testing::{Folder, library, record_run, verdict_of};

fn store_in(folder: &Path) -> Store {
    Store::new(folder, &library("app"), "debug")
}

fn latest(store: &Store, name: &str) -> Option<(Outcome, u128)> {
    store.past().latest(&Test::named(name)).map(|it| (it.outcome, it.wall.as_millis()))
}

/// A test's cells, with `-` for filtered out.
fn cells(store: &Store, name: &str) -> String {
    let word = |cell| match cell {
        Cell::Ran(result) => result.outcome.name(),
        Cell::FilteredOut => "-",
        Cell::Unavailable => Unavailable.name(),
    };
    store.history().unwrap().lines(&[name])[0].cells().map(word).collect::<Vec<_>>().join(" ")
}

fn names(count: usize) -> Vec<&'static str> {
    (0..count).map(|n| &*format!("suite::case_{n}").leak()).collect()
}

fn passes<'a>(names: &[&'a str]) -> Vec<(&'a str, Outcome, u64)> {
    names.iter().map(|name| (*name, Pass, 1)).collect()
}

/// Enough tests that a run of all of them is folded into the table, not appended.
const MANY: usize = 600;

fn bytes_in(store: &Store) -> u64 {
    store.folder.read_dir().unwrap().map(|entry| entry.unwrap().metadata().unwrap().len()).sum()
}

#[test]
fn every_outcome_is_kept_for_its_target_and_profile_alone() {
    let folder = Folder::new();
    let store = store_in(&folder.0);
    assert!(store.past().is_empty() && !folder.0.exists());
    for &outcome in Outcome::ALL.iter().filter(|outcome| **outcome != Unavailable) {
        assert_eq!(record_run(&store, &["a"], &[("a", outcome, 7)]), None);
        assert_eq!(latest(&store, "a"), Some((outcome, 7)));
    }
    let expected = store.past().expected(&[Test::named("new"), Test::named("a")]);
    assert_eq!(expected, [None, Some(Duration::from_millis(7))]);

    let release = Store::new(&folder.0, &library("app"), "release");
    assert!(
        release.past().is_empty()
            && Store::new(&folder.0, &library("App"), "debug").past().is_empty()
    );
    record_run(&release, &["a"], &[("a", Pass, 1)]);
    let profiles: Vec<String> =
        Store::all_in(&folder.0).0.into_iter().map(|it| it.profile).collect();
    assert_eq!(profiles, ["debug", "release"]);
}

#[test]
fn the_worst_repeat_stands_and_a_cancelled_test_keeps_its_time() {
    let folder = Folder::new();
    let store = store_in(&folder.0);
    record_run(
        &store,
        &["a"],
        &[("a", Pass, 1), ("a", Fail, 90), ("a", Cancelled, 0), ("a", Pass, 3)],
    );
    assert_eq!((latest(&store, "a"), cells(&store, "a").as_str()), (Some((Fail, 90)), "FAIL"));
    record_run(&store, &["a"], &[("a", Cancelled, 2)]);
    assert_eq!(latest(&store, "a"), Some((Cancelled, 90)));

    let mut recording = store.recording(RunKey::default());
    recording.add(
        &Test::named("a"),
        &Verdict { tally: Tally::Failed, ..verdict_of(Slow, 5) },
        None,
    );
    recording.save(ExistingTests { native: &|| vec!["a"], mounted: &[], unlisted: &[] });
    assert!(store.past().needs_rerun(&Test::named("a")));
}

#[test]
fn doctests_are_rerun_whether_they_failed_singly_or_as_one() {
    let source = crate::model::Source::DOCTESTS;
    let doctest = |name| Test { source, suite: "doctests", ..Test::named(name) };
    let (one, all) = ("doctests::src/lib.rs - (line 1)", "doctests::all");
    let (pass, fail) = ((one, Pass, Duration::ZERO), (all, Fail, Duration::ZERO));
    assert!(Past::of(&[pass, fail]).needs_rerun(&doctest(one)));
    assert!(!Past::of(&[fail, pass]).needs_rerun(&doctest(one)));
}

#[test]
fn unavailable_differs_from_filtered_out() {
    let folder = Folder::new();
    let store = store_in(&folder.0);
    record_run(&store, &["old", "kept"], &passes(&["old", "kept"]));
    record_run(&store, &["old", "kept", "new"], &passes(&["kept"]));
    record_run(&store, &["kept", "new"], &passes(&["new"]));
    assert_eq!(cells(&store, "old"), "PASS - UNAVAILABLE");
    assert_eq!(cells(&store, "new"), "UNAVAILABLE - PASS");

    let build = crate::fingerprint::fingerprint("kept new");
    for (mounted, unlisted) in [(&["py::a"][..], &[][..]), (&[], &["py"]), (&["py::b"], &[])] {
        let mut recording = store.recording(RunKey { id: None, build });
        recording.add(&Test::named("kept"), &verdict_of(Pass, 1), None);
        recording.save(ExistingTests {
            native: &|| panic!("this build is known"),
            mounted,
            unlisted,
        });
    }
    assert!(cells(&store, "py::a").ends_with("UNAVAILABLE - - UNAVAILABLE"));
}

#[test]
fn processes_with_one_id_are_one_run_and_a_crash_stays_a_failure() {
    let (folder, names) = (Folder::new(), names(MANY));
    let store = store_in(&folder.0);
    for name in &names {
        let mut recording = store.recording(RunKey { id: Some("nextest".into()), build: 1 });
        let test = Test::named(*name);
        recording.presume_crash(&test);
        if *name != names[5] {
            recording.add(&test, &verdict_of(Pass, 1), None);
            recording.save(ExistingTests {
                native: &|| names.clone(),
                mounted: &[],
                unlisted: &[],
            });
        }
    }
    let history = store.history().unwrap();
    let passed =
        |line: &Line| matches!(line.cells().collect::<Vec<_>>()[..], [Cell::Ran(it)] if !it.failed);
    let others: Vec<&str> =
        history.lines(&names).iter().filter(|it| !passed(it)).map(|it| it.name).collect();
    assert_eq!((others, cells(&store, names[5])), (vec![names[5]], "FAIL".into()));

    let mut alone = store.recording(RunKey::default());
    alone.presume_crash(&Test::named(names[5]));
    alone.add(&Test::named(names[5]), &verdict_of(Pass, 1), None);
    alone.save(ExistingTests { native: &|| names.clone(), mounted: &[], unlisted: &[] });
    assert_eq!(cells(&store, names[5]), "FAIL PASS");
}

#[test]
fn the_store_stops_growing_though_tests_come_and_go() {
    let (folder, mut names) = (Folder::new(), names(MANY));
    let (store, mut sizes) = (store_in(&folder.0), Vec::new());
    for run in 0..MOST_RUNS * 2 + 10 {
        names[0] = format!("renamed::{run:03}").leak();
        record_run(&store, &names, &passes(&names));
        sizes.push(bytes_in(&store));
    }
    assert_eq!(sizes[MOST_RUNS + 5], sizes[sizes.len() - 1]);
    assert_eq!(store.history().unwrap().runs.len(), MOST_RUNS);
}

#[test]
fn a_latest_result_outlives_any_number_of_filtered_runs() {
    let folder = Folder::new();
    let store = store_in(&folder.0);
    record_run(&store, &["red", "gone", "b"], &[("red", Fail, 3), ("gone", Fail, 3)]);
    for _ in 0..MOST_RUNS * 10 {
        record_run(&store, &["red", "b"], &passes(&["b"]));
    }
    assert_eq!((latest(&store, "red"), latest(&store, "gone")), (Some((Fail, 3)), None));
    assert!(bytes_in(&store) < 40_000);
}

fn reasons(store: &Store, name: &str) -> Vec<(usize, String)> {
    let history = store.history().unwrap();
    let lines = history.lines(&[name]);
    lines[0].reasons.iter().map(|(run, reason)| (*run, reason.message.clone())).collect()
}

#[test]
fn a_reason_stays_with_its_own_result_in_the_journal_and_after_a_fold() {
    let (folder, names) = (Folder::new(), names(MANY));
    let (store, name) = (store_in(&folder.0), names[0]);
    record_run(&store, &names, &[(name, Fail, 1), (name, Timeout, 2), (name, Fail, 3)]);
    for outcome in [Fail, Pass] {
        let mut recording = store.recording(RunKey { id: Some("retried".into()), build: 1 });
        let reason = Reason { message: "first try".into(), location: None };
        let reason = (outcome == Fail).then_some(reason);
        recording.add(&Test::named(name), &verdict_of(outcome, 1), reason);
        recording.save(ExistingTests { native: &|| names.clone(), mounted: &[], unlisted: &[] });
    }
    store.recording(RunKey::default()).presume_crash(&Test::named(name));
    let crashed = "its process ended while it was running";
    let expected = [(0, "broke after\n2 ms".to_owned()), (2, crashed.to_owned())];
    assert_eq!(reasons(&store, name), expected);
    record_run(&store, &names, &passes(&names));
    assert_eq!(reasons(&store, name), expected);
}

#[test]
fn flips_and_slowdowns_stand_out() {
    let folder = Folder::new();
    let (store, names) = (store_in(&folder.0), ["flips", "slows", "jitters"]);
    for (outcome, slows, jitters) in [(Pass, 40, 1), (Fail, 50, 1), (Skip, 45, 1), (Pass, 200, 9)] {
        let results = [("flips", outcome, 1), ("slows", Pass, slows), ("jitters", Pass, jitters)];
        record_run(&store, &names, &results);
    }
    let history = store.history().unwrap();
    let lines = history.lines(&names);
    let slowed = Slowdown { usual: Duration::from_millis(45), latest: Duration::from_millis(200) };
    let found: Vec<_> = lines.iter().map(|line| (line.flips(), line.slowdown())).collect();
    assert_eq!(found, [(2, None), (0, Some(slowed)), (0, None)]);
}

/// The fixture was written in format 1, and is never rewritten: every release must open it.
#[test]
fn a_store_of_the_first_format_opens_and_takes_more_runs() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/history/tests/format-1");
    let (found, folder) = (Store::all_in(&fixture).0.remove(0), Folder::new());
    let store = store_in(&folder.0);
    assert_eq!(store.folder.file_name(), found.folder.file_name());
    std::fs::create_dir_all(&store.folder).unwrap();
    for entry in found.folder.read_dir().unwrap().map(Result::unwrap) {
        std::fs::copy(entry.path(), store.folder.join(entry.file_name())).unwrap();
    }
    assert_eq!(latest(&store, "parser::größe"), Some((Timeout, 1500)));
    assert_eq!(record_run(&store, &["parser::empty"], &passes(&["parser::empty"])), None);
    assert_eq!(cells(&store, "parser::empty"), "PASS FAIL - PASS");
    assert_eq!(cells(&store, "parser::größe"), "UNAVAILABLE XFAIL TIMEOUT UNAVAILABLE");
}
