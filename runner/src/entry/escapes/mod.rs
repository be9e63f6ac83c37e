//! Finds the tests that reached one of rustc's own attributes, which deleted them without a word.
//!
//! Once for each build, its sources are searched for the few spellings that lead there. A match
//! proves nothing, because of `cfg` and macros: the target is then compiled for libtest, and holds
//! exactly the tests that escaped.

mod lexer;
mod rebuild;
mod sources;
mod suspects;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::{env, fs};

use self::rebuild::Compiler;
use self::suspects::Search;
use super::environment::{Environment, Starter};
use crate::cargo::DepInfo;
use crate::entry::Main;
use crate::fingerprint::fingerprint;
use crate::model::{Attempt, Ending, Failure};
use crate::sys::{self, Executable};
use crate::wire::{Wire, load, to_bytes, wire};

const LOST_TEST: &str = "\
this test cannot run: it has the built-in `#[test]`, which rustc deletes under `harness = false`. \
Write `#[::core::prelude::v1::test]`. A path through `std`, `#[no_implicit_prelude]` and \
`builtin_tests = false` all lead to the built-in one";

const LOST_BENCHMARK: &str = "\
this benchmark cannot run: only libtest runs `#[bench]`, and rustc deletes it under \
`harness = false`. Move it to a target under benches/, or leave this target on libtest";

pub struct Escaped {
    pub name: String,
    pub kind: Escape,
}
wire!(struct Escaped { name, kind });

pub enum Escape {
    Test,
    Benchmark,
    /// Stands for tests that have no names, because they do not compile, with these errors.
    Broken(String),
}
wire!(enum Escape { 0 => Test, 1 => Benchmark, 2 => Broken(errors) });

impl Escaped {
    pub fn attempt(&self) -> Attempt {
        Attempt::new(match &self.kind {
            Escape::Test => Ending::SetupFailed(Failure::new(LOST_TEST)),
            Escape::Benchmark => Ending::SetupFailed(Failure::new(LOST_BENCHMARK)),
            Escape::Broken(errors) => Ending::CompileFailed(Failure::new(format!(
                "{LOST_TEST}. It does not compile either:\n{errors}"
            ))),
        })
    }
}

/// An `Err` is a warning: a test may have escaped, and the compiler could not be asked.
type Finding = Result<Vec<Escaped>, String>;

/// What was last found for one binary.
struct Record {
    build: u64,
    /// A fingerprint of all that the finding depends on, where that is less than the whole build.
    inputs: Option<u64>,
    finding: Finding,
}
wire!(struct Record { build, inputs, finding });

pub fn find(main: &Main, environment: &Environment) -> Finding {
    let executable = &environment.executable;
    let (Some(state_dir), Some(name)) = (&environment.state_dir, executable.path().file_name())
    else {
        return Ok(Vec::new());
    };
    if environment.starter == Starter::OwnTest || main.build.command.is_empty() {
        return Ok(Vec::new());
    }
    let path = state_dir.join("escapes").join(name);
    let record = match load::<Record>(&path) {
        Some(record) if record.build == executable.build() => record,
        earlier => {
            let Some(record) = examine(main, executable, &path, earlier) else {
                return Ok(Vec::new());
            };
            save(&path, &record);
            record
        }
    };
    record.finding
}

/// `None` if the binary is away from its build, or an interrupt has ended the compiler.
fn examine(
    main: &Main,
    executable: &Executable,
    record_path: &Path,
    earlier: Option<Record>,
) -> Option<Record> {
    let compiler = Compiler::of(main, executable.path());
    let dep_info = DepInfo::read(&executable.path().with_extension("d"))?;
    let search = Search {
        // Elsewhere `#[bench]` does not compile.
        benchmarks: main.build.is_nightly || env::var_os("RUSTC_BOOTSTRAP").is_some(),
        plain_tests: !main.builtin_tests,
    };
    let (mut places, mut is_local, mut inputs) = (Vec::new(), true, Vec::new());
    for (path, text) in dep_info.texts(&compiler.directory) {
        let suspects = search.run(&text);
        is_local &= suspects.iter().all(|suspect| suspect.is_local);
        places.extend(suspects.first().map(|it| format!("{}:{}", path.display(), it.line(&text))));
        if !suspects.is_empty() || sys::occurrences(&text, "macro_rules").next().is_some() {
            inputs.push(text);
        }
    }
    for library in compiler.libraries() {
        let version = Executable::at(library.clone()).build();
        inputs.push(version.to_string());
        if let Some(place) = suspect_in_dependency(&library, version, &compiler, record_path) {
            places.push(place);
            is_local = false;
        }
    }

    let build = executable.build();
    if places.is_empty() {
        return Some(Record { build, inputs: None, finding: Ok(Vec::new()) });
    }
    let inputs = is_local.then(|| fingerprint(&(inputs.concat() + main.build.command)));
    let finding = match earlier.filter(|it| inputs.is_some() && it.inputs == inputs) {
        Some(Record { finding: Ok(escaped), .. }) => Ok(escaped),
        _ => compiler.list_builtin_tests(&dep_info, record_path)?.map_err(|problem| {
            format!(
                "a test may be missing, because of {}. `cargo verdicts check` can tell; this \
                 binary could not:\n{problem}",
                places.join(", ")
            )
        }),
    };
    Some(Record { build, inputs, finding })
}

/// Where a macro of this library writes the built-in attribute. All binaries share the answer.
fn suspect_in_dependency(
    library: &Path,
    version: u64,
    compiler: &Compiler,
    record_path: &Path,
) -> Option<String> {
    let path = record_path.with_file_name(library.file_name()?);
    if let Some((_, place)) = load::<(u64, _)>(&path).filter(|(known, _)| *known == version) {
        return place;
    }
    let family = sources::family(library, &compiler.library_folders());
    let place = family.iter().filter_map(|it| DepInfo::read(it)).find_map(|dep_info| {
        dep_info.texts(&compiler.directory).find_map(|(path, text)| {
            Some(format!("{}:{}", path.display(), suspects::in_exported_macro(&text)?.line(&text)))
        })
    });
    save(&path, &(version, place.clone()));
    place
}

/// A record that is missing or cut short is only made again, so no error matters.
fn save(path: &Path, record: &impl Wire) {
    let _ = path.parent().map(fs::create_dir_all);
    let _ = fs::write(path, to_bytes(record));
}
