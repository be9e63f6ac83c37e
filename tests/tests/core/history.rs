use std::fs;
use std::process::Stdio;

use serde_json::Value;
use tests::{Fixture, Run};

fn fixture() -> Fixture {
    Fixture::new("basics", "remembered")
}

fn run(fixture: &Fixture, broken: &str, arguments: &[&str]) -> Run {
    Run::of(fixture.command().env("BROKEN", broken).arg("--format=json").args(arguments))
}

fn listed(fixture: &Fixture, arguments: &[&str]) -> String {
    fixture
        .run(&[&["--list", "--skip", "waits"], arguments].concat())
        .expect_code(0)
        .listed()
        .join(" ")
}

/// The cells of one test, oldest first.
fn row(fixture: &Fixture, name: &str) -> Vec<String> {
    let history = &fixture.json(&["--history"]).expect_code(0).events()[0];
    let test =
        history["tests"].as_array().unwrap().iter().find(|test| test["name"] == name).unwrap();
    let cell = |result: &Value| result["outcome"].as_str().unwrap_or("-").to_owned();
    test["results"].as_array().unwrap().iter().map(cell).collect()
}

#[test]
fn the_latest_results_choose_the_next_tests() {
    let fixture = fixture();
    assert_eq!(listed(&fixture, &["--only-failed"]), "a b known z_long");
    run(&fixture, "a,b", &[]).expect_code(101);
    assert_eq!(listed(&fixture, &["--only-failed"]), "a b");
    assert_eq!(listed(&fixture, &["--skip-failed"]), "z_long");
    assert!(!listed(&fixture, &["--max-time=300ms"]).contains("z_long"));
    let quick = Run::of(fixture.command().env("QUICK", "1").arg("--list"));
    assert_eq!(quick.listed(), ["waits::one", "waits::two"]);

    run(&fixture, "", &["--only-failed", "--no-record"]).expect_code(0);
    run(&fixture, "b", &["--only-failed"]).expect_outcomes(&[("a", "PASS"), ("b", "FAIL")]);
    assert_eq!(listed(&fixture, &["--only-failed"]), "b");
    assert_eq!(row(&fixture, "a"), ["FAIL", "PASS"]);
    assert_eq!(row(&fixture, "known"), ["XFAIL", "-"]);
}

#[test]
fn a_test_that_takes_its_process_with_it_is_remembered_as_failed() {
    let fixture = fixture();
    run(&fixture, "", &["--exact", "a", "--nocapture"]).expect_code(0);
    assert_ne!(run(&fixture, "b", &["--exact", "b", "--nocapture"]).code, Some(0));
    assert_eq!(listed(&fixture, &["--only-failed"]), "b");
}

fn recorded(fixture: &Fixture) -> Value {
    fixture.json(&["--history"]).expect_code(0).events().remove(0)
}

#[test]
fn each_failure_is_kept_with_its_reason_and_place() {
    let fixture = fixture();
    run(&fixture, "a,b", &["--exact", "a", "b", "known"]).expect_code(101);
    run(&fixture, "", &["--exact", "b"]).expect_code(0);
    let history = recorded(&fixture);
    let [a, b, known] = [0, 1, 2].map(|test| &history["tests"][test]["results"]);
    assert_eq!(a[0]["message"], r#"assertion failed: !is_broken("a")"#);
    assert!(a[0]["location"].as_str().unwrap().contains("remembered.rs:"), "{a}");
    assert!(b[0]["message"].is_string() && b[1].get("message").is_none(), "{b}");
    assert_eq!(known[0]["message"], "explicit panic");

    let table = fixture.run(&["--history"]);
    table.expect_text("\na: FAIL at ").expect_text("\n    assertion failed: !is_broken");
    assert!(!table.stdout.contains("\nb: ") && !table.stdout.contains("\nknown: "), "{table}");
}

/// Release 0.1.0 wrote the store, three runs to its table and two to its journal, and printed
/// `history.json` from it. Neither is ever rewritten.
#[test]
fn a_store_of_the_first_release_opens_whole_and_is_migrated_by_the_next_run() {
    const STORE: &str = "basics-remembered-debug-8ccf2e97";
    let (fixture, released) = (fixture(), tests::root().join("tests/fixtures/history-0.1.0"));
    let store = fixture.path("history").join(STORE);
    fs::create_dir_all(&store).unwrap();
    for file in fs::read_dir(released.join(STORE)).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), store.join(file.file_name())).unwrap();
    }
    let format = || fs::read(store.join("journal")).unwrap()[0];
    let old: Value =
        serde_json::from_slice(&fs::read(released.join("history.json")).unwrap()).unwrap();
    assert_eq!(recorded(&fixture), old);
    assert_eq!((listed(&fixture, &["--only-failed"]).as_str(), format()), ("a", 1));

    // The first run is appended to the journal. The second is too long for it.
    for (index, rounds) in [(5, "--repeat=1"), (6, "--repeat=600")] {
        run(&fixture, "a", &["--exact", "a", rounds]).expect_code(101);
        let new = recorded(&fixture);
        let first_five = |list: &Value| list.as_array().unwrap()[..5].to_vec();
        assert_eq!((first_five(&new["runs"]), format()), (first_five(&old["runs"]), 2));
        for test in 0..6 {
            let results = |history: &Value| first_five(&history["tests"][test]["results"]);
            assert_eq!(results(&new), results(&old));
        }
        assert!(new["tests"][0]["results"][index]["message"].is_string(), "{new}");
    }
    assert!(!store.join("table-1").exists());
}

#[test]
fn a_failure_that_belongs_to_no_test_brings_back_those_involved() {
    let all = "db::reads leaves_an_exit_handler";
    for (broken, involved) in [("run", "db::reads"), ("worker", "db::reads"), ("exit", all)] {
        let fixture = Fixture::new("basics", "outside");
        run(&fixture, broken, &[]).expect_code(101);
        assert_eq!(listed(&fixture, &["--only-failed"]), involved);
        assert_eq!(listed(&fixture, &["--skip-failed"]), all);
        fixture.run(&["--history"]).expect_text("db::reads: PASS\n    involved in the failure of ");
        run(&fixture, broken, &["--only-failed"]).expect_code(101);
        run(&fixture, "", &["--only-failed"]).expect_code(0);
        assert_eq!(listed(&fixture, &["--only-failed"]), "");
        assert_eq!(row(&fixture, "db::reads"), ["PASS"; 3]);
    }
}

#[test]
fn the_longest_test_starts_first() {
    let fixture = fixture();
    Run::of(fixture.command().env("LINGER", "1")).expect_code(0);
    Run::of(fixture.command().env("WAIT", "1").args(["--test-threads=2", "--timeout=20s"]))
        .expect_code(0);
}

#[test]
fn a_store_that_is_damaged_or_out_of_reach_fails_no_run() {
    let fixture = fixture();
    run(&fixture, "a", &["--skip", "long"]).expect_code(101);
    for store in fs::read_dir(fixture.path("history")).unwrap() {
        for file in fs::read_dir(store.unwrap().path()).unwrap() {
            fs::write(file.unwrap().path(), "garbage").unwrap();
        }
    }
    assert_eq!(listed(&fixture, &["--only-failed"]), "a b known z_long");
    fixture.run(&["--skip", "long"]).expect_code(0);

    fs::write(fixture.path("file"), "").unwrap();
    let run = Run::of(
        fixture.command().args(["--skip", "long", "--history-dir"]).arg(fixture.path("file")),
    );
    run.expect_code(0).expect_text("not recorded");
}

#[test]
fn twenty_runs_at_once_are_all_kept_unless_killed() {
    let (fixture, mut random) = (fixture(), fastrand::Rng::with_seed(5));
    let start =
        |_| fixture.command().args(["--skip", "long"]).stdout(Stdio::null()).spawn().unwrap();
    let mut runs: Vec<_> = (0..20).map(start).collect();
    for run in runs.iter_mut().filter(|_| random.u8(..3) == 0) {
        run.kill().unwrap();
    }
    let finished = runs
        .into_iter()
        .filter_map(|mut run| run.wait().ok())
        .filter(|status| status.success())
        .count();
    let row = row(&fixture, "a");
    assert!(finished > 5 && (finished..=20).contains(&row.len()), "{finished} runs gave {row:?}");
    assert!(row.iter().all(|cell| cell == "PASS"), "{row:?}");
}

#[test]
fn a_test_that_did_not_exist_is_unavailable_and_not_filtered_out() {
    let source = |tests: &str| format!("{}{tests}", crate::set_up::LINES);
    let scratch = tests::Scratch::package("unavailable", "2024", crate::set_up::LIB, &[]);
    scratch.write("src/lib.rs", &source("#[test] fn old() {} #[test] fn kept() {}"));
    scratch.cargo(&["test"]).expect_code(0);
    scratch.write("src/lib.rs", &source("#[test] fn new() {} #[test] fn kept() {}"));
    scratch.cargo(&["test", "new"]).expect_code(0);
    let table = scratch.cargo(&["test", "--", "--history"]);
    table.expect_code(0).expect_text("UNAVAILABLE").expect_text("filtered out");

    let history = &scratch.cargo(&["test", "--", "--history", "--format=json"]).events()[0];
    let cells = |test: &Value| {
        format!(
            "{} {} {}",
            test["name"], test["results"][0]["outcome"], test["results"][1]["outcome"]
        )
    };
    let rows: Vec<_> = history["tests"].as_array().unwrap().iter().map(cells).collect();
    assert_eq!(
        rows,
        [r#""kept" "PASS" null"#, r#""new" "UNAVAILABLE" "PASS""#, r#""old" "PASS" "UNAVAILABLE""#]
    );
}
