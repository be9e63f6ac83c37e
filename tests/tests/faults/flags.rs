//! The flags and annotations that say how tests are run.

use std::collections::HashSet;

use crate::trial::*;

fn distinct(pids: impl IntoIterator<Item = u32>) -> usize {
    pids.into_iter().collect::<HashSet<_>>().len()
}

#[test]
fn isolation_decides_which_tests_share_a_process() {
    let pids = |tests: &[&str], flags: &[&str]| {
        let trial = Trial::new();
        let child =
            trial.start(trial.command(tests.to_vec()).env_remove("VERDICTS_XML").args(flags));
        let own = child.id();
        trial.finish(child).expect_code(0);
        (own, trial.ran().into_iter().map(|(_, pid)| pid).collect::<Vec<_>>())
    };
    let two = ["flags::first", "flags::last"];
    for mode in [SHARED, SHARED_BY_FOUR, WORKER, NONE] {
        let (own, shared) = pids(&two, mode);
        assert!(shared[0] == shared[1] && shared[0] != own);
    }
    assert_eq!(distinct(pids(&two, PROCESS).1), 2);
    let three = ["flags::first", "flags::isolated", "flags::last"];
    assert_eq!(distinct(pids(&three, WORKER).1), 3);
    let (_, shared) = pids(&three, SHARED);
    assert!(shared[0] == shared[2] && shared[0] != shared[1]);
    let annotated = [
        "crashes::should_panic_in_time",
        "flags::asks_for_main_thread",
        "flags::first",
        "late::victim_with_a_budget",
        "late::victim_with_a_bug",
    ];
    assert_eq!(distinct(pids(&annotated, SHARED_BY_FOUR).1), 1);
}

#[test]
fn the_main_thread_is_had_by_flag_or_annotation() {
    for mode in [SHARED, WORKER, PROCESS, NONE] {
        for (flags, outcome) in [(SHARED, "FAIL"), (MAIN_THREAD, "PASS")] {
            let expected =
                [("flags::asks_for_main_thread", "PASS"), ("flags::is_on_main_thread", outcome)];
            let trial = Trial::new();
            let run = trial.run(trial.command(expected.map(|it| it.0)).args(mode).args(flags));
            trial.expect_reports(&run, &expected);
        }
    }
}

#[test]
fn each_retry_has_a_fresh_process() {
    let test = "flags::passes_the_third_time";
    for mode in [SHARED, WORKER, PROCESS] {
        for (retries, outcome, code) in [(1, "FAIL", 101), (2, "FLAKY-PASS", 0)] {
            let trial = Trial::new();
            let mut command = trial.command(["a::passes", test]);
            let run = trial.run(command.arg(format!("--retries={retries}")).args(mode));
            trial.expect_reports(run.expect_code(code), &[("a::passes", "PASS"), (test, outcome)]);
            assert_eq!(distinct(trial.pids(test)), retries + 1);
        }
    }
}

#[test]
fn one_failed_round_fails_a_repeated_run() {
    let trial = Trial::new();
    let mut command = trial.command(["a::passes", "flags::passes_the_third_time"]);
    let summary = trial.run(command.arg("--repeat=4")).expect_code(101).events().pop().unwrap();
    assert_eq!([&summary["passed"], &summary["failed"]], [6, 2]);
    assert_eq!(tests::Junit::read(&trial.0.path("report.xml")).0.len(), 8);
    assert_eq!(distinct(trial.pids("a::passes")), 4);
}

#[test]
fn a_shuffled_order_is_repeated_by_its_seed() {
    let order = |flag: &str| {
        let trial = Trial::new();
        let mut command = trial.0.command();
        let run = trial.run(command.args(["--format=json", "--test-threads=1", "--under=a", flag]));
        let names: Vec<String> = trial.ran().into_iter().map(|(name, _)| name).collect();
        (names, run.events()[0]["shuffle_seed"].to_string())
    };
    let (shuffled, seed) = order("--shuffle");
    assert_eq!(order(&format!("--shuffle-seed={seed}")).0, shuffled);
    let (plain, (mut seeded, _)) = (order("--shuffle=false").0, order("--shuffle-seed=1"));
    assert!(plain.is_sorted() && !seeded.is_sorted());
    seeded.sort();
    assert_eq!(seeded, plain);
}

#[test]
fn fail_fast_starts_nothing_after_a_failure() {
    for (mode, culprit) in [
        (SHARED, "crashes::aborts"),
        (SHARED, "a::wear::t1"),
        (WORKER, "crashes::aborts"),
        (WORKER, "a::wear::t1"),
        (PROCESS, "a::wear::t1"),
        (NONE, "a::wear::t1"),
    ] {
        let trial = Trial::new();
        let run = trial.run(trial.among_neighbours(&[culprit]).arg("--fail-fast").args(mode));
        let mut expected = NEIGHBOURS.map(|(name, _)| (name, "CANCELLED")).to_vec();
        expected.splice(..1, [("a::passes", "PASS"), (culprit, "FAIL")]);
        trial.expect_reports(only_events(run).expect_code(101), &expected);
        assert_eq!(trial.ran().len(), 2);
    }
}

#[test]
fn max_output_bounds_what_is_kept() {
    let (trial, test) = (Trial::new(), "descriptors::floods");
    let run = trial.run(trial.command([test]).arg("--max-output=1KiB").env("FLOOD_MIB", "1"));
    let kept = run.field(test, "stdout");
    assert!(kept.starts_with("the head") && kept.contains("the tail"), "{kept}");
    assert!((1024..1200).contains(&kept.len()), "{kept}");
}

#[test]
fn time_scale_stretches_limits() {
    for (scale, outcome) in [("--time-scale=1", "TIMEOUT"), ("--time-scale=600", "PASS")] {
        let trial = Trial::new();
        let run = trial.run(trial.command(["flags::naps"]).arg(scale));
        trial.expect_reports(&run, &[("flags::naps", outcome)]);
    }
}

#[test]
fn running_tests_have_slots_of_their_own() {
    for mode in [SHARED, WORKER, PROCESS] {
        let trial = Trial::new();
        let run = trial.run(trial.command(["flags::slots"]).arg("--test-threads=3").args(mode));
        assert_eq!(run.expect_code(0).outcomes().len(), 3);
    }
}

#[test]
fn verbosity_two_counts_replacements_by_cause() {
    let trial = Trial::new();
    let tests = [
        "crashes::aborts",
        "crashes::exits",
        "state::moves",
        "state::sets_a_variable",
        "state::replaces_the_hook",
    ];
    let run = trial
        .run(trial.among_neighbours(&tests).args(WORKER).args(["--format=pretty", "--verbose=2"]));
    for cause in ["crashed: 2", "hook: 1", "directory: 1", "environment: 1", "failed: 1"] {
        let counts = run.stdout.lines().find(|line| line.contains("replaced"));
        assert!(counts.is_some_and(|counts| counts.contains(cause)), "no {cause:?} in {run}");
    }
}
