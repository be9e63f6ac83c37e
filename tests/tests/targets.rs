//! Wherever `cargo test` works with libtest, it must work with verdicts: on other targets, inside
//! runners, and where there can be no supervisor.
//!
//! Each other target is built by our oldest Rust, from `scripts/toolchain --install --oldest`.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;
use tests::{Fixture, Junit, Run, clean_command, fixtures_cargo, has_program, is_available, root};

const HOST: &str = "x86_64-unknown-linux-gnu";

const GOOD: [(&str, &str); 9] = [
    ("good::has_subtests", "PASS"),
    ("good::ignored", "SKIP"),
    ("good::known_bug", "XFAIL"),
    ("good::missing", "MISSING"),
    ("good::panics", "PASS"),
    ("good::passes", "PASS"),
    ("good::prepared::gets_its_value", "PASS"),
    ("good::returns_ok", "PASS"),
    ("good::skipped", "SKIP"),
];
const OTHERS: [(&str, &str); 11] = [
    ("alone_1", "SKIP"),
    ("alone_2", "SKIP"),
    ("bad::a_returns_err", "FAIL"),
    ("bad::b_panics", "FAIL"),
    ("bad::c_does_not_panic", "FAIL"),
    ("bad::d_panics_otherwise", "FAIL"),
    ("bad::e_fails", "FAIL"),
    ("crashes", "SKIP"),
    ("exits", "SKIP"),
    ("is_emulated", "SKIP"),
    ("skips_itself", "SKIP"),
];

fn native() -> Fixture {
    Fixture::new("targets", "anywhere")
}

/// The fixture, built for `target` by our oldest Rust.
fn built_for(target: &str, flags: &str) -> Option<Fixture> {
    let toolchain = root().join("target/cross/oldest");
    if !is_available("scripts/toolchain --install --oldest", toolchain.join(".complete").exists()) {
        return None;
    }
    let path = std::env::var("PATH").unwrap();
    let mut cargo = clean_command(toolchain.join("bin/cargo"));
    cargo.current_dir(root().join("tests/fixtures"));
    cargo.args(["test", "-p", "targets", "--target", target, "--target-dir"]);
    cargo.arg(root().join("target/cross/fixtures"));
    cargo.env("PATH", format!("{}/bin:{path}", toolchain.display())).env_remove("RUSTC");
    cargo.env("RUSTFLAGS", flags).env("CARGO_PROFILE_DEV_DEBUG", "false");
    cargo.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc");
    if flags.contains("-Z") {
        cargo.env("RUSTC_BOOTSTRAP", "1");
    }
    Some(Fixture::built_by(&mut cargo, "anywhere"))
}

/// Starts the fixture through `runner`, with JSON for its output.
fn through(runner: &[&str], fixture: &Fixture) -> Command {
    let mut command = clean_command(runner[0]);
    command.args(&runner[1..]).arg(&fixture.executable).args(["--format=json", "--no-record"]);
    command
}

#[track_caller]
fn expect_usual_results(run: &Run) {
    run.expect_code(101).expect_outcomes(&[&GOOD[..], &OTHERS].concat());
    run.expect_field("bad::b_panics", "stdout", "left: 2");
}

/// QEMU looks for a file under `root` first, which shows whether a test is inside it.
fn check_emulator(qemu: &str, root: &Path, fixture: &Fixture) {
    std::fs::write(root.join("only-in-the-emulator"), "").unwrap();
    let runner = [qemu, "-L", root.to_str().unwrap()];
    expect_usual_results(&Run::of(&mut through(&runner, fixture)));
    for isolation in ["--isolation=shared", "--isolation=process"] {
        let arguments = ["--ignored", isolation, "crashes", "is_emulated"];
        let run = Run::of(through(&runner, fixture).args(arguments));
        run.expect_outcomes(&[("crashes", "FAIL"), ("is_emulated", "PASS")]);
    }
}

#[test]
fn qemu_runs_aarch64_tests_with_a_supervisor() {
    if has_program("qemu-aarch64")
        && has_program("aarch64-linux-gnu-gcc")
        && let Some(fixture) = built_for("aarch64-unknown-linux-gnu", "")
    {
        let root = TempDir::new().unwrap();
        std::os::unix::fs::symlink("/usr/aarch64-linux-gnu/lib", root.path().join("lib")).unwrap();
        check_emulator("qemu-aarch64", root.path(), &fixture);
    }
}

#[test]
fn tests_do_not_escape_an_emulator_of_their_own_processor() {
    if has_program("qemu-x86_64") {
        check_emulator("qemu-x86_64", TempDir::new().unwrap().path(), &native());
    }
}

#[test]
fn wasi_runs_tests_until_one_panics() {
    let Some(fixture) = has_program("node").then(|| built_for("wasm32-wasip1", "")).flatten()
    else {
        return;
    };
    let script = fixture.package_dir.join("wasi.mjs");
    let wasi = || through(&["node", "--no-warnings", script.to_str().unwrap()], &fixture);
    let uncatchable = ["good::known_bug", "good::panics"];
    let good = GOOD.map(|it| if uncatchable.contains(&it.0) { (it.0, "SKIP") } else { it });
    Run::of(wasi().args(["good", "--test-threads=4"])).expect_code(0).expect_outcomes(&good);

    let folder = TempDir::new().unwrap();
    let arguments = ["bad::a_", "bad::b_", "good::passes", "--xml=/report.xml"];
    let run = Run::of(wasi().args(arguments).env("WASI_ROOT", folder.path()));
    run.expect_code(101).expect_outcomes(&[
        ("bad::a_returns_err", "FAIL"),
        ("bad::b_panics", "FAIL"),
        ("good::passes", "CANCELLED"),
    ]);
    run.expect_field("bad::b_panics", "stdout", "said by a failing test");
    assert_eq!(Junit::read(&folder.path().join("report.xml")).0.len(), 3);

    Run::of(wasi().arg("skips_itself")).expect_code(0).expect_outcomes(&[("skips_itself", "SKIP")]);
    Run::of(wasi().args(["--ignored", "exits"])).expect_code(101);
}

#[test]
fn it_links_for_webassembly_with_no_system() {
    if let Some(fixture) = built_for("wasm32-unknown-unknown", "-Dwarnings") {
        assert!(std::fs::read(&fixture.executable).unwrap().starts_with(b"\0asm"));
    }
}

#[test]
fn results_are_the_same_where_panics_abort() {
    let Some(fixture) = built_for(HOST, "-Cpanic=abort -Zpanic-abort-tests") else { return };
    for arguments in [&[][..], &["--isolation=shared"], &["--isolation=worker"]] {
        let run = fixture.json(arguments);
        expect_usual_results(&run);
        let mismatch = run.field("bad::d_panics_otherwise", "message");
        assert!(mismatch.contains("panic did not contain expected string"), "{run}");
    }
    fixture.json(&["good"]).expect_code(0).expect_outcomes(&GOOD);
    let run = fixture.json(&["--ignored", "--test-threads=1", "alone"]);
    run.expect_outcomes(&[("alone_1", "PASS"), ("alone_2", "PASS")]);
}

/// Miri is only on nightly, so this runs natively what it would run. Its isolation refuses files,
/// it has no processes, and it fails a run that leaks.
#[test]
fn the_code_for_miri_needs_no_file_or_process_and_leaks_nothing() {
    let has_tools = has_program("strace") && has_program("valgrind");
    let Some(fixture) = has_tools.then(|| built_for(HOST, "--cfg miri")).flatten() else { return };
    let log = fixture.path("calls");
    let calls = "--trace=%file,%process,%network,memfd_create,pipe2,flock";
    let mut strace = clean_command("strace");
    strace.args(["-fqq", calls, "-o"]).arg(&log).arg(&fixture.executable);
    // The native std would read files to count the cores.
    let run = Run::of(strace.arg("--test-threads=2"));
    run.expect_code(101).expect_text("6 passed; 5 failed; 9 ignored");
    let log = std::fs::read_to_string(log).unwrap();
    // The last that std's own start-up does.
    let (_, ours) = log.split_once("/proc/self/maps").unwrap();
    let allowed = ["AT_EMPTY_PATH", "CLONE_THREAD", "resumed>", " exit"];
    let is_allowed = |line: &&str| allowed.iter().any(|it| line.contains(it));
    assert_eq!(ours.lines().skip(1).find(|line| !is_allowed(line)), None);

    let leaks = ["--leak-check=full", "--errors-for-leak-kinds=definite,indirect"];
    let valgrind = [&["valgrind", "-q", "--error-exitcode=9"][..], &leaks].concat();
    Run::of(through(&valgrind, &fixture).arg("good")).expect_code(0).expect_text("\"passed\": 6");
}

#[test]
fn the_dynamic_loader_can_be_the_runner() {
    expect_usual_results(&Run::of(&mut through(&["/lib64/ld-linux-x86-64.so.2"], &native())));
}

#[test]
fn proc_is_not_needed() {
    let hide = r#"mount -t tmpfs none /proc && exec "$@""#;
    let runner = ["unshare", "--map-root-user", "--mount", "sh", "-c", hide, "sh"];
    // Some containers allow no namespaces, and nothing can be installed to change that.
    if Run::of(clean_command(runner[0]).args(&runner[1..]).arg("true")).code != Some(0) {
        return eprintln!("skipped: needs a mount namespace");
    }
    let fixture = native();
    expect_usual_results(&Run::of(&mut through(&runner, &fixture)));
    let run = Run::of(through(&runner, &fixture).args(["--ignored", "crashes"]));
    run.expect_outcomes(&[("crashes", "FAIL")]);
}

#[test]
fn few_descriptors_are_enough() {
    for (limit, is_supervised) in [(4, false), (12, false), (24, true)] {
        let run = Run::of(&mut through(&["prlimit", &format!("--nofile={limit}")], &native()));
        expect_usual_results(&run);
        assert_eq!(run.stderr.contains("`ulimit -n` is low"), !is_supervised, "{run}");
    }
}

#[test]
fn few_processes_are_enough() {
    // The limit does not hold for root, and other users may not reach the checkout.
    let (mut fixture, folder) = (native(), TempDir::new().unwrap());
    let copy = folder.path().join("anywhere");
    Run::of(clean_command("cp").arg(&fixture.executable).arg(&copy)).expect_code(0);
    Run::of(clean_command("chmod").args(["-R", "a+rx"]).arg(folder.path())).expect_code(0);
    fixture.executable = copy;
    let is_root = Run::of(clean_command("id").arg("-u")).stdout.trim() == "0";
    let user = if is_root { &["setpriv", "--reuid=65534"][..] } else { &[] };
    for limit in ["--nproc=1", "--nproc=5"] {
        let run = Run::of(&mut through(&[user, &["prlimit", limit]].concat(), &fixture));
        expect_usual_results(run.expect_text("`ulimit -u` is low"));
    }
}

#[test]
fn cargos_quiet_flag_is_followed() {
    let is_quiet = |arguments: &str, variable: &str| {
        let mut cargo = fixtures_cargo();
        cargo.args(["test", "-p", "targets", "good::passes"]).args(arguments.split_whitespace());
        let run = Run::of(cargo.env("CARGO_TERM_QUIET", variable));
        !run.expect_code(0).expect_text("1 passed").stdout.contains("good::passes ... ok")
    };
    assert!(is_quiet("-q", "false") && is_quiet("", "true"));
    assert!(!is_quiet("", "false") && !is_quiet("-q -- --format=pretty", "false"));
}

#[test]
fn the_macros_write_nothing_that_is_too_new_for_an_old_crate() {
    let arguments = ["clippy", "-p", "targets", "--tests", "--", "-Dclippy::incompatible_msrv"];
    Run::of(fixtures_cargo().args(arguments)).expect_code(0);
}
