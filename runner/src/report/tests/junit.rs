use std::collections::HashSet;
use std::fs;

use roxmltree::{Document, Node};

use super::*;
use crate::model::Attachment;

/// Each case as `classname name OUTCOME children...`, once names and totals have been checked.
fn cases(xml: &str) -> Vec<String> {
    let document = Document::parse(xml).unwrap_or_else(|error| panic!("{error} in {xml}"));
    let count = |node: Node, tag| node.descendants().filter(|it| it.has_tag_name(tag)).count();
    for node in document.descendants().filter(|it| it.tag_name().name().starts_with("testsuite")) {
        for (total, tag) in [("tests", "testcase"), ("failures", "failure"), ("errors", "error")] {
            assert_eq!(node.attribute(total).unwrap(), count(node, tag).to_string(), "{xml}");
        }
    }
    let mut seen = HashSet::new();
    let describe = |case: Node| {
        let names = ["classname", "name"].map(|key| case.attribute(key).unwrap());
        assert!(seen.insert(names.join("\n")), "{names:?} is repeated");
        let (output, marks): (Vec<_>, Vec<_>) =
            case.children().filter(Node::is_element).partition(|it| it.has_tag_name("system-out"));
        let line = output.first().and_then(|node| node.text()?.lines().next());
        let outcome = line.map_or("PASS", |line| line.strip_prefix("outcome: ").unwrap());
        let marks = marks.iter().map(|node| node.tag_name().name());
        names.into_iter().chain([outcome]).chain(marks).collect::<Vec<_>>().join(" ")
    };
    document.descendants().filter(|it| it.has_tag_name("testcase")).map(describe).collect()
}

impl Folder {
    fn stage(&self, binary: &str, run_id: Option<&str>) -> Stage {
        let mut stage = Stage::new(Format::Pretty);
        stage.options.reports.xml = Some("out/report.xml".into());
        stage.run.workspace_root = self.0.clone();
        (stage.run.targets, stage.run.run_id) = (vec![target(binary)], run_id.map(String::from));
        stage
    }

    fn under_nextest(&self, is_retry: bool) -> Stage {
        let mut stage = self.stage("it", Some("1--2"));
        (stage.run.under_nextest, stage.around.is_nextest_retry) = (true, is_retry);
        stage
    }

    fn report(&self) -> String {
        fs::read_to_string(self.0.join("out/report.xml")).unwrap()
    }
}

fn one(name: &str, outcome: Outcome) -> [(Test, Verdict); 1] {
    [(Test::named(name), printing(outcome, "é".repeat(300)))]
}

#[test]
fn each_outcome_has_its_element_and_can_be_read_back() {
    let script = every_outcome();
    let found = cases(&Stage::new(Format::Junit).play(&script));
    assert_eq!(found.len(), script.len());
    for (case, (test, verdict)) in found.iter().zip(&script) {
        let element = match (verdict.outcome, verdict.tally) {
            (Outcome::SetupFail | Outcome::CompileFail, _) => " error",
            (_, Tally::Failed) => " failure",
            (_, Tally::Ignored) => " skipped",
            (Outcome::FlakyFail, _) => " flakyFailure",
            _ => "",
        };
        assert_eq!(*case, format!("pkg::it {} {}{element}", test.name, verdict.outcome));
    }
}

#[test]
fn hostile_text_stays_text_and_only_real_attachments_are_linked() {
    let mut script = hostile();
    script[1].1.attempt.attachments.push(Attachment { name: "p".into(), path: "/a&b.png".into() });
    let xml = Stage::new(Format::Junit).play(&script);
    let found = cases(&xml);
    assert!(found[0].ends_with("FAIL failure rerunFailure") && found[1].ends_with("SKIP skipped"));
    let linked = |line: &&str| line.starts_with("[[ATTACHMENT|");
    assert_eq!(xml.lines().filter(linked).collect::<Vec<_>>(), ["[[ATTACHMENT|/a&amp;b.png]]"]);
}

#[test]
fn subtests_are_red_only_with_their_parent_and_repeats_are_told_apart() {
    let mut stage = Stage::new(Format::Junit);
    stage.options.running.repeat = Some(crate::options::Repeat::Times(2));
    let (test, failed) = (Test::named("p"), verdict(Outcome::Fail));
    let mut playing = stage.start(std::slice::from_ref(&test));
    playing.subtest(&test, "dropped", &failed);
    playing.reports.event(&Event::Retrying { test: &test, verdict: &failed });
    playing.subtest(&test, "s", &failed);
    playing.subtest(&test, "s", &verdict(Outcome::Pass));
    playing.finish(&test, &verdict(Outcome::Xfail));
    playing.reports.event(&Event::RoundStarted(2));
    playing.subtest(&test, "s", &failed);
    playing.finish(&test, &failed);
    let expected = [
        "pkg::it p XFAIL",
        "pkg::it/p p::s FAIL",
        "pkg::it/p p::s (run 2) PASS",
        "pkg::it p (run 2) FAIL failure",
        "pkg::it/p (run 2) p (run 2)::s FAIL failure",
    ];
    assert_eq!(cases(&playing.end()), expected);
}

#[test]
fn binaries_of_one_run_share_the_file_and_the_next_run_clears_it() {
    let folder = Folder::new();
    let said = folder.stage("a", Some("1")).play(&one("t", Outcome::Pass));
    assert!(said.contains("report.xml\n\ntest result: ok."), "{said}");
    folder.stage("b", Some("1")).play(&one("t", Outcome::Fail));
    assert_eq!(cases(&folder.report()), ["pkg::a t PASS", "pkg::b t FAIL failure"]);

    drop(folder.stage("a", Some("2")).start(&[]));
    assert_eq!(cases(&folder.report()), ["pkg::a (unfinished run) SETUP-FAIL error"]);
    for _ in 0..2 {
        folder.stage("b", None).play(&one("t", Outcome::Pass));
        assert_eq!(cases(&folder.report()), ["pkg::b t PASS"]);
    }
    assert_eq!(fs::read_dir(folder.0.join("out")).unwrap().count(), 1);
}

#[test]
fn writers_at_the_same_time_lose_nothing() {
    for under_nextest in [false, true] {
        let folder = &Folder::new();
        std::thread::scope(|scope| {
            for writer in 0..4 {
                scope.spawn(move || {
                    for turn in 0..10 {
                        let mut stage = folder.stage(&format!("b{writer}{turn}"), Some("1"));
                        stage.run.under_nextest = under_nextest;
                        stage.play(&one("t", Outcome::Pass));
                    }
                });
            }
        });
        let found = cases(&folder.report());
        assert!(found.len() == 40 && found.iter().all(|case| case.ends_with("PASS")), "{found:?}");
    }
}

#[test]
fn a_retry_by_nextest_replaces_the_tries_before_it() {
    let folder = Folder::new();
    folder.under_nextest(false).play(&one("t", Outcome::Fail));
    folder.under_nextest(false).play(&one("t2", Outcome::Fail));
    folder.under_nextest(true).play(&one("t", Outcome::SetupFail));
    assert_eq!(cases(&folder.report())[1], "pkg::it t SETUP-FAIL rerunFailure error");
    folder.under_nextest(true).play(&one("t", Outcome::Pass));
    let mut stressed = folder.under_nextest(false);
    stressed.around.stress_round = Some(1);
    stressed.play(&one("t", Outcome::Pass));
    let expected = [
        "pkg::it t2 FAIL failure",
        "pkg::it t FLAKY-PASS flakyFailure flakyFailure",
        "pkg::it@stress-1 t PASS",
    ];
    assert_eq!(cases(&folder.report()), expected);
}

#[test]
fn blanks_left_by_a_full_disk_do_not_cost_the_results_before_them() {
    let folder = Folder::new();
    folder.under_nextest(false).play(&one("a", Outcome::Fail));
    fs::write(folder.0.join("out/report.xml"), folder.report() + &" ".repeat(5000)).unwrap();
    folder.under_nextest(false).play(&one("b", Outcome::Pass));
    assert_eq!(cases(&folder.report()), ["pkg::it a FAIL failure", "pkg::it b PASS"]);
}

#[test]
fn a_file_that_cannot_be_written_is_an_error_early_and_is_not_ok_late() {
    let folder = Folder::new();
    let mut playing = folder.stage("a", None).start(&[]);
    fs::remove_dir_all(folder.0.join("out")).unwrap();
    fs::write(folder.0.join("out"), "").unwrap();
    assert!(playing.close().unwrap_err().starts_with("cannot write the XML report"));
    assert!(playing.stdout.text().contains("test result: FAILED."));

    let Stage { options, run, around, .. } = folder.stage("a", None);
    assert!(Reports::open_in(&options, &run, around).err().unwrap().contains("report.xml"));
}

#[test]
fn a_closed_stdout_is_an_error_that_leaves_the_file_whole() {
    let (folder, (reader, writer)) = (Folder::new(), io::pipe().unwrap());
    drop(reader);
    let mut stage = folder.stage("a", None);
    stage.around.stdout = Box::new(writer);
    let mut playing = stage.start(&[]);
    playing.run(&Test::named("t"), &verdict(Outcome::Pass));
    assert_eq!(playing.reports.flush().unwrap_err().kind(), io::ErrorKind::BrokenPipe);
    assert!(playing.close().is_err());
    assert_eq!(cases(&folder.report()), ["pkg::a t PASS"]);
}

#[test]
#[cfg(unix)]
fn links_are_followed_and_not_replaced() {
    for (destination, to_stdout) in [("../real.xml", false), ("/dev/stdout", true)] {
        let folder = Folder::new();
        let link = folder.0.join("out/report.xml");
        fs::create_dir_all(folder.0.join("out")).unwrap();
        std::os::unix::fs::symlink(destination, &link).unwrap();
        let said = folder.stage("a", None).play(&one("t", Outcome::Pass));
        assert!(link.is_symlink());
        assert_eq!(said.contains("<testcase"), to_stdout);
        assert!(to_stdout || cases(&folder.report()) == ["pkg::a t PASS"]);
    }
}

#[test]
fn floods_are_cut_with_a_mark() {
    let flood = printing(Outcome::Fail, vec![b'x'; 1 << 20]);
    let mut playing = Stage::new(Format::Junit).start(&[]);
    for number in 0..200 {
        playing.finish(&Test::named(format!("t{number}")), &flood);
    }
    let xml = playing.end();
    assert!(xml.len() < 20 << 20 && xml.contains("bytes left out of this report"));
}
