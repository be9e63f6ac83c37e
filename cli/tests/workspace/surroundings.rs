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

#[test]
fn a_target_runner_is_refused_before_anything_is_built() {
    let scratch = Scratch::new(&[
        ("Cargo.toml", "[package]\nname = 'ridden'\nedition = '2021'"),
        ("src/lib.rs", "#[test] fn works() {}"),
    ]);
    let run =
        verdicts(&scratch, &["run", "--config", "target.'cfg(all())'.runner=['valgrind', '-q']"]);
    run.expect_code(101).expect_text("`valgrind -q`");
    assert!(!run.stderr.contains("Compiling"), "{run}");

    let mut command = command(scratch.root());
    command.args(["run", "--target", "thumbv7m-none-eabi"]);
    Run::of(command.env("CARGO_TARGET_THUMBV7M_NONE_EABI_RUNNER", "qemu"))
        .expect_code(101)
        .expect_text("`qemu`");
}
