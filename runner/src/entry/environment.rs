//! This binary's environment: what started it, and which folders are its own.

use std::env;
use std::ffi::OsStr;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use super::Main;
use crate::cargo::{layout, manifest};
use crate::options;
use crate::sys::{self, Executable};

/// Holds the path of the test binary, for any process that one of its tests starts.
pub const PARENT: &str = "VERDICTS_PARENT";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Starter {
    Cargo,
    Nextest,
    /// A test of this same binary.
    OwnTest,
    /// A test of some other binary.
    OtherTest,
    Unknown,
}

pub struct Environment {
    pub executable: Executable,
    pub starter: Starter,
    pub is_debugged: bool,
    /// `target/verdicts`, if the binary is where cargo built it.
    pub state_dir: Option<PathBuf>,
    /// The folder of the build within `target`, such as `debug`.
    pub profile: String,
}

impl Environment {
    pub fn detect(main: &Main) -> Self {
        let executable = Executable::own();
        // Both variables are inherited, so they prove nothing unless they are about this package.
        let about_us =
            env::var_os("CARGO_MANIFEST_DIR").is_some_and(|dir| dir == main.manifest_dir);
        let starter = match env::var_os(PARENT) {
            Some(parent) if parent == executable.path() => Starter::OwnTest,
            None if descends_from(executable.path()) => Starter::OwnTest,
            _ if is_nextest_binary(main) => Starter::Nextest,
            Some(_) => Starter::OtherTest,
            None if about_us && env::var_os("CARGO").is_some() => Starter::Cargo,
            None => Starter::Unknown,
        };
        let (state_dir, profile) = folders_of(executable.path(), main.triple);
        let state_dir = state_dir.filter(|_| !sys::IS_SANDBOXED);
        Self { starter, is_debugged: sys::is_debugged(), state_dir, profile, executable }
    }

    /// For a binary that `cargo verdicts` started, even if nextest started that.
    pub fn pooled(main: &Main) -> Self {
        let environment = Self::detect(main);
        // `cargo verdicts` descends from itself when it stands in for a binary.
        if env::var_os(PARENT).is_some() {
            environment
        } else {
            Self { starter: Starter::Cargo, ..environment }
        }
    }

    pub fn is_nested(&self) -> bool {
        matches!(self.starter, Starter::OwnTest | Starter::OtherTest)
    }

    /// Cargo's, if the binary is where cargo built it.
    pub fn target_dir(&self) -> Option<&Path> {
        self.state_dir.as_deref()?.parent()
    }

    /// Where temporary folders, attachments and locks go.
    pub fn scratch_dir(&self) -> PathBuf {
        (self.state_dir.clone())
            .or_else(|| Some(PathBuf::from(env::var_os("TEST_TMPDIR")?).join("verdicts")))
            .or_else(|| sys::private_temp_dir().ok())
            .unwrap_or_else(|| sys::temp_dir().join(format!("verdicts-{}", sys::process_id())))
    }

    /// Whether this is `cargo test --quiet`. Cargo passes that on only to libtest.
    pub fn is_cargo_quiet(&self) -> bool {
        if self.starter != Starter::Cargo {
            return false;
        }
        let cargo = sys::find_ancestor(&|program| program.file_stem() == Some("cargo".as_ref()));
        let arguments = cargo.and_then(|(pid, _)| sys::started(pid)).unwrap_or_default().arguments;
        asks_for_quiet(&arguments)
            .unwrap_or_else(|| env::var_os("CARGO_TERM_QUIET").is_some_and(|it| it == "true"))
    }

    /// The same for all the binaries of one `cargo test` or one nextest run.
    pub fn run_id(&self) -> Option<String> {
        match self.starter {
            Starter::Nextest => env::var("NEXTEST_RUN_ID").ok(),
            Starter::Cargo => {
                // A target runner may stand between.
                let cargo = Path::new(&env::var_os("CARGO")?).canonicalize().ok()?;
                let (pid, _) = sys::find_ancestor(&|program| program == cargo)?;
                Some(format!("{pid}-{}", sys::start_time(pid)?))
            }
            Starter::OwnTest | Starter::OtherTest | Starter::Unknown => None,
        }
    }

    /// What a relative report path starts from.
    pub fn workspace_root(&self, main: &Main) -> PathBuf {
        let package = main.manifest_dir;
        let root = match self.starter {
            _ if sys::IS_SANDBOXED => Some(main.build.directory.into()),
            Starter::Nextest => env::var_os("NEXTEST_WORKSPACE_ROOT").map(PathBuf::from),
            // Cargo names a member's sources from the root, or in full if they lie outside it.
            Starter::Cargo => package.ancestors().map(Path::to_owned).find(|root| {
                let source = root.join(main.file);
                source.starts_with(package) && source.exists() && root.join("Cargo.lock").exists()
            }),
            Starter::OwnTest | Starter::OtherTest | Starter::Unknown => None,
        };
        root.unwrap_or_else(|| env::current_dir().unwrap_or_default())
    }

    /// insta keeps only the pending inline snapshots of the latest run, and takes each process
    /// for a run unless this variable joins them. Other crates read it too, so it is set only here.
    pub fn set_insta_run_id(&self, main: &Main) {
        const RUN_ID: &str = "NEXTEST_RUN_ID";
        let names_insta = || {
            let text = manifest::read(main.manifest_dir);
            text.match_indices("insta").any(|(at, word)| {
                !text[at + word.len()..].starts_with(|next: char| next.is_alphanumeric())
            })
        };
        if env::var_os(RUN_ID).is_none() && names_insta() {
            let id = format!("{:016x}", RandomState::new().hash_one(()));
            sys::set_env(RUN_ID, Some(id.as_ref()));
        }
    }

    /// Keeps what was asked of this run from any test binary that its tests start.
    pub fn hide_options_from_tests(&self) {
        forget_options();
        sys::set_env(PARENT, Some(self.executable.path().as_os_str()));
    }
}

/// Removes the variables that stand for options.
pub fn forget_options() {
    if env::vars_os().any(|(name, _)| name.as_encoded_bytes().starts_with(b"VERDICTS_")) {
        options::variables().for_each(|name| sys::set_env(&name, None));
    }
}

/// [`Environment::state_dir`] and [`Environment::profile`], for something that cargo built.
pub fn folders_of(artifact: &Path, triple: Option<&str>) -> (Option<PathBuf>, String) {
    let (target_dir, profile) = layout::target_dir(artifact, triple).unzip();
    (target_dir.map(|dir| dir.join("verdicts")), profile.unwrap_or_else(|| "default".into()))
}

/// What cargo's command line says, if it has `--quiet` or `--verbose`.
fn asks_for_quiet(arguments: &[String]) -> Option<bool> {
    arguments.iter().take_while(|word| *word != "--").find_map(|word| match word.as_bytes() {
        b"--quiet" => Some(true),
        b"--verbose" => Some(false),
        // Short switches may be joined. After any other letter comes a value.
        [b'-', b'q', ..] | [b'-', b'r', b'q', ..] => Some(true),
        [b'-', b'v', ..] | [b'-', b'r', b'v', ..] => Some(false),
        _ => None,
    })
}

/// Whether a process of this program started this one, though it cleared the environment.
fn descends_from(own: &Path) -> bool {
    let is_own = |program: &Path| {
        program.file_name() == own.file_name() && own.canonicalize().is_ok_and(|own| own == program)
    };
    let is_runner = |program: &Path| {
        program.file_stem().is_some_and(|name| name.as_encoded_bytes().starts_with(b"cargo"))
    };
    sys::find_ancestor(&|it| is_runner(it) || is_own(it)).is_some_and(|(_, it)| is_own(&it))
}

fn is_nextest_binary(main: &Main) -> bool {
    // Before 0.9.138, nextest gave a listing no run id.
    ["NEXTEST_RUN_ID", "NEXTEST"].iter().any(|name| env::var_os(name).is_some())
        && env::var_os("CARGO_PKG_NAME")
            .is_some_and(|name| Some(&*name) == main.package.map(OsStr::new))
        && env::var_os(PARENT).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quiet_is_read_from_cargos_own_arguments() {
        let read = |line: &str| asks_for_quiet(&Vec::from_iter(line.split(' ').map(String::from)));
        for line in ["cargo -q test", "cargo t --quiet a", "cargo test -rq", "cargo test -qpx"] {
            assert_eq!(read(line), Some(true), "{line}");
        }
        assert_eq!(read("cargo test -vv"), Some(false));
        assert_eq!(read("cargo test -pquux q -- -q"), None);
    }
}
