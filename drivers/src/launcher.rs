//! How another framework's program is started: its path, arguments, directory and variables.

use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};

use super::subprocess::{Running, Stream, print, setup_failed};
use crate::excerpt::Excerpt;
use crate::model::{Ending, Failure};

/// These are meant for this run. A framework that obeyed them too would select twice, or write
/// over our report.
const WITHHELD: [&str; 13] = [
    "TESTBRIDGE_TEST_ONLY",
    "TESTBRIDGE_TEST_RUNNER_FAIL_FAST",
    "TEST_PREMATURE_EXIT_FILE",
    "TEST_SHARD_INDEX",
    "TEST_SHARD_STATUS_FILE",
    "TEST_TOTAL_SHARDS",
    "XML_OUTPUT_FILE",
    "GTEST_OUTPUT",
    "GTEST_SHARD_INDEX",
    "GTEST_SHARD_STATUS_FILE",
    "GTEST_TOTAL_SHARDS",
    "RUST_TEST_SHUFFLE",
    "RUST_TEST_SHUFFLE_SEED",
];
const LONGEST_LISTING: usize = 128 << 20;
const MOST_LISTED: usize = 1 << 20;
const COMPLAINTS_KEPT: usize = 16 << 10;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Launcher {
    /// As the user gave it: the program, or the folder of its tests.
    pub path: PathBuf,
    pub arguments: Vec<String>,
    pub directory: Option<PathBuf>,
    pub variables: Vec<(String, String)>,
}

impl Launcher {
    pub fn new(path: PathBuf) -> Self {
        Self { path, ..Self::default() }
    }

    /// The path, which means the same in any directory. Absent tests are never merely MISSING.
    pub fn existing_path(&self) -> Result<PathBuf, Ending> {
        let with_suffix = self.path.with_extension(crate::sys::EXE_EXTENSION);
        let suffix_helps = self.path.extension().is_none() && with_suffix.is_file();
        (if suffix_helps { Ok(()) } else { self.path.metadata().map(drop) })
            .and_then(|()| path::absolute(&self.path))
            .map_err(|error| setup_failed(format!("cannot find {}: {error}", self.path.display())))
    }

    /// A framework that finds nothing was most likely pointed at the wrong place.
    pub fn no_tests(&self) -> Ending {
        setup_failed(format!("no tests were found in {}", self.path.display()))
    }

    /// Starts the path itself, with the user's arguments.
    pub fn own_command(&self) -> Result<Command, Ending> {
        let mut command = self.command(&self.existing_path()?);
        command.args(&self.arguments);
        Ok(command)
    }

    /// Starts `program`, with no arguments yet. A bare name is looked for on the `PATH`.
    pub fn command(&self, program: &Path) -> Command {
        let anchored = path::absolute(program).ok().filter(|_| program.components().count() > 1);
        let mut command = Command::new(anchored.as_deref().unwrap_or(program));
        for name in WITHHELD {
            // Touching the environment at all makes the start slower.
            if std::env::var_os(name).is_some() {
                command.env_remove(name);
            }
        }
        for (name, value) in &self.variables {
            command.env(name, value);
        }
        if let Some(directory) = &self.directory {
            command.current_dir(directory);
        }
        command.stdin(Stdio::null());
        command
    }
}

/// How many of these words, from the first, are sure to fit on a command line.
pub fn fitting(words: &[&str]) -> usize {
    const POINTER_OR_QUOTES: usize = 9;
    let mut room = crate::sys::COMMAND_LINE_ROOM;
    let fits = |word: &&&str| {
        room = room.saturating_sub(word.len() + POINTER_OR_QUOTES);
        room > 0
    };
    words.iter().take_while(fits).count()
}

/// Passes on the stdout of a program that lists its tests, and must succeed.
pub fn read_listing(command: &mut Command, on_line: &mut dyn FnMut(&str)) -> Result<(), Ending> {
    let mut running = Running::start(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let (mut complaints, mut lines) = (Excerpt::new(COMPLAINTS_KEPT), 0);
    let whole = running.read_lines(LONGEST_LISTING, &mut |stream, line| {
        match stream {
            Stream::Stdout => on_line(line),
            Stream::Stderr => complaints.push_line(line),
        }
        lines += 1;
        lines < MOST_LISTED
    });
    let too_long =
        || format!("the list is over {MOST_LISTED} lines or {} MiB", LONGEST_LISTING >> 20);
    let ended = if whole { running.end() } else { Err(Failure::new(too_long())) };
    ended.map_err(|mut failure| {
        print(complaints.take().as_bytes());
        failure.message.insert_str(0, "cannot list the tests: ");
        Ending::SetupFailed(failure)
    })
}

/// The builder methods of a driver that has a field `launcher`.
macro_rules! launcher_methods {
    ($(#[$arguments:meta])*) => {
        $(#[$arguments])*
        pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
            self.launcher.arguments.extend(arguments.into_iter().map(Into::into));
            self
        }

        /// Runs the tests in this directory, not in the package's root. The driver's other paths
        /// still start at that root.
        pub fn current_dir(mut self, directory: impl Into<std::path::PathBuf>) -> Self {
            self.launcher.directory = Some(directory.into());
            self
        }

        /// Sets an environment variable for the tests.
        pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
            self.launcher.variables.push((name.into(), value.into()));
            self
        }
    };
}
pub(super) use launcher_methods;
