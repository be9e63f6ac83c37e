//! `merge`, on reports as other tools and editors leave them.

use std::fs;
use std::process::Command;

use tests::{Junit, Run, Scratch, has_program, is_available, root};

use crate::verdicts;

const OURS: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="verdicts" tests="3" failures="0" errors="0">
  <testsuite name="app" tests="3" failures="0" errors="0" skipped="1" time="2.000">
    <testcase name="a &lt;&amp;&quot;]]&gt; é" classname="app" time="1.500000"/>
    <testcase name="known" classname="app" time="0.25"><system-out>outcome: XFAIL
[[ATTACHMENT|/plot.png]]</system-out></testcase>
    <testcase name="lazy" classname="app" time="0"><skipped type="SKIP" message=""/></testcase>
  </testsuite>
</testsuites>
"#;

const FOREIGN: &str = r#"<!DOCTYPE testsuite>
<testsuite name="outer" tests="9" file="x" time="1,234.5678">
  <properties><property name="jdk" value="21"/></properties>
  <testsuite name="inner">
    <testcase name="broke" classname="Inner" file="a.py" line="3">
      <properties><property name="k" value="v"/></properties>
      <rerunFailure>first try</rerunFailure><failure><![CDATA[1 < 2]]></failure>
    </testcase>
    <testcase name="off" status="notrun"/>
    <testcase name="said" status="failed"/>
  </testsuite>
  <testsuite name="crashed" tests="0" errors="1"/>
  <testsuite name="unloadable"><error message="no such class"/></testsuite>
</testsuite>"#;

fn merged(scratch: &Scratch, inputs: &[&str]) -> Junit {
    verdicts(scratch, &[&["merge", "-o", "out/all.xml"], inputs].concat()).expect_code(0);
    let (path, schema) = (scratch.path("out/all.xml"), root().join("target/tools/junit-10.xsd"));
    if has_program("xmllint") && is_available("target/tools/junit-10.xsd", schema.exists()) {
        let mut command = Command::new("xmllint");
        Run::of(command.args(["--noout", "--schema"]).arg(schema).arg(&path)).expect_code(0);
    }
    Junit::read(&path)
}

#[test]
fn repeated_names_are_numbered_and_text_and_outcomes_survive() {
    let scratch = Scratch::new(&[("a.xml", OURS)]);
    let report = merged(&scratch, &["a.xml", "a.xml", "--timings=times"]);
    assert_eq!(report.0.len(), 6);
    assert_eq!(report.case("a <&\"]]> é (run 2)").outcome, "PASS");
    assert_eq!(report.case("known").outcome, "XFAIL");
    assert!(report.case("known").text.contains("[[ATTACHMENT|/plot.png]]"));
    let times = "verdicts timings 1\n1.500000 app a <&\"]]> é\n0.250000 app known\n";
    assert_eq!(fs::read_to_string(scratch.path("times")).unwrap(), times);

    let again = verdicts(&scratch, &["merge", "out/all.xml"]);
    assert_eq!(again.stdout, fs::read_to_string(scratch.path("out/all.xml")).unwrap());
}

#[test]
fn however_another_tool_says_that_it_failed_the_report_stays_red() {
    let scratch = Scratch::new(&[("a.xml", FOREIGN), ("b.xml", r#"<testsuites failures="2"/>"#)]);
    let report = merged(&scratch, &["a.xml", "b.xml"]);
    let cases =
        report.0.iter().map(|it| format!("{} {} {}", it.classname, it.name, it.elements.join("+")));
    let expected = [
        "(unnamed) (suite) error",
        "crashed (suite) error",
        "Inner broke rerunFailure+failure",
        "inner off skipped",
        "inner said failure",
        "unloadable (suite) error",
    ];
    assert_eq!(cases.collect::<Vec<_>>(), expected);
    assert!(["first try", "1 < 2"].iter().all(|text| report.case("broke").text.contains(text)));
}

#[test]
fn the_way_a_file_was_saved_makes_no_difference() {
    let windows = format!("\u{feff}\r\n{}", OURS.replace('\n', "\r\n"));
    let scratch = Scratch::new(&[("plain.xml", OURS), ("bom and crlf.xml", &windows)]);
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin: Vec<u8> = OURS.replace("UTF-8", "ISO-8859-1").chars().map(|it| it as u8).collect();
    fs::write(scratch.path("wide.xml"), wide).unwrap();
    fs::write(scratch.path("latin.xml"), latin).unwrap();
    let output = |name| verdicts(&scratch, &["merge", name]).expect_code(0).stdout.clone();
    for name in ["bom and crlf.xml", "wide.xml", "latin.xml"] {
        assert_eq!(output(name), output("plain.xml"), "{name}");
    }
}

#[test]
fn a_bad_input_is_refused_by_name_and_nothing_is_written() {
    let scratch = Scratch::new(&[("good.xml", OURS), ("all.xml", "as it was")]);
    let refuse = |bytes: &[u8], why: &str| {
        fs::write(scratch.path("bad one.xml"), bytes).unwrap();
        let run = verdicts(&scratch, &["merge", "good.xml", "bad one.xml", "-o", "all.xml"]);
        run.expect_code(101).expect_text("bad one.xml").expect_text(why);
    };
    for length in (1..OURS.trim_end().len()).step_by(7) {
        refuse(&OURS.as_bytes()[..length], "truncated");
    }
    refuse(b"", "empty");
    refuse(b"<html></html>", "not a JUnit report");
    refuse(b"{\"type\": \"suite\"}", "not well-formed");
    verdicts(&scratch, &["merge", "absent.xml"]).expect_code(101).expect_text("absent.xml");
    assert_eq!(fs::read_to_string(scratch.path("all.xml")).unwrap(), "as it was");
}

#[test]
fn a_shard_with_no_report_is_an_error_until_it_is_merged_too() {
    let (scratch, fixture) = (Scratch::new(&[]), tests::Fixture::new("basics", "names"));
    for shard in ["1", "2", "3"] {
        let mut command = fixture.command();
        Run::of(command.arg(format!("--shard={shard}/3")).arg("--xml").arg(scratch.path(shard)));
    }
    let partial = merged(&scratch, &["1", "3"]);
    assert_eq!(partial.case("(missing shards)").elements, ["error"]);
    verdicts(&scratch, &["merge", "1", "3"]).expect_text("no report was given for shard 2/3");
    let whole = merged(&scratch, &["out/all.xml", "2"]);
    assert_eq!(whole.0.len(), fixture.run(&["--list"]).listed().len());
}
