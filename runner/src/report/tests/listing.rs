use super::*;
use crate::model::Location;
use crate::report::RunInfo;
use crate::report::list::render;

fn listed(format: Format, under: Option<&str>, depth: Option<usize>, names: &[&str]) -> String {
    let mut options = Options::default();
    (options.reports.format, options.reports.depth) = (format, depth);
    options.selection.under = under.map(String::from);
    let tests: Vec<Test> = names.iter().map(|name| Test::named(*name)).collect();
    render(&options, &RunInfo::default(), &tests)
}

#[test]
fn lists_are_libtests() {
    assert_eq!(listed(Format::Pretty, None, None, &[]), "0 tests, 0 benchmarks\n");
    assert_eq!(
        listed(Format::Pretty, None, None, &["a::b"]),
        "a::b: test\n\n1 test, 0 benchmarks\n"
    );
    assert_eq!(listed(Format::Terse, None, None, &["a b", "c\nd"]), "a b: test\nc\\nd: test\n");
}

#[test]
fn depth_counts_from_under() {
    let names = ["a", "a0::x", "a::b::c", "a::b::d", "a::e"];
    assert_eq!(listed(Format::Terse, None, Some(1), &names), "a: test\na0: suite\na: suite\n");
    let children = listed(Format::Terse, Some("a"), Some(1), &names[2..]);
    assert_eq!(children, "a::b: suite\na::e: test\n");
    assert_eq!(listed(Format::Terse, Some("a::e"), Some(1), &names[4..]), "a::e: test\n");
}

#[test]
fn the_json_list_is_pinned() {
    let mut options = Options::default();
    (options.reports.format, options.reports.depth) = (Format::Json, Some(1));
    let location = Some(Location { file: "src/lib.rs".into(), line: 3, column: 4 });
    let annotations = Annotations::new().xfail("").ignore("slow").tag("db");
    let tests = [Test { location, ..annotated("a", annotations) }, Test::named("b::c")];
    let expected = r#"{ "type": "suite", "event": "discovery" }
{ "type": "test", "event": "discovered", "name": "a", "ignore": true, "ignore_message": "slow", "source_path": "src/lib.rs", "start_line": 3, "start_col": 4, "end_line": 3, "end_col": 4, "annotations": ["xfail","ignore"], "tags": ["db"] }
{ "type": "node", "event": "discovered", "name": "b", "tests": 1 }
{ "type": "suite", "event": "completed", "tests": 2, "benchmarks": 0, "total": 2, "ignored": 1 }
"#;
    assert_eq!(render(&options, &RunInfo::default(), &tests), expected);
}
