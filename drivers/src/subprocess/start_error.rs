//! Decides, for every driver, what it means that a program could not be started.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt};

use crate::files::without_bom;
use crate::model::{Ending, Failure};
use crate::sys;

const LONGEST_SHEBANG: u64 = 512;

/// MISSING for a bare name that is not on the `PATH`, and SETUP-FAIL for all else. The system gives
/// one error for an absent program, directory, interpreter or loader, so this looks for the cause.
pub fn ending(command: &Command, error: &io::Error) -> Ending {
    let (program, directory) = (Path::new(command.get_program()), command.get_current_dir());
    if let Some(directory) = directory.filter(|directory| !directory.is_dir()) {
        return cannot_run(command, &format!("{} is not a directory", directory.display()));
    }
    if error.kind() != ErrorKind::NotFound {
        return cannot_run(command, error);
    }
    let name = program.to_string_lossy();
    let cause = if !is_bare(program) {
        cause_in(program)
    } else if let Some(file) = on_path(command) {
        format!("{}: {}", file.display(), cause_in(&file))
    } else if name.is_empty() || name.contains(char::is_whitespace) {
        "that is no program's name; give the program and each argument as separate words".into()
    } else if sys::is_executable(program) {
        format!("it is not on the PATH; write `./{name}` for the file of that name")
    } else {
        return Ending::Missing(format!("`{name}` is not installed"));
    };
    cannot_run(command, &cause)
}

pub fn cannot_run(command: &Command, cause: &dyn fmt::Display) -> Ending {
    let name = command.get_program().display();
    setup_failed(format!("could not run `{name}`: {cause}"))
}

pub fn setup_failed(message: String) -> Ending {
    Ending::SetupFailed(Failure::new(message))
}

/// Whether the system looks for it on the `PATH`.
pub fn is_bare(program: &Path) -> bool {
    !program.to_string_lossy().contains(std::path::is_separator)
}

fn on_path(command: &Command) -> Option<PathBuf> {
    let own = command.get_envs().find(|(name, _)| *name == "PATH").and_then(|(_, value)| value);
    let folders = own.map(Into::into).or_else(|| env::var_os("PATH"))?;
    let mut files = env::split_paths(&folders).map(|folder| folder.join(command.get_program()));
    files.find(|file| sys::is_executable(file) || (file.is_symlink() && !file.exists()))
}

fn cause_in(file: &Path) -> String {
    if !file.exists() {
        return match file.read_link() {
            Ok(target) => format!("it links to {}, which does not exist", target.display()),
            Err(_) => "there is no such file".into(),
        };
    }
    let head = head_of(file);
    let line = head.strip_prefix("#!").and_then(|rest| rest.split('\n').next());
    match line.and_then(|line| line.split([' ', '\t']).find(|word| !word.is_empty())) {
        Some(interpreter) if interpreter.ends_with('\r') => {
            "its `#!` line ends in CRLF; save it with Unix line ends".into()
        }
        Some(interpreter) => format!("its interpreter, {interpreter}, is absent or cannot start"),
        None => "the file exists, but the loader that it needs does not".into(),
    }
}

/// As much of a file as its `#!` line could take; nothing if it cannot be read.
pub fn head_of(file: &Path) -> String {
    let mut head = Vec::new();
    let _ = File::open(file).and_then(|file| file.take(LONGEST_SHEBANG).read_to_end(&mut head));
    without_bom(&String::from_utf8_lossy(&head)).into()
}
