use super::*;
use crate::model::Outcome::{Fail, Pass};
use crate::testing::{Folder, library, parse_options, record_run};

fn shown(line: &str) -> String {
    let folder = Folder::new();
    let store = Store::new(&folder.0, &library("app"), "debug");
    let (before, after) = (["m::flips", "m::gone"], ["m::flips", "m::idle", "n::\"odd\"\n"]);
    record_run(&store, &before, &[("m::flips", Pass, 30), ("m::gone", Pass, 2)]);
    record_run(&store, &after, &[("m::flips", Fail, 1), (after[2], Pass, 1)]);
    record_run(&store, &after, &[("m::flips", Pass, 90)]);
    let (options, history) = (parse_options("", &[], line).unwrap(), store.history().unwrap());
    let names = names(&options, &store, &history, after.map(Test::named).into()).unwrap();
    render(&options, &store, &history, &names).unwrap()
}

#[test]
fn the_table_shows_each_test_against_each_run() {
    let table = shown("");
    let (heading, body) = table.split_once("\n\n").unwrap();
    assert!(heading.starts_with("history of app (debug): 3 runs, oldest first"));
    let expected = r#"test        runs  latest            time
m::flips    .F.   PASS            90.0ms  flipped 2 times, slowed down from 30.0ms to 90.0ms
m::gone     .__   UNAVAILABLE
m::idle     _--   not run
n::"odd"\n  _.-   PASS             1.0ms

- filtered out   . PASS   F FAIL   _ UNAVAILABLE

"#;
    assert_eq!(body, expected);
    assert!(!shown("--include m:gone").contains("flips"));
    assert!(shown("nothing").contains("no test matches"));
}

#[test]
fn the_json_is_one_line_with_a_result_for_each_run() {
    let text = shown("--format json --include n:");
    nojson::RawJson::parse(&text).unwrap();
    let passed = r#"{ "outcome": "PASS", "failed": false, "exec_time": 0.001000 }"#;
    let expected = format!(
        r#""tests": [{{ "name": "n::\"odd\"\n", "results": [{{ "outcome": "UNAVAILABLE" }}, {passed}, null], "latest": {passed}, "flips": 0, "slowdown": null }}] }}"#
    );
    assert!(text.trim_end().ends_with(&expected) && text.lines().count() == 1, "{text}");
    nojson::RawJson::parse(&shown("--format json")).unwrap();
}
