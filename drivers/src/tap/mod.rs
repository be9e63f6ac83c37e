//! Programs that print the Test Anything Protocol.

mod document;
#[cfg(any(test, fuzzing))]
pub mod invariants;
mod line;
mod reader;
#[cfg(test)]
mod tests;

use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};

use super::folder::{Folder, file_of, folder_methods};
use super::launcher::{Launcher, launcher_methods};
use crate::driver::{Driver, Node, Recorder};
use crate::model::{Annotations, Ending, Failure};
use crate::subprocess::{Lines, Received, Running, Stream, head_of, print};
use crate::sys;
use document::Reported;
use line::Directive;
use reader::{Conclusion, Reader};

/// A program is stopped once it prints this much with no test point that counts.
const MOST_IDLE_BYTES: usize = 256 << 20;
const MOST_IDLE_LINES: usize = 1_000_000;

/// Runs programs that print TAP, versions 12 to 14. Each is a test, and its points are subtests.
///
/// ```
/// use verdicts::drivers::Tap;
///
/// fn shell() -> Tap {
///     Tap::new("tests/shell")
/// }
///
/// fn perl() -> Tap {
///     Tap::new("t").glob("*.t").interpreter(["perl", "-Ilib"])
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Tap {
    launcher: Launcher,
    folder: Folder,
    interpreter: Vec<String>,
}

impl Tap {
    /// One program, or a folder. Unless there is a [`glob`](Self::glob), a folder's tests are its
    /// `.t` files, `.bats` files and executables, at any depth.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self { folder: Folder::new(&path), launcher: Launcher::new(path), interpreter: Vec::new() }
    }

    /// Runs each file with this program and these arguments.
    ///
    /// Otherwise a file's `#!` line decides. One that has none is run by `perl` if it ends in `.t`
    /// or `.pl`, by `bats` if it ends in `.bats`, and else by itself.
    pub fn interpreter(self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { interpreter: words.into_iter().map(Into::into).collect(), ..self }
    }

    folder_methods!();

    launcher_methods! {
        /// Gives each test program these arguments.
    }

    fn command(&self, file: &Path) -> Command {
        let own = interpreter_of(file);
        let words = if self.interpreter.is_empty() { &own } else { &self.interpreter };
        let mut command = self.launcher.command(words.first().map_or(file, Path::new));
        if let [program, options @ ..] = &words[..] {
            command.args(options);
            // Perl refuses a file that asks for taint checks unless they are already on.
            if is_perl(program) && own.first().is_some_and(|own| is_perl(own)) {
                let switches = own.iter().filter(|word| word.starts_with('-'));
                let letters = switches.flat_map(|word| {
                    word[1..].chars().take_while(|letter| "TtwWX".contains(*letter))
                });
                command.args(letters.map(|letter| format!("-{letter}")));
            }
            // Tests find their data by their own path, and expect it to be as `prove` gives it.
            let directory =
                path::absolute(self.launcher.directory.as_deref().unwrap_or(".".as_ref()));
            let relative = directory.ok().and_then(|directory| file.strip_prefix(directory).ok());
            let is_option = |path: &&Path| path.as_os_str().as_encoded_bytes().starts_with(b"-");
            command.arg(relative.filter(|path| !is_option(path)).unwrap_or(file));
        }
        command.args(&self.launcher.arguments).env("HARNESS_ACTIVE", "1");
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }
}

impl Driver for Tap {
    fn is_external(&self) -> bool {
        true
    }

    fn roots(&self) -> Result<Vec<Node>, Ending> {
        let path = self.launcher.existing_path()?;
        if !path.is_dir() {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            return Ok(vec![Node::new(name).at(path.to_string_lossy(), 1).with_subtests()]);
        }
        let mut nodes = self.folder.nodes("")?;
        nodes.retain(|node| {
            let file = file_of(node);
            !self.folder.globs.is_empty()
                || matches!(&*extension(file), "t" | "bats")
                || sys::is_executable(file)
        });
        if nodes.is_empty() { Err(self.launcher.no_tests()) } else { Ok(nodes) }
    }

    fn run(&self, node: &Node, recorder: &mut Recorder) {
        let mut command = self.command(file_of(node));
        let ending = match Running::start(&mut command) {
            Ok(program) => follow(program, recorder),
            Err(ending) => ending,
        };
        recorder.finish(ending);
    }
}

fn follow(mut program: Running, recorder: &mut Recorder) -> Ending {
    let (mut reader, mut lines, mut explained) = (Reader::default(), Lines::default(), false);
    let mut report = |point: Reported| {
        explained |= point.is_bad();
        let ending = point.failure.map_or(Ending::Passed, Ending::failed);
        let (ending, annotations) = match point.directive {
            Some(Directive::Skip(reason)) => (Ending::Skipped(reason), Annotations::new()),
            Some(Directive::Todo(reason)) => (ending, Annotations::new().xfail(reason)),
            None => (ending, Annotations::new()),
        };
        recorder.subtest(point.name, ending, annotations);
    };
    let (mut idle_bytes, mut idle_lines) = (0, 0);
    let endless = loop {
        let (stream, bytes) = match program.receive() {
            Received::Output(stream, bytes) => (stream, bytes),
            Received::Silence => continue,
            Received::End => break false,
        };
        print(&bytes);
        let points = reader.points;
        if stream == Stream::Stdout {
            lines.push(&bytes, &mut |line| {
                idle_lines += 1;
                reader.read(line, &mut report);
            });
        }
        idle_bytes += bytes.len();
        if reader.points > points && !reader.is_broken() {
            (idle_bytes, idle_lines) = (0, 0);
        } else if idle_bytes > MOST_IDLE_BYTES || idle_lines > MOST_IDLE_LINES {
            break true;
        }
    };
    lines.finish(&mut |line| reader.read(line, &mut report));
    let conclusion = reader.finish(&mut report);
    let exit = match endless {
        true => Err(Failure::new(format!(
            "the program was stopped after {MOST_IDLE_LINES} lines or {} MiB with no test point",
            MOST_IDLE_BYTES >> 20
        ))),
        false => program.end(),
    };
    match (conclusion, exit) {
        (Conclusion::Broken(reason), Ok(())) => Ending::failed(reason),
        (Conclusion::Broken(reason), Err(failure)) => {
            Ending::Failed(Failure { message: format!("{reason}; {}", failure.message), ..failure })
        }
        // A point that failed accounts for an exit code, and fails the test by itself.
        (_, Err(failure)) if !explained || endless || failure.cause.is_crash() => {
            Ending::Failed(failure)
        }
        (Conclusion::Skipped(reason), _) => Ending::Skipped(reason),
        (Conclusion::Complete, _) => Ending::Passed,
    }
}

/// The `#!` line is read here so that a file needs no execute bit and may have Windows line ends,
/// and so that an absent interpreter is known as such. Empty for a file that runs by itself.
fn interpreter_of(file: &Path) -> Vec<String> {
    let head = head_of(file);
    let shebang = head.lines().next();
    let line = match (shebang.and_then(|line| line.strip_prefix("#!")), &*extension(file)) {
        (Some(line), _) => line,
        _ if head.contains('\0') => "",
        (None, "t" | "pl") => "perl",
        (None, "bats") => "bats",
        (None, _) => "",
    };
    let mut words: Vec<String> = line.split_whitespace().map(Into::into).collect();
    if words.first().is_some_and(|first| first.ends_with("/env")) {
        let own = 1 + usize::from(words.get(1).is_some_and(|word| word == "-S"));
        if words.get(own).is_some_and(|word| !word.starts_with('-') && !word.contains('=')) {
            words.drain(..own);
        }
    }
    // As `prove` does, since `#!perl` and `#!/usr/local/bin/perl` are conventions, and need not
    // exist.
    if let Some(first) = words.first_mut().filter(|first| is_perl(first)) {
        *first = "perl".into();
    }
    words
}

fn is_perl(program: &str) -> bool {
    Path::new(program).file_stem().is_some_and(|name| name == "perl")
}

fn extension(file: &Path) -> String {
    file.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}
