//! Doctests under `run`, in libraries that have left them to cargo.

use tests::{Run, Scratch};

use super::{command, converted, manifest, verdicts};

const ITEMS: &str = "/// ```\n/// assert!(run_docs_base::EXTRA);\n/// ```\npub fn double() {}\n\
                     #[test] fn native() {}";

#[test]
fn they_run_when_and_as_cargo_would_and_have_a_history() {
    let base = "[dependencies]\nrun_docs_base.path = '../base'";
    let scratch = Scratch::new(&[
        ("Cargo.toml", "[workspace]\nresolver = '2'\nmembers = ['base', 'plain', 'kept']"),
        ("base/Cargo.toml", &manifest("run_docs_base", "[features]\nextra = []")),
        ("base/src/lib.rs", "pub const EXTRA: bool = cfg!(feature = \"extra\");"),
        ("plain/Cargo.toml", &manifest("run_docs_plain", base)),
        ("plain/src/lib.rs", ITEMS),
        ("kept/Cargo.toml", &manifest("run_docs_kept", &format!("{base}\n[lib]\nharness = false"))),
        ("kept/src/lib.rs", &converted("", ITEMS)),
    ]);
    let doctests = [
        "run_docs_kept::doc-tests doctests::kept/src/lib.rs - double (line 3)",
        "run_docs_plain doctests::plain/src/lib.rs - double (line 1)",
    ];
    // With no option for it, history goes to the target directory.
    let run = |options: &str| {
        let mut command = command(scratch.root());
        Run::of(command.env_remove("VERDICTS_HISTORY_DIR").arg("run").args(options.split(' ')))
    };
    let failed = doctests.map(|name| (name, "FAIL"));
    run("-- --format=json double").expect_code(101).expect_outcomes(&failed);
    assert_eq!(run("-p run_docs_plain -- --list --only-failed").listed(), doctests[1..]);
    let passed = doctests.map(|name| (name, "PASS"));
    run("-F run_docs_base/extra --doc -- --format=json").expect_code(0).expect_outcomes(&passed);

    for options in [&["run", "double"][..], &["run", "--lib", "--", "double"]] {
        verdicts(&scratch, options).expect_code(101).expect_text("no test was selected");
    }

    // A run that leaves them out does not make them seem removed.
    verdicts(&scratch, &["run"]).expect_code(101);
    verdicts(&scratch, &["run", "--lib"]).expect_code(0);
    let history = verdicts(&scratch, &["history", "run_docs_plain"]);
    history.expect_code(0).expect_text("double (line 1)  F-    FAIL");
    assert!(!history.stdout.contains("run_docs_kept"), "{history}");
    verdicts(&scratch, &["history", "absent"]).expect_code(0).expect_text("no test matches");
}
