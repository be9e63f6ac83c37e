use tests::{Fixture, Run};

const ALL: &str = "at_root disk::cache::evict disk::cache::read disk::größe disk::read \
    disk::read_all disk::write disks::broken disks::count::case_2 disks::count::one disks::disk \
    disks::ignored disks::r#loop";

fn listed(fixture: &Fixture, arguments: &[&str], variables: &[(&str, &str)]) -> String {
    let run =
        Run::of(fixture.command().arg("--list").args(arguments).envs(variables.iter().copied()));
    run.expect_code(0).listed().join(" ")
}

#[test]
fn expressions_select_alike_by_flag_and_by_variable() {
    let fixture = Fixture::new("basics", "names");
    let cases = [
        ("", "", ALL),
        (" : , ", ",", ALL),
        ("names:", "", "at_root"),
        ("disk:read", "", "disk::cache::read disk::read"),
        ("disk::cache:", "", "disk::cache::evict disk::cache::read"),
        ("disk::cache::e*", "", "disk::cache::evict"),
        ("disk", ":read*,*cache", "disk::größe disk::write disks::disk"),
        (":gr??e", "", "disk::größe"),
        ("disks:count", "", "disks::count::case_2 disks::count::one"),
        (" :write , disk?:r#* ", "", "disk::write disks::r#loop"),
        ("Disk,rea,cache:", "", ""),
        ("", "disk*:", "at_root"),
    ];
    for (include, exclude, expected) in cases {
        let by_flag =
            listed(&fixture, &["--include", include, &format!("--exclude={exclude}")], &[]);
        let variables = [("VERDICTS_INCLUDE", include), ("VERDICTS_EXCLUDE", exclude)];
        assert_eq!(by_flag, expected, "{include:?} less {exclude:?}");
        assert_eq!(listed(&fixture, &[], &variables), expected, "{include:?} less {exclude:?}");
    }
    assert_eq!(
        listed(&fixture, &["--include=:write"], &[("VERDICTS_INCLUDE", "*")]),
        "disk::write"
    );
}

#[test]
fn filters_of_different_kinds_must_all_hold() {
    let fixture = Fixture::new("basics", "names");
    let cases: [(&[&str], &str); 6] = [
        (&["--under", "disk::cache"], "disk::cache::evict disk::cache::read"),
        (&["--under=disk", "read", "--skip", "cache", "--exclude", "*all"], "disk::read"),
        (&["--exact", "disks::count"], "disks::count::case_2 disks::count::one"),
        (&["--tag", "slow,xfail", "--skip-tag", "db"], "disks::broken disks::count::one"),
        (&["--ignored", "--include", "disks:"], "disks::ignored"),
        (&["--under", "dis"], ""),
    ];
    for (arguments, expected) in cases {
        assert_eq!(listed(&fixture, arguments, &[]), expected, "{arguments:?}");
        let ran: Vec<String> =
            fixture.json(arguments).expect_code(0).outcomes().into_keys().collect();
        assert_eq!(ran.join(" "), expected, "{arguments:?}");
    }
}

#[test]
fn the_tree_is_listed_level_by_level() {
    let fixture = Fixture::new("basics", "names");
    let level = |arguments: &[&str]| {
        let run = fixture.run(&[&["--list", "--format=terse", "--depth=1"], arguments].concat());
        run.stdout
            .lines()
            .map(|line| line.rsplit_once(": ").unwrap().0)
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(level(&[]), "at_root disk disks");
    assert_eq!(
        level(&["--under", "disk", "--skip", "read"]),
        "disk::cache disk::größe disk::write"
    );

    let events = fixture.json(&["--list", "--tag", "db"]).events();
    let test = events.iter().find(|event| event["event"] == "discovered").unwrap();
    assert_eq!(test["tags"], serde_json::json!(["slow", "db"]));
    assert!(test["source_path"].as_str().unwrap().ends_with("names.rs"));
}

#[test]
fn verbosity_three_gives_the_reason_for_each_choice() {
    let run = Fixture::new("basics", "names").run(&[
        "--verbose=3",
        "--exclude",
        "disk:",
        "--skip-tag=db",
    ]);
    let line_about = |name| run.stdout.lines().find(|line| line.contains(name)).unwrap();
    assert!(line_about("disk::write").contains("--exclude"), "{run}");
    assert!(line_about("case_2").contains("--skip-tag"), "{run}");
}

#[test]
fn shards_hold_every_test_once_for_us_and_for_bazel() {
    let fixture = Fixture::new("basics", "names");
    let status = fixture.path("status");
    let mut all = Vec::new();
    for index in 0..3 {
        let shard = listed(&fixture, &["--shard", &format!("{}/3", index + 1)], &[]);
        let mut bazel = fixture.command();
        bazel.env("TEST_SHARD_INDEX", index.to_string()).env("TEST_TOTAL_SHARDS", "3");
        bazel
            .env("TEST_SHARD_STATUS_FILE", &status)
            .env("XML_OUTPUT_FILE", fixture.path("bazel.xml"));
        Run::of(&mut bazel).expect_code(0);
        let mut ran: Vec<_> = tests::Junit::read(&fixture.path("bazel.xml"))
            .0
            .into_iter()
            .map(|case| case.name)
            .collect();
        ran.sort();
        assert_eq!(ran.join(" "), shard);
        all.extend(ran);
    }
    all.sort();
    assert_eq!(all.join(" "), ALL);
    assert!(status.exists());
}

#[test]
fn a_regex_without_its_feature_is_refused_with_the_cure() {
    let run = Fixture::new("basics", "names").run(&["--regex", "read$"]);
    run.expect_code(101).expect_text(r#"add features = ["regex"] to verdicts"#);
}
