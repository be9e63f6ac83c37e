//! The rules of selection, case by case.

mod properties;
mod shards;

use std::time::Duration;

use super::*;
use crate::model::{Annotations, Outcome};
use crate::testing::{library, parse_options};

/// `suite|case` is a native test, `|case` one at the root of the crate `app`, and `suite/case` one
/// of a mounted suite. A closing `+` lets it have subtests.
fn test(sketch: &str) -> Test {
    let (may_branch, sketch) = (sketch.ends_with('+'), sketch.trim_end_matches('+'));
    let source = if sketch.contains('/') { Source::Suite(0) } else { Source::Native };
    let (suite, case) = String::from(sketch).leak().split_once(['|', '/']).unwrap();
    let (suite, name) = match suite {
        "" => ("app", case.to_owned()),
        _ => (suite, format!("{suite}::{case}")),
    };
    Test { suite, case, source, may_branch, ..Test::named(name) }
}

fn selection(line: &str) -> Selection {
    Selection::new(&parse_options("", &[], line).unwrap().selection, None).unwrap()
}

fn kept_by(selection: &Selection, tests: &[Test], past: &Past) -> String {
    let kept = selection.apply(tests.to_vec(), &library("app"), past, None);
    kept.iter().map(|test| test.name).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn check(sketches: &str, cases: &[(&str, &str)]) {
    let tests: Vec<Test> = sketches.split(' ').map(test).collect();
    for (line, expected) in cases {
        assert_eq!(kept_by(&selection(line), &tests, &Past::none()), *expected, "{line}");
    }
}

#[test]
fn expressions_match_whole_nodes_on_either_side() {
    check(
        "db|read db::wal|sync dbs|db ui|größe ui|draw::big |smoke",
        &[
            ("--include db:", "db::read db::wal::sync"),
            ("--include db", "db::read db::wal::sync dbs::db"),
            ("--include wal", ""),
            ("--include db::wal:s*", "db::wal::sync"),
            ("--include db::read", "db::read"),
            ("--include db?read", ""),
            ("--include d*::sync", "db::wal::sync"),
            ("--include :draw", "ui::draw::big"),
            ("--include ui:draw::b?g", "ui::draw::big"),
            ("--include :gr??e", "ui::größe"),
            ("--include app:", "smoke"),
            ("--include UI", ""),
            ("--include ' smoke , dbs: ' --include ui:gr*", "dbs::db ui::größe smoke"),
            ("--include ',:' --exclude 'db*,ui'", "smoke"),
            ("--include db: --exclude sync", "db::read"),
            ("--include db:read:", ""),
        ],
    );
}

#[test]
fn libtest_filters_and_under_combine_by_and() {
    check(
        "m|f::x m|f::y m|ff m::f|z",
        &[
            ("f::", "m::f::x m::f::y m::f::z"),
            ("x ff", "m::f::x m::ff"),
            ("--exact m::f", "m::f::x m::f::y"),
            ("--exact m", ""),
            ("--exact m::ff m::f::z --skip f", "m::ff m::f::z"),
            ("--exact --skip m::f", "m::ff m::f::z"),
            ("--under m::f --skip y", "m::f::x m::f::z"),
            ("'' --include :ff", "m::ff"),
        ],
    );
}

#[test]
fn a_comma_in_brackets_or_after_a_backslash_is_part_of_the_expression() {
    check(
        "m|Map<K,V> m|Map<K> m|f<fn(A)->B,C> m|[1,2] m|a,b m|a m|b m|x<1",
        &[
            ("--include 'Map<K,V>,b'", "m::Map<K,V> m::b"),
            ("--include 'f<fn(A)->B,*>,[?,2]'", "m::f<fn(A)->B,C> m::[1,2]"),
            ("--include a,b", "m::a m::b"),
            (r"--include 'a\,b' --include 'Map<K\,*'", "m::Map<K,V> m::a,b"),
            ("--include 'x<1,Map<K,V>,a'", "m::Map<K,V> m::a m::x<1"),
            ("--exclude '*<*,*>,:?,[*'", "m::Map<K> m::a,b m::x<1"),
        ],
    );
}

#[test]
fn any_list_of_expressions_survives_the_escaping_of_its_commas() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..2000 {
        let mut name = |_| -> String {
            let pieces = ["é", ",", "\\é", "<é,(,)>", "[,]", ">", "->"];
            (0..random.usize(1..6)).map(|_| pieces[random.usize(..pieces.len())]).collect()
        };
        let names = [0; 3].map(&mut name);
        let list = names.each_ref().map(|name| name.replace(',', "\\,")).join(" , ");
        assert_eq!(crate::value::comma_separated_names(&list), names);
    }
}

#[test]
fn naming_a_subtest_selects_its_parent_but_never_excludes_it() {
    check(
        "m|p+ m|q m::p|listed",
        &[
            ("--exact m::p::sub", "m::p"),
            ("m::p::sub", "m::p"),
            ("--exact m::q::sub", ""),
            ("--exact m::p::listed", "m::p::listed"),
            ("--under m::p::sub::deeper", "m::p"),
            ("--include m:p::s*", "m::p"),
            ("--include other:p::sub", ""),
            ("--include m::p::sub", "m::p"),
            ("--include *::sub", ""),
            ("--exclude m:p::sub --skip m::p::sub", "m::p m::q m::p::listed"),
        ],
    );
}

#[test]
fn doctests_match_by_rustdocs_names_unless_a_filter_names_the_suite() {
    let both = "m::parse doctests::parse";
    let cases = [
        ("parse", both),
        ("test", ""),
        ("--skip test", both),
        ("--skip doctests", "m::parse"),
        ("m:: doctests::p", both),
    ];
    check("m|parse doctests/parse", &cases);
}

#[test]
fn a_suite_is_entered_only_if_a_test_in_it_could_be_selected() {
    let mount =
        |name| Test { annotations: Annotations::new().tag("slow").leak(), ..Test::named(name) };
    for line in ["", "word", "--include word", "--tag db", "--exact py::a", "--exclude py:a"] {
        assert!(selection(line).might_enter(&mount("py")), "{line}");
    }
    for line in [
        "--exact m::a",
        "--skip py",
        "--under m",
        "--include m:*",
        "--exclude py",
        "--exclude p?:",
        "--exclude py::*",
        "--skip-tag slow",
    ] {
        assert!(!selection(line).might_enter(&mount("py")), "{line}");
    }
    assert!(!selection("--exact word").might_enter(&mount("doctests")));
    assert!(selection("doctests::a").might_enter(&mount("doctests")));
    assert_eq!(selection("--exact a::b").only_name(), Some("a::b"));
    assert_eq!(selection("--exact a b").only_name(), None);
    assert_eq!(selection("a").only_name(), None);
}

#[test]
fn a_suite_that_failed_to_list_passes_every_filter() {
    let broken = [Test { source: Source::Harness, ..Test::named("py") }];
    let past = Past::of(&[("py", Outcome::Fail, Duration::from_secs(9))]);
    let strict = selection("x --exclude * --tag t --ignored --skip-failed --max-time 1s");
    assert_eq!(kept_by(&strict, &broken, &past), "py");
    let shards = ["--shard 1/2", "--shard 2/2"].map(|it| kept_by(&selection(it), &broken, &past));
    assert_eq!(shards, ["py", "py"]);
}

#[test]
fn flags_and_values_choose_alike_by_tag_and_history() {
    let (plain, secs) = (Annotations::new, Duration::from_secs);
    let annotated = |name, it: Annotations| Test { annotations: it.leak(), ..Test::named(name) };
    let tests = [
        annotated("pass", plain().tag("db")),
        annotated("fail", plain().ignore("")),
        annotated("xfail", plain().xfail("")),
        annotated("cancelled", Annotations { should_panic: true, ..plain() }),
        annotated("new", plain().missing("")),
    ];
    let past = Past::of(&[
        ("pass", Outcome::Pass, secs(1)),
        ("fail", Outcome::Timeout, secs(2)),
        ("xfail", Outcome::Xfail, secs(3)),
        ("cancelled", Outcome::Cancelled, secs(4)),
    ]);
    let quick_and_plain = Filter::all([Filter::within(secs(1)), Filter::untagged("db")]);
    for (line, filter, expected) in [
        ("", Some(Filter::free()), "pass fail xfail cancelled new"),
        ("--tag db,XFAIL", Some(Filter::tagged("db, xfail")), "pass xfail"),
        ("--skip-tag db,ignore", Some(Filter::untagged("db,ignore")), "xfail cancelled new"),
        ("--skip-failed", Some(Filter::not_red()), "pass cancelled new"),
        ("--max-time 2s", Some(Filter::within(secs(2))), "pass fail new"),
        ("--max-time 1s --skip-tag db", Some(quick_and_plain), "new"),
        ("fail", Some(Filter::from_fn(|test| test.name().ends_with("fail"))), "fail xfail"),
        ("--max-time p75", None, "pass fail xfail new"),
        ("--only-failed", None, "fail cancelled"),
        ("--ignored", None, "fail new"),
        ("--exclude-should-panic", None, "pass fail xfail new"),
    ] {
        assert_eq!(kept_by(&selection(line), &tests, &past), expected, "{line}");
        if filter.is_some() {
            let by_value = Selection::new(&SelectionOptions::default(), filter).unwrap();
            assert_eq!(kept_by(&by_value, &tests, &past), expected, "{line}");
        }
    }
    assert_eq!(kept_by(&selection("--only-failed"), &tests[..2], &Past::none()), "pass fail");
    assert!(selection("--skip-failed").needs_history() && !selection("--tag a").needs_history());
}

#[test]
fn only_failed_reruns_a_suite_that_could_not_be_listed() {
    let result = |name, outcome| (name, outcome, Duration::ZERO);
    let (passed, failed) = (Outcome::Pass, Outcome::SetupFail);
    let past =
        Past::of(&[result("py::old", passed), result("py", failed), result("py::since", passed)]);
    let tests = ["py/old", "py/since", "py/never"].map(test);
    assert_eq!(kept_by(&selection("--only-failed"), &tests, &past), "py::old py::never");
}

#[test]
fn every_decision_has_a_reason() {
    let mut reasons = Vec::new();
    let mut explain = |_: &Test, kept, reason: &str| reasons.push(format!("{kept} {reason}"));
    let tests = ["a|x", "a|y", "b|x"].map(test).to_vec();
    let selection = selection("--include a: --exclude :y");
    selection.apply(tests, &library("app"), &Past::none(), Some(&mut explain));
    let expected = [
        "true --include: matches `a:`; --exclude: no match",
        "false --exclude: matches `:y`",
        "false --include: no match",
    ];
    assert_eq!(reasons, expected);
}

#[test]
fn a_closure_sees_the_test_and_its_past() {
    let location = crate::model::Failure::new("").at("db.rs", 1).location;
    let tests =
        [Test { annotations: Annotations::new().tag("a").leak(), location, ..test("db|read") }];
    let past = Past::of(&[("db::read", Outcome::Slow, Duration::from_secs(2))]);
    let filter = Filter::from_fn(|test| {
        (test.name(), test.suite(), test.case(), test.file())
            == ("db::read", "db", "read", Some("db.rs"))
            && (test.has_tag("a"), test.has_tag("b")) == (true, false)
            && test.latest_outcome() == Some(Outcome::Slow)
            && test.latest_time() == Some(Duration::from_secs(2))
    });
    let selection = Selection::new(&SelectionOptions::default(), Some(filter)).unwrap();
    assert_eq!(kept_by(&selection, &tests, &past), "db::read");
}

#[test]
fn excluding_some_of_a_suite_leaves_it_to_be_listed() {
    let mount = Test { case: "", ..test("py/") };
    let mount = Test { name: "py", ..mount };
    for (line, enters) in [
        ("py::", true),
        ("py::?", true),
        ("p*:x*", true),
        ("py:*", false),
        ("py::*", false),
        ("py:?*", true),
    ] {
        assert_eq!(selection(&format!("--exclude {line}")).might_enter(&mount), enters, "{line}");
    }
}

#[test]
fn under_reaches_into_suites_and_tests_from_either_side() {
    check(
        "db|plain db|table+",
        &[("--under db::table::row", "db::table"), ("--under db::plain::row", "")],
    );
    let mount = Test { name: "ext::py", case: "", ..test("ext::py/") };
    let enters = |node| selection(&format!("--under {node}")).might_enter(&mount);
    assert_eq!(["ext", "ext::py::one", "ext::other"].map(enters), [true, true, false]);
}

#[test]
fn a_percentile_needs_every_test_even_when_one_is_named() {
    assert_eq!(selection("--exact a::b").only_name(), Some("a::b"));
    assert_eq!(selection("--exact a::b --max-time p50").only_name(), None);
}

#[test]
fn a_filter_may_start_with_its_target() {
    let tests = ["db|read", "db|write"].map(test);
    let kept = |change: fn(&mut SelectionOptions)| {
        let mut options = SelectionOptions::default();
        change(&mut options);
        strip_prefixes(&mut options, &library("app"));
        kept_by(&Selection::new(&options, None).unwrap(), &tests, &Past::none())
    };
    let both = "db::read db::write";
    assert_eq!(kept(|it| it.filters.push("app".into())), both);
    assert_eq!(kept(|it| it.filters.push("app db::r".into())), "db::read");
    assert_eq!(kept(|it| it.skip.push("write".into())), "db::read");
    assert_eq!(kept(|it| (it.skip, it.exact) = (vec!["app".into()], true)), both);
    assert_eq!(kept(|it| it.include.push("app".into())), both);
    assert_eq!(kept(|it| it.include.push("a* :read".into())), "db::read");
    assert_eq!(kept(|it| it.exclude.extend(["other :read".into(), "other".into()])), both);
}
