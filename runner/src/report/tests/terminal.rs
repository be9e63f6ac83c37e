use super::*;
use crate::event::Stop;
use crate::report::text;

#[test]
fn the_default_report_keeps_libtests_lines() {
    let expected = "
running 5 tests
test a::passes ... ok
test a::fails ... FAILED
test b::ignored ... ignored, slow
test b::known ... XFAIL, bug 12
test b::needs ... FAILED, MISSING is denied

failures:

---- a::fails stdout ----
said
boom

FAIL (panic) at src/a b.rs:7:1
rerun: cargo test -p pkg --test it -- --exact a::fails

---- b::needs stdout ----
FAILED: MISSING is denied
rerun: cargo test -p pkg --test it -- --deny missing --exact b::needs


failures:
    a::fails
    b::needs

outcomes: 1 PASS, 1 XFAIL, 1 SKIP, 1 MISSING, 1 FAIL

test result: FAILED. 2 passed; 2 failed; 1 ignored; 0 measured; 2 filtered out; finished in 0.25s

";
    assert_eq!(Stage::new(Format::Pretty).play(&mixed()), expected);
}

#[test]
fn terse_gives_a_character_a_test_and_a_line_a_failure() {
    let report = Stage::new(Format::Terse).play(&mixed());
    let start =
        "\nrunning 5 tests\n. 1/5\na::fails --- FAILED\nix 4/5\nb::needs --- FAILED\n\nfailures:";
    assert!(report.starts_with(start), "{report}");
}

#[test]
fn without_capture_only_whole_lines_are_written() {
    let mut stage = Stage::new(Format::Terse);
    stage.options.running.no_capture = true;
    let tests = vec![Test::named("a"); 70];
    let mut playing = stage.start(&tests);
    for test in &tests {
        playing.run(test, &verdict(Outcome::Pass));
        playing.reports.flush().unwrap();
        assert!(playing.stdout.text().ends_with('\n'));
    }
    assert!(playing.end().contains(". 64/70\n......\n"));
}

#[test]
fn higher_verbosities_add_suites_times_and_decisions() {
    let mut stage = Stage::new(Format::Pretty);
    (stage.options.reports.verbosity, stage.options.reports.timings) = (3, true);
    stage.options.in_force.push("--tag db".into());
    let tests = [Test::named("a::x"), Test::named("a::y")];
    let mut playing = stage.start(&tests);
    playing.reports.event(&Event::Considered { test: &tests[0], kept: true, reason: "has db" });
    let mut slower = verdict(Outcome::Slow);
    slower.attempt.wall *= 2;
    playing.run(&tests[0], &verdict(Outcome::Pass));
    playing.run(&tests[1], &slower);
    playing.summary.replacements = vec![("failure", 2)];
    let report = playing.end();
    for part in [
        "options in force:\n    --tag db\n",
        "kept    a::x: has db\nsuite a started at 2",
        "test a::x ... ok <1.500s>\ntest a::y ... SLOW <3.000s>\nsuite a finished in ",
        "s: 1 PASS, 1 SLOW\n",
        "    3.000s    0.000s  a::y\n    1.500s    0.000s  a::x\n",
        "workers replaced: 2 (failure: 2)\n",
    ] {
        assert!(report.contains(part), "{part:?} is not in {report}");
    }
}

#[test]
fn crashes_and_subtests_are_counted_apart_within_80_columns() {
    let (parent, mut crash) = (Test::named("p"), verdict(Outcome::Fail));
    crash.attempt.ending = Ending::Failed(Failure::caused(Cause::Signal(6), "aborted"));
    let mut playing = Stage::new(Format::Pretty).start(&[]);
    playing.subtest(&parent, "one", &verdict(Outcome::Fail));
    playing.finish(&parent, &crash);
    for (test, verdict) in every_outcome().iter().step_by(2) {
        playing.run(test, verdict);
    }
    let report = playing.end();
    assert!(report.contains("subtest p::one ... FAILED\n"));
    assert!(
        report.contains("subtest one: FAIL (panic) at src/a b.rs:7:1\n    boom\nFAIL (signal)\n")
    );
    let counts = &report[report.find("outcomes:").unwrap()..report.find("test result").unwrap()];
    assert!(counts.ends_with("1 COMPILE-FAIL\nsubtests: 1 FAIL\ncrashes:  1 of 7 failures\n\n"));
    assert!(counts.lines().all(|line| line.len() <= 80), "{counts}");
}

#[test]
fn an_empty_selection_says_so_and_a_stopped_run_is_not_ok() {
    let report = Stage::new(Format::Pretty).play(&[]);
    assert!(report.contains("no tests matched the selection (2 filtered out)\n\ntest result: ok."));

    let mut playing = Stage::new(Format::Pretty).start(&[]);
    playing.summary.stop = Some(Stop::Signal(2));
    assert!(playing.end().contains("interrupted by signal 2\n\ntest result: FAILED. 0 passed"));
}

#[test]
fn show_output_mirrors_the_failures() {
    let mut stage = Stage::new(Format::Pretty);
    stage.options.reports.show_output = true;
    let report = stage.play(&[(Test::named("a"), printing(Outcome::Pass, "hi\n"))]);
    assert!(report.contains("ok\n\nsuccesses:\n\n---- a stdout ----\nhi\n\n\nsuccesses:\n    a\n"));
}

#[test]
fn output_keeps_its_colour_but_cannot_drive_the_terminal_or_close_the_run() {
    let mut stage = Stage::new(Format::Pretty);
    stage.around.style.colour = true;
    let report = stage.play(&hostile());
    assert!(report.contains("\x1b[31mred \u{241b}[2J\u{241b}]0;title\u{2407}"));
    let without_colour = text::printable(&report, false);
    assert_eq!(without_colour.matches('\u{241b}').count(), report.matches('\u{241b}').count());
    assert!(!report.contains(['\0', '\r', '\x07', '\u{9b}']));
    assert_eq!(report.lines().filter(|line| line.starts_with("test result:")).count(), 1);
    assert!(report.contains("--exact $'\\x00 \\x1b[31mred"), "{report}");
}

#[test]
fn a_terminal_gets_a_bar_that_is_erased_and_links() {
    let mut stage = Stage::new(Format::Pretty);
    let root = std::env::temp_dir();
    stage.around.style = Style { colour: true, interactive: true, root };
    let tests = [Test::named("a"), Test::named("b")];
    let mut playing = stage.start(&tests);
    playing.run(&tests[0], &verdict(Outcome::Fail));
    playing.reports.event(&Event::Started(&tests[1]));
    playing.reports.flush().unwrap();
    assert!(playing.stdout.text().contains("[==========>         ] 1/2"));
    playing.finish(&tests[1], &verdict(Outcome::Pass));
    let report = playing.end();
    assert!(report.contains("\r\x1b[Ktest b ... \x1b[32mok\x1b[0m\n"), "{report:?}");
    assert!(report.contains("/src/a%20b.rs\x1b\\src/a b.rs:7:1\x1b]8;;\x1b\\"), "{report:?}");
}

#[test]
fn several_targets_prefix_names_but_not_rerun_commands() {
    let mut stage = Stage::new(Format::Pretty);
    stage.run.targets.push(target("other"));
    let test = Test { target: 1, ..annotated("it's", Annotations::new().ignore("")) };
    let report = stage.play(&[(test, verdict(Outcome::Fail))]);
    assert!(report.contains("test pkg::other it's ... FAILED\n"));
    assert!(report.contains("-p pkg --test other -- --include-ignored --exact \"it's\"\n"));
}

#[test]
fn floods_of_failures_are_printed_early_rather_than_held() {
    let mut playing = Stage::new(Format::Pretty).start(&[]);
    let flood = printing(Outcome::Fail, vec![b'x'; 1 << 20]);
    for number in 0..9 {
        playing.run(&Test::named(format!("t{number}")), &flood);
    }
    assert!(playing.stdout.text().contains("---- t0 stdout ----"));
    assert_eq!(playing.end().matches(" stdout ----\n").count(), 9);
}

#[test]
fn any_bytes_become_printable_text() {
    let mut random = fastrand::Rng::with_seed(8);
    let alphabet = b"\x1b[0;m\r\n\0a\xc2\x9b\xef\xbf\xbe\xa9\x7f";
    for _ in 0..5000 {
        let bytes: Vec<u8> =
            (0..random.usize(..12)).map(|_| *random.choice(alphabet).unwrap()).collect();
        let shown = text::printable(&text::excerpt(&bytes, random.usize(..14)), false);
        let forbidden =
            |it: char| (it.is_control() && it != '\n') || matches!(it, '\u{fffe}' | '\u{ffff}');
        assert!(!shown.contains(forbidden), "{bytes:?} gave {shown:?}");
    }
}
