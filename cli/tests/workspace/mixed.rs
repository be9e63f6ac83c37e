//! One run over converted targets, plain ones, doctests and a `main` of its own.

use std::collections::BTreeSet;
use std::fs;

use tests::{Junit, Run, Scratch};

use crate::{command, converted, manifest, verdicts};

const OUTCOMES: [(&str, &str); 14] = [
    ("pool-new parser::empty", "PASS"),
    ("pool-new parser::known", "XFAIL"),
    ("pool-new::lone first", "PASS"),
    ("pool-new::lone second", "PASS"),
    ("pool-new::lone served::gets_the_value", "PASS"),
    ("pool-new::own-main main", "PASS"),
    ("pool-old aborts", "FAIL"),
    ("pool-old doctests::old/src/lib.rs - (line 1)", "PASS"),
    ("pool-old lazy", "SKIP"),
    ("pool-old parser::empty", "PASS"),
    ("pool-old parser::wrong", "FAIL"),
    ("pool-untested doctests::untested/src/lib.rs - (line 1)", "PASS"),
    ("pool-new::lone slow", "TIMEOUT"),
    ("pool-new::lone third", "PASS"),
];

fn workspace() -> Scratch {
    let targets = "[lib]\nharness = false\ndoctest = false\n\
        [[test]]\nname = 'lone'\nharness = false\n[[test]]\nname = 'own-main'\nharness = false";
    let library = converted(
        "filter = verdicts::Filter::untagged(\"hidden\")",
        "#[cfg(test)] mod parser {
            #[test] fn empty() {}
            #[test_case(xfail)] fn known() { panic!() }
            #[test_case(tags(\"hidden\"))] fn hidden() { panic!() }
        }",
    );
    let lone = converted(
        "options = \"--test-threads=1\"",
        "fn alone() {
            std::fs::create_dir(\"busy\").unwrap();
            std::thread::sleep(std::time::Duration::from_millis(30));
            std::fs::remove_dir(\"busy\").unwrap();
        }
        #[test] fn first() { alone() }
        #[test] fn second() { alone() }
        #[test] fn third() { alone() }
        #[test_case(timeout = \"50ms\")] fn slow() { loop { std::thread::park() } }
        mod served {
            #[verdicts::setup(per = \"run\")] fn port() -> u16 { 4242 }
            #[test_case] fn gets_the_value(port: &u16) { assert_eq!(*port, 4242) }
        }",
    );
    let own_main = r#"fn main() {
        use std::io::Write;
        let mut log = std::fs::File::options().append(true).create(true).open("starts").unwrap();
        writeln!(log, "{}", std::env::args().count()).unwrap();
    }"#;
    let old = "//! ```\n//! assert!(true);\n//! ```
        #[test] fn aborts() { std::process::abort() }
        #[test] #[ignore] fn lazy() {}
        mod parser { #[test] fn empty() {} #[test] fn wrong() { panic!(\"two is not three\") } }";
    Scratch::new(&[
        ("Cargo.toml", "[workspace]\nresolver = '2'\nmembers = ['new', 'old', 'untested']"),
        ("new/Cargo.toml", &manifest("pool-new", targets)),
        ("new/src/lib.rs", &library),
        ("new/tests/lone.rs", &lone),
        ("new/tests/own-main.rs", own_main),
        ("old/Cargo.toml", "[package]\nname = 'pool-old'\nedition = '2021'"),
        ("old/src/lib.rs", old),
        (
            "untested/Cargo.toml",
            "[package]\nname = 'pool-untested'\nedition = '2021'\n[lib]\ntest = false",
        ),
        ("untested/src/lib.rs", "//! ```\n//! assert!(true);\n//! ```"),
    ])
}

/// One test, since the steps share a build and a history.
#[test]
fn every_kind_of_target_runs_on_one_pool() {
    let scratch = workspace();
    let run = verdicts(&scratch, &["run", "--", "--format=json", "--xml", "out/all.xml"]);
    run.expect_code(101).expect_outcomes(&OUTCOMES);
    run.expect_field("pool-old parser::wrong", "stdout", "two is not three");
    assert_eq!(Junit::read(&scratch.path("out/all.xml")).0.len(), OUTCOMES.len());
    assert_eq!(fs::read_to_string(scratch.path("new/starts")).unwrap(), "1\n");

    history_is_kept_for_plain_targets_too(&scratch);
    filters_take_names_with_or_without_the_prefix(&scratch);
    selecting_nothing_fails(&scratch);
    a_failure_ends_with_a_command_that_reruns_it(&scratch);
    shards_add_up_to_the_whole(&scratch);
}

fn listed(scratch: &Scratch, options: &[&str]) -> Vec<String> {
    let run = verdicts(scratch, &[&["run", "--tests", "--", "--list"], options].concat());
    run.expect_code(0).listed().into_iter().map(Into::into).collect()
}

fn history_is_kept_for_plain_targets_too(scratch: &Scratch) {
    let failed = ["pool-new::lone slow", "pool-old aborts", "pool-old parser::wrong"];
    assert_eq!(listed(scratch, &["--only-failed"]), failed);
    let run = verdicts(scratch, &["history", "wrong"]);
    run.expect_code(0).expect_text("history of pool-old (debug)").expect_text("parser::wrong  F");
    assert!(!run.stdout.contains("parser::empty"), "{run}");
}

fn filters_take_names_with_or_without_the_prefix(scratch: &Scratch) {
    let both = ["pool-new parser::empty", "pool-old parser::empty"];
    let cases: [(&[&str], &[&str]); 9] = [
        (&["--exact", "parser::empty"], &both),
        (&["--exact", both[1]], &both[1..]),
        (&["pool-new parser::em"], &both[..1]),
        (&["pool-new::own-main"], &["pool-new::own-main main"]),
        (&["empty", "--skip", "pool-new"], &both[1..]),
        (&["--include", "parser:empty"], &both),
        (&["--include", "pool-o* parser:e*"], &both[1..]),
        (&["--include", "pool_old:aborts"], &["pool-old aborts"]),
        (&["--under", "pool-new parser", "--exclude", "known"], &both[..1]),
    ];
    for (options, expected) in cases {
        assert_eq!(listed(scratch, options), expected, "{options:?}");
    }
    let run = verdicts(scratch, &["run", "--doc", "-p", "pool-o*", "--", "--list"]);
    assert_eq!(run.listed(), ["pool-old doctests::old/src/lib.rs - (line 1)"], "{run}");
}

fn selecting_nothing_fails(scratch: &Scratch) {
    let run = verdicts(scratch, &["run", "no_such_test", "--", "--xml", "out/all.xml"]);
    run.expect_code(101).expect_text("no test was selected");
    let report = Junit::read(&scratch.path("out/all.xml"));
    assert!(matches!(&report.0[..], [case] if case.elements == ["error"]), "{report:?}");
}

fn a_failure_ends_with_a_command_that_reruns_it(scratch: &Scratch) {
    let rerun =
        "cargo verdicts run -p pool-old --lib --offline -- --exact 'pool-old parser::wrong'";
    let run = verdicts(scratch, &["run", "--lib", "--offline", "--package=pool-old", "wrong"]);
    run.expect_code(101).expect_text(rerun);
}

fn shards_add_up_to_the_whole(scratch: &Scratch) {
    for (shard, file) in [("1/2", "1.xml"), ("2/2", "2.xml")] {
        verdicts(scratch, &["run", "--tests", "--", "--shard", shard, "--xml", file]);
    }
    verdicts(scratch, &["merge", "1.xml", "2.xml", "-o", "all.xml", "--timings", "times"])
        .expect_code(0);
    let cases = Junit::read(&scratch.path("all.xml")).0.into_iter();
    let merged: BTreeSet<_> = cases.map(|it| (it.classname + " " + &it.name, it.outcome)).collect();
    let whole = OUTCOMES.iter().filter(|(name, _)| !name.contains("doctests"));
    assert_eq!(merged, whole.map(|&(name, outcome)| (name.into(), outcome.into())).collect());

    // The file is found from where the user is, though each binary runs in its own package.
    let balanced = |shard| {
        let options = ["run", "--tests", "--", "--list", "--shard-timings=times", "--shard", shard];
        Run::of(command(scratch.root()).args(options)).expect_code(0).listed().len()
    };
    assert_eq!(balanced("1/2") + balanced("2/2"), merged.len());
}

#[test]
fn binaries_overlap_unless_told_not_to_and_a_failure_says_when_they_did() {
    let test = |own: &str, other: &str| {
        format!(
            "#[test] fn alone() {{
                std::fs::write({own:?}, []).unwrap();
                std::thread::sleep(std::time::Duration::from_secs(2));
                let overlapped = std::fs::exists({other:?}).unwrap();
                std::thread::sleep(std::time::Duration::from_secs(1));
                std::fs::remove_file({own:?}).unwrap();
                assert!(!overlapped);
            }}"
        )
    };
    let scratch = Scratch::new(&[
        ("Cargo.toml", &manifest("overlap", "[[test]]\nname = 'a'\nharness = false")),
        ("tests/a.rs", &converted("", &test("a", "b"))),
        ("tests/b.rs", &test("b", "a")),
    ]);
    let run = verdicts(&scratch, &["run", "--", "--test-threads=2"]);
    run.expect_code(101).expect_text("this ran beside").expect_text("--serial-targets");
    let run = verdicts(&scratch, &["run", "--", "--test-threads=2", "--serial-targets"]);
    run.expect_code(0).expect_text("2 passed");
}
