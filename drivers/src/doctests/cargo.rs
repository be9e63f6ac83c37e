//! Runs `cargo test --doc` on the build that a test binary belongs to.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use super::Doctests;
use crate::excerpt::Excerpt;
use crate::launch::Launch;
use crate::manifest;
use crate::model::{Cause, Ending};
use crate::program::{self, Stream};

const LONGEST_COMPLAINT: usize = 32 << 10;
/// Variables that change what cargo and libtest print.
const PRESENTATION: [&str; 2] = ["RUST_TEST_", "CARGO_TERM_"];

pub struct Cargo {
    launch: Launch,
    arguments: Vec<OsString>,
}

impl Cargo {
    pub fn new(doctests: &Doctests) -> Self {
        let layout = Layout::of(&doctests.executable, doctests.triple.as_deref());
        let target_dir = layout.as_ref().map(|layout| layout.target_dir);
        let recover = || Launch::recover(&doctests.manifest_dir, target_dir);
        let mut launch = doctests.launch.clone().unwrap_or_else(recover);
        launch.variables.retain(|(name, _)| {
            !PRESENTATION.iter().any(|prefix| name.to_string_lossy().starts_with(prefix))
        });

        let fixed = ["test", "--doc", "--quiet", "--color=never", "--no-default-features"];
        let mut arguments: Vec<OsString> =
            fixed.into_iter().chain(launch.options()).map(Into::into).collect();
        let mut add = |option: &str, value: &OsStr| arguments.extend([option.into(), value.into()]);
        add("--manifest-path", doctests.manifest_dir.join("Cargo.toml").as_ref());
        if let Some(package) = package_beside_default_members(&doctests.manifest_dir) {
            add("--package", package.as_ref());
        }
        add("--features", doctests.features.join(",").as_ref());
        if let Some(layout) = layout {
            add("--target-dir", layout.target_dir.as_ref());
            add("--profile", layout.profile(launch.values("--profile").pop()).as_ref());
            if let Some(triple) = layout.triple {
                add("--target", triple.as_ref());
            }
        }
        arguments.extend(["--", "--format=pretty", "--color=never"].map(Into::into));
        arguments.extend(doctests.threads.map(|count| format!("--test-threads={count}").into()));
        Self { launch, arguments }
    }

    /// Hands over each line of stdout. `arguments` are libtest's.
    pub fn test(&self, arguments: &[&str], on_line: &mut dyn FnMut(&str)) -> Result<(), Ending> {
        let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        command.current_dir(&self.launch.directory).args(&self.arguments);
        command.env_clear().envs(self.launch.variables.iter().cloned());
        // Rustdoc splits them again, and cargo would put `--test-args` before each.
        command.args((!arguments.is_empty()).then(|| arguments.join(" ")));

        let mut complaint = Excerpt::new(LONGEST_COMPLAINT);
        let (mut seen_error, mut seen_tests, mut unbuilt) = (false, false, false);
        let failure = program::run(&mut command, &mut |stream, line| match stream {
            Stream::Stdout => {
                seen_tests |= line.starts_with("running ");
                on_line(line);
            }
            Stream::Stderr => {
                if line.starts_with("error") && !std::mem::replace(&mut seen_error, true) {
                    complaint = Excerpt::new(LONGEST_COMPLAINT);
                }
                unbuilt |= ["could not compile", "failed to run custom build", "doctest failed"]
                    .iter()
                    .any(|start| {
                        line.strip_prefix("error: ").is_some_and(|rest| rest.starts_with(start))
                    });
                complaint.push_line(line);
            }
        })?;
        let Some(mut failure) = failure else { return Ok(()) };
        let complaint = complaint.into_text();
        if !seen_tests && failure.cause == Cause::Error && seen_error {
            failure.message = complaint.trim_end().into();
            return Err(if unbuilt { Ending::CompileFailed } else { Ending::SetupFailed }(failure));
        }
        failure.message = format!("{}\n{complaint}", failure.message).trim_end().into();
        Err(Ending::Failed(failure))
    }
}

/// In a workspace's root, `default-members` would choose other packages than the root's own.
fn package_beside_default_members(folder: &Path) -> Option<String> {
    let text = manifest::read(folder);
    let name = manifest::names(&text, "package").next()?;
    text.contains("default-members").then(|| name.into())
}

/// What the path `target_dir/[triple/]profile_dir/deps/executable` tells.
#[derive(Debug, PartialEq)]
struct Layout<'a> {
    target_dir: &'a Path,
    triple: Option<&'a str>,
    profile_dir: &'a str,
}

impl<'a> Layout<'a> {
    /// `None` for a binary that has been moved out of cargo's directories.
    fn of(executable: &'a Path, triple: Option<&str>) -> Option<Self> {
        let folder = executable.parent()?;
        let profile = match folder.ends_with("deps") {
            true => folder.parent()?,
            false => folder.ancestors().find(|folder| folder.join(".cargo-lock").exists())?,
        };
        let (above, profile_dir) = (profile.parent()?, profile.file_name()?.to_str()?);
        // Under `--target`, cargo makes the profile's directory for the host as well.
        let is_triple = |name: &&str| match triple {
            Some(triple) => *name == triple,
            None => {
                name.contains('-')
                    && !above.join(".rustc_info.json").exists()
                    && above.with_file_name(profile_dir).is_dir()
            }
        };
        let triple = above.file_name().and_then(OsStr::to_str).filter(is_triple);
        let target_dir = if triple.is_some() { above.parent()? } else { above };
        Some(Self { target_dir, triple, profile_dir })
    }

    /// Two pairs of profiles share a directory, so the one that was asked for settles it.
    fn profile(&self, asked: Option<&'a str>) -> &'a str {
        match (self.profile_dir, asked) {
            ("debug", Some("dev")) => "dev",
            ("debug", _) => "test",
            ("release", Some("bench")) => "bench",
            (named, _) => named,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_executables_path_gives_the_target_directory_triple_and_profile() {
        let read = |path: &'static str| {
            let layout = Layout::of(Path::new(path), Some("a-b-c"))?;
            Some((layout.target_dir.to_str()?, layout.triple, layout.profile(None)))
        };
        assert_eq!(read("/t/debug/deps/x-1"), Some(("/t", None, "test")));
        assert_eq!(read("/t/a-b-c/release/deps/x-1"), Some(("/t", Some("a-b-c"), "release")));
        assert_eq!(read("/my-own-dir/ci/deps/x-1"), Some(("/my-own-dir", None, "ci")));
        assert_eq!(read("/elsewhere/x-1"), None);
    }
}
