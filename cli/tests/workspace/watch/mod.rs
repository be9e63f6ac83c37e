//! `watch`, in a real terminal and without one.

mod terminal;

use std::fs;
use std::process::Command;

use tests::Scratch;

use crate::changed::{apart, plain};
use crate::{command, converted, manifest};
use terminal::Terminal;

const PASSED: &str = "[watch] passed";
const FAILED: &str = "[watch] FAILED";

fn watch(mut command: Command, options: &[&str]) -> Command {
    command.arg("watch").args(options);
    command
}

/// In one step, from a folder that is not watched. A slow write could be seen as two saves.
fn save(scratch: &Scratch, name: &str, text: &str) {
    let draft = tempfile::NamedTempFile::new().unwrap();
    fs::write(&draft, text).unwrap();
    fs::create_dir_all(scratch.path(name).parent().unwrap()).unwrap();
    draft.persist(scratch.path(name)).unwrap();
}

/// The lines that say why each run began.
fn causes(shown: &str) -> Vec<&str> {
    let lines = shown.lines().filter_map(|line| line.trim_end().strip_prefix("[watch] "));
    lines.filter(|line| line.ends_with(" changed")).collect()
}

#[test]
fn saves_and_keys_start_runs_and_the_terminal_is_left_as_it_was() {
    let reads = r#"#[test] fn reads() { assert_eq!(std::fs::read("word.txt").unwrap(), b"good") }"#;
    let scratch = Scratch::new(&[
        ("Cargo.toml", "[workspace]\nresolver = '2'\nmembers = ['one', 'two']"),
        ("one/Cargo.toml", &plain("one", "")),
        ("one/src/lib.rs", &format!("{reads} #[test] fn other() {{}}")),
        ("one/word.txt", "good"),
        ("two/Cargo.toml", &plain("two", "")),
        ("two/src/lib.rs", "#[test] fn apart() {}"),
    ]);
    let mut terminal = Terminal::start(watch(apart(scratch.root()), &["--lib"]));
    assert!(terminal.until(PASSED).contains("3 passed"));
    assert!(!terminal.is_in_line_mode());

    // As editors save.
    scratch.write("one/word.txt.new", "evil");
    fs::rename(scratch.path("one/word.txt.new"), scratch.path("one/word.txt")).unwrap();
    let shown = terminal.until(FAILED);
    assert!(
        shown.contains("1 passed; 1 failed") && shown.contains("unchanged: 1 test,"),
        "{shown}"
    );
    for (keys, result, end) in [
        ("f", "0 passed; 1 failed", FAILED),
        ("a", "2 passed; 1 failed", FAILED),
        ("/othx\x7fer\r", "1 passed; 0 failed", PASSED),
        ("a", "1 passed; 0 failed", PASSED),
        ("/\r", "1 passed; 1 failed", FAILED),
    ] {
        terminal.press(keys);
        let shown = terminal.until(end);
        assert!(shown.contains(result), "{keys}: {shown}");
    }

    terminal.press("\x1a");
    terminal.await_stop();
    assert!(terminal.is_in_line_mode());
    terminal.signal(libc::SIGCONT);
    save(&scratch, "one/word.txt", "good");
    terminal.until(PASSED);
    assert!(!terminal.is_in_line_mode());
    terminal.press("q");
    assert_eq!((terminal.exit_code(), terminal.is_in_line_mode()), (Some(0), true));
}

#[test]
fn a_failure_shows_at_once_and_a_save_or_ctrl_c_cancels_the_run() {
    let items = r#"
        fn word() -> String { std::fs::read_to_string("word.txt").unwrap() }
        #[test] fn a_waits() {
            if word() != "good" {
                std::fs::write("process", std::process::id().to_string()).unwrap();
                std::thread::sleep(std::time::Duration::from_secs(600));
            }
        }
        #[test] fn z_fails() {
            while word() == "first" && std::fs::read("process").unwrap_or_default().is_empty() {}
            assert!(word() == "good", "the word is {}!", word());
        }"#;
    let scratch = Scratch::new(&[
        ("Cargo.toml", &manifest("eager", "[[test]]\nname = 'it'\nharness = false")),
        ("tests/it.rs", &converted("", items)),
        ("word.txt", "first"),
    ]);
    let mut terminal = Terminal::start(watch(command(scratch.root()), &["--", "--test-threads=2"]));
    terminal.until("the word is first!");
    let process: i32 = fs::read_to_string(scratch.path("process")).unwrap().parse().unwrap();
    save(&scratch, "word.txt", "good");
    let shown = terminal.until(PASSED);
    assert!(causes(&shown) == ["word.txt changed"] && shown.contains("2 passed"), "{shown}");
    // SAFETY: signal 0 only asks whether the process exists.
    assert_eq!(unsafe { libc::kill(process, 0) }, -1);

    save(&scratch, "word.txt", "second");
    terminal.until("the word is second!");
    terminal.press("\x03");
    assert_eq!((terminal.exit_code(), terminal.is_in_line_mode()), (Some(130), true));
}

#[test]
fn it_outlives_broken_builds_and_hears_only_of_saves() {
    let writes = r#"#[test] fn writes() {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos().to_string();
        for name in ["log.txt", &now] { std::fs::write(name, &now).unwrap() }
        std::fs::write("same.txt", "same").unwrap();
        assert!(outside::IS_GOOD);
    }"#;
    let scratch = Scratch::new(&[
        ("ws/Cargo.toml", "[package"),
        ("ws/.gitignore", "/ignored\n*.tmp"),
        ("ws/same.txt", "same"),
        ("ws/src/lib.rs", "fn broken("),
        ("outside/Cargo.toml", &plain("outside", "")),
        ("outside/src/lib.rs", "pub const IS_GOOD: bool = true;"),
    ]);
    let options = ["--lib", "--", "--xml=all.xml"];
    let mut terminal = Terminal::absent(watch(apart(&scratch.path("ws")), &options));
    terminal.until(FAILED);
    save(&scratch, "ws/Cargo.toml", &plain("hardy", "[dependencies]\noutside.path = '../outside'"));
    assert!(terminal.until(FAILED).contains("COMPILE-FAIL"));
    save(&scratch, "ws/src/lib.rs", writes);
    assert_eq!(causes(&terminal.until(PASSED)), ["src/lib.rs changed"]);

    for name in ["ignored/a.rs", "src/b.tmp", "src/.lib.rs.swp", "target/c", ".git/index"] {
        scratch.write(&format!("ws/{name}"), "noise");
    }
    // Time for a run that should not start.
    std::thread::sleep(std::time::Duration::from_millis(300));
    for text in ["made", "edited"] {
        save(&scratch, "ws/new/folder/data", text);
        assert_eq!(causes(&terminal.until(PASSED)), ["new/folder/data changed"]);
    }
    save(&scratch, "outside/src/lib.rs", "pub const IS_GOOD: bool = false;");
    assert_eq!(causes(&terminal.until(FAILED)).len(), 1);
    terminal.signal(libc::SIGTERM);
    assert_eq!(terminal.exit_code(), Some(143));
}

#[test]
fn the_last_failure_starts_before_targets_that_would_take_every_thread() {
    let waits = r#"#[test] fn waits() { while std::path::Path::new("target/hold").exists() {
        std::thread::sleep(std::time::Duration::from_millis(20)) } }"#;
    let scratch = Scratch::new(&[
        ("Cargo.toml", &plain("ordered", "")),
        ("tests/a.rs", waits),
        ("tests/b.rs", waits),
        ("tests/z.rs", "#[test] fn fails() { panic!(\"still broken\") }"),
    ]);
    let mut terminal = Terminal::start(watch(apart(scratch.root()), &["--", "--test-threads=2"]));
    terminal.until(FAILED);
    scratch.write("target/hold", "");
    terminal.press("a");
    terminal.until("still broken");
    terminal.press("q");
    assert_eq!(terminal.exit_code(), Some(0));
}
