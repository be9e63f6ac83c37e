//! Doctests under `cargo test`, beside what the real rustdoc makes of them.

mod builds;
mod cache;
mod results;
mod running;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tests::{Run, Scratch, target_dir};

use crate::set_up::{LIB, LINES};

/// An item's name, the words of its doctest's fence, and the code.
type Doctest<'a> = (&'a str, &'a str, &'a str);

/// A converted library with a function for each doctest, and then `rest`.
fn library(doctests: &[Doctest], rest: &str) -> String {
    let item = |(name, fence, code): &Doctest| {
        let code: String = code.lines().map(|line| format!("/// {}\n", line.trim())).collect();
        format!("/// ```{fence}\n{code}/// ```\npub fn {name}() {{}}\n")
    };
    let lines = LINES.replace("main!()", "main!(doctests = true)");
    doctests.iter().map(item).collect::<String>() + rest + &lines
}

fn package(name: &str, edition: &str, manifest: &str, source: &str) -> Scratch {
    let scratch = Scratch::package(name, edition, &format!("{LIB}\n{manifest}"), &[]);
    scratch.write("src/lib.rs", source);
    scratch
}

/// `cargo test OPTIONS -- --format=json`; `options` may have a `--` of their own.
fn test(scratch: &Scratch, options: &str) -> Command {
    let mut command = scratch.command();
    command.arg("test").args(options.split_whitespace());
    command.args((!options.split(' ').any(|word| word == "--")).then_some("--"));
    command.arg("--format=json");
    command
}

/// The outcome of each test. A doctest goes by the name of its item.
fn outcomes(run: &Run) -> BTreeMap<String, String> {
    let short = |name: &str| Some(name.split_once(" - ")?.1.split(" (").next()?.to_owned());
    run.outcomes().into_iter().map(|(name, it)| (short(&name).unwrap_or(name), it)).collect()
}

/// `expected` is such as `a=PASS b=FAIL`.
#[track_caller]
fn expect(command: &mut Command, expected: &str) -> Run {
    let run = Run::of(command);
    let found: Vec<_> = outcomes(&run).iter().map(|(name, it)| format!("{name}={it}")).collect();
    assert_eq!(found.join(" "), expected, "{run}");
    let is_red = expected.contains("FAIL") || expected.contains("TIMEOUT");
    run.expect_code(if is_red { 101 } else { 0 });
    run
}

/// The final event of an item's doctest.
#[track_caller]
fn event(run: &Run, item: &str) -> serde_json::Value {
    let mut finals = run.finals("test").into_iter();
    let found = finals.find(|(name, _)| name.contains(&format!(" - {item} (")));
    found.unwrap_or_else(|| panic!("no {item} in {run}")).1
}

/// The folder of each build that is kept for the package's doctests, and when it was made.
fn builds(scratch: &Scratch) -> BTreeMap<PathBuf, std::time::SystemTime> {
    let entries = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let prefix = scratch.root().file_name().unwrap().to_str().unwrap();
    let is_ours = |it: &PathBuf| it.file_name().unwrap().to_str().unwrap().starts_with(prefix);
    let made = |it: PathBuf| Some((it.clone(), it.join("stamp").metadata().ok()?.modified().ok()?));
    let ours = entries(target_dir().join("verdicts/doctests")).filter(is_ours);
    ours.flat_map(entries).filter_map(made).collect()
}

fn count_alone(scratch: &Scratch) -> usize {
    builds(scratch).keys().filter(|it| it.to_str().unwrap().contains("alone-")).count()
}
