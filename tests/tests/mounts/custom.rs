use tests::{Fixture, Junit, Run};

fn fixture() -> Fixture {
    Fixture::new("mounts", "custom")
}

/// Whatever the driver does, the native test passes and the report is whole.
#[track_caller]
fn expect(fault: &str, expected: &[(&str, &str)]) -> Run {
    let fixture = fixture();
    let mut command = fixture.command();
    command
        .env("FAULT", fault)
        .args(["--format=json", "--include=faulty:,native", "--xml"])
        .arg(fixture.path("x"));
    if fault.ends_with("hangs") {
        command.args(["--timeout=2s"]);
    }
    if fault == "end aborts" {
        // Otherwise the entry may be named after the native test, which runs beside these.
        command.arg("--test-threads=1");
    }
    let run = Run::of(&mut command);
    println!("with the fault `{fault}`");
    run.expect_outcomes(&[expected, &[("native", "PASS")]].concat());
    run.expect_code(if fault == "missing" { 0 } else { 101 });
    assert_eq!(Junit::read(&fixture.path("x")).0.len(), expected.len() + 1);
    run
}

fn each(outcomes: [&'static str; 3]) -> Vec<(&'static str, &'static str)> {
    ["faulty::a", "faulty::b", "faulty::c"].into_iter().zip(outcomes).collect()
}

#[test]
fn four_methods_give_listing_selection_and_reports() {
    let fixture = fixture();
    fixture.json(&["--include=native", "--exclude=tree:"]).expect_outcomes(&[("native", "PASS")]);
    fixture.json(&["--exact", "native"]).expect_outcomes(&[("native", "PASS")]);
    assert!(!fixture.path("listed").exists());

    let listing = fixture.run(&["--list", "--format=terse", "--under=tree", "--tag=xfail"]);
    assert_eq!(listing.stdout, "tree::known::a: test\ntree::known::b: test\n");
    let run = fixture.json(&["--under=tree"]);
    run.expect_outcomes(&[
        ("tree::known::a", "XFAIL"),
        ("tree::known::b", "UPASS"),
        ("tree::parent", "FAIL"),
    ]);
    assert_eq!(run.finals("subtest")["tree::parent::child"]["outcome"], "PASS");
    fixture
        .run(&["--under=tree", "--only-failed"])
        .expect_text("summary of tree:\n    Visits:      4\n");
}

#[test]
fn a_driver_that_cannot_list_is_one_failure() {
    for fault in ["open panics", "open aborts", "list panics", "list aborts", "list exits"] {
        expect(fault, &[("faulty", "SETUP-FAIL")]);
    }
    expect("list fails", &[("faulty", "FAIL")]).expect_text("on purpose");
    expect("missing", &[("faulty", "MISSING")]);
    Run::of(fixture().command().env("FAULT", "list aborts").arg("--list")).expect_code(101);
}

#[test]
fn a_driver_that_hangs_while_listing_is_stopped() {
    expect("list hangs", &[("faulty", "TIMEOUT")]);
}

#[test]
fn duplicates_are_an_error() {
    let run = Run::of(fixture().command().env("FAULT", "duplicates"));
    run.expect_code(101).expect_text("two tests are named `faulty::a`");
}

#[test]
fn only_the_test_that_a_driver_crashes_on_or_forgets_is_blamed() {
    for fault in ["run panics", "run aborts", "run exits", "no result", "passes over"] {
        expect(fault, &each(["PASS", "FAIL", "PASS"]));
    }
    expect("run hangs", &each(["PASS", "TIMEOUT", "PASS"]));
}

#[test]
fn a_fault_outside_any_test_still_fails_the_run() {
    expect("batch panics", &each(["FAIL"; 3])).expect_text("on purpose");
    expect("batch exits", &each(["FAIL"; 3]));
    for (fault, entry) in [
        ("end panics", "running faulty"),
        ("second thoughts", "running faulty"),
        ("end aborts", "worker after faulty.c"),
    ] {
        expect(fault, &[each(["PASS"; 3]), vec![(entry, "FAIL")]].concat());
    }
}
