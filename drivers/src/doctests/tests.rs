//! Runs the driver on small crates, with the cargo that runs these tests.

use std::fs;
use std::process::Command;
use std::sync::Mutex;

use super::*;
use crate::message::{Message, deliver_to};
use crate::model::Cause;
use crate::slot;

static MESSAGES: Mutex<Vec<Message>> = Mutex::new(Vec::new());

/// Runs the calling test again by itself, since a process has one outbox. Gives what it printed.
fn in_own_process(body: impl FnOnce()) -> Option<String> {
    const MARKER: &str = "DOCTESTS_TEST_IS_ALONE";
    if std::env::var_os(MARKER).is_some() {
        slot::init(1, false);
        slot::all()[0].serve();
        deliver_to(|_, message| MESSAGES.lock().unwrap().push(message));
        body();
        return None;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]).env(MARKER, "1");
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success() && printed.contains(" 1 passed"), "{printed}");
    Some(printed)
}

struct Scratch(Doctests);

impl Scratch {
    fn new(edition: u32, library: &str) -> Self {
        let root = std::env::temp_dir().join(format!("verdicts doctests {}", std::process::id()));
        fs::create_dir_all(root.join("src")).unwrap();
        let manifest = format!(
            "[package]\nname = 'scratch'\nedition = '{edition}'\n[lib]\ndoctest = false\n\
             [features]\ndefault = ['off']\noff = []\non = []\n[workspace]\n"
        );
        fs::write(root.join("Cargo.toml"), manifest).unwrap();
        fs::write(root.join("src/lib.rs"), library).unwrap();
        Self(Doctests {
            launch: None,
            executable: root.join("built/debug/deps/scratch"),
            manifest_dir: root,
            features: vec!["on".into()],
            triple: None,
            as_one_test: false,
            threads: Some(2),
        })
    }

    /// The ending of each node that `keep` keeps, and of each subtest.
    fn run(&self, run_ignored: bool, keep: impl Fn(&str) -> bool) -> HashMap<String, Ending> {
        let mut nodes = self.0.roots().unwrap();
        nodes.retain(|node| keep(node.name()));
        self.0.run_all(&nodes, &mut Recorder::new(run_ignored));
        let (mut endings, mut current) = (HashMap::new(), None);
        for message in MESSAGES.lock().unwrap().drain(..) {
            let (name, ending) = match message {
                Message::Started(position) => {
                    assert_eq!(current.replace(nodes[position as usize].name()), None);
                    continue;
                }
                Message::Finished(attempt) => (current.take().unwrap().into(), attempt.ending),
                Message::Subtest { name, attempt, .. } => (name, attempt.ending),
                other => panic!("{other:?}"),
            };
            let short = name.trim_start_matches("src/lib.rs - ").to_owned();
            assert_eq!(endings.insert(short, ending), None);
        }
        endings
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0.manifest_dir);
    }
}

/// A library with one doctest on each line.
fn library(doctests: &[(&str, &str, &str)]) -> String {
    let item = |(name, fence, code): &(&str, &str, &str)| {
        format!("#[doc = {:?}] pub fn {name}() {{}}\n", format!("```{fence}\n{code}\n```"))
    };
    doctests.iter().map(item).collect()
}

fn of<'a>(endings: &'a HashMap<String, Ending>, item: &str) -> &'a Ending {
    let found = endings.iter().find(|(name, _)| name.starts_with(&format!("{item} (")));
    found.unwrap_or_else(|| panic!("no {item} in {endings:?}")).1
}

const EVERY_KIND: [(&str, &str, &str); 9] = [
    ("passes", "", r#"assert!(cfg!(feature = "on") && !cfg!(feature = "off"));"#),
    ("builds", "no_run", "panic!()"),
    ("rejected", "compile_fail", "absent();"),
    ("expected", "should_panic", "panic!()"),
    ("panics", "", r#"println!("running 1 test\ntest printed ... ok"); panic!("two\nlines")"#),
    ("calm", "should_panic", "let _ = 1;"),
    ("unbuilt", "standalone_crate", "absent();"),
    ("aborts", "standalone_crate", "std::process::abort()"),
    ("ignored", "ignore", r#"panic!("it ran")"#),
];

fn assert_every_kind(endings: &HashMap<String, Ending>) {
    for item in ["passes", "builds", "rejected", "expected"] {
        assert_eq!(*of(endings, item), Ending::Passed, "{item}");
    }
    let panic = of(endings, "panics").failure().unwrap();
    assert_eq!((panic.cause, &*panic.message), (Cause::Panic, "two\nlines"));
    assert_eq!(panic.location.as_ref().unwrap().file, "src/lib.rs");
    assert!(of(endings, "calm").failure().unwrap().message.contains("panic"));
    assert!(matches!(of(endings, "aborts"), Ending::Failed(_)));
    assert!(matches!(of(endings, "unbuilt"),
        Ending::CompileFailed(failure) if failure.message.starts_with("error[E0425]")));
}

#[test]
fn merged_doctests_of_every_kind_end_rightly() {
    let printed = in_own_process(|| {
        let scratch = Scratch::new(2024, &library(&EVERY_KIND));
        let leaves = scratch.0.leaves().unwrap();
        let ignored = leaves.iter().filter(|(_, annotations)| annotations.ignore.is_some());
        let ignored: Vec<_> = ignored.map(|(node, _)| node.file()).collect();
        assert_eq!(ignored, [Some("src/lib.rs")]);
        let endings = scratch.run(true, |_| true);
        assert_eq!(endings.len(), EVERY_KIND.len());
        assert_every_kind(&endings);
        assert_eq!(of(&endings, "ignored").failure().unwrap().message, "it ran");
        assert!(!scratch.0.manifest_dir.join("target").exists());
    });
    assert!(printed.is_none_or(|printed| printed.contains("test printed ... ok")));
}

#[test]
fn as_one_test_they_are_subtests() {
    in_own_process(|| {
        let mut scratch = Scratch::new(2021, &library(&EVERY_KIND));
        scratch.0.as_one_test = true;
        assert_eq!(scratch.0.roots().unwrap().len(), 1);
        assert!(!scratch.0.manifest_dir.join("built").exists());
        let endings = scratch.run(false, |_| true);
        assert_every_kind(&endings);
        assert_eq!(*of(&endings, "ignored"), Ending::Skipped(String::new()));
    });
}

#[test]
fn a_subset_runs_nothing_else() {
    in_own_process(|| {
        let marks = r#"std::fs::write("ran", "").unwrap();"#;
        let scratch = Scratch::new(2024, &library(&[("f", "", "let _ = 1;"), ("ff", "", marks)]));
        let endings = scratch.run(false, |name| name.contains(" f "));
        assert_eq!(Vec::from_iter(endings.into_values()), [Ending::Passed]);
        assert!(!scratch.0.manifest_dir.join("ran").exists());
        scratch.run(false, |name| name.contains(" ff "));
        assert!(scratch.0.manifest_dir.join("ran").exists());
    });
}

#[test]
fn a_library_that_does_not_build_fails_the_listing_with_rustcs_message() {
    in_own_process(|| {
        let listing = Scratch::new(2021, "pub fn f() { absent() }").0.roots();
        assert!(matches!(&listing,
            Err(Ending::CompileFailed(failure)) if failure.message.starts_with("error[E0425]")));
    });
}

/// Which of the nodes of `names` the matcher lets pass.
fn settle(names: &[&str], results: &[(&str, Status, bool)], bad_exit: bool) -> Vec<bool> {
    let mut recorder = Recorder::new(false);
    let mut matcher = Matcher::new(&mut recorder);
    for (position, name) in names.iter().enumerate() {
        matcher.expect(name, position, names.iter().filter(|other| *other == name).count() > 1);
    }
    matcher.begin_round(&matcher.awaited(), true);
    for (name, status, doubtful) in results.iter().cloned() {
        matcher.take(Reported { name: name.into(), status, doubtful });
    }
    let trouble = Trouble { ending: Ending::failed("exit"), follows_from_a_failure: true };
    matcher.end_round(bad_exit.then_some(trouble));
    let messages = std::mem::take(&mut *MESSAGES.lock().unwrap());
    assert_eq!(messages.len(), 2 * names.len());
    let mut passed = vec![false; names.len()];
    for pair in messages.chunks(2) {
        let [Message::Started(position), Message::Finished(attempt)] = pair else { panic!() };
        passed[*position as usize] = attempt.ending == Ending::Passed;
    }
    passed
}

#[test]
fn nothing_unexplained_is_green() {
    in_own_process(|| {
        let pass = |name| (name, Status::Passed, false);
        let fail = |name| (name, Status::Failed(String::new()), false);
        assert_eq!(settle(&["a", "b"], &[pass("a"), pass("b")], false), [true, true]);
        assert_eq!(settle(&["a", "b"], &[pass("a"), pass("b")], true), [true, false]);
        assert_eq!(settle(&["a", "b"], &[pass("b")], false), [false, true]);
        assert_eq!(settle(&["a", "b"], &[fail("a"), pass("b")], true), [false, true]);
        assert_eq!(settle(&["a"], &[pass("a"), fail("unlisted")], true), [false]);
        assert_eq!(settle(&["a", "a"], &[pass("a"), fail("a")], true), [false, true]);
        let forged = [("a", Status::Passed, true), fail("a"), pass("b")];
        assert_eq!(settle(&["a", "b"], &forged, true), [false, true]);
    });
}

#[test]
fn namesakes_are_numbered_and_keep_their_place() {
    let name = "a - b/c.rs - f (line 3)";
    let nodes = nodes(&[name.into(), name.into()], &[]);
    assert_eq!(nodes[1].name(), "a - b/c.rs - f (line 3) #2");
    assert_eq!((rustdoc_name(&nodes[1]), nodes[1].file()), (name, Some("a - b/c.rs")));
}
