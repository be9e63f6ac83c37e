//! The platform that tests are built for: its libraries, and any runner that it needs.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use super::session::Session;
use anyhow::{Result, bail, ensure};
use cargo_metadata::cargo_platform::{Cfg, Platform as Condition};

use super::config::Config;
use crate::job::{Job, Stderr};

pub struct Platform {
    /// Present if cargo is given one, and so builds in a folder of that name.
    pub triple: Option<String>,
    /// Where the standard library is, for tests that link it dynamically.
    pub library_dir: PathBuf,
}

/// A question to rustc, which is answered while cargo builds.
pub struct Probe {
    job: Job,
    asked: Option<String>,
}

/// Stands for the host's triple in `--target`.
const HOST: &str = "host-tuple";

impl Probe {
    /// Fails if cargo would start the tests through a runner. `target` is the option's value.
    pub fn start(config: &Config, target: Option<&str>, session: &mut Session) -> Result<Self> {
        let mut asked = target.map_or_else(|| config.build("target"), |it| vec![it.into()]);
        ensure!(asked.len() < 2, "build.target names several platforms; choose one with --target");
        let asked = asked.pop();
        let rustc = || {
            let mut command = Command::new(rustc(config));
            command.args(["--print=host-tuple", "--print=target-libdir"]);
            command.args(asked.iter().filter(|it| *it != HOST).flat_map(|it| ["--target", it]));
            command
        };
        let has_variable = env::vars_os().any(|(name, _)| {
            name.to_str()
                .is_some_and(|it| it.starts_with("CARGO_TARGET_") && it.ends_with("_RUNNER"))
        });
        if has_variable || !config.per_platform("runner").is_empty() {
            let mut command = rustc();
            command.arg("--print=cfg").args(cfg_flags(config));
            let lines = lines_of(Job::tool(&mut command, Stderr::Kept)?.wait(session)?)?;
            let triple = triple_of(asked.as_deref(), &lines[0]);
            refuse_runner(config, triple.as_ref().unwrap_or(&lines[0]), &lines[2..])?;
        }
        Ok(Self { job: Job::tool(&mut rustc(), Stderr::Kept)?, asked })
    }

    pub fn wait(self, session: &mut Session) -> Result<Platform> {
        let lines = lines_of(self.job.wait(session)?)?;
        let triple = triple_of(self.asked.as_deref(), &lines[0]);
        Ok(Platform { triple, library_dir: lines[1].clone().into() })
    }
}

fn rustc(config: &Config) -> PathBuf {
    // As cargo does, this goes around rustup's proxy, which takes longer than the answer.
    let beside_cargo = || {
        let name = format!("rustc{}", env::consts::EXE_SUFFIX);
        let path = PathBuf::from(env::var_os("CARGO")?).with_file_name(name);
        (env::var_os("RUSTUP_TOOLCHAIN").is_some() && path.is_file()).then_some(path)
    };
    (env::var_os("RUSTC").map(PathBuf::from))
        .or_else(|| config.build("rustc").pop().map(PathBuf::from))
        .or_else(beside_cargo)
        .unwrap_or_else(|| "rustc".into())
}

/// At least two.
fn lines_of(output: Output) -> Result<Vec<String>> {
    let lines: Vec<_> = String::from_utf8_lossy(&output.stdout).lines().map(Into::into).collect();
    if !output.status.success() || lines.len() < 2 {
        bail!("cannot ask rustc about the platform: {}", String::from_utf8_lossy(&output.stderr));
    }
    Ok(lines)
}

fn triple_of(asked: Option<&str>, host: &str) -> Option<String> {
    Some(match asked? {
        HOST => host.into(),
        file if file.ends_with(".json") => Path::new(file).file_stem()?.to_str()?.into(),
        triple => triple.into(),
    })
}

/// Every `--cfg` in any rustflags. Cargo heeds only some, but too many can only lead to a refusal.
fn cfg_flags(config: &Config) -> Vec<String> {
    let mut flags = config.build("rustflags");
    flags.extend(config.per_platform("rustflags").into_iter().flat_map(|(_, flags)| flags));
    flags.extend(["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS"].iter().flat_map(env::var));
    let flags = flags.join(" ").replace('\x1f', " ").replace("--cfg=", "--cfg ");
    let words: Vec<_> = flags.split_whitespace().collect();
    words.windows(2).filter(|pair| pair[0] == "--cfg").map(|pair| pair.join("=")).collect()
}

/// Workers share memory and descriptors with this process, which a runner need not pass on.
fn refuse_runner(config: &Config, triple: &str, cfgs: &[String]) -> Result<()> {
    let cfgs: Vec<Cfg> = cfgs.iter().flat_map(|cfg| cfg.parse()).collect();
    let applies = |platform: &str| {
        platform.parse::<Condition>().is_ok_and(|condition| condition.matches(triple, &cfgs))
    };
    let variable =
        format!("CARGO_TARGET_{}_RUNNER", triple.to_uppercase().replace(['-', '.'], "_"));
    let configured = config.per_platform("runner").into_iter().find(|(it, _)| applies(it));
    let (source, runner) = match (env::var_os(&variable), configured) {
        (Some(runner), _) => (variable, runner.display().to_string()),
        (None, Some((platform, words))) => (format!("target.'{platform}'.runner"), words.join(" ")),
        (None, None) => return Ok(()),
    };
    bail!(
        "{source} says to start tests through `{runner}`, which `cargo verdicts run` cannot do; \
         use `cargo test`"
    )
}
