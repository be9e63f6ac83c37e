//! Each misbehaving test between ordinary ones, in each way of running them.

use std::thread;

use tests::Run;

use crate::trial::*;

/// A test, its outcome, and text that its message or output must hold.
type Fault = (&'static str, &'static str, &'static [&'static str]);

/// Enough failures that the workers which follow are forked from a template.
const WEAR: Mode = &[
    "--isolation=worker",
    "a::wear::t1",
    "a::wear::t2",
    "a::wear::t3",
    "a::wear::t4",
    "a::wear::t5",
    "a::wear::t6",
    "a::wear::t7",
    "a::wear::t8",
];
const ALL: &[Mode] = &[SHARED, SHARED_BY_FOUR, WORKER, PROCESS, MAIN_THREAD, WEAR];
const PRIVATE: &[Mode] = &[WORKER, PROCESS, MAIN_THREAD, WEAR];
const WITH_THREADS: &[Mode] = &[SHARED, SHARED_BY_FOUR, WORKER, PROCESS];

/// Nothing tells which thread did these, so in a shared process they are run again to find out.
const UNTRACEABLE: [&str; 5] = [
    "crashes::exits_at_once",
    "crashes::execs",
    "signals::terminates_its_group",
    "signals::interrupts_its_group",
    "signals::kills_its_group",
];

/// Calls `check` for each pair at once, since many of them only wait for a time limit.
fn each<T: Sync>(cases: &[T], modes: &[Mode], name: fn(&T) -> &str, check: fn(&T, Mode)) {
    for mode in modes {
        thread::scope(|scope| {
            for case in cases {
                let builder = thread::Builder::new().name(format!("{} {mode:?}", name(case)));
                builder.spawn_scoped(scope, move || check(case, mode)).unwrap();
            }
        });
    }
}

fn try_among_neighbours(tests: &[&str], mode: Mode, expected: &[(&str, &str)]) -> (Trial, Run) {
    let trial = Trial::new();
    let run = trial.run(trial.among_neighbours(tests).args(mode));
    let mut expected = expected.to_vec();
    expected.extend(WEAR[1..].iter().filter(|_| mode == WEAR).map(|&name| (name, "FAIL")));
    let may_be_cut_short =
        mode == SHARED_BY_FOUR && tests.iter().any(|it| UNTRACEABLE.contains(it));
    trial.expect_right_result(&run, &expected, may_be_cut_short);
    (trial, run)
}

fn survive(faults: &[Fault], modes: &[Mode]) {
    each(
        faults,
        modes,
        |fault| fault.0,
        |&(name, outcome, texts), mode| {
            let (trial, run) = try_among_neighbours(&[name], mode, &[(name, outcome)]);
            let said = run.field(name, "message") + &run.field(name, "stdout");
            for text in texts {
                assert!(said.contains(text), "no {text:?} in {said:.2000}");
            }
            assert!(said.len() < 4 << 20, "{} bytes were kept", said.len());
            assert!(!said.contains("from before") && !said.contains("all in order"), "{said}");
            // On a busy machine a limit can pass before the test has got as far as noting itself.
            let runs = trial.pids(name).len();
            let is_shared = mode == SHARED || mode == SHARED_BY_FOUR;
            let expected_runs = 1 + usize::from(is_shared && UNTRACEABLE.contains(&name));
            assert!(
                runs == expected_runs || (runs == 0 && matches!(outcome, "TIMEOUT" | "SETUP-FAIL")),
                "{runs}"
            );
            // Beside a neighbour that always fails, the run would be red whatever this test did.
            if mode != WEAR {
                let trial = Trial::new();
                let run = trial.run(trial.command([name, "a::passes"]).args(mode));
                run.expect_code(if matches!(outcome, "PASS" | "XFAIL") { 0 } else { 101 });
            }
        },
    );
}

/// In a shared process the neighbours see what these do, as under libtest. The report must still
/// be whole.
fn share_with_neighbours(faults: &[Fault]) {
    each(
        faults,
        &[SHARED, SHARED_BY_FOUR],
        |fault| fault.0,
        |&(name, outcome, _), mode| {
            let trial = Trial::new();
            let run = trial.run(trial.among_neighbours(&[name]).args(mode));
            let outcomes = run.expect_code(101).outcomes();
            assert_eq!((&*outcomes[name], &*outcomes["z::then_fails"]), (outcome, "FAIL"), "{run}");
            assert!(NEIGHBOURS.iter().all(|(name, _)| outcomes.contains_key(*name)), "{run}");
            let reported = outcomes.iter().map(|(name, outcome)| (&**name, &**outcome));
            trial.expect_reports(&run, &reported.collect::<Vec<_>>());
        },
    );
}

#[test]
fn crashes_fail_their_own_test() {
    let faults: &[Fault] = &[
        ("crashes::aborts", "FAIL", &["SIGABRT", "half a line"]),
        ("crashes::segfaults", "FAIL", &["SIGSEGV", "half a line"]),
        ("crashes::overflows", "FAIL", &["stack overflow: ", "half a line"]),
        ("crashes::exits", "FAIL", &["exited early, with code 0", "half a line"]),
        ("crashes::exits_at_once", "FAIL", &["exited early"]),
        ("crashes::execs", "FAIL", &["exited early"]),
        ("crashes::ends_its_pthread", "FAIL", &[]),
        ("crashes::ends_its_thread", "FAIL", &[]),
        ("crashes::ends_its_thread_too", "FAIL", &[]),
        ("crashes::as_expected", "XFAIL", &["SIGABRT"]),
        ("crashes::panics_twice", "FAIL", &["after panicking: the first"]),
        ("crashes::panics_at_length", "FAIL", &["headx", "xtail"]),
        ("crashes::exhausts_memory", "FAIL", &["memory allocation"]),
        ("crashes::should_panic_in_time", "PASS", &[]),
    ];
    survive(faults, ALL);
    survive(&[("crashes::local_panics", "FAIL", &["in a destructor"])], WITH_THREADS);
}

#[test]
fn hangs_time_out() {
    let faults: &[Fault] = &[
        ("crashes::spins", "TIMEOUT", &["300ms"]),
        ("crashes::spins_deaf", "TIMEOUT", &[]),
        ("crashes::outlasts_an_expression", "TIMEOUT", &[]),
        ("children::waits_for_a_sleeper", "TIMEOUT", &[]),
        ("signals::hangs_in_a_new_group", "TIMEOUT", &[]),
    ];
    survive(faults, ALL);
    survive(&[("crashes::local_hangs", "TIMEOUT", &[])], WITH_THREADS);
}

#[test]
fn children_neither_speak_for_a_test_nor_outlive_the_run() {
    let faults: &[Fault] = &[
        ("children::leaves_a_sleeper", "PASS", &[]),
        ("children::leaves_a_daemon", "PASS", &[]),
        ("children::leaves_a_zombie", "PASS", &[]),
        ("children::leaves_a_fork", "PASS", &[]),
        ("children::fork_returns", "PASS", &[]),
        ("children::fork_exits", "PASS", &[]),
        ("children::fork_panics", "PASS", &[]),
        ("children::fork_aborts", "PASS", &[]),
        ("children::raw_fork_returns", "PASS", &[]),
        ("children::fails_after_its_fork", "FAIL", &["in the parent"]),
        ("children::terminates_its_fork", "PASS", &[]),
        ("children::waits_for_any", "PASS", &[]),
        ("children::rusty::passes", "PASS", &[]),
        ("children::rusty::aborts", "FAIL", &["child exited unsuccessfully"]),
    ];
    survive(faults, ALL);
}

#[test]
fn output_is_captured_whatever_happens_to_descriptors() {
    let faults: &[Fault] = &[
        ("descriptors::prints_every_way", "FAIL", &["by printf,by write,by a child,", "a thread"]),
        ("descriptors::floods", "FAIL", &["the head", "bytes cut", "the tail"]),
        ("descriptors::prints_poison", "FAIL", &["]]><a>&"]),
        ("descriptors::reads_stdin", "PASS", &[]),
        ("descriptors::writes_to_all", "PASS", &[]),
        ("descriptors::keeps_stdout_locked", "PASS", &[]),
        ("descriptors::keeps_stderr_locked", "PASS", &[]),
    ];
    survive(faults, ALL);
    let faults: &[Fault] = &[
        ("descriptors::closes_stdout", "PASS", &[]),
        ("descriptors::closes_all", "PASS", &[]),
        ("descriptors::closes_the_rest", "PASS", &[]),
        ("descriptors::closes_all_and_fails", "FAIL", &["while it could", "unheard"]),
        ("descriptors::replaces_all", "PASS", &[]),
        ("descriptors::unblocks_all", "PASS", &[]),
        ("descriptors::blocks_all", "PASS", &[]),
    ];
    survive(faults, PRIVATE);
    share_with_neighbours(faults);
}

#[test]
fn signals_reach_only_their_own_test() {
    let faults: &[Fault] = &[
        ("signals::terminates_its_group", "FAIL", &["SIGTERM"]),
        ("signals::interrupts_its_group", "FAIL", &["SIGINT"]),
        ("signals::kills_its_group", "FAIL", &["SIGKILL"]),
        ("signals::stops_its_group", "PASS", &[]),
        ("signals::stops_itself", "PASS", &[]),
        ("signals::survives_a_signal_to_its_group", "PASS", &[]),
        ("signals::blocks_all", "PASS", &[]),
        ("signals::starts_a_session", "PASS", &[]),
    ];
    survive(faults, ALL);
    let faults: &[Fault] =
        &[("signals::ignores_children", "PASS", &[]), ("signals::sets_an_alarm", "PASS", &[])];
    survive(faults, PRIVATE);
    share_with_neighbours(faults);
}

#[test]
fn no_test_sees_what_another_did_to_its_process() {
    let faults: &[Fault] = &[
        ("state::moves", "PASS", &[]),
        ("state::sets_a_variable", "PASS", &[]),
        ("state::clears_the_environment", "PASS", &[]),
        ("state::sets_a_local", "PASS", &[]),
        ("state::replaces_the_hook", "PASS", &[]),
        ("state::poisons_a_mutex", "FAIL", &["holding it"]),
        ("state::sets_the_umask", "PASS", &[]),
        ("state::lowers_limits", "PASS", &[]),
        ("state::changes_root", "PASS", &[]),
        ("state::changes_user", "PASS", &[]),
        ("state::deletes_its_directory", "PASS", &[]),
        ("state::deletes_the_target_directory", "FAIL", &["on purpose"]),
        ("state::rebuilds_the_binary", "FAIL", &["on purpose"]),
    ];
    survive(faults, PRIVATE);
    share_with_neighbours(faults);
    survive(&[faults[3], faults[11], faults[12]], &[SHARED, SHARED_BY_FOUR]);
}

#[test]
fn crashes_around_a_body_are_failures_of_setup() {
    let faults: &[Fault] = &[
        ("phases::condition", "SETUP-FAIL", &["SIGABRT"]),
        ("phases::setup::body", "SETUP-FAIL", &["in setup"]),
        ("phases::teardown::body", "SETUP-FAIL", &["in teardown"]),
        ("phases::worker_setup::body", "SETUP-FAIL", &["in setup"]),
        ("phases::run_setup::body", "SETUP-FAIL", &["exited early"]),
    ];
    survive(faults, ALL);
}

/// Runs tests that all count as passes, and returns the messages of the entries that were added.
fn added_failures(tests: &[(&str, &str)], flags: &[&str]) -> Vec<String> {
    let trial = Trial::new();
    let run = trial.run(trial.command(tests.iter().map(|test| test.0)).args(flags));
    let mut added = run.outcomes();
    added.retain(|name, _| tests.iter().all(|test| test.0 != name));
    let entries = added.iter().map(|(name, outcome)| (&**name, &**outcome));
    trial.expect_reports(&run, &entries.chain(tests.iter().copied()).collect::<Vec<_>>());
    run.expect_code(if added.is_empty() { 0 } else { 101 });
    added.keys().map(|name| run.field(name, "message")).collect()
}

#[test]
fn a_process_that_dies_after_its_tests_fails_the_run() {
    let cases = [
        ("late::handler_aborts", "SIGABRT"),
        ("phases::worker_teardown::body", "exited"),
        ("phases::run_teardown::body", "exited"),
    ];
    each(
        &cases,
        WITH_THREADS,
        |case| case.0,
        |&(name, text), mode| {
            let added = added_failures(&[(name, "PASS"), ("z::finds_all_in_order", "PASS")], mode);
            assert!(matches!(&added[..], [message] if message.contains(text)), "{added:?}");
        },
    );
    for mode in [SHARED, WORKER] {
        let added = added_failures(
            &[("late::handler_hangs", "PASS")],
            &[mode, &["--time-scale=0.05"]].concat(),
        );
        assert!(matches!(&added[..], [message] if message.contains("timed out")), "{added:?}");
    }
}

#[test]
fn a_thread_that_outlives_its_test_costs_no_other_its_outcome() {
    for victim in [("late::victim", "PASS"), ("late::victim_with_a_bug", "XFAIL")] {
        for flags in [SHORT_GRACE, WORKER, MAIN_THREAD, &["--retries=1", SHORT_GRACE[0]]] {
            for (culprit, text) in [("late::aborts", "SIGABRT"), ("late::exits", "exited")] {
                let added = added_failures(&[(culprit, "PASS"), victim], flags);
                assert!(matches!(&added[..], [message] if message.contains(text)), "{added:?}");
            }
            for culprit in ["late::panics", "late::prints"] {
                assert_eq!(added_failures(&[(culprit, "PASS"), victim], flags), [""; 0]);
            }
        }
    }
    let spinning = [("late::spins", "PASS"), ("late::victim_with_a_budget", "PASS")];
    let own = "crashes::aborts_on_a_thread";
    for mode in [SHARED, WORKER] {
        assert_eq!(added_failures(&spinning, mode), [""; 0]);
        try_among_neighbours(&[own], mode, &[(own, "FAIL")]);
    }
}

#[test]
fn a_driver_that_reports_less_than_it_promised_fails() {
    let cases = [
        ("drivers::idle", "FAIL"),
        ("drivers::exits_early", "FAIL"),
        ("drivers::never_finishes", "FAIL"),
        ("drivers::crashes_in_one", "PASS"),
    ];
    each(
        &cases,
        WITH_THREADS,
        |case| case.0,
        |&(suite, second), mode| {
            let [one, two] = ["one", "two"].map(|case| format!("{suite}::{case}"));
            try_among_neighbours(&[&one, &two], mode, &[(&one, "FAIL"), (&two, second)]);
        },
    );
    let unlisted = "drivers::exits_listing";
    try_among_neighbours(&[unlisted], SHARED, &[(unlisted, "SETUP-FAIL")]);
    for test in ["drivers::changes_its_mind::one", "drivers::panics_afterwards::one"] {
        let added = added_failures(&[(test, "PASS")], SHARED);
        assert!(matches!(&added[..], [message] if message.contains("second thoughts")), "{test}");
    }
}

#[test]
fn faults_are_survived_without_a_session_or_capture() {
    let faults = [
        ("crashes::aborts", "FAIL"),
        ("crashes::exits", "FAIL"),
        ("crashes::exits_at_once", "FAIL"),
        ("crashes::spins_deaf", "TIMEOUT"),
        ("crashes::ends_its_thread_too", "FAIL"),
        ("crashes::should_panic_in_time", "PASS"),
        ("children::leaves_a_sleeper", "PASS"),
        ("children::waits_for_a_sleeper", "TIMEOUT"),
        ("children::fork_exits", "PASS"),
        ("children::terminates_its_fork", "PASS"),
        ("descriptors::closes_the_rest", "PASS"),
        ("state::replaces_the_hook", "PASS"),
        ("state::sets_a_local", "PASS"),
    ];
    each(
        &faults,
        &[NONE],
        |fault| fault.0,
        |&fault, mode| {
            let trial = Trial::new();
            let run = only_events(trial.run(trial.among_neighbours(&[fault.0]).args(mode)));
            let expected = [&[fault][..], &NEIGHBOURS].concat();
            trial.expect_reports(run.expect_code(101), &expected);
            assert_eq!(trial.pids("z::then_fails").len(), 1);
        },
    );
}
