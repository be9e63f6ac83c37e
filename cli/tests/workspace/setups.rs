//! Setups that the binaries of a workspace share.

use std::fs;

use tests::{Run, Scratch};

use crate::{command, converted, manifest};

const SUPPORT: &str = r#"
use std::io::Write;

pub fn note(step: impl std::fmt::Display) {
    let path = std::env::var_os("JOURNAL").unwrap();
    let mut journal = std::fs::File::options().append(true).create(true).open(path).unwrap();
    journal.write_all(format!("{step}, ").as_bytes()).unwrap();
}

struct Handle;
impl Drop for Handle { fn drop(&mut self) { note("-handle") } }

#[verdicts::setup(per = "workspace", env = "PORT")] fn serve() -> (u16, Handle) { note("serve"); (80, Handle) }
#[verdicts::setup(per = "workspace")] fn proxy(port: &u16) -> u32 { note("proxy"); u32::from(*port) + 1 }
#[verdicts::teardown(per = "workspace")] fn stop(_: &Handle, port: u16) { note(format!("-serve {port}")) }
#[verdicts::teardown(per = "workspace")] fn unproxy(_: u32) { note("-proxy") }

#[verdicts::setup(per = "workspace")] fn aborts() -> i8 { note("aborts"); std::process::abort() }
#[verdicts::setup(per = "workspace")] fn stuck() -> i16 { 0 }
#[verdicts::teardown(per = "workspace")] fn unstick() -> Result<(), u8> { Err(7) }
"#;

const COMMON: &str =
    r#"#[verdicts::setup(per = "workspace")] fn make() -> char { lender::note("common"); 'c' }"#;

const BOTH: &str = r#"
mod common;
#[test] fn free() {}
#[test] fn direct(port: &u16) { assert_eq!(std::env::var("PORT"), Ok(port.to_string())) }
#[test] fn from_module(_: char) {}
#[test] fn mishap_in_setup(_: i8) {}
#[test] fn mishap_in_teardown(_: i16) {}
"#;

const SECOND: &str = r#"
mod own {
    #[verdicts::setup(per = "run")] fn schema(proxy: u32) -> String { lender::note("schema"); proxy.to_string() }
    #[verdicts::teardown(per = "run")] fn undo() { lender::note("-schema") }
    #[test] fn chained(schema: &str) { assert_eq!(schema, "81") }
}"#;

#[test]
fn a_workspaces_setup_starts_once_and_only_for_those_who_take_its_value() {
    let targets = "lender = { path = 'lender' }\n\
        [[test]]\nname = 'a'\nharness = false\n[[test]]\nname = 'second'\nharness = false";
    let scratch = Scratch::new(&[
        ("Cargo.toml", &manifest("borrower", targets)),
        ("lender/Cargo.toml", &manifest("lender", "").replace("dev-", "")),
        ("lender/src/lib.rs", SUPPORT),
        ("tests/common/mod.rs", COMMON),
        ("tests/a.rs", &converted("", BOTH)),
        ("tests/second.rs", &converted("", &format!("{BOTH}{SECOND}"))),
    ]);
    let journal = scratch.path("journal");
    let run = |mut command: std::process::Command, arguments: &[&str]| {
        fs::write(&journal, "").unwrap();
        let run = Run::of(command.args(arguments).env("JOURNAL", &journal));
        (run, fs::read_to_string(&journal).unwrap())
    };
    let served = "serve, -serve 80, -handle, ";
    let chained = "serve, proxy, schema, -schema, -proxy, -serve 80, -handle, ";
    for (filters, code, text, steps) in [
        (&["free"][..], 0, "2 passed", ""),
        (&["direct", "free"], 0, "4 passed", served),
        (&["direct", "chained"], 0, "3 passed", chained),
        (&["from_module"], 0, "2 passed", "common, "),
        (&["mishap_in_setup", "free"], 101, "2 passed; 2 failed", "aborts, "),
        (&["mishap_in_teardown"], 101, "teardown `lender::unstick` failed: Error: 7", ""),
    ] {
        let (run, journal) = run(command(scratch.root()), &[&["run"], filters].concat());
        run.expect_code(code).expect_text(text);
        assert_eq!(journal, steps, "{filters:?}");
    }

    let (plain, journal) = run(scratch.command(), &["test", "direct"]);
    plain.expect_code(0);
    assert_eq!(journal, served.repeat(2));
    let (alone, journal) = run(scratch.command(), &["test", "chained", "--", "--isolation=none"]);
    alone.expect_code(0);
    assert_eq!(journal, chained);
}
