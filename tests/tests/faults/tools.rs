//! Debuggers, memory checkers, coverage, snapshots and linkers.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tests::{Fixture, Run, Scratch, has_program, is_available};

use crate::trial::{PROCESS, SHARED, Trial, WORKER};

const SET_UP: &str =
    "#[macro_use(test, test_case)] extern crate verdicts as core; verdicts::main!();";

#[test]
fn gdb_stops_in_one_test_even_if_it_has_a_time_limit() {
    if !has_program("gdb") {
        return;
    }
    let source = include_str!("../../fixtures/crates/faults/tests/faults/flags.rs");
    let line = 1 + source.lines().position(|line| line.contains("fn nap(")).unwrap();
    let breakpoint = format!("break faults/flags.rs:{}", line + 1);
    // The stay at the breakpoint is longer than the limit.
    let script = [&breakpoint, "run", "shell sleep 0.2", "delete", "continue"];
    let mut flags = vec!["-batch", "-nx", "-iex", "set debuginfod enabled off"];
    flags.extend(script.into_iter().flat_map(|line| ["-ex", line]).chain(["--args"]));
    let trial = Trial::new();
    for arguments in [&["flags::naps", "--exact", "--nocapture"][..], &["--under=flags::naps"]] {
        let run = trial.run(&mut Trial::through("gdb", &flags, trial.0.command().args(arguments)));
        run.expect_text("hit Breakpoint 1").expect_text("test result: ok. 1 passed");
    }
}

#[test]
fn a_tracer_that_is_no_debugger_leaves_the_supervisor_in_place() {
    if !has_program("strace") {
        return;
    }
    for flags in ["-qq", "-fqq"] {
        let (trial, test) = (Trial::new(), "crashes::exits_at_once");
        let flags = [flags, "--trace=none", "--output=/dev/null"];
        let run =
            trial.run(&mut Trial::through("strace", &flags, &trial.among_neighbours(&[test])));
        trial.expect_right_result(&run, &[(test, "FAIL")], false);
    }
}

#[test]
fn valgrind_follows_workers_and_its_errors_fail_the_run() {
    if !has_program("valgrind") {
        return;
    }
    let flags =
        ["-q", "--error-exitcode=9", "--leak-check=full", "--errors-for-leak-kinds=definite"];
    let under_valgrind = |test, mode| {
        let trial = Trial::new();
        let mut command = trial.command(["a::passes", test]);
        trial.run(&mut Trial::through("valgrind", &flags, command.args(mode)))
    };
    under_valgrind("crashes::should_panic_in_time", SHARED).expect_code(0);
    for mode in [SHARED, WORKER, PROCESS] {
        let run = under_valgrind("crashes::subtle::reads_freed_memory", mode);
        run.expect_code(101).expect_text("Invalid read").expect_text("code 9");
    }
}

#[test]
fn insta_keeps_every_pending_snapshot_under_its_own_name() {
    for mode in [SHARED, WORKER, PROCESS] {
        let fixture = Fixture::new("snapshots", "snapshots");
        let folder = fixture.path("crates/snapshots/tests");
        fs::create_dir_all(&folder).unwrap();
        fs::copy(fixture.package_dir.join("tests/snapshots.rs"), folder.join("snapshots.rs"))
            .unwrap();
        let mut command = fixture.command();
        command.env("INSTA_WORKSPACE_ROOT", fixture.path("")).env("INSTA_UPDATE", "new");
        let run = Run::of(command.args(["--format=json", "--test-threads=3"]).args(mode));
        assert_eq!(run.expect_code(101).field("retried", "outcome"), "FLAKY-FAIL");

        let files = fs::read_dir(folder.join("snapshots")).unwrap().flatten();
        let names: BTreeSet<_> = files.map(|file| file.file_name()).collect();
        let expected = [
            "snapshots__named.snap.new",
            "snapshots__retried.snap.new",
            "snapshots__unnamed__case_1.snap.new",
            "snapshots__unnamed__two_words_2.snap.new",
        ];
        assert_eq!(names, expected.map(Into::into).into());

        // `cargo insta review` shows the entries that have the last one's id.
        let pending = fs::read_to_string(folder.join(".snapshots.rs.pending-snap")).unwrap();
        let entries = serde_json::Deserializer::from_str(&pending).into_iter::<Value>();
        let ids: Vec<Value> = entries.map(|entry| entry.unwrap()["run_id"].take()).collect();
        assert!(ids.len() == 3 && ids.iter().all(|id| *id == ids[0]), "{pending}");
    }
}

/// Builds one test target with flags that its dependencies do not get.
fn build(scratch: &Scratch, cargo_flags: &[&str], rustc_flags: &[&str]) -> PathBuf {
    let mut command = scratch.command();
    command.args(["rustc", "--message-format=json-render-diagnostics"]).args(cargo_flags);
    let events = Run::of(command.arg("--").args(rustc_flags)).expect_code(0).events();
    events.iter().find_map(|event| event["executable"].as_str()).unwrap().into()
}

/// The LLVM tools must be as new as rustc's own: rustup's `llvm-tools`, or those in `LLVM_BIN`.
fn llvm_tools() -> Option<PathBuf> {
    let libraries = Run::of(Command::new("rustc").args(["--print", "target-libdir"])).stdout;
    let rustups = PathBuf::from(libraries.trim()).with_file_name("bin");
    let folder = std::env::var_os("LLVM_BIN").map_or(rustups, PathBuf::from);
    is_available("llvm-tools, or LLVM_BIN", folder.join("llvm-cov").exists()).then_some(folder)
}

const SAMPLE: &str = "
fn sign(number: i32) -> &'static str {
    if number < 0 {
        \"negative\"
    } else if number > 0 {
        \"positive\"
    } else {
        \"never asked\"
    }
}
#[test] fn a_passes() { assert_eq!(sign(1), \"positive\"); }
#[test] fn b_fails() { assert_eq!(sign(-1), \"positive\"); }
#[test] fn c_passes() { assert_eq!(sign(2), \"positive\"); }
#[test] fn d_passes() { assert_eq!(sign(-2), \"negative\"); }
";

#[test]
fn line_coverage_is_that_of_libtest_even_after_a_timeout() {
    let Some(llvm) = llvm_tools() else { return };
    let ours = format!(
        "{SET_UP} #[path = \"../sample.rs\"] mod sample;\n\
         #[test_case(timeout = \"100ms\")] fn then_hangs() {{ loop {{ std::thread::park() }} }}"
    );
    let files = [
        ("sample.rs", SAMPLE),
        ("tests/ours.rs", &ours),
        ("tests/stock.rs", "#[path = \"../sample.rs\"] mod sample;"),
    ];
    let scratch =
        Scratch::package("covered", "2024", "[[test]]\nname = 'ours'\nharness = false", &files);
    let counts_by_line = |target, flags: &[&str], pattern| {
        let binary = build(&scratch, &["--test", target], &["-Cinstrument-coverage"]);
        let profiles = tempfile::tempdir().unwrap();
        let mut command = tests::clean_command(&binary);
        command.env("LLVM_PROFILE_FILE", profiles.path().join(pattern));
        Run::of(command.env("VERDICTS_NO_RECORD", "1").arg("--test-threads=1").args(flags))
            .expect_code(101);
        let merged = scratch.path("merged");
        let mut merge = Command::new(llvm.join("llvm-profdata"));
        Run::of(merge.arg("merge").arg(profiles.path()).arg("-o").arg(&merged)).expect_code(0);
        let mut export = Command::new(llvm.join("llvm-cov"));
        export.args(["export", "--format=lcov", "--instr-profile"]).arg(merged).arg(binary);
        let lcov = Run::of(&mut export).stdout;
        let sample = lcov.split("SF:").find(|part| part.contains("sample.rs\n")).unwrap();
        let lines = sample.lines().filter_map(|line| line.strip_prefix("DA:")?.split_once(','));
        lines.map(|(line, count)| (line.to_owned(), count.to_owned())).collect::<BTreeMap<_, _>>()
    };
    let stock = counts_by_line("stock", &[], "%p.profraw");
    assert_eq!([&stock["2"], &stock["8"]], ["4", "0"]);
    for mode in [SHARED, WORKER, PROCESS] {
        for pattern in ["%p.profraw", "%m_%p.profraw", "%m.profraw", "one.profraw"] {
            assert_eq!(counts_by_line("ours", mode, pattern), stock, "{mode:?} {pattern}");
        }
    }
}

fn lists_the_same(name: &str, cargo_flags: &[&str], variants: &[&[&str]]) {
    let hidden = format!("{SET_UP} mod far {{ mod away {{ #[test] fn unmentioned() {{}} }} }}");
    let manifest = "[[test]]\nname = 'hidden'\nharness = false\n\
                    [[test]]\nname = 'empty'\nharness = false";
    let files = [("tests/hidden.rs", &*hidden), ("tests/empty.rs", SET_UP)];
    let scratch = Scratch::package(name, "2024", manifest, &files);
    for flags in variants {
        for (target, tests) in [("hidden", &["far::away::unmentioned"][..]), ("empty", &[])] {
            let binary = build(&scratch, &[cargo_flags, &["--test", target]].concat(), flags);
            let run = |flag| Run::of(tests::clean_command(&binary).arg(flag));
            assert_eq!(run("--list").expect_code(0).listed(), tests, "{flags:?}");
            run("--no-record").expect_code(0).expect_text(&format!("{} passed", tests.len()));
        }
    }
}

const BFD: &str = "-Clink-arg=-fuse-ld=bfd";
const LLD: &str = "-Clink-arg=-fuse-ld=lld";

#[test]
fn no_linker_drops_a_test() {
    let strict = "-Clink-arg=-Wl,-z,start-stop-gc";
    lists_the_same("linked", &[], &[&[BFD], &[LLD, strict, "-Copt-level=3"]]);
}

#[test]
#[ignore = "builds the harness optimised, which takes minutes"]
fn link_time_optimisation_drops_no_test() {
    let release = ["--release", "--config=profile.release.lto=true"];
    lists_the_same("optimised", &release, &[&[BFD], &[LLD]]);
}
