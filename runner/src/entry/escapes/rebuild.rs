//! Compiles this binary's target again, for libtest, and lists the tests of the result.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{self, Command};

use super::{Escape, Escaped};
use crate::cargo::DepInfo;
use crate::cargo::tools::{Printed, stdout};
use crate::entry::Main;
use crate::libtest_list;
use crate::sys::EXE_SUFFIX;

/// Options that say what is written, and where.
const REPLACED: [&str; 6] =
    ["--out-dir", "-o", "--emit", "--error-format", "--json", "--cap-lints"];

/// rustc as it was called, with its paths as they are now.
pub struct Compiler {
    pub directory: PathBuf,
    manifest_dir: &'static Path,
    variables: &'static [(&'static str, &'static str)],
    /// The program, and then its arguments.
    words: Vec<String>,
}

impl Compiler {
    pub fn of(main: &Main, executable: &Path) -> Self {
        let (build, out_dir) = (main.build, executable.parent().unwrap_or(executable));
        let (old_directory, old_out_dir) = (Path::new(build.directory), Path::new(build.out_dir));
        let directory = match Path::new(build.manifest_dir).strip_prefix(old_directory) {
            Ok(below) => main.manifest_dir.ancestors().nth(below.iter().count()),
            Err(_) => None,
        };
        Self {
            directory: directory.unwrap_or(old_directory).into(),
            manifest_dir: main.manifest_dir,
            variables: build.variables,
            words: relocated(build.command, old_out_dir, out_dir),
        }
    }

    /// The paths in the values of `flag`, which are `name=path`.
    fn paths(&self, flag: &'static str) -> impl Iterator<Item = (&str, PathBuf)> {
        let values = self.words.windows(2).filter(move |pair| pair[0] == flag);
        let values = values.filter_map(|pair| pair[1].split_once('='));
        values.map(|(name, path)| (name, self.directory.join(path)))
    }

    /// The direct dependencies.
    pub fn libraries(&self) -> impl Iterator<Item = PathBuf> {
        self.paths("--extern").map(|(_, path)| path)
    }

    pub fn library_folders(&self) -> Vec<PathBuf> {
        self.paths("-L").filter(|(kind, _)| *kind == "dependency").map(|(_, path)| path).collect()
    }

    /// Its files are named after `stem`. `None` if a signal cut it short.
    pub fn list_builtin_tests(
        &self,
        dep_info: &DepInfo,
        stem: &Path,
    ) -> Option<Result<Vec<Escaped>, String>> {
        // nextest lists a binary twice at once.
        let folder = PathBuf::from(format!("{}.{}", stem.display(), process::id()));
        let binary = folder.join(format!("tests{EXE_SUFFIX}"));
        let compile = |mode| self.compile(mode, dep_info, &binary, stem);
        let escaped = match compile("--test") {
            Ok(_) => stdout(Command::new(&binary).args(libtest_list::FLAGS))
                .map(|listing| listing.lines().filter_map(listed).collect()),
            // An error in the code that only `--test` keeps is in a test that escaped.
            Err(Some(errors)) if errors.contains(" --> ") => compile("--emit=metadata").map(|_| {
                vec![Escaped { name: "(escaped tests)".into(), kind: Escape::Broken(errors) }]
            }),
            Err(problem) => Err(problem),
        };
        let _ = fs::remove_dir_all(folder);
        escaped.map_or_else(|problem| problem.map(Err), |escaped| Some(Ok(escaped)))
    }

    fn compile(&self, mode: &str, dep_info: &DepInfo, binary: &Path, stem: &Path) -> Printed {
        let (mut lines, mut words) = (String::new(), self.words[1..].iter());
        while let Some(word) = words.next() {
            match word.split('=').next().unwrap_or_default() {
                flag if REPLACED.contains(&flag) && flag == word => drop(words.next()),
                flag if REPLACED.contains(&flag) => {}
                "incremental" => lines += &format!("incremental={}.cache\n", stem.display()),
                _ => lines += &format!("{word}\n"),
            }
        }
        lines +=
            &format!("{mode}\n--cfg=verdicts_check\n--cap-lints=allow\n-o\n{}", binary.display());
        // The arguments may be too long for a command line.
        let file = binary.with_file_name("arguments");
        let written =
            file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&file, lines));
        written.map_err(|error| format!("cannot write {}: {error}", file.display()))?;

        let mut rustc = Command::new(&self.words[0]);
        rustc.current_dir(&self.directory).arg(format!("@{}", file.display()));
        for (name, value) in &dep_info.variables {
            match value {
                Some(value) => rustc.env(name, value),
                None => rustc.env_remove(name),
            };
        }
        stdout(
            rustc.envs(self.variables.iter().copied()).env("CARGO_MANIFEST_DIR", self.manifest_dir),
        )
    }
}

/// The words of `command`, with paths into cargo's target directory leading to where it is now.
pub fn relocated(command: &str, old_out_dir: &Path, out_dir: &Path) -> Vec<String> {
    /// From `deps`, past the profile and any triple.
    const MOST_LEVELS: usize = 3;
    let shared = old_out_dir.iter().rev().zip(out_dir.iter().rev()).take(MOST_LEVELS);
    let levels = shared.take_while(|(old, new)| old == new).count();
    let moved = |word: &str| {
        let (name, path) = word.split_at(word.find('=').map_or(0, |at| at + 1));
        let below = Path::new(path).strip_prefix(old_out_dir.ancestors().nth(levels)?).ok()?;
        Some(format!("{name}{}", out_dir.ancestors().nth(levels)?.join(below).display()))
    };
    let mut words: Vec<String> = command.lines().map(String::from).collect();
    if old_out_dir != out_dir && old_out_dir.is_absolute() {
        for word in &mut words[1..] {
            *word = moved(word).unwrap_or_else(|| word.clone());
        }
    }
    words
}

fn listed(line: &str) -> Option<Escaped> {
    let (name, is_benchmark) = libtest_list::entry(line)?;
    let kind = if is_benchmark { Escape::Benchmark } else { Escape::Test };
    Some(Escaped { name: name.into(), kind })
}
