//! Runs rustdoc and rustc as cargo would have run rustdoc.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::cargo::Launch;
use crate::cargo::tools::{config_files, locate};
use crate::model::Ending;
use crate::subprocess::{self, setup_failed};
use crate::wire::wire;

/// How cargo calls rustdoc for one library.
#[derive(Clone, Default)]
pub struct Invocation {
    /// A rustdoc that the user has chosen, which may do anything.
    pub custom: Option<PathBuf>,
    pub directory: PathBuf,
    pub arguments: Vec<String>,
    /// Only those that cargo sets. The user's own are inherited, and never written to disk.
    pub variables: Vec<(String, String)>,
}
wire!(struct Invocation { custom, directory, arguments, variables });

/// What `rustc -vV` says.
pub struct Version {
    pub host: String,
    /// Whether unstable features are allowed, which also makes rustdoc check error codes.
    pub is_unstable: bool,
}

impl Invocation {
    /// A program with rustdoc's directory and variables.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.directory).stdin(Stdio::null());
        for (name, value) in &self.variables {
            command.env(name, value);
        }
        command
    }

    pub fn rustdoc(&self) -> Command {
        let mut command = self.command(&self.custom.clone().unwrap_or_else(|| locate("rustdoc")));
        command.args(&self.arguments);
        command
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        match self.variables.iter().find(|(set, _)| set == name) {
            Some((_, value)) => Some(value.clone()),
            None => env::var_os(name).map(|value| value.to_string_lossy().into_owned()),
        }
    }

    /// The value of an option that cargo gives as two words.
    pub fn value(&self, option: &str) -> Option<&str> {
        Some(self.arguments.get(self.arguments.iter().position(|word| word == option)? + 1)?)
    }

    pub fn version(&self) -> Result<Version, Ending> {
        let output = output(self.command(&locate("rustc")).arg("-vV"), None)?;
        let text = String::from_utf8_lossy(&output.stdout);
        let field = |name| text.lines().find_map(|line| line.strip_prefix(name)).unwrap_or("");
        let bootstrap = self.variable("RUSTC_BOOTSTRAP").unwrap_or_default();
        let is_ours = |name| Some(name) == self.value("--crate-name");
        let is_unstable = field("release: ").ends_with("-nightly")
            || field("release: ").ends_with("-dev")
            || bootstrap == "1"
            || bootstrap.split(',').any(is_ours);
        Ok(Version { host: field("host: ").into(), is_unstable })
    }
}

pub fn output(command: &mut Command, input: Option<&str>) -> Result<Output, Ending> {
    subprocess::output(command, input).map_err(required)
}

/// Turns a program's being MISSING into a failure: doctests must not pass unrun.
pub fn required(ending: Ending) -> Ending {
    match ending {
        Ending::Missing(reason) => setup_failed(reason),
        ending => ending,
    }
}

/// The programs that cargo's configuration gives for keys that end in `key`, nearest first. It
/// only scans lines, since a TOML parser would add seconds to every user's build.
pub fn configured(launch: &Launch, key: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut read = |text: &str, base: &Path| {
        for (name, value) in text.lines().filter_map(|line| line.rsplit_once('=')) {
            if name.trim().rsplit('.').next() == Some(key)
                && !name.trim_start().starts_with('#')
                && value.trim_start().starts_with(['"', '\''])
                && let Some(value) = value.split(['"', '\'']).nth(1)
            {
                found.push(if value.contains(['/', '\\']) {
                    base.join(value)
                } else {
                    value.into()
                });
            }
        }
    };
    let (line, suffix) = (launch.command_line(), format!("_{}", key.to_uppercase()));
    let mut files = Vec::new();
    for given in line.values("--config").into_iter().rev() {
        read(given, &launch.directory);
        files.push(launch.directory.join(given));
    }
    for (name, value) in &launch.variables {
        let name = name.to_string_lossy();
        if name.starts_with("CARGO_") && name.ends_with(&suffix) {
            read(&format!("{key}='{}'", value.display()), &launch.directory);
        }
    }
    files.extend(config_files(&launch.directory, launch.variable("CARGO_HOME")));
    for file in files {
        if let (Ok(text), Some(base)) = (fs::read_to_string(&file), file.ancestors().nth(2)) {
            read(&text, base);
        }
    }
    found
}
