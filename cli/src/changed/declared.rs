//! What `[package.metadata.verdicts]` and `[workspace.metadata.verdicts]` say of tests' inputs.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use cargo_metadata::{Metadata, Package};
use serde_json::Value;
use verdicts_runner::options::Options;

#[derive(Default)]
pub struct Declared {
    /// Files and folders that tests read.
    pub inputs: Vec<PathBuf>,
    /// Those that they write.
    pub outputs: Vec<PathBuf>,
    /// Names, with wildcards.
    pub variables: Vec<String>,
}

impl Declared {
    pub fn by_workspace(metadata: &Metadata) -> Result<Self> {
        let root = &metadata.workspace_root;
        Self::read(&metadata.workspace_metadata, root.as_ref())
            .with_context(|| format!("in [workspace.metadata.verdicts] of {root}/Cargo.toml"))
    }

    pub fn by_package(package: &Package) -> Result<Self> {
        let manifest = &package.manifest_path;
        Self::read(&package.metadata, folder_of(manifest.as_ref()))
            .with_context(|| format!("in [package.metadata.verdicts] of {manifest}"))
    }

    fn read(metadata: &Value, folder: &Path) -> Result<Self> {
        let mut declared = Self::default();
        let Some(table) = metadata.get("verdicts") else { return Ok(declared) };
        for (key, value) in table.as_object().context("expected a table")? {
            let texts: Vec<String> = serde_json::from_value(value.clone())
                .ok()
                .with_context(|| format!("`{key}` must be a list of strings"))?;
            let paths = || texts.iter().map(|text| without_dots(&folder.join(text))).collect();
            match &**key {
                "inputs" => declared.inputs = paths(),
                "outputs" => declared.outputs = paths(),
                "variables" => declared.variables = texts,
                _ => bail!("unknown key `{key}`; expected `inputs`, `outputs` or `variables`"),
            }
        }
        Ok(declared)
    }
}

/// Where cargo, the harness and the tests write. `options` are those of the harness.
pub fn outputs(metadata: &Metadata, options: &Options) -> Result<Vec<PathBuf>> {
    let mut outputs = Declared::by_workspace(metadata)?.outputs;
    for package in &metadata.packages {
        outputs.extend(Declared::by_package(package)?.outputs);
    }
    outputs.push(metadata.target_directory.clone().into());
    outputs.extend(metadata.build_directory.clone().map(PathBuf::from));
    let from_root = [&options.reports.xml, &options.history.directory].into_iter().flatten();
    outputs.extend(from_root.map(|path| metadata.workspace_root.as_std_path().join(path)));
    outputs.extend(options.reports.logfile.iter().flat_map(std::path::absolute));
    Ok(outputs.iter().map(|path| without_dots(path)).collect())
}

/// Whether it belongs to version control, or is a cache such as a target directory.
pub fn is_never_input(path: &Path, is_folder: bool) -> bool {
    path.file_name().is_some_and(|name| [".git", ".hg", ".jj"].iter().any(|it| name == *it))
        || (is_folder && path.join("CACHEDIR.TAG").exists())
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// One spelling for a path that need not exist.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component != Component::ParentDir {
            plain.push(component);
            continue;
        }
        // Above a link is the parent of what it leads to.
        if plain.is_symlink() {
            plain = plain.canonicalize().unwrap_or(plain);
        }
        plain.pop();
    }
    plain
}
