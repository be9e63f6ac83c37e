//! The page of `history --html`, as a browser shows it.

use std::fs;

use serde_json::{Value, json};
use tests::{Fixture, Run, Scratch, clean_command, has_program};

use crate::browser::Browser;
use crate::{converted, manifest, verdicts};

const MARKUP: &str = "</script><img src=x onerror=alert(1)><!--<script>&amp;";
const LONG: &str =
    "a_name_that_goes_on_and_on_for_longer_than_any_column_of_any_screen_could_hold_in_one_line";

fn source(more: &str) -> String {
    let items = format!(
        r#"fn day() -> u64 {{ std::env::var("DAY").unwrap().parse().unwrap() }}
        #[test] fn v_once() {{ assert!(day() != 7, "{{}}", {MARKUP:?}) }}
        #[test] fn w_slowing() {{ std::thread::sleep(std::time::Duration::from_secs(day() / 25)) }}
        #[test] fn x_flaky() {{ assert!(day() % 10 != 3, "lost the race") }}
        #[test] fn y_flaky_and_failing() {{ assert!(day() % 5 != 0) }}
        #[test] fn z_broken() {{ assert_eq!(day().min(22) / 22, 0, "wrong total") }}
        #[test_case(xfail)] fn known() {{ panic!("it failed") }}
        #[test] fn {LONG}_one() {{}}
        #[test] fn {LONG}_two() {{}}
        #[test_case(name = {MARKUP:?}, args(1), skip)] fn b(_n: u8) {{}}
        {more}"#
    );
    converted("", &items)
}

/// Records a run on each of the first 25 days of January 2020, and makes the page.
fn record_a_month(scratch: &Scratch) {
    for (days, more) in [(1..15, "#[test] fn old() {}"), (15..26, "#[test] fn new() {}")] {
        scratch.write("tests/it.rs", &source(more));
        let built = Fixture::built_by(scratch.command().arg("test"), "it");
        for day in days {
            let mut command = clean_command("faketime");
            command.args(["--exclude-monotonic", &format!("2020-01-{day:02} 12:00:00 UTC")]);
            command.arg(&built.executable).arg("--history-dir").arg(scratch.path("history"));
            Run::of(command.env("DAY", day.to_string())).expect_text("test result:");
        }
    }
    verdicts(scratch, &["history", "--html", "page.html"]).expect_code(0);
}

/// Types over what is in the search box, and returns the names that are left.
fn search(browser: &mut Browser, text: &str) -> Vec<String> {
    browser.evaluate("document.querySelector('input').focus(); document.activeElement.select()");
    browser.call("Input.insertText", json!({ "text": text }));
    browser.texts("#rows .name")
}

fn row(browser: &mut Browser, name: &str) -> String {
    browser.texts("#rows tr").into_iter().find(|row| row.contains(name)).unwrap()
}

#[track_caller]
fn expect_all(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "not all of {parts:?} in {text:?}");
}

/// One test, since the runs and the browser's start take most of its time.
#[test]
fn the_page_says_what_is_failing_since_when_and_why() {
    let targets = "[[test]]\nname = 'it'\nharness = false";
    let scratch = Scratch::new(&[("Cargo.toml", &manifest("paged", targets)), ("tests/it.rs", "")]);
    verdicts(&scratch, &["history"]).expect_code(101).expect_text("no run has been recorded");
    if !has_program("faketime") || !has_program("chromium") {
        return;
    }
    record_a_month(&scratch);
    let page = fs::read_to_string(scratch.path("page.html")).unwrap();
    assert!(!page.contains("<img") && !page.contains("://") && !page.contains("href"), "{page}");

    let browser = &mut Browser::start(scratch.root());
    for (width, height, mobile) in [(1366, 768, false), (390, 844, true)] {
        browser.resize(width, height, mobile);
        browser.open(&scratch.path("page.html"));
        check_rows(browser);
        check_nothing_is_cut_off(browser, width);
        check_runs_can_be_opened(browser, mobile);
        check_table_is_accessible(browser);
    }
    check_search(browser, &scratch);
    check_every_row_of_a_long_page_is_in_reach(browser, &scratch);
}

fn check_every_row_of_a_long_page_is_in_reach(browser: &mut Browser, scratch: &Scratch) {
    let more: String = (0..250).map(|n| format!("#[test] fn t{n:03}() {{}}")).collect();
    scratch.write("tests/it.rs", &source(&more));
    verdicts(scratch, &["run", "--", "--include=t???"]).expect_code(0);
    verdicts(scratch, &["history", "--html", "long.html"]).expect_code(0);
    browser.open(&scratch.path("long.html"));
    assert_eq!(browser.texts("#rows .name").len(), 200);
    expect_all(&row(browser, "z_broken"), &["FAIL", "failing since run 22", "wrong total"]);
    browser.evaluate("document.querySelector('#more').focus()");
    browser.press("Enter", 13);
    assert_eq!((browser.texts("#rows .name").len(), browser.texts("#more").len()), (261, 0));
    assert_eq!(search(browser, "t249"), ["t249"]);
}

fn check_rows(browser: &mut Browser) {
    let names = browser.texts("#rows .name");
    assert_eq!(names[..3], ["z_broken", "y_flaky_and_failing", "x_flaky"]);
    // On a busy machine any other test may seem to be slowing too.
    let place = |name: &str| names.iter().position(|it| it == name).unwrap();
    assert!(place("w_slowing") < place("known") && place("old") == names.len() - 1, "{names:?}");
    assert!(names.contains(&format!("b::{MARKUP}")), "{names:?}");
    assert_eq!(browser.evaluate("document.images.length"), 0);
    expect_all(&browser.texts("#summary")[0], &["11 of 11 tests: 2 failing, 2 flaky"]);

    let since = "failing since run 22, 22 Jan 2020";
    expect_all(
        &row(browser, "z_broken"),
        &["FAIL", since, "wrong total", "left: 1", "tests/it.rs:8:"],
    );
    expect_all(&row(browser, "w_slowing"), &["slowing, usually"]);
    expect_all(&row(browser, "it new"), &["added in run 15, 15 Jan"]);
    expect_all(&row(browser, "it old"), &["UNAVAILABLE", "removed in run 15, 15 Jan"]);
    let once = row(browser, "v_once");
    expect_all(&once, &["last failed in run 7, 7 Jan", MARKUP]);
    assert!(!once.contains("flaky"), "{once}");
}

fn check_nothing_is_cut_off(browser: &mut Browser, width: u32) {
    let cut_off = browser.evaluate(&format!(
        "[...document.querySelectorAll('header *, #rows *, dialog[open], dialog[open] *')]\
         .filter(it => it.checkVisibility() && (it.getBoundingClientRect().left < 0\
             || it.getBoundingClientRect().right > {width} || it.scrollWidth > it.clientWidth + 1))\
         .map(it => it.outerHTML.slice(0, 80))"
    ));
    assert_eq!(cut_off, json!([]));
}

fn check_runs_can_be_opened(browser: &mut Browser, by_touch: bool) {
    assert!(browser.texts("dialog").is_empty());
    if by_touch {
        browser.tap("#rows button");
        check_nothing_is_cut_off(browser, 390);
    } else {
        [("Tab", 9), ("Tab", 9), ("Enter", 13)]
            .into_iter()
            .for_each(|(key, code)| browser.press(key, code));
    }
    let runs = browser.texts("dialog tbody tr");
    assert_eq!(runs.len(), 25 + 4);
    expect_all(&runs[0], &["25\t25 Jan 2020", "12:00", "FAIL"]);
    expect_all(&runs[1], &["wrong total", "tests/it.rs:8:"]);
    expect_all(&runs[28], &["1\t1 Jan 2020", "PASS"]);
    if by_touch {
        browser.tap("dialog button")
    } else {
        browser.press("Escape", 27)
    }
    assert!(browser.texts("dialog").is_empty());
}

/// WCAG's ratio for the faintest text of the table, against the page's background.
const LEAST_CONTRAST: &str = r"(() => {
    const linear = (it) => it <= 0.04045 ? it / 12.92 : ((it + 0.055) / 1.055) ** 2.4;
    const luminance = (colour) => colour.match(/[\d.]+/g).slice(0, 3)
        .reduce((sum, it, at) => sum + linear(it / 255) * [0.2126, 0.7152, 0.0722][at], 0.05);
    const back = luminance(getComputedStyle(document.querySelector('#tests thead')).backgroundColor);
    return Math.min(...[...document.querySelectorAll('#rows span')]
        .map((it) => luminance(getComputedStyle(it).color))
        .map((fore) => Math.max(fore / back, back / fore)));
})()";

fn check_table_is_accessible(browser: &mut Browser) {
    let tree = browser.call("Accessibility.getFullAXTree", json!({}));
    let count = |role: &str| {
        let has_role = |node: &&Value| node["role"]["value"] == role && node["ignored"] == false;
        tree["nodes"].as_array().unwrap().iter().filter(has_role).count()
    };
    assert_eq!(["table", "columnheader", "rowheader", "cell"].map(count), [1, 5, 11, 44]);
    for scheme in ["dark", "light"] {
        let features = json!([{ "name": "prefers-color-scheme", "value": scheme }]);
        browser.call("Emulation.setEmulatedMedia", json!({ "features": features }));
        assert!(browser.evaluate(LEAST_CONTRAST).as_f64().unwrap() >= 4.5, "{scheme}");
    }
}

fn check_search(browser: &mut Browser, scratch: &Scratch) {
    let ever_failed = ["z_broken", "y_flaky_and_failing", "x_flaky", "v_once"];
    for text in ["FAIL", "fail", "flipped"] {
        assert_eq!(search(browser, text), ever_failed, "{text}");
    }
    assert_eq!(search(browser, "XFAIL"), ["known"]);
    assert!(browser.texts("#empty").is_empty());
    assert!(search(browser, "nonesuch").is_empty());
    assert_eq!(browser.texts("#empty"), ["No test matches “nonesuch”."]);

    assert_eq!(search(browser, "PAGED race"), ["x_flaky"]);
    scratch.write("elsewhere.html", "");
    browser.open(&scratch.path("elsewhere.html"));
    browser.go_back();
    assert_eq!(browser.evaluate("document.querySelector('input').value"), "PAGED race");
    assert_eq!(browser.texts("#rows .name"), ["x_flaky"]);
}
