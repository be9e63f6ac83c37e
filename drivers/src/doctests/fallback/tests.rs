//! How results are matched with nodes. `tests/` runs the fallback on real crates.

use std::process::Command;
use std::sync::Mutex;

use super::*;
use crate::libtest_output::Status;
use crate::message::{Message, deliver_to};
use crate::slot;

static MESSAGES: Mutex<Vec<Message>> = Mutex::new(Vec::new());

/// Runs the calling test again by itself, since a process has one outbox.
fn in_own_process(body: impl FnOnce()) {
    const MARKER: &str = "DOCTESTS_TEST_IS_ALONE";
    if std::env::var_os(MARKER).is_some() {
        slot::init(1, false);
        slot::all()[0].serve();
        deliver_to(|_, message| MESSAGES.lock().unwrap().push(message));
        return body();
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]).env(MARKER, "1");
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success() && printed.contains(" 1 passed"), "{printed}");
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
    let trouble = RustdocError { ending: Ending::failed("exit"), follows_from_a_failure: true };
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
