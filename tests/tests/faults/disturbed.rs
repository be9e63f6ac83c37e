//! Runs that are signalled, starved of descriptors, or left with nowhere to write.

use std::fs::{self, File};
use std::io::Write;
use std::process::Child;
use std::thread;
use std::time::Duration;

use tests::{Run, eventually, has_program};

use crate::trial::*;

const INTERRUPTED: [(&str, &str); 4] = [
    ("a::passes", "PASS"),
    ("signals::waits", "CANCELLED"),
    ("z::finds_all_in_order", "CANCELLED"),
    ("z::then_fails", "CANCELLED"),
];

fn start_waiting(trial: &Trial, test: &str, flags: &[&str]) -> (Child, i32) {
    let child = trial.start(trial.among_neighbours(&[test]).args(flags));
    trial.await_file("waiting");
    let pid = child.id() as i32;
    (child, pid)
}

#[test]
fn an_interrupt_cancels_the_rest_and_writes_the_reports() {
    let interrupt = |mode, number, to_group: bool| {
        let trial = Trial::new();
        let (child, pid) = start_waiting(&trial, "signals::waits", mode);
        signal(if to_group { -pid } else { pid }, number);
        let run = only_events(trial.finish(child));
        trial.expect_reports(run.expect_code(128 + number), &INTERRUPTED);
    };
    thread::scope(|scope| {
        for mode in [SHARED, WORKER, PROCESS, MAIN_THREAD] {
            for number in [libc::SIGINT, libc::SIGTERM] {
                scope.spawn(move || interrupt(mode, number, false));
                scope.spawn(move || interrupt(mode, number, true));
            }
        }
        interrupt(NONE, libc::SIGINT, false);
        interrupt(NONE, libc::SIGINT, true);
    });
}

#[test]
fn a_second_interrupt_waits_for_no_teardown() {
    let trial = Trial::new();
    let mut child = trial.start(&mut trial.command(["phases::stuck_teardown::body"]));
    trial.await_file("waiting");
    eventually(|| {
        signal(child.id() as i32, libc::SIGINT);
        thread::sleep(Duration::from_millis(100));
        child.try_wait().unwrap().is_some()
    });
    // Had it been waited for, the teardown would have timed out, with an entry of its own.
    let run = trial.finish(child);
    trial.expect_reports(run.expect_code(130), &[("phases::stuck_teardown::body", "PASS")]);
}

#[test]
fn workers_and_their_children_die_with_the_supervisor() {
    for mode in [SHARED, WORKER, PROCESS] {
        for sign in [1, -1] {
            let trial = Trial::new();
            let (child, pid) = start_waiting(&trial, "signals::waits", mode);
            assert!(trial.processes().iter().any(|status| status.contains("(sleep)")));
            signal(sign * pid, libc::SIGKILL);
            assert_eq!(trial.finish(child).code, None);
        }
    }
}

#[test]
fn a_run_timeout_ends_the_run_as_a_failure() {
    for mode in [SHARED, WORKER, PROCESS, NONE] {
        let trial = Trial::new();
        let mut command = trial.command(["signals::waits", "z::then_fails"]);
        let run = only_events(trial.run(command.arg("--run-timeout=200ms").args(mode)));
        trial.expect_reports(run.expect_code(101), &[INTERRUPTED[1], INTERRUPTED[3]]);
    }
}

fn is_stopped(pid: u32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).unwrap().contains(") T ")
}

#[test]
fn ctrl_z_stops_tests_and_their_clocks() {
    let suspend = |mode| {
        let (trial, test) = (Trial::new(), "flags::waits_for_a_file");
        let (child, pid) = start_waiting(&trial, test, mode);
        signal(pid, libc::SIGTSTP);
        assert!(eventually(|| is_stopped(child.id()) && is_stopped(trial.pids(test)[0])));
        // Longer than the test's limit. It ends the moment that it is continued.
        thread::sleep(Duration::from_millis(2200));
        fs::write(trial.0.path("go"), "").unwrap();
        signal(pid, libc::SIGCONT);
        let run = only_events(trial.finish(child));
        trial.expect_reports(&run, &[&NEIGHBOURS[..], &[(test, "PASS")]].concat());
    };
    thread::scope(|scope| {
        for mode in [SHARED, WORKER, PROCESS, NONE] {
            scope.spawn(move || suspend(mode));
        }
    });
}

#[test]
fn ctrl_z_stops_a_plain_test_that_nextest_runs() {
    let (trial, test) = (Trial::new(), "signals::waits");
    let mut command = trial.0.command();
    command.env("NEXTEST_RUN_ID", "1").env("CARGO_PKG_NAME", "faults");
    let child = trial.start(command.args(["--exact", test, "--nocapture"]));
    trial.await_file("waiting");
    // nextest signals the group that it made for the test.
    let group = -(child.id() as i32);
    signal(group, libc::SIGTSTP);
    let was_stopped = eventually(|| is_stopped(child.id()) && is_stopped(trial.pids(test)[0]));
    signal(group, libc::SIGCONT);
    signal(group, libc::SIGINT);
    trial.finish(child).expect_code(130);
    assert!(was_stopped);
}

#[test]
fn output_that_cannot_be_written_fails_the_run_without_a_panic() {
    let trial = Trial::new();
    let full = || File::options().write(true).open("/dev/full").unwrap();
    for format in ["--format=pretty", "--format=json", "--format=junit", "--list"] {
        let passing = || {
            let mut command = trial.command(["a::passes", "flags::first"]);
            command.arg(format);
            command
        };
        let mut closed = std::io::pipe().unwrap().1;
        // A child that another thread is starting may still have the other end.
        assert!(eventually(|| closed.write(b".").is_err()));
        for run in [Run::of(passing().stdout(closed)), Run::of(passing().stdout(full()))] {
            assert!(!run.expect_code(101).stderr.contains("panicked"), "{run}");
        }
        Run::of(passing().stdout(full()).stderr(full())).expect_code(101);
    }
    trial.run(trial.command(["a::passes"]).arg("--xml=/dev/full")).expect_code(101);
}

#[test]
fn a_reader_that_leaves_ends_the_run() {
    let trial = Trial::new();
    let mut command = trial.command(["a::passes"]);
    command.arg("--repeat=100000");
    let script = r#"set -o pipefail; "$0" "$@" | head -1"#;
    let run =
        trial.run(&mut Trial::through("bash", &["-c", script], command.env_remove("VERDICTS_XML")));
    assert!(!run.expect_code(101).stderr.contains("panicked"), "{run}");
    assert!(trial.ran().len() < 100_000);
}

#[test]
fn workers_that_die_on_start_up_give_one_error() {
    for mode in [SHARED, WORKER, PROCESS, &["--test-threads=3"]] {
        let trial = Trial::new();
        let run = trial.run(trial.among_neighbours(&[]).env("WORKERS_DIE", "1").args(mode));
        let mut expected = NEIGHBOURS.map(|(name, _)| (name, "CANCELLED")).to_vec();
        expected.push(("starting workers", "SETUP-FAIL"));
        trial.expect_reports(run.expect_code(101), &expected);
        run.expect_field("starting workers", "stdout", "no licence");
        assert!((2..10).contains(&trial.pids("start_up").len()), "{:?}", trial.ran());
    }
}

#[test]
fn a_worker_that_can_start_no_thread_is_not_started_again_for_ever() {
    let trial = Trial::new();
    let run =
        trial.run(trial.among_neighbours(&[]).env("RUST_MIN_STACK", (1u64 << 60).to_string()));
    run.expect_code(101).expect_text("keep failing to start").expect_text("cannot start a thread");
}

#[test]
fn a_run_needs_few_descriptors_and_no_standard_ones() {
    for mode in [SHARED, WORKER, PROCESS] {
        let trial = Trial::new();
        let soak = Trial::of("soak");
        let mut many = crate::soak::command(&soak, 1, 1, mode);
        let starved = ["-c", r#"ulimit -n 24; exec "$0" "$@""#];
        // Each test opens a file, and those of one process share the limit.
        many.arg(if mode == SHARED { "--test-threads=8" } else { "--test-threads=64" });
        let run = soak.run(&mut Trial::through("sh", &starved, &many));
        crate::soak::judge(&soak, &run, 1, 1001, 1);

        let closed = ["-c", r#"exec "$0" "$@" <&- >&- 2>&-"#];
        let run =
            trial.run(&mut Trial::through("sh", &closed, trial.among_neighbours(&[]).args(mode)));
        run.expect_code(101);
        let report = tests::Junit::read(&trial.0.path("report.xml"));
        assert_eq!(report.case("z::finds_all_in_order").outcome, "PASS");
        assert!(report.case("z::then_fails").text.contains("from after"));
    }
}

#[test]
fn a_test_that_reads_the_terminal_does_not_stop_the_run() {
    if has_program("script") {
        let trial = Trial::new();
        let command = trial.command(["descriptors::reads_the_terminal"]);
        let in_terminal = ["-c", r#"exec script -qec "'$0' $*" /dev/null"#];
        trial.run(&mut Trial::through("sh", &in_terminal, &command)).expect_code(0);
    }
}

#[test]
fn groups_and_exclusive_tests_hold_between_runs_and_through_a_crash() {
    let trial = Trial::new();
    let run = |mode| {
        let mut command = trial.0.command();
        Run::of(
            command.args(["--format=json", "--test-threads=3", "--under=flags::turns"]).args(mode),
        )
    };
    thread::scope(|scope| {
        for runner in
            [SHARED, WORKER, PROCESS, MAIN_THREAD].map(|mode| scope.spawn(move || run(mode)))
        {
            let run = runner.join().unwrap();
            assert_eq!(run.expect_code(101).outcomes().len(), 8);
            for (name, outcome) in run.outcomes() {
                assert_eq!(outcome != "PASS", name.ends_with("serial_2"), "{run}");
            }
            run.expect_message("flags::turns::serial_2", "SIGABRT");
        }
    });
    assert_eq!(trial.ran().len(), 4 * 8);
}
