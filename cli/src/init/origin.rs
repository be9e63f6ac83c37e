//! Where the `verdicts` dependency comes from.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, InlineTable, Value};

use crate::text;

const VERSION: &str =
    concat!(env!("CARGO_PKG_VERSION_MAJOR"), ".", env!("CARGO_PKG_VERSION_MINOR"));

#[derive(clap::Args)]
pub struct Origin {
    /// Take verdicts from this folder: its package, or a checkout of its repository
    #[arg(long, value_name = "DIR", value_parser = package_folder)]
    path: Option<PathBuf>,
    /// Take verdicts from this git repository
    #[arg(long, value_name = "URL", conflicts_with = "path")]
    git: Option<String>,
}

impl Origin {
    pub fn is_registry(&self) -> bool {
        self.path.is_none() && self.git.is_none()
    }

    /// The dependency as `manifest` must state it. A relative path stays relative.
    pub fn for_manifest(&self, manifest: &Path) -> Result<Value> {
        let table = |key, value: &str| Value::from(InlineTable::from_iter([(key, value)]));
        let Some(path) = &self.path else {
            return Ok(self.git.as_ref().map_or(VERSION.into(), |url| table("git", url)));
        };
        let path = if path.is_absolute() {
            path.to_string_lossy().into_owned()
        } else {
            text::relative_path(&path.canonicalize()?, manifest.parent().unwrap_or(manifest))
        };
        Ok(table("path", &path))
    }
}

fn package_folder(given: &str) -> Result<PathBuf> {
    let holds_verdicts = |folder: &PathBuf| {
        let text = text::read(&folder.join("Cargo.toml")).ok();
        let manifest = text.and_then(|text| text.parse::<DocumentMut>().ok()).unwrap_or_default();
        manifest.get("package").and_then(|it| it.get("name")?.as_str()) == Some("verdicts")
    };
    let mut folders = [PathBuf::from(given), Path::new(given).join("harness")].into_iter();
    folders.find(holds_verdicts).context("that folder does not hold the package `verdicts`")
}
