//! Random edits, after each of which `--changed` must end as a full run does.
//!
//! Almost every step has at most one thing broken, so that no failure can hide a missed one.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};

use tests::{Run, Scratch};

use super::{apart, plain, targets};

/// Something that can be broken and repaired.
#[derive(Clone, Copy, Debug)]
enum Fault {
    /// In this file, the first text becomes the second.
    Text(&'static str, &'static str, &'static str),
    /// The file or folder gets another name.
    Renamed(&'static str),
    Swapped(&'static str, &'static str),
    /// A file appears.
    Added(&'static str),
    NotExecutable(&'static str),
    Variable(&'static str),
    CargoOption(&'static str),
    HarnessOption(&'static str),
}
use Fault::*;

const fn word(file: &'static str) -> Fault {
    Text(file, "good", "evil")
}

/// These need no build, and are chosen more often.
const CHEAP: [Fault; 19] = [
    word("ws/app/data/own.txt"),
    word("ws/app/ignored.txt"),
    word("ws/base/data.txt"),
    word("ws/kit/data.txt"),
    word("outside/data.txt"),
    word("ws/corpus/declared.txt"),
    word("ws/mentioned.txt"),
    word("linked.txt"),
    word("ws/.cargo/config.toml"),
    Renamed("ws/app/data/own.txt"),
    Renamed("ws/app/data"),
    Renamed("ws/app/empty"),
    Renamed("ws/corpus"),
    Swapped("ws/app/data/own.txt", "ws/app/data/other.txt"),
    Added("ws/app/data/third.txt"),
    NotExecutable("ws/app/script"),
    Variable("DECLARED_WORD"),
    Variable("CONFIGURED_WORD"),
    HarnessOption("--include-ignored"),
];
const COSTLY: [Fault; 14] = [
    word("ws/base/src/lib.rs"),
    word("outside/src/lib.rs"),
    word("ws/app/src/main.rs"),
    word("ws/generated.txt"),
    word("ws/README.md"),
    word("ws/docs/src/lib.rs"),
    word("ws/kit/src/lib.rs"),
    Text("ws/app/tests/it.rs", "fn files", "fn 4iles"),
    Text("ws/base/Cargo.toml", "default = ['idle']", "default = ['harm']"),
    Text("ws/app/Cargo.toml", "features = ['idle']", "features = ['harm']"),
    Text("ws/Cargo.toml", "debug-assertions = true ", "debug-assertions = false"),
    Renamed("ws/app/src/main.rs"),
    Variable("COMPILED_WORD"),
    CargoOption("--features=base/harm"),
];

const LIBRARY: &str = r#"pub fn words() -> [String; 2] {
    let data = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/data.txt"));
    ["good".into(), data.unwrap()]
}"#;

const TESTS: &str = r#"use std::{env, fs, process::Command};
    fn check(word: &str) { assert_eq!(word, concat!("go", "od")) }
    #[test] fn files() {
        let declared = ["..", "corpus", "declared.txt"].join("/");
        let generated = concat!(env!("OUT_DIR"), "/word");
        for file in ["data/own.txt", "ignored.txt", "link", "../mentioned.txt", &declared, generated] {
            check(&fs::read_to_string(file).unwrap());
        }
        assert_eq!(["data", "empty"].map(|it| fs::read_dir(it).unwrap().count()), [2, 0]);
    }
    #[test] fn libraries() {
        [base::words(), base::outside::words()].concat().iter().for_each(|word| check(word));
        assert!(!base::HARM && cfg!(debug_assertions));
    }
    #[test] fn programs() {
        assert!(Command::new("./script").status().unwrap().success());
        let output = Command::new(env!("CARGO_BIN_EXE_app")).output().unwrap();
        check(std::str::from_utf8(&output.stdout).unwrap());
    }
    #[test] fn variables() {
        check(&env::var("CONFIGURED_WORD").unwrap());
        assert!(env::var_os("DECLARED_WORD").is_none() && option_env!("COMPILED_WORD").is_none());
    }
    #[test] #[ignore] fn ignored() { panic!() }"#;

const SCRIPT: &str = r#"fn main() {
    let source = ["..", "generated.txt"].join("/");
    println!("cargo:rerun-if-changed={source}");
    std::fs::copy(source, std::env::var("OUT_DIR").unwrap() + "/word").unwrap();
}"#;

fn workspace() -> Scratch {
    let root = "[workspace]\nresolver = '2'\nmembers = ['app', 'base', 'docs', 'kit']\n\
        [workspace.metadata.verdicts]\nvariables = ['DECLARED_*']\n\
        [profile.dev.package.app]\ndebug-assertions = true \n";
    let app = "[[bin]]\nname = 'app'\ntest = false\n\
        [dependencies]\nbase = { path = '../base', features = ['idle'] }\n\
        [package.metadata.verdicts]\ninputs = ['../corpus']";
    let base = "[lib]\ntest = false\ndoctest = false\n\
        [dependencies]\noutside.path = '../../outside'\n\
        [features]\ndefault = ['idle']\nidle = []\nharm = []";
    let harm = "pub use outside; pub const HARM: bool = cfg!(feature = \"harm\");";
    let docs = "//! ```\n//! assert_eq!(kit::words(), [\"good\"; 2]);\n//! ```\n\
        #[cfg(doctest)] #[doc = include_str!(\"../../README.md\")] struct Readme;";
    let scratch = Scratch::new(&[
        ("ws/Cargo.toml", root),
        ("ws/.cargo/config.toml", "[env]\nCONFIGURED_WORD = 'good'"),
        ("ws/.gitignore", "ignored.txt"),
        ("ws/README.md", "```\nassert!(\"good\".starts_with('g'));\n```"),
        ("ws/app/Cargo.toml", &plain("app", app)),
        ("ws/app/build.rs", SCRIPT),
        ("ws/app/src/main.rs", "fn main() { print!(\"good\") }"),
        ("ws/app/tests/it.rs", TESTS),
        ("ws/app/script", "#!/bin/sh\n"),
        ("ws/app/data/other.txt", "evil"),
        ("ws/base/Cargo.toml", &plain("base", base)),
        ("ws/base/src/lib.rs", &format!("{LIBRARY}{harm}")),
        ("ws/docs/Cargo.toml", &plain("docs", "[dev-dependencies]\nkit.path = '../kit'")),
        ("ws/docs/src/lib.rs", docs),
        ("ws/kit/Cargo.toml", &plain("kit", "[lib]\ntest = false\ndoctest = false")),
        ("ws/kit/src/lib.rs", LIBRARY),
        ("outside/Cargo.toml", &plain("outside", "[workspace]")),
        ("outside/src/lib.rs", LIBRARY),
    ]);
    for fault in CHEAP.iter().chain(&COSTLY) {
        if let Text(file, good, _) = fault
            && !scratch.path(file).exists()
        {
            scratch.write(file, good);
        }
    }
    fs::create_dir(scratch.path("ws/app/empty")).unwrap();
    symlink("../../linked.txt", scratch.path("ws/app/link")).unwrap();
    set(&scratch, NotExecutable("ws/app/script"), false, false);
    scratch
}

fn set(scratch: &Scratch, fault: Fault, is_broken: bool, keeps_time: bool) {
    let rename = |from: &str, to: &str| fs::rename(scratch.path(from), scratch.path(to)).unwrap();
    match fault {
        Text(name, good, bad) => {
            let (path, (old, new)) =
                (scratch.path(name), if is_broken { (good, bad) } else { (bad, good) });
            let (text, time) =
                (fs::read_to_string(&path).unwrap(), path.metadata().unwrap().modified());
            assert!(text.contains(old) && old.len() == new.len());
            fs::write(&path, text.replace(old, new)).unwrap();
            if keeps_time {
                File::open(path).unwrap().set_modified(time.unwrap()).unwrap();
            }
        }
        Renamed(name) if is_broken => rename(name, &format!("{name}-renamed")),
        Renamed(name) => rename(&format!("{name}-renamed"), name),
        Swapped(first, second) => {
            rename(first, "aside");
            rename(second, first);
            rename("aside", second);
        }
        Added(name) if is_broken => scratch.write(name, ""),
        Added(name) => fs::remove_file(scratch.path(name)).unwrap(),
        NotExecutable(name) => {
            let mode = fs::Permissions::from_mode(if is_broken { 0o644 } else { 0o755 });
            fs::set_permissions(scratch.path(name), mode).unwrap();
        }
        Variable(_) | CargoOption(_) | HarnessOption(_) => {}
    }
}

/// Returns the exit code, and whether any target was passed over.
fn compare(scratch: &Scratch, fault: Option<Fault>, story: &str) -> (Option<i32>, bool) {
    let run = |option: &str, history: &str| {
        let mut command = apart(&scratch.path("ws"));
        // With one history, the full run would tell the other what fails.
        command.env("VERDICTS_HISTORY_DIR", scratch.path(history)).env("CI_RUN", story);
        command.args(["run", option]);
        match fault {
            Some(Variable(name)) => command.env(name, "evil").arg("--"),
            Some(CargoOption(option)) => command.args([option, "--"]),
            Some(HarnessOption(option)) => command.args(["--", option]),
            _ => command.arg("--"),
        };
        Run::of(command.arg("--format=json"))
    };
    let (changed, full) = (run("--changed", "changed"), run("--workspace", "full"));
    assert_eq!(changed.code, full.code, "{story}\n{changed}\n{full}");
    (full.code, !targets(&changed, "unchanged").is_empty())
}

/// Breaks and repairs each of `faults`, in an order that the seed gives.
fn play(seed: u64, mut faults: Vec<Fault>) {
    let (scratch, mut random) = (workspace(), fastrand::Rng::with_seed(seed));
    random.shuffle(&mut faults);
    assert_eq!(compare(&scratch, None, "the start"), (Some(0), false));
    let mut skips = 0;
    for (step, &fault) in faults.iter().enumerate() {
        let keeps_time = random.u8(..3) == 0;
        let story = format!("seed {seed}, step {step}, {fault:?}, keeping the time: {keeps_time}");
        set(&scratch, fault, true, keeps_time);
        let (code, has_skipped) = compare(&scratch, Some(fault), &format!("{story}, broken"));
        // Cargo goes by time, so it may not have built the fault.
        let is_built = matches!(fault, Text(file, ..) if file.ends_with(".rs") || file.contains("generated") || file.contains("README"));
        assert!(code == Some(101) || (keeps_time && is_built), "{story} broke nothing");
        skips += usize::from(has_skipped);

        set(&scratch, fault, false, keeps_time && !is_built && random.bool());
        if random.u8(..4) == 0 {
            let folder = random.choice(["ws", "ws/app", "ws/base", "ws/docs", "outside"]).unwrap();
            scratch.write(&format!("{folder}/notes.txt"), &story);
        }
        assert_eq!(compare(&scratch, None, &format!("{story}, repaired")).0, Some(0), "{story}");
    }
    assert!(skips > faults.len() / 3, "only {skips} runs passed over anything");
}

#[test]
fn after_each_kind_of_edit_it_ends_as_a_full_run_does() {
    play(1, [&CHEAP[..], &COSTLY].concat());
}

#[test]
#[ignore = "takes minutes"]
fn after_hundreds_of_edits_it_ends_as_a_full_run_does() {
    play(2, [CHEAP.repeat(10), COSTLY.repeat(6)].concat());
}
