use super::*;
use crate::model::{Outcome, TargetKind};
use crate::testing::parse_options;

fn typed(line: &str) -> Options {
    parse_options("", &[], line).unwrap()
}

fn with(variables: &[(&str, &str)]) -> Options {
    parse_options("", variables, "").unwrap()
}

/// Everything but the record of where options came from.
fn effect(options: Options) -> String {
    format!("{:?}", Options { in_force: Vec::new(), libtest_arguments: Vec::new(), ..options })
}

#[test]
fn what_editors_and_nextest_send_is_understood() {
    let one = typed("a::b --exact --nocapture --include-ignored");
    assert_eq!(one.selection.filters, ["a::b"]);
    assert!(one.selection.exact && one.running.no_capture);
    assert_eq!(one.selection.ignored, Ignored::Include);

    let listing = typed("--list --format terse --ignored");
    assert_eq!((listing.action, listing.reports.format), (Action::List, Format::Terse));
    for unstable in ["-Z unstable-options", "-Zunstable-options"] {
        assert_eq!(typed(&format!("{unstable} --format=json")).reports.format, Format::Json);
    }
    assert_eq!(typed("@file '' -- --list").selection.filters, ["@file", "", "--list"]);
    assert!(typed("--bench").running.bench_only && !typed("--test --bench").running.bench_only);
}

#[test]
fn every_option_means_the_same_in_each_spelling_and_source() {
    let samples = ["2", "2s", "1/2", "k=v", "slow", "process", "json", "never", "fail"];
    for flag in flags::all().filter(|flag| flag.name != "regex" || cfg!(feature = "regex")) {
        let Some(variable) = flag.variable(&mut [0; flags::LONGEST_VARIABLE]).map(String::from)
        else {
            continue;
        };
        let name = flag.name;
        let (value, spaced) = match flag.takes {
            Takes::Nothing => ("1", format!("--{name}")),
            _ => {
                let fits = |it: &&str| parse_options("", &[(&variable, it)], "").is_ok();
                let value = samples.into_iter().find(fits).expect(name);
                (value, format!("--{name} {value}"))
            }
        };
        let expected = effect(typed(&format!("--list {spaced}")));
        assert_ne!(expected, effect(typed("--list")), "{name} does nothing");
        assert_eq!(effect(typed(&format!("--list --{name}={value}"))), expected);
        assert_eq!(effect(parse_options(&spaced, &[], "--list").unwrap()), expected);
        assert_eq!(effect(parse_options("", &[(&variable, value)], "--list").unwrap()), expected);
        assert!(variables().any(|known| known == variable));
    }
}

#[test]
fn the_strongest_source_replaces_the_others() {
    let defaults = "--include 'a b' --include c --timeout=1s --fail-fast --test-threads 1 -q";
    let alone = parse_options(defaults, &[("VERDICTS_INCLUDE", "")], "").unwrap();
    assert_eq!(alone.selection.include, ["a b", "c"]);

    let variables = [
        ("VERDICTS_INCLUDE", "d"),
        ("VERDICTS_TIMEOUT", "2s"),
        ("VERDICTS_FAIL_FAST", "0"),
        ("RUST_TEST_THREADS", "3"),
    ];
    let all = parse_options(defaults, &variables, "--include e --include f --verbose").unwrap();
    assert_eq!(all.selection.include, ["e", "f"]);
    assert_eq!(all.policy.timeout, Some(Duration::from_secs(2)));
    assert_eq!((all.running.fail_fast, all.running.threads), (false, Some(3)));
    assert_eq!((all.reports.format, all.reports.verbosity), (Format::Pretty, 2));
    assert!(all.in_force.contains(&"--timeout=2s (VERDICTS_TIMEOUT)".into()));
    assert!(!parse_options(defaults, &[], "--fail-fast=false").unwrap().running.fail_fast);
}

#[test]
fn values_are_read_as_people_write_them() {
    let options = typed(
        "--timeout 1.5s --max-output 64KiB --shard 2/5 --max-time p99.5 --deny 'Missing, flaky_pass' \
         --tag 'a, b,' --tag c --option k=1 --option k=x=y --shuffle-seed 7 --verbose 3 name",
    );
    assert_eq!(options.policy.timeout, Some(Duration::from_millis(1500)));
    assert_eq!(typed("--timeout 2M").policy.timeout, Some(Duration::from_secs(120)));
    assert_eq!(options.running.max_output, Some(65536));
    assert_eq!(options.selection.shard, Some(Shard { index: 1, count: 5 }));
    assert_eq!(options.selection.max_time, Some(MaxTime::Percentile(99.5)));
    assert_eq!(options.policy.deny, [Outcome::Missing, Outcome::FlakyPass]);
    assert_eq!(options.selection.tags, ["a", "b", "c"]);
    assert_eq!(options.running.user_options, [("k".into(), "x=y".into())]);
    assert_eq!((options.reports.verbosity, options.selection.filters.len()), (3, 1));
    assert_eq!(typed("--verbose name").selection.filters, ["name"]);
    let pairs = with(&[("VERDICTS_OPTION", "a=1,2,b=3")]).running.user_options;
    assert_eq!(pairs, [("a".into(), "1,2".into()), ("b".into(), "3".into())]);
}

#[test]
fn some_options_imply_others() {
    let display = typed("--display --test-threads 8").running;
    assert_eq!((display.no_capture, display.threads), (true, Some(1)));
    assert!(typed("--regenerate").history.no_record && typed("--shuffle-seed 1").running.shuffle);
    assert_eq!(typed("-q").reports.format, Format::Terse);
    assert_eq!(typed("--format terse").reports.verbosity, 0);
    assert_eq!(typed("--format pretty -q").reports.verbosity, 1);

    let times = [("RUST_TEST_TIME_INTEGRATION", "10,20")];
    let mut timed = parse_options("", &times, "--ensure-time").unwrap();
    assert_eq!(timed.policy.critical_time, Some(Duration::from_millis(100)));
    timed.adapt_to(TargetKind::Test);
    assert_eq!(timed.policy.critical_time, Some(Duration::from_millis(20)));
}

#[test]
fn a_mistake_is_named_with_its_place_and_the_nearest_cure() {
    for (line, expected) in [
        ("--inclde a", "did you mean --include?"),
        ("--threads 2", "did you mean --test-threads?"),
        ("-exact", "did you mean --exact?"),
        ("--format jsno", "did you mean json?"),
        ("--deny mising", "did you mean missing?"),
        ("--timeout 30", "did you mean 30s?"),
        ("--timeout soon", "`soon` for --timeout"),
        ("--timeout 0s", "zero"),
        ("--test-threads 0", "1 or more"),
        ("--time-scale nan", "above 0"),
        ("--shard 0/2", "from 1 to N"),
        ("--shard 3/2", "from 1 to N"),
        ("--max-time p101", "percentile"),
        ("--max-output 1x", "a size"),
        ("--verbose=4", "0 to 3"),
        ("--xml", "--xml needs a value"),
        ("--xml --list", "--xml needs a value"),
        ("--exact --exact", "more than once"),
        ("--exact=maybe", "true or false"),
        ("--ignored --include-ignored", "exclude each other"),
        ("--depth 1", "needs --list"),
        ("-Z other", "unstable-options"),
    ] {
        let error = parse_options("", &[], line).unwrap_err();
        assert!(error.contains(expected), "{line}: {error}");
    }
    let wrong = [("VERDICTS_RETRIES", "x")];
    assert!(parse_options("", &wrong, "").unwrap_err().contains("VERDICTS_RETRIES"));
    assert_eq!(parse_options("'", &wrong, "--help --list").unwrap().action, Action::Help);
    for defaults in ["--retries x", "--retrys 1", "'open"] {
        assert!(parse_options(defaults, &[], "").unwrap_err().contains("main!(options)"));
    }
}

#[test]
fn no_variable_stops_the_tests_from_running() {
    let stray = ["VERDICTS_LIST", "VERDICTS_HISTORY", "VERDICTS_VERSION", "VERDICTS_BENCH"];
    assert_eq!(effect(with(&stray.map(|name| (name, "1")))), effect(Options::default()));
}

#[test]
fn other_tools_variables_count_unless_a_test_started_us() {
    let variables = [
        ("TEST_TOTAL_SHARDS", "3"),
        ("TEST_SHARD_INDEX", "0"),
        ("TEST_SHARD_STATUS_FILE", "status"),
        ("XML_OUTPUT_FILE", "out.xml"),
        ("TESTBRIDGE_TEST_ONLY", "a::b,c"),
        ("GITHUB_ACTIONS", "true"),
    ];
    let outer = with(&variables);
    assert_eq!(outer.selection.shard, Some(Shard { index: 0, count: 3 }));
    assert_eq!(outer.selection.filters, ["a::b", "c"]);
    assert_eq!(outer.shard_status_file, Some("status".into()));
    assert_eq!(outer.reports.xml, Some("out.xml".into()));
    assert!(outer.reports.github_annotations);

    let variable = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.into());
    let nested = Sources { defaults: "", arguments: Vec::new(), variable: &variable, nested: true };
    assert_eq!(effect(parse(nested).unwrap()), effect(Options::default()));

    assert_eq!(with(&[("TESTBRIDGE_TEST_ONLY", "net:*")]).selection.include, ["net:*"]);
    assert!(
        parse_options("", &[("TEST_TOTAL_SHARDS", "2"), ("TEST_SHARD_INDEX", "2")], "").is_err()
    );
    assert!(with(&[("RUST_TEST_NOCAPTURE", "")]).running.no_capture);
    assert!(!with(&[("RUST_TEST_NOCAPTURE", "0")]).running.no_capture);
    assert_eq!(with(&[("NO_COLOR", "1")]).reports.color, Color::Never);
}

#[test]
fn random_command_lines_give_options_or_a_message() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut words: Vec<String> = flags::all().map(Flag::spelling).collect();
    let odd =
        ["", "-", "--", "=", "é", "1é", "pé", "1e999", "-1", "9999999999999999999y", "1/", ","];
    words.extend(odd.iter().cycle().take(60).map(|word| word.to_string()));
    let mut accepted = 0;
    for _ in 0..1500 {
        let line: Vec<_> =
            (0..random.usize(1..4)).map(|_| random.choice(&words).unwrap()).collect();
        let arguments = line.into_iter().map(Into::into).collect();
        match parse(Sources { defaults: "", arguments, variable: &|_| None, nested: false }) {
            Ok(_) => accepted += 1,
            Err(message) => assert!(message.contains('-'), "{message}"),
        }
    }
    assert!((100..1400).contains(&accepted), "{accepted}");
}

#[test]
fn help_fits_80_columns_and_names_every_flag() {
    let help = help();
    assert_eq!(help.lines().find(|line| line.len() > 80 || line.ends_with(' ')), None);
    for flag in flags::all().filter(|flag| flag.name != "Z") {
        assert!(help.contains(&flag.spelling()), "{}", flag.name);
    }
}
