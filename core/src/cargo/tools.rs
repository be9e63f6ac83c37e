//! Finds cargo, the compiler and cargo's configuration as cargo does, and reads what they print.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The cargo that started this program, or else the one on the `PATH`.
pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// rustc or rustdoc. This goes around rustup's proxy, which takes longer than a small compilation.
pub fn locate(tool: &str) -> PathBuf {
    let name = format!("{tool}{}", crate::sys::EXE_SUFFIX);
    env::var_os("CARGO")
        .map(|cargo| Path::new(&cargo).with_file_name(name))
        .filter(|path| env::var_os("RUSTUP_TOOLCHAIN").is_some() && path.is_file())
        .unwrap_or_else(|| tool.into())
}

/// The configuration files of a cargo that starts in `directory`, strongest first.
pub fn config_files(directory: &Path, cargo_home: Option<&OsString>) -> Vec<PathBuf> {
    let home = cargo_home.map(|home| directory.join(home));
    let home = home.or_else(|| Some(env::home_dir()?.join(".cargo")));
    let mut folders: Vec<_> = directory.ancestors().map(|folder| folder.join(".cargo")).collect();
    folders.extend(home.filter(|home| !folders.contains(home)));
    let file_in = |folder: &PathBuf| {
        ["config", "config.toml"].map(|name| folder.join(name)).into_iter().find(|it| it.is_file())
    };
    folders.iter().filter_map(file_in).collect()
}

/// A command's stdout, or else what went wrong. That is `None` if a signal ended it.
pub type Printed = Result<String, Option<String>>;

/// Runs a short command to its end. Drivers use their `subprocess`, which bounds the output.
pub fn stdout(command: &mut Command) -> Printed {
    let program = command.get_program().display().to_string();
    let output = command.stdin(Stdio::null()).output();
    let output = output.map_err(|error| format!("cannot start {program}: {error}"))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into());
    }
    Err(output.status.code().map(|_| String::from_utf8_lossy(&output.stderr).trim_end().into()))
}

/// Drops the warnings that come before the first error.
pub fn from_first_error(diagnostics: &str) -> String {
    let start = diagnostics.find("\nerror").filter(|_| !diagnostics.starts_with("error"));
    diagnostics[start.unwrap_or(0)..].trim().into()
}
