//! Targets on stock libtest, which end as under `cargo test` and survive a crash.

use std::collections::BTreeMap;
use std::fs;

use tests::{Run, Scratch};

use crate::command;

const PRELUDE: &str = "#![allow(unused)]
    use std::{io::Write, process, thread, time::Duration};
    fn sleep(millis: u64) { thread::sleep(Duration::from_millis(millis)) }
    fn raw(text: &str) { std::io::stdout().write_all(text.as_bytes()).unwrap() }
    fn log(name: &str) {
        let mut file = std::fs::File::options().append(true).create(true).open(\"log\").unwrap();
        file.write_all(format!(\"{name} {}\\n\", process::id()).as_bytes()).unwrap();
    }
    fn logged(name: &str) -> usize {
        let log = std::fs::read_to_string(\"log\").unwrap_or_default();
        log.lines().filter(|line| line.starts_with(name)).count()
    }
    fn wait_for(name: &str) { while logged(name) == 0 { sleep(1) } }
";

/// A package whose library has these tests.
struct Plain {
    scratch: Scratch,
    name: &'static str,
}

impl Plain {
    fn new(name: &'static str, tests: &str) -> Self {
        let manifest = format!("[package]\nname = '{name}'\nedition = '2021'");
        let library = format!("{PRELUDE}{tests}");
        Self { scratch: Scratch::new(&[("Cargo.toml", &manifest), ("src/lib.rs", &library)]), name }
    }

    fn run(&self, options: &[&str]) -> Run {
        let _ = fs::remove_file(self.scratch.path("log"));
        let mut command = command(self.scratch.root());
        Run::of(command.args(["run", "--lib", "--", "--format=json"]).args(options))
    }

    fn field(&self, run: &Run, test: &str, field: &str) -> String {
        run.field(&format!("{} {test}", self.name), field)
    }

    #[track_caller]
    fn expect(&self, run: &Run, test: &str, field: &str, text: &str) {
        let found = self.field(run, test, field);
        assert!(found.contains(text), "no {text:?} in {found:?}");
    }

    /// Gives the message of the entry that is no test's, if there is one.
    #[track_caller]
    fn expect_outcomes(&self, run: &Run, expected: &[(&str, &str)]) -> Option<String> {
        let (mut outcomes, mut outside) = (outcomes(run), None);
        outcomes.retain(|name, _| {
            name.starts_with("running").then(|| outside = Some(self.field(run, name, "message")));
            !name.starts_with("running")
        });
        let expected = expected.iter().map(|&(name, outcome)| (name.into(), outcome.into()));
        assert_eq!(outcomes, expected.collect(), "{run}");
        outside
    }

    /// The process of each time that a test logged this name.
    fn processes(&self, name: &str) -> Vec<String> {
        let log = fs::read_to_string(self.scratch.path("log")).unwrap();
        let entries = log.lines().filter_map(|line| line.split_once(' '));
        entries.filter(|entry| entry.0.starts_with(name)).map(|entry| entry.1.into()).collect()
    }
}

/// By name, without the target.
fn outcomes(run: &Run) -> BTreeMap<String, String> {
    let bare = |(name, outcome): (String, _)| (name.split_once(' ').unwrap().1.into(), outcome);
    run.outcomes().into_iter().map(bare).collect()
}

fn libtest_outcomes(run: &Run) -> BTreeMap<String, String> {
    let result = |line: &str| {
        let (name, word) = line.strip_prefix("test ")?.split_once(" ... ")?;
        let words = [("ok", "PASS"), ("FAILED", "FAIL"), ("ignored", "SKIP")];
        let (_, outcome) = words.into_iter().find(|(start, _)| word.starts_with(start))?;
        Some((name.trim_end_matches(" - should panic").into(), outcome.into()))
    };
    run.stdout.lines().filter_map(result).collect()
}

#[cfg(target_os = "linux")]
#[test]
fn tests_share_their_process_as_under_libtest() {
    let plain = Plain::new(
        "plain-shares",
        r#"use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        extern "C" { fn atexit(handler: extern "C" fn()) -> i32; }
        extern "C" fn end() { std::fs::remove_dir("held").unwrap() }
        extern "C" fn begin() { std::fs::create_dir("held").unwrap(); unsafe { atexit(end) }; }
        #[used] #[link_section = ".init_array"] static BEGIN: extern "C" fn() = begin;
        static PANICS: AtomicU32 = AtomicU32::new(0);

        #[test] fn a_sets_a_hook_and_a_variable() {
            std::panic::set_hook(Box::new(|_| drop(PANICS.fetch_add(1, SeqCst))));
            std::env::set_var("MODE", "shared");
            wait_for("b");
            log("a");
        }
        #[test] fn b_runs_beside_it() { log("b"); wait_for("a"); std::env::var("MODE").unwrap(); }
        #[test] fn c_fails_by_the_hook() {
            thread::spawn(|| panic!()).join().unwrap_err();
            assert_eq!(PANICS.load(SeqCst), 0);
        }
        #[test] fn d_has_no_arguments() { assert_eq!(std::env::args().count(), 1) }
        #[test] fn e_prints_under_the_lock() {
            let _held = std::io::stdout().lock();
            thread::spawn(|| println!("captured")).join().unwrap();
        }
        #[test] #[ignore] fn f_ignored() {}"#,
    );
    let stock =
        Run::of(plain.scratch.command().args(["test", "--lib"]).env("RUST_TEST_THREADS", "2"));
    let run = plain.run(&["--test-threads=2"]);
    assert_eq!((run.code, outcomes(&run)), (stock.code, libtest_outcomes(&stock)), "{run}");
    run.expect_text(r#""passed": 4, "failed": 1"#);
}

#[test]
fn results_output_and_selections_are_those_of_libtest() {
    let plain = Plain::new(
        "plain-results",
        r#"#[test] fn a_passes() { log("a"); print!("from a") }
        #[test] fn b_panics() {
            log("b");
            println!("from b\nfailures:");
            if std::fs::exists("late").unwrap() { wait_for("h") }
            if std::env::var_os("QUIET").is_none() { raw("from C\n") }
            panic!("two\nlines")
        }
        #[test] fn c_errs() -> Result<(), &'static str> { log("c"); Err("no luck") }
        #[test] #[ignore = "slow"] fn d_ignored() { log("d") }
        #[test] #[should_panic = "this"] fn e_panics_as_it_should() { log("e"); panic!("this") }
        #[test] #[should_panic = "this"] fn f_panics_otherwise() { log("f"); panic!("that") }
        #[test] #[should_panic] fn g_does_not_panic() { log("g") }
        #[test] fn h_sleeps() { log("h"); assert!(std::env::var_os("RUSTC_BOOTSTRAP").is_none()); sleep(400) }"#,
    );
    let selections: [&[&str]; 6] = [
        &["--test-threads=1"],
        &["--test-threads=3"],
        &["panic"],
        &["--skip", "h_sleeps"],
        &["--ignored"],
        &["--include-ignored", "--skip=h_"],
    ];
    for options in selections {
        // Under libtest, raw output can land inside any other test's line.
        let mut cargo = plain.scratch.command();
        let stock = Run::of(cargo.args(["test", "--lib", "--"]).args(options).env("QUIET", "1"));
        let run = plain.run(options);
        assert_eq!(
            (run.code, outcomes(&run)),
            (stock.code, libtest_outcomes(&stock)),
            "{options:?}"
        );
        let processes = plain.processes("");
        assert!(processes.iter().all(|id| *id == processes[0]), "{options:?}");
        assert_eq!(processes.len(), outcomes(&run).values().filter(|it| *it != "SKIP").count());
    }
    for threads in ["--test-threads=1", "--test-threads=3"] {
        // Raw output inside the line of an ignored test could not be told from its reason.
        if threads.ends_with('3') {
            plain.scratch.write("late", "");
        }
        let run = plain.run(&[threads, "--show-output", "--report-time"]);
        let _ = fs::remove_file(plain.scratch.path("late"));
        plain.expect(&run, "a_passes", "stdout", "from a");
        assert_eq!(plain.field(&run, "b_panics", "message"), "two\nlines");
        plain.expect(&run, "b_panics", "stdout", "from b\nfailures:\n");
        plain.expect(&run, "b_panics", "stdout", "from C\n");
        plain.expect(&run, "c_errs", "message", "no luck");
        plain.expect(&run, "d_ignored", "message", "slow");
        plain.expect(&run, "f_panics_otherwise", "message", "did not contain expected string");
        plain.expect(&run, "g_does_not_panic", "message", "did not panic");
        assert!(!plain.field(&run, "g_does_not_panic", "stdout").contains("test result"), "{run}");
        assert!(run.finals("test")["plain-results h_sleeps"]["exec_time"].as_f64() > Some(0.1));
    }
    let quiet = crate::verdicts(&plain.scratch, &["run", "-q", "--lib", "a_passes", "e_panics"]);
    assert!(!quiet.expect_text("2 passed").stdout.contains("a_passes"), "{quiet}");
    let uncaptured = ["run", "--lib", "--", "--nocapture", "a_passes", "b_panics"];
    crate::verdicts(&plain.scratch, &uncaptured).expect_code(101).expect_text("from a");

    plain.run(&["--isolation=process", "a_passes", "e_panics"]).expect_code(0);
    assert_ne!(plain.processes("a"), plain.processes("e"));
}

#[test]
fn a_crash_is_traced_and_the_rest_go_on_in_one_process() {
    let plain = Plain::new(
        "plain-crash",
        r#"#[test] fn a_passes() { log("a") }
        #[test] fn b_fails() { log("b"); panic!("always") }
        #[test] fn c_fails_once() { log("c"); assert!(logged("c") > 1) }
        #[test] fn d_bystander() { log("d"); if logged("d") == 1 { loop { sleep(10) } } }
        #[test] fn e_dies() {
            if logged("a") > 0 { wait_for("d") }
            println!("last words");
            if logged("a") > 0 { process::abort() }
            process::exit(0)
        }
        #[test] fn f_passes() { log("later") }
        #[test] fn g_fails() { log("later"); panic!("later") }"#,
    );
    let run = plain.run(&["--test-threads=2"]);
    let outside = plain.expect_outcomes(
        run.expect_code(101),
        &[
            ("a_passes", "PASS"),
            ("b_fails", "FAIL"),
            ("c_fails_once", "FAIL"),
            ("d_bystander", "PASS"),
            ("e_dies", "FAIL"),
            ("f_passes", "PASS"),
            ("g_fails", "FAIL"),
        ],
    );
    assert_eq!(outside, None);
    plain.expect(&run, "b_fails", "message", "always");
    plain.expect(&run, "c_fails_once", "message", "did not fail so when run alone");
    plain.expect(&run, "e_dies", "stdout", "last words");
    plain.expect(&run, "g_fails", "message", "after `e_dies` ");
    assert_eq!(plain.processes("a").len(), 1);
    assert!(matches!(&plain.processes("later")[..], [one, other] if one == other));

    let run = plain.run(&["--test-threads=1", "e_dies", "f_passes"]);
    plain.expect_outcomes(run.expect_code(101), &[("e_dies", "FAIL"), ("f_passes", "PASS")]);
    plain.expect(&run, "e_dies", "message", "exited early, with code 0");
}

#[test]
fn a_death_that_no_test_repeats_fails_the_run() {
    let plain = Plain::new(
        "plain-stray",
        r#"#[test] fn a_leaves_a_thread() { log("a"); thread::spawn(|| { wait_for("b"); process::exit(0) }); }
        #[test] fn b_bystander() { log("b"); if logged("b") == 1 { loop { sleep(10) } } }
        #[test] fn c_fails_at_exit() {
            extern "C" { fn atexit(handler: extern "C" fn()) -> i32; }
            extern "C" fn handler() { raw("handler\n"); process::abort() }
            unsafe { atexit(handler) };
        }"#,
    );
    let run = plain.run(&["--test-threads=1", "--skip=c_"]);
    let passed = [("a_leaves_a_thread", "PASS"), ("b_bystander", "PASS")];
    let outside = plain.expect_outcomes(run.expect_code(101), &passed).unwrap();
    assert!(outside.contains("`b_bystander`") && outside.contains("code 0"), "{outside}");

    let run = plain.run(&["c_"]);
    let outside = plain.expect_outcomes(run.expect_code(101), &[("c_fails_at_exit", "PASS")]);
    assert!(outside.is_some_and(|it| it.contains("after its last test")), "{run}");
}

#[test]
fn a_hang_costs_no_other_test_its_result() {
    let plain = Plain::new(
        "plain-hang",
        r#"static LOCK: std::sync::Mutex<()> = std::sync::Mutex::new(());
        #[test] fn a_hangs() { let _held = LOCK.lock(); log("a"); println!("waiting"); loop { sleep(10) } }
        #[test] fn b_passes() { log("b") }
        #[test] fn c_waits_for_the_lock() { wait_for("a"); drop(LOCK.lock()) }
        #[test] fn d_passes() { log("d") }"#,
    );
    // The scale also shortens the minute for which the supervisor lets a worker be silent.
    let run = plain.run(&["--test-threads=2", "--timeout=60s", "--time-scale=0.05"]);
    let outside = plain.expect_outcomes(
        run.expect_code(101),
        &[
            ("a_hangs", "TIMEOUT"),
            ("b_passes", "PASS"),
            ("c_waits_for_the_lock", "PASS"),
            ("d_passes", "PASS"),
        ],
    );
    assert_eq!(outside, None);
    plain.expect(&run, "a_hangs", "stdout", "waiting");
    assert_eq!((plain.processes("b").len(), plain.processes("d").len()), (1, 1));
}

#[test]
fn a_slow_test_is_shown_as_running_and_the_others_keep_their_results() {
    let plain = Plain::new(
        "plain-slow",
        r#"#[test] fn a_fails_last() { wait_for("b"); sleep(500); panic!("late") }
        #[test] fn b_passes() { sleep(2000); log("b") }"#,
    );
    let run = plain.run(&["--test-threads=2"]);
    plain.expect_outcomes(&run, &[("a_fails_last", "FAIL"), ("b_passes", "PASS")]);
    plain.expect(&run, "a_fails_last", "message", "late");
    let first = run.events().into_iter().find(|event| event["type"] == "test").unwrap();
    assert_eq!(first["name"], "plain-slow a_fails_last");
}

#[test]
fn fail_fast_does_not_wait_for_the_summary() {
    let plain = Plain::new(
        "plain-fast",
        r#"#[test] fn a_fails() { panic!("first") } #[test] fn b_hangs() { loop { sleep(10) } }"#,
    );
    let run = plain.run(&["--fail-fast"]);
    plain.expect_outcomes(run.expect_code(101), &[("a_fails", "FAIL"), ("b_hangs", "CANCELLED")]);
    plain.expect(&run, "a_fails", "message", "first");
}

#[test]
fn imitated_results_never_make_a_run_green() {
    let plain = Plain::new(
        "plain-forged",
        r#"#[test] fn a_forges_a_pass() { raw("ok\ntest a_forges_a_pass ... ok\n"); panic!() }
        #[test] fn b_forges_a_failure() { raw("FAILED\ntest b_forges_a_failure ... FAILED\n") }
        #[test] fn c_passes_in_a_child() {
            if std::env::var_os("CHILD").is_some() { return }
            let mut child = process::Command::new(std::env::current_exe().unwrap());
            child.args(["--exact", "c_passes_in_a_child"]).env("CHILD", "").status().unwrap();
            sleep(400);
            panic!("in the parent")
        }
        #[test] fn d_forges_early() { raw("test d_forges_early ... ok\n"); sleep(1000); panic!() }"#,
    );
    for threads in ["--test-threads=1", "--test-threads=3"] {
        let run = plain.run(&[threads, "--skip=a_forges", "--skip=d_forges"]);
        let expected = [("b_forges_a_failure", "PASS"), ("c_passes_in_a_child", "FAIL")];
        assert_eq!(plain.expect_outcomes(&run, &expected), None);
        plain.expect(&run, "c_passes_in_a_child", "message", "in the parent");
        plain.run(&[threads, "a_forges"]).expect_code(101);
        plain.run(&[threads, "d_forges"]).expect_code(101);
    }
}

#[test]
fn a_selection_too_long_for_a_command_line_is_still_one_process() {
    let test =
        |number| format!("#[test] fn {}_{number}() {{ super::log(\"\") }}", "x".repeat(2000));
    let tests: String = (0..80).map(test).collect();
    let plain = Plain::new("plain-long", &format!("mod one {{ {tests} }} mod two {{ {tests} }}"));
    for options in [&["--under=two"][..], &["_1", "_3", "_5", "_7"]] {
        let run = plain.run(options);
        let processes = plain.processes("");
        assert_eq!(run.expect_code(0).outcomes().len(), processes.len());
        assert!(processes.len() >= 80 && processes.iter().all(|id| *id == processes[0]));
    }
}

#[test]
fn libtest_mimic_still_runs_one_test_at_a_time() {
    let manifest = "[package]\nname = 'plain-mimic'\nedition = '2021'\n\
        [lib]\nharness = false\n[dev-dependencies]\nlibtest-mimic = '0.8.2'";
    let library = r#"#[cfg(test)] fn main() {
            use libtest_mimic::*;
            let aborts = Trial::test("aborts", || std::process::abort());
            run(&Arguments::from_args(), vec![aborts, Trial::test("passes", || Ok(()))]).exit()
        }"#;
    let scratch = Scratch::new(&[("Cargo.toml", manifest), ("src/lib.rs", library)]);
    let run = crate::verdicts(&scratch, &["run", "--lib", "--", "--format=json"]);
    run.expect_outcomes(&[("plain-mimic aborts", "FAIL"), ("plain-mimic passes", "PASS")]);
}
