//! The same tests under both harnesses, asked the same things.

use std::collections::BTreeMap;

use tests::{Fixture, Run};

fn under_both(arguments: &[&str]) -> [Run; 2] {
    ["libtest_forms", "libtest_forms_stock"].map(|name| {
        let fixture = Fixture::new("basics", name);
        Run::of(fixture.command().env("RUSTC_BOOTSTRAP", "1").args(arguments))
    })
}

const SELECTIONS: &[&[&str]] = &[
    &[],
    &["--ignored"],
    &["--include-ignored"],
    &["passes", "returns::"],
    &["--exact", "passes", "r#match", "ignored"],
    &["--skip", "expected", "--skip=returns"],
    &["--exact", "--skip", "panics", "--skip", "returns"],
    &["--exclude-should-panic", "-Zunstable-options"],
    &["--bench"],
    &["--bench", "--test"],
    &["nothing at all"],
];

#[test]
fn listings_are_the_same() {
    for selection in SELECTIONS {
        for format in ["pretty", "terse"] {
            let [ours, stock] =
                under_both(&[selection, &["--list", "--format", format][..]].concat());
            assert_eq!((ours.code, ours.stdout), (stock.code, stock.stdout), "{selection:?}");
        }
    }
}

#[test]
fn result_lines_and_the_last_line_are_the_same() {
    let lines = |run: &Run| -> Vec<String> {
        let ours = |line: &&str| {
            line.starts_with("test ") && !line.starts_with("test did not")
                || line.starts_with("running ")
        };
        let untimed = |line: &str| {
            line.split("finished in")
                .next()
                .unwrap()
                .replace(" - should panic ... ignored", " ... ignored")
        };
        run.stdout.lines().filter(ours).map(untimed).collect()
    };
    for selection in SELECTIONS {
        let [ours, stock] = under_both(&[selection, &["--test-threads=1"][..]].concat());
        assert_eq!((ours.code, lines(&ours)), (stock.code, lines(&stock)), "{selection:?}");
    }
}

#[test]
fn json_has_every_event_and_count_of_libtest() {
    let events = |run: &Run| -> BTreeMap<String, String> {
        let fields = ["test_count", "passed", "failed", "ignored", "measured", "filtered_out"];
        let entry = |event: serde_json::Value| {
            let key = format!("{} {} {}", event["type"], event["name"], event["event"]);
            (key, fields.map(|field| event[field].to_string()).join(" "))
        };
        run.events().into_iter().map(entry).collect()
    };
    let [ours, stock] =
        under_both(&["-Z", "unstable-options", "--format=json", "--skip", "spelled"]);
    assert_eq!(events(&ours), events(&stock));
}

#[test]
fn output_is_shown_when_libtest_would_show_it() {
    for flags in [&[][..], &["--show-output"], &["--nocapture"], &["--no-capture", "-q"]] {
        let shown = under_both(flags).map(|run| run.stdout.contains("quiet unless asked"));
        assert_eq!(shown[0], shown[1], "{flags:?}");
    }
}

#[test]
fn an_expected_panic_has_a_backtrace_only_if_it_is_the_wrong_one() {
    let mut command = Fixture::new("basics", "libtest_forms").command();
    let run = Run::of(command.env("RUST_BACKTRACE", "1").args([
        "--format=json",
        "--show-output",
        "--no-record",
        "expected::",
    ]));
    let output =
        ["expected::short_form", "expected::wrong_text"].map(|name| run.field(name, "stdout"));
    assert!(output.iter().all(|text| text.contains("panicked at")), "{run}");
    assert_eq!(output.map(|text| text.contains("stack backtrace")), [false, true], "{run}");
}
