//! The platform that tests are built for: its libraries, and any runner that it needs.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, bail};
use cargo_metadata::cargo_platform::{Cfg, Platform as Condition};
use verdicts_core::cargo::tools::locate;
use verdicts_core::sys::is_executable;

use super::config::Config;
use crate::job::{Job, Stderr, Waiter};
use crate::sys;

pub struct Platform {
    /// Present if cargo is given one, and so builds in a folder of that name.
    pub triple: Option<String>,
    /// Where the standard library is, for tests that link it dynamically.
    pub library_dir: PathBuf,
    pub runner: Option<TargetRunner>,
}

/// The program through which cargo would start a test binary.
#[derive(Clone, Debug)]
pub struct TargetRunner {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// Whether the platform's binaries could share memory and descriptors with this process.
    pub is_compatible: bool,
}

/// A question to rustc, which is answered while cargo builds.
pub struct Probe {
    job: Job,
    asked: Option<String>,
}

/// Stands for the host's triple in `--target`.
const HOST: &str = "host-tuple";

impl Probe {
    pub fn start(config: &Config, asked: Option<String>) -> Result<Self> {
        let mut command = rustc(config, asked.as_deref());
        Ok(Self { job: Job::tool(command.arg("--print=target-libdir"), Stderr::Kept)?, asked })
    }

    pub fn wait(self, config: &Config, waiter: &mut impl Waiter) -> Result<Platform> {
        let library_dir = PathBuf::from(stdout_of(self.job.wait(waiter)?)?.trim_end());
        // It ends in `TRIPLE/lib`. Compilers before 1.84 have no `--print=host-tuple`.
        let triple =
            library_dir.iter().nth_back(1).unwrap_or_default().to_string_lossy().into_owned();
        let mut runner = config.runner(&triple);
        let is_conditional = |(platform, _): &(&str, _)| platform.starts_with("cfg(");
        let mut cfgs = Vec::new();
        if runner.is_some() || config.per_platform("runner").iter().any(is_conditional) {
            // Flags can depend on conditions, and set some, so cargo too asks twice.
            for _ in 0..2 {
                let mut command = rustc(config, self.asked.as_deref());
                command.arg("--print=cfg").args(rustflags(config, &triple, &cfgs));
                let printed = stdout_of(Job::tool(&mut command, Stderr::Kept)?.wait(waiter)?)?;
                cfgs = printed.lines().flat_map(str::parse).collect();
            }
            let mut platforms = config.per_platform("runner").into_iter().map(|(it, _)| it);
            runner =
                runner.or_else(|| config.runner(platforms.find(|it| applies(it, &triple, &cfgs))?));
        }
        let runner = runner.map(|(program, arguments)| {
            let program = find(&program)
                .with_context(|| format!("cannot find the runner `{}`", program.display()))?;
            anyhow::Ok(TargetRunner { program, arguments, is_compatible: is_like_own(&cfgs) })
        });
        Ok(Platform {
            triple: self.asked.map(|_| triple),
            library_dir,
            runner: runner.transpose()?,
        })
    }
}

fn rustc(config: &Config, target: Option<&str>) -> Command {
    let program = (env::var_os("RUSTC").map(PathBuf::from))
        .or_else(|| config.build("rustc").pop().map(PathBuf::from));
    let mut command = Command::new(program.unwrap_or_else(|| locate("rustc")));
    command.args(target.iter().filter(|it| **it != HOST).flat_map(|it| ["--target", it]));
    command
}

fn stdout_of(output: Output) -> Result<String> {
    if !output.status.success() {
        bail!("cannot ask rustc about the platform: {}", String::from_utf8_lossy(&output.stderr));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

fn applies(platform: &str, triple: &str, cfgs: &[Cfg]) -> bool {
    platform.parse::<Condition>().is_ok_and(|condition| condition.matches(triple, cfgs))
}

/// From the first of cargo's four sources that has any.
fn rustflags(config: &Config, triple: &str, cfgs: &[Cfg]) -> Vec<String> {
    if let Ok(flags) = env::var("CARGO_ENCODED_RUSTFLAGS") {
        return flags.split_terminator('\x1f').map(Into::into).collect();
    }
    let words = |text: String| text.split_whitespace().map(String::from).collect::<Vec<_>>();
    if let Ok(flags) = env::var("RUSTFLAGS") {
        return words(flags);
    }
    let tables = config.per_platform("rustflags").into_iter();
    let mut flags: Vec<_> =
        tables.filter(|(it, _)| applies(it, triple, cfgs)).flat_map(|it| it.1).collect();
    flags.extend(Config::platform_variable(triple, "rustflags"));
    words(if flags.is_empty() { config.build("rustflags") } else { flags }.join(" "))
}

fn find(program: &Path) -> Option<PathBuf> {
    let folders = env::var_os("PATH").unwrap_or_default();
    let places = env::split_paths(&folders).map(|folder| folder.join(program));
    places.chain([program.into()]).find(|file| file.is_absolute() && is_executable(file))
}

/// The processor may differ, as under QEMU.
fn is_like_own(cfgs: &[Cfg]) -> bool {
    sys::own_cfgs().iter().all(|cfg| cfg.parse().is_ok_and(|it| cfgs.contains(&it)))
}
