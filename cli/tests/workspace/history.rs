//! The page of `history --html`, as a browser shows it.

use std::fs;
use std::process::Command;

use tests::{Run, Scratch, has_program};

use crate::{command, converted, manifest, verdicts};

const MARKUP: &str = "</script><img src=x onerror=alert(1)><!--<script>&amp;";

/// The page's body once its script, and then `action`, have run.
fn rendered(scratch: &Scratch, action: &str) -> String {
    let page = fs::read_to_string(scratch.path("page.html")).unwrap();
    scratch.write(
        "acted.html",
        &page.replace("</body>", &format!("<script>{action}</script></body>")),
    );
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--dump-dom",
    ]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]);
    #[cfg(unix)]
    // SAFETY: takes no pointer. Chromium refuses to start as root with its sandbox on.
    chromium.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", scratch.path("profile").display()));
    let run = Run::of(chromium.arg(scratch.path("acted.html")));
    run.expect_code(0).stdout.split_once("<body>").unwrap().1.into()
}

fn names(body: &str) -> Vec<&str> {
    body.split("<span class=\"name\">")
        .skip(1)
        .map(|rest| rest.split('<').next().unwrap())
        .collect()
}

#[test]
fn the_page_puts_flaky_and_slowing_tests_first_and_keeps_names_as_text() {
    let items = format!(
        r#"fn round() -> u32 {{ std::env::var("ROUND").unwrap().parse().unwrap() }}
        #[test] #[ignore] fn a_lazy() {{}}
        #[test] fn x_broken() {{ panic!() }}
        #[test] fn y_slowing() {{ std::thread::sleep(std::time::Duration::from_secs(round() as u64 / 3)) }}
        #[test] fn z_flaky() {{ assert!(round() != 2) }}
        #[test_case(name = {MARKUP:?}, args(1), skip)] fn b(_n: u8) {{}}"#
    );
    let scratch = Scratch::new(&[
        ("Cargo.toml", &manifest("paged", "[[test]]\nname = 'it'\nharness = false")),
        ("tests/it.rs", &converted("", &items)),
    ]);
    verdicts(&scratch, &["history"]).expect_code(101).expect_text("no run has been recorded");
    for round in ["1", "2", "3"] {
        Run::of(command(scratch.root()).arg("run").env("ROUND", round)).expect_code(101);
    }
    verdicts(&scratch, &["history", "--html", "page.html"]).expect_code(0);
    let page = fs::read_to_string(scratch.path("page.html")).unwrap();
    assert!(!page.contains("<img") && !page.contains("://") && !page.contains("href"), "{page}");
    if !has_program("chromium") {
        return;
    }

    let body = rendered(&scratch, "document.body.append(`images: ${document.images.length}`)");
    let escaped = MARKUP.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    assert_eq!(
        names(&body),
        ["z_flaky", "y_slowing", "x_broken", "a_lazy", &format!("b::{escaped}")]
    );
    assert!(body.contains("images: 0"), "{body}");
    assert!(
        body.contains(r#"<i class="PASS"></i><i class="FAIL failed"></i><i class="PASS"></i>"#)
    );

    let search = "search.value = 'PAGED slow'; search.dispatchEvent(new Event('input'))";
    assert_eq!(names(&rendered(&scratch, search)), ["y_slowing"]);
}
