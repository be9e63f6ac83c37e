use fastrand::Rng;

use super::document::Reported;
use super::invariants::{check_tap, read};
use super::line::Directive;
use super::reader::Conclusion;

/// Each point as `name=result`.
fn summary(points: &[Reported]) -> Vec<String> {
    let word = |point: &Reported| match (&point.directive, point.failure.is_some()) {
        (Some(Directive::Skip(reason)), _) => format!("skip {reason}"),
        (Some(Directive::Todo(reason)), true) => format!("xfail {reason}"),
        (Some(Directive::Todo(_)), false) => "upass".into(),
        (None, true) => "fail".into(),
        (None, false) => "pass".into(),
    };
    points.iter().map(|point| format!("{}={}", point.name, word(point))).collect()
}

#[track_caller]
fn expect(text: &str, expected: &[&str]) {
    let (points, conclusion) = read(text.as_bytes());
    assert_eq!(conclusion, Conclusion::Complete);
    assert_eq!(summary(&points), expected);
}

#[test]
fn points_are_named_by_description_or_else_by_number() {
    expect(
        "\u{feff}ok - a\r\nokay then\nok 2 a\nnot ok\nok 4 - 5\nok\nok 6 - b # time=3ms\n1..6",
        &["a=pass", "2=pass", "3=fail", "5=pass", "5 #5=pass", "b=pass"],
    );
}

#[test]
fn directives_are_in_any_case_and_can_be_escaped() {
    expect(
        "1..6\nnot ok 1 # todo later\nok 2 - b # TODO\nnot ok 3 - c # Skipped: no net\n\
         not ok 4 - d \\# TODO \\\\\nnot ok 5 - e#TODO\nnot ok 6 - f # todos",
        &[
            "1=xfail later",
            "b=upass",
            "c=skip no net",
            "d # TODO \\=fail",
            "e#TODO=fail",
            "f # todos=fail",
        ],
    );
    assert_eq!(read(b"1..0 # SKIP no net").1, Conclusion::Skipped("no net".into()));
}

#[test]
fn diagnostics_go_to_the_point_before_them_and_are_never_results() {
    let text = "TAP version 13\n1..2\nnot ok 1\n  ---\n  got: |\n    not ok 7\n    Bail out!\n  ...\n\
                # more\nok 2\n# none of its own";
    expect(text, &["1=fail", "2=pass"]);
    let notes = "not ok\ngot: |\n  not ok 7\n  Bail out!\nmore";
    assert_eq!(read(text.as_bytes()).0[0].failure.as_deref(), Some(notes));
}

#[test]
fn a_subtest_is_named_and_excused_by_its_closing_point() {
    expect(
        "1..4\n# Subtest: a\n    1..1\n        ok - c\n        1..1\n    ok - b\nok - a\n\
         \x20   not ok - x\n    1..1\nnot ok - d # TODO soon\n\
         \x20   not ok - x\n    1..1\nok - e\n    1..2\n    ok - x\nok - f",
        &[
            "a::b::c=pass",
            "a::b=pass",
            "a=pass",
            "d::x=xfail soon",
            "d=xfail soon",
            "e::x=fail",
            "e=fail",
            "f::x=pass",
            "f=fail",
        ],
    );
}

#[test]
fn a_subtest_may_follow_its_point_in_braces() {
    expect(
        "ok 1 - a {\n    ok 1 - b\n    1..1\n}\nok 2 - reads {\nok 3 - c\n1..3",
        &["a::b=pass", "a=pass", "reads {=pass", "c=pass"],
    );
}

#[test]
fn a_subtest_that_is_cut_short_keeps_its_points() {
    let (points, _) = read(b"1..2\n# Subtest: a\n    ok 1 - b\n");
    assert_eq!(summary(&points), ["a::b=pass", "a=fail"]);
}

#[test]
fn malformed_output_says_what_is_wrong() {
    for (text, reason) in [
        ("", "no plan, and no test point"),
        ("ok", "no plan"),
        ("1..2", "the plan is 1..2, but 0 ran"),
        ("1..1\nok\nok", "point 2 is outside the plan"),
        ("1..1\nok\n1..1", "more than one plan"),
        ("ok\n1..2\nok", "neither before nor after"),
        ("1..2\nok 2\nok 1", "out of sequence"),
        ("TAP version 14\n1..2\nok 2\nok 2", "out of sequence"),
        ("TAP version 14\nok 3\nok 1\n1..2", "point 2 never came"),
        ("TAP version 15\n1..1\nok", "version 15"),
        ("TAP version 13\n1..1\nok\n  ---\n  a: 1", "YAML"),
        ("1..1\nok\n    bail OUT! no disk", "bailed out: no disk"),
    ] {
        let (_, conclusion) = read(text.as_bytes());
        assert!(
            matches!(&conclusion, Conclusion::Broken(said) if said.contains(reason)),
            "{text:?}: {conclusion:?}"
        );
    }
    expect("TAP version 14\n1..2\nok 2\nok 1", &["2=pass", "1=pass"]);
}

#[test]
fn a_failure_counts_after_more_points_than_are_reported() {
    let text = format!("1..60001\n{}not ok - last", "ok\n".repeat(60_000));
    let (points, _) = read(text.as_bytes());
    assert!(points.len() < 60_000);
    assert_eq!(summary(&points[points.len() - 1..]), ["last=fail"]);
}

/// Writes a sound document, adds what it says to `expected`, and tells whether any point fails.
fn write(rng: &mut Rng, path: &str, lines: &mut Vec<String>, expected: &mut Vec<String>) -> bool {
    let margin = "    ".repeat(path.matches("::").count());
    let (count, plan_first, mut any_failed) = (rng.usize(1..5), rng.bool(), false);
    lines.extend(plan_first.then(|| format!("{margin}1..{count}")));
    for number in 1..=count {
        let name = format!("{path}é {number}");
        let (failed, directive, word) = match rng.u8(..8) {
            0 if margin.len() < 12 => match write(rng, &format!("{name}::"), lines, expected) {
                true => (true, "", "fail"),
                false => (false, "", "pass"),
            },
            1 => (true, "", "fail"),
            2 => (true, " # TODO why", "xfail why"),
            3 => (false, " # skip why", "skip why"),
            _ => (false, "", "pass"),
        };
        any_failed |= word == "fail";
        expected.push(format!("{name}={word}"));
        let not = if failed { "not " } else { "" };
        lines.push(format!("{margin}{not}ok {number} - é {number}{directive}"));
        let extras: [&[&str]; 4] =
            [&[], &["# not ok"], &["noise"], &["  ---", "    1..9", "  ..."]];
        lines.extend(extras[rng.usize(..4)].iter().map(|line| format!("{margin}{line}")));
    }
    lines.extend((!plan_first).then(|| format!("{margin}1..{count}")));
    any_failed
}

#[test]
fn sound_output_reads_back_and_is_never_green_with_a_point_or_plan_lost() {
    for seed in 0..300 {
        let (mut rng, mut lines, mut expected) = (Rng::with_seed(seed), Vec::new(), Vec::new());
        write(&mut rng, "", &mut lines, &mut expected);
        let ending = if rng.bool() { "\n" } else { "\r\n" };
        expect(&lines.join(ending), &expected.iter().map(String::as_str).collect::<Vec<_>>());

        let lost = lines.remove(rng.usize(..lines.len()));
        if lost.contains('é') || lost.starts_with("1..") {
            let (points, conclusion) = read(lines.join(ending).as_bytes());
            let red = matches!(conclusion, Conclusion::Broken(_));
            assert!(red || points.iter().any(Reported::is_bad), "seed {seed} without {lost:?}");
        }
    }
}

#[test]
fn any_jumble_keeps_the_invariants() {
    let pieces: Vec<_> =
        "ok|not ok|\nok|\nnot ok |\n    ok|\n1..|1|2| |    |\n|\n|#| # TODO| # skip|\\| {|\n}|\
         \n  ---|\n  ...|::|:|a|é|Bail out!|\n# Subtest: |TAP version 14\n"
            .split('|')
            .collect();
    for seed in 0..5000 {
        let mut rng = Rng::with_seed(seed);
        let text: String =
            (0..rng.usize(..24)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        check_tap(text.as_bytes());
    }
}
