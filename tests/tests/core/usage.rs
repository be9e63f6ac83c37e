use tests::{Fixture, Run};

#[test]
fn a_mistake_is_named_before_any_test_runs() {
    let fixture = Fixture::new("basics", "names");
    std::fs::write(fixture.path("file"), "").unwrap();
    let under_a_file = fixture.path("file/report.xml");
    let cases: [(&[&str], &str); 8] = [
        (&["--inclde", "x"], "--include"),
        (&["--timeout", "5 parsecs"], "5 parsecs"),
        (&["--format", "jsn"], "json"),
        (&["--deny", "mising"], "missing"),
        (&["--test-threads=0"], "--test-threads"),
        (&["--ignored", "--include-ignored"], "exclude each other"),
        (&["--shard", "3/2"], "--shard"),
        (&["--xml", under_a_file.to_str().unwrap()], "report.xml"),
    ];
    for (arguments, hint) in cases {
        let run = fixture.run(arguments);
        assert_eq!(run.expect_code(101).stdout, "", "{arguments:?}");
        assert!(run.stderr.to_lowercase().contains(hint), "{run}");
    }
    Run::of(fixture.command().env("VERDICTS_TIMEOUT", "soon"))
        .expect_code(101)
        .expect_text("VERDICTS_TIMEOUT");
}

#[test]
fn selecting_nothing_passes_and_says_so() {
    let run = Fixture::new("basics", "names").run(&["--include", "nosuch"]);
    run.expect_code(0).expect_text("0 passed; 0 failed; 0 ignored; 0 measured; 13 filtered out");
    assert!(run.stdout.to_lowercase().contains("no test"), "{run}");
}

#[test]
fn the_option_reference_is_the_help() {
    let help = Fixture::new("basics", "names").run(&["--help"]);
    let page = std::fs::read_to_string(tests::root().join("docs/options.md"))
        .unwrap()
        .replace("\r\n", "\n");
    assert!(
        page.contains(&format!("```text\n{}```", help.expect_code(0).stdout)),
        "docs/options.md must hold:\n{}",
        help.stdout
    );
    assert!(help.stdout.lines().all(|line| line.chars().count() <= 80));
}
