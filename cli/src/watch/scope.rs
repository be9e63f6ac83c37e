//! What to watch, as far as the manifests tell before anything is built.

use std::collections::HashSet;
use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use verdicts_runner::options::Options;

use crate::cargo::Cargo;
use crate::changed::declared::{self, folder_of, without_dots};
use crate::run::Arguments;

pub struct Scope {
    pub root: PathBuf,
    /// The folders of members and path dependencies, which may lie outside the root.
    pub packages: Vec<PathBuf>,
    pub outputs: HashSet<PathBuf>,
    pub state_dir: PathBuf,
}

impl Scope {
    pub fn read(arguments: &Arguments, options: &Options) -> Result<Self> {
        let metadata =
            Cargo::new(arguments.general.manifest_path.clone().map(PathBuf::from)).metadata()?;
        let mut packages = Vec::new();
        for package in &metadata.packages {
            packages.push(folder_of(package.manifest_path.as_ref()).into());
            packages.extend(package.dependencies.iter().flat_map(|it| &it.path).map(PathBuf::from));
        }
        let target =
            given_target_dir(arguments).unwrap_or(metadata.target_directory.clone().into());
        Ok(Self {
            state_dir: target.join("verdicts"),
            outputs: declared::outputs(&metadata, options)?.into_iter().chain([target]).collect(),
            root: metadata.workspace_root.into(),
            packages,
        })
    }

    /// For when a manifest is broken: the outermost folder that has one.
    pub fn guess(arguments: &Arguments) -> Result<Self> {
        let here = env::current_dir().context("cannot find the working directory")?;
        let manifest = without_dots(
            &here.join(arguments.general.manifest_path.as_deref().unwrap_or("Cargo.toml")),
        );
        let roots = manifest.ancestors().filter(|folder| folder.join("Cargo.toml").is_file());
        let root = roots.last().context("there is no Cargo.toml here or in any folder above")?;
        let target = given_target_dir(arguments).unwrap_or(root.join("target"));
        Ok(Self {
            root: root.into(),
            packages: Vec::new(),
            state_dir: target.join("verdicts"),
            outputs: [target].into(),
        })
    }
}

fn given_target_dir(arguments: &Arguments) -> Option<PathBuf> {
    let given = arguments.compilation.target_dir.clone().map(PathBuf::from);
    let given = given.or_else(|| env::var_os("CARGO_TARGET_DIR").map(PathBuf::from))?;
    Some(without_dots(&std::path::absolute(given).ok()?))
}
