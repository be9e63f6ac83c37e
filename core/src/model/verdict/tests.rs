//! Holds `Verdict::new` to the manual's table, in every combination of facts and annotations.

use super::*;
use crate::event::{Counts, Stop, Summary};
use crate::model::Cause;

const SECOND: Duration = Duration::from_secs(1);

fn failure() -> Failure {
    Failure::new("the message")
}

fn judge(annotations: &Annotations, attempt: Attempt, policy: &Policy) -> Verdict {
    Verdict::new(annotations, attempt, Vec::new(), policy)
}

#[test]
fn the_first_row_that_applies_decides() {
    let endings = [
        Ending::Passed,
        Ending::Failed(failure()),
        Ending::SetupFailed(failure()),
        Ending::CompileFailed(failure()),
        Ending::TimedOut(failure()),
        Ending::Skipped(String::new()),
        Ending::Missing(String::new()),
        Ending::Cancelled(String::new()),
    ];
    for (ending, bits) in
        endings.iter().flat_map(|ending| (0..1 << 10).map(move |bits| (ending, bits)))
    {
        let [
            flaky,
            xfail,
            other_text,
            wip,
            tolerated,
            teardown,
            retried,
            cpu_over,
            real_over,
            under,
        ] = std::array::from_fn(|bit| bits >> bit & 1 == 1);
        let annotations = Annotations {
            flaky: flaky.then(Mark::default),
            xfail: xfail.then(Mark::default),
            xfail_expected: Some(if other_text { "other" } else { "message" }.into()),
            wip: wip.then(Mark::default),
            // Meeting a budget exactly is within it.
            cpu_max: Some(if cpu_over { SECOND / 2 } else { SECOND }),
            real_max: Some(if real_over { SECOND / 2 } else { SECOND }),
            cpu_min: Some(if under { SECOND * 2 } else { SECOND }),
            ..Annotations::new()
        };
        let attempt = Attempt {
            teardown: teardown.then(|| Box::new(failure())),
            tolerated: tolerated.then(String::new),
            wall: SECOND,
            cpu: SECOND,
            ..Attempt::new(ending.clone())
        };
        let backed_out = matches!(ending, Ending::Skipped(_) | Ending::Missing(_));
        let (passed, failed) = (*ending == Ending::Passed, matches!(ending, Ending::Failed(_)));
        let rows = [
            (Outcome::Skip, matches!(ending, Ending::Skipped(_)) && !retried),
            (Outcome::Missing, matches!(ending, Ending::Missing(_)) && !retried),
            (Outcome::Cancelled, matches!(ending, Ending::Cancelled(_))),
            (Outcome::CompileFail, matches!(ending, Ending::CompileFailed(_))),
            (Outcome::SetupFail, matches!(ending, Ending::SetupFailed(_))),
            (Outcome::Timeout, matches!(ending, Ending::TimedOut(_))),
            (Outcome::FlakyPass, passed && (flaky || retried)),
            (Outcome::FlakyFail, flaky),
            (Outcome::Xfail, failed && xfail && !other_text),
            (Outcome::Upass, passed && xfail),
            (Outcome::WipPass, passed && wip),
            (Outcome::WipFail, failed && wip),
            (Outcome::Fail, failed || backed_out),
            (Outcome::Tolerable, tolerated),
            (Outcome::Slow, cpu_over || real_over),
            (Outcome::Fast, under),
            (Outcome::Pass, true),
        ];
        let mut expected = rows.iter().find(|(_, applies)| *applies).unwrap().0;
        if teardown && !expected.is_failure() && expected != Outcome::Cancelled {
            expected = Outcome::SetupFail;
        }
        let earlier = retried.then(|| Attempt::new(Ending::Failed(failure())));
        let verdict =
            Verdict::new(&annotations, attempt, Vec::from_iter(earlier), &Policy::default());
        assert_eq!(verdict.outcome, expected, "{ending:?} with {bits:010b}");
        assert_eq!(verdict.fails_run(), expected.is_failure());
    }
}

#[test]
fn these_outcomes_and_no_others_are_failures_or_red() {
    let names = |wanted: fn(Outcome) -> bool| {
        Vec::from_iter(Outcome::ALL.iter().filter(|it| wanted(**it)).map(ToString::to_string))
            .join(" ")
    };
    assert_eq!(names(Outcome::is_failure), "FAIL WIP-FAIL UPASS TIMEOUT SETUP-FAIL COMPILE-FAIL");
    assert_eq!(names(|it| it.is_red() && !it.is_failure()), "XFAIL FLAKY-FAIL");
    assert_eq!(names(|it| it.is_failure() && !it.is_red()), "");
}

#[test]
fn the_policy_can_fail_a_pass_or_stretch_a_budget() {
    let slow = || Attempt { wall: SECOND * 2, ..Attempt::new(Ending::Passed) };
    let budgeted = Annotations::new().real_max(SECOND);
    let result = |policy| {
        let verdict = judge(&budgeted, slow(), &policy);
        (verdict.outcome, verdict.fails_run())
    };
    let plain = Policy::default;
    assert_eq!(result(Policy { deny: vec![Outcome::Slow], ..plain() }), (Outcome::Slow, true));
    assert_eq!(result(Policy { deny: vec![Outcome::Fast], ..plain() }), (Outcome::Slow, false));
    assert_eq!(result(Policy { time_scale: 3.0, ..plain() }), (Outcome::Pass, false));
    assert_eq!(
        result(Policy { critical_time: Some(SECOND * 2), ..plain() }),
        (Outcome::Fail, true)
    );
    assert_eq!(
        result(Policy { critical_time: Some(SECOND * 3), ..plain() }),
        (Outcome::Slow, false)
    );
}

#[test]
fn a_failure_is_retried_as_often_as_the_test_or_else_the_run_allows() {
    let tries = |annotations: Annotations, ending: Ending| {
        let (policy, mut earlier) = (Policy { retries: 2, ..Policy::default() }, Vec::new());
        while earlier.len() < 9 {
            let attempt = Attempt::new(ending.clone());
            let verdict = Verdict::new(&annotations, attempt.clone(), earlier.clone(), &policy);
            earlier.push(attempt);
            if !verdict.deserves_retry(&annotations, &policy) {
                break;
            }
        }
        earlier.len()
    };
    let none = Annotations::new;
    assert_eq!(tries(none(), Ending::Failed(failure())), 3);
    assert_eq!(tries(none().flaky("").retries(4), Ending::Failed(failure())), 5);
    assert_eq!(tries(none(), Ending::Passed), 1);
    assert_eq!(tries(none().xfail(""), Ending::Passed), 1);
    assert_eq!(tries(none(), Ending::CompileFailed(failure())), 1);
}

#[test]
fn the_failure_shown_is_the_one_that_decided() {
    let shown = |annotations: Annotations, mut attempt: Attempt| {
        attempt.teardown = Some(Box::new(Failure::new("teardown")));
        attempt.inherit_failure(Failure::new("subtest"));
        judge(&annotations, attempt, &Policy::default()).failure().unwrap().message.clone()
    };
    let none = Annotations::new;
    assert_eq!(shown(none(), Attempt::new(Ending::Skipped(String::new()))), "subtest");
    assert_eq!(shown(none(), Attempt::new(Ending::SetupFailed(failure()))), "the message");
    assert_eq!(shown(none().xfail(""), Attempt::new(Ending::Failed(failure()))), "teardown");
}

#[test]
fn the_exit_code_is_zero_only_without_a_failure_or_a_stop() {
    let mut summary = Summary::default();
    let mut add = |ending| {
        summary.tests.add(&judge(Annotations::none(), Attempt::new(ending), &Policy::default()));
        summary.exit_code()
    };
    assert_eq!(add(Ending::Passed), 0);
    assert_eq!(add(Ending::Missing(String::new())), 0);
    assert_eq!(add(Ending::Failed(failure())), 101);
    assert_eq!(add(Ending::Failed(Failure::caused(Cause::Exit(0), ""))), 101);
    let Counts { passed, failed, ignored, crashed, .. } = summary.tests;
    assert_eq!(
        [passed, failed, ignored, crashed, summary.tests.of(Outcome::Fail)],
        [1, 2, 1, 1, 2]
    );

    let stopped = |stop| Summary { stop: Some(stop), ..Summary::default() }.exit_code();
    let stops = [Stop::Signal(2), Stop::FailFast, Stop::RunTimeout, Stop::Broken];
    assert_eq!(stops.map(stopped), [130, 101, 101, 101]);
}
