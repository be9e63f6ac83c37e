//! The directory and variables of a test binary, judged against what cargo gives it.

use std::collections::BTreeSet;
use std::fs;

use tests::{Run, Scratch};

use crate::{command, converted, verdicts};

const DUMP: &str = r#"#[test] fn dump() {
    let mut lines = vec![format!("{:?}", std::env::current_dir().unwrap())];
    lines.extend(std::env::vars().map(|(name, value)| format!("{name}={value}")));
    lines.retain(|line| !line.starts_with("VERDICTS_") && !line.starts_with("RUST_TEST_"));
    std::fs::write(concat!(module_path!(), ".seen"), lines.join("\n")).unwrap();
}"#;

#[test]
fn a_test_sees_what_it_would_under_cargo() {
    let package = "[package]\nname = 'seen'\nversion = '1.2.3-rc.1'\nedition = '2021'\n\
        authors = ['a', 'b']\nrust-version = '1.89'\nreadme = 'R.md'\ndescription.workspace = true\n\
        [dev-dependencies]\nverdicts = { path = '$HARNESS' }\n[[test]]\nname = 'new'\nharness = false";
    let script = r#"fn main() {
        println!("cargo:rerun-if-changed=build.rs\ncargo:rustc-env=BOTH=script");
        println!("cargo:rustc-link-search=native={}", std::env::var("OUT_DIR").unwrap());
    }"#;
    let root = "[workspace]\nresolver = '2'\nmembers = ['p']\npackage.description = 'inherited'";
    let scratch = Scratch::new(&[
        ("Cargo.toml", root),
        ("p/Cargo.toml", package),
        ("p/build.rs", script),
        ("p/src/main.rs", &format!("fn main() {{}}\n{DUMP}")),
        ("p/tests/new.rs", &converted("", DUMP)),
        ("p/tests/old.rs", DUMP),
        (".cargo/more.toml", "\u{feff}[env]\r\nPLACE = { value = 'data', relative = true }\r\n"),
    ]);
    let config = fs::read_to_string(scratch.path(".cargo/config.toml")).unwrap()
        + "[env]\nBOTH = 'config'\nKEPT = 'config'\nFORCED = { value = 'config', force = true }\n\
           [target.'cfg(target_os = \"none\")']\nrunner = 'for-another-platform'";
    scratch.write(".cargo/config.toml", &config);

    let seen = |command: &mut std::process::Command| {
        command.args(["--config", ".cargo/more.toml", "--config", "env.GIVEN='line'"]);
        command.env("KEPT", "shell").env("FORCED", "shell").env("CARGO", env!("CARGO"));
        Run::of(command).expect_code(0);
        ["seen", "new", "old"].map(|name| {
            let path = scratch.path(&format!("p/{name}.seen"));
            let lines = fs::read_to_string(&path).unwrap().lines().map(Into::into).collect();
            fs::remove_file(path).map(|()| lines).unwrap()
        })
    };
    let cargos: [BTreeSet<String>; 3] = seen(scratch.command().arg("test"));
    let ours = seen(command(scratch.root()).arg("run"));
    for (cargos, ours) in cargos.iter().zip(&ours) {
        assert_eq!(cargos.symmetric_difference(ours).collect::<Vec<_>>(), [""; 0]);
        assert!(ours.contains("BOTH=script") && ours.contains("GIVEN=line"));
    }
}

/// A package with a target of each kind, whose tests pass only if the runner has set `WRAPPED`.
#[cfg(unix)]
fn needing_a_runner() -> Scratch {
    let test = "#[test] fn wrapped() { assert_eq!(std::env::var(\"WRAPPED\").unwrap(), \"a b\") }";
    let targets =
        "[lib]\nharness = false\ndoctest = false\n[[test]]\nname = 'own'\nharness = false";
    let library = "/// ```\n/// std::env::var(\"WRAPPED\").unwrap();\n/// ```\npub fn f() {}\n\
        #[cfg(test)] #[test_case(xfail)] fn known() { panic!() }\n#[test] fn red() { panic!() }\n";
    Scratch::new(&[
        ("Cargo.toml", &crate::manifest("wrapped", targets)),
        ("src/lib.rs", &converted("doctests = true", &format!("{library}{test}"))),
        ("tests/plain.rs", test),
        ("tests/own.rs", "fn main() { std::env::var(\"WRAPPED\").unwrap(); }"),
    ])
}

#[cfg(unix)]
#[test]
fn every_kind_of_target_starts_through_the_runner() {
    let scratch = needing_a_runner();
    let in_place = "['env', 'WRAPPED=a b']";
    let as_child = r#"['sh', '-c', 'WRAPPED="a b" "$@"; exit $?', 'sh']"#;
    for (runner, outcomes) in [(in_place, "4 PASS, 1 XFAIL, 1 FAIL"), (as_child, "5 PASS, 1 FAIL")]
    {
        let setting = format!("target.'cfg(unix)'.runner={runner}");
        let run = verdicts(&scratch, &["run", "--config", &setting]);
        run.expect_code(101).expect_text("wrapped red ... FAILED").expect_text(outcomes);
    }
    verdicts(&scratch, &["run", "--config", "target.'cfg(unix)'.runner='no-such-runner -x'"])
        .expect_code(101)
        .expect_text("cannot find the runner `no-such-runner`");
}

#[test]
fn several_platforms_run_in_turn_into_one_report() {
    let scratch = Scratch::new(&[
        ("Cargo.toml", "[package]\nname = 'twice'\nedition = '2021'\n[lib]\ndoctest = false"),
        ("src/lib.rs", "#[test] fn works() {}"),
    ]);
    let run = |other: &str| {
        let targets = ["--target", "host-tuple", "--target", other];
        let run =
            verdicts(&scratch, &[&["run"], &targets[..], &["--", "--xml", "all.xml"]].concat());
        (run, fs::read_to_string(scratch.path("all.xml")).unwrap())
    };
    let host = Run::of(std::process::Command::new("rustc").arg("--print=host-tuple")).stdout;
    let (both, report) = run(host.trim());
    both.expect_code(0);
    for platform in ["host-tuple", host.trim()] {
        assert!(
            report.contains(&format!(r#"<testsuite name="{platform} twice" tests="1""#)),
            "{report}"
        );
    }
    let (one, report) = run("absent-platform");
    one.expect_code(101).expect_text("works ... ok");
    assert!(report.contains(r#"name="verdicts" tests="2" failures="0" errors="1""#), "{report}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_build_scripts_library_is_found_in_cargos_new_layout() {
    let script = r#"fn main() {
        let out = std::env::var("OUT_DIR").unwrap();
        let mut cc = std::process::Command::new("cc");
        assert!(cc.args(["-shared", "made.c", "-o", &format!("{out}/libmade.so")]).status().unwrap().success());
        println!("cargo:rustc-link-search=native={out}\ncargo:rustc-link-lib=made");
    }"#;
    let test =
        "extern \"C\" { fn made() -> i32; }\n#[test] fn t() { assert_eq!(unsafe { made() }, 7) }";
    let scratch = Scratch::new(&[
        ("Cargo.toml", "[package]\nname = 'laid-out'\nedition = '2021'\n[lib]\ndoctest = false"),
        ("build.rs", script),
        ("made.c", "int made(void) { return 7; }"),
        ("src/lib.rs", test),
    ]);
    let run = |subcommand| {
        let mut command = command(scratch.root());
        command.env("RUSTC_BOOTSTRAP", "1").env("CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT", "true");
        Run::of(command.env("CARGO_TARGET_DIR", scratch.path("target")).arg(subcommand))
    };
    run("run").expect_code(0).expect_text("1 passed");
    assert!(scratch.path("target/debug/build/laid-out").is_dir(), "cargo kept its old layout");
    scratch.write(
        "Cargo.toml",
        "[package]\nname = 'laid-out'\nedition = '2021'\n[lib]\nharness = false",
    );
    run("check").expect_code(101).expect_text("`t` escaped");
}
