//! The packages of a run, as `cargo metadata` describes them.

use std::collections::HashMap;
use std::process::Output;

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Metadata, Package, PackageId};
use serde_json::Value;
use verdicts_core::model::{Target, TargetKind};

pub struct Workspace {
    pub metadata: Metadata,
    /// Each package's `rust-version` as written, which [`Metadata`] pads to three parts.
    rust_versions: HashMap<String, String>,
}

impl Workspace {
    pub fn read(output: &Output) -> Result<Self> {
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{}", complaint.trim().trim_start_matches("error: "));
        let unreadable = "cannot read the output of cargo metadata";
        let json: Value = serde_json::from_slice(&output.stdout).context(unreadable)?;
        let rust_version = |package: &Value| {
            Some((package["id"].as_str()?.into(), package["rust_version"].as_str()?.into()))
        };
        let packages = json["packages"].as_array().into_iter().flatten();
        let rust_versions = packages.filter_map(rust_version).collect();
        Ok(Self { metadata: serde_json::from_value(json).context(unreadable)?, rust_versions })
    }

    pub fn package(&self, id: &PackageId) -> Option<&Package> {
        self.metadata.packages.iter().find(|package| package.id == *id)
    }

    pub fn rust_version(&self, package: &Package) -> Option<&str> {
        self.rust_versions.get(&package.id.repr).map(String::as_str)
    }
}

/// `None` for a build script.
pub fn kind_of(target: &cargo_metadata::Target) -> Option<TargetKind> {
    use cargo_metadata::TargetKind as Cargos;
    Some(match target.kind.first()? {
        Cargos::CustomBuild => return None,
        Cargos::Bin => TargetKind::Bin,
        Cargos::Test => TargetKind::Test,
        Cargos::Bench => TargetKind::Bench,
        Cargos::Example => TargetKind::Example,
        _ => TargetKind::Lib,
    })
}

/// The harness's name for a target; `None` for a build script.
pub fn identify(package: &Package, target: &cargo_metadata::Target) -> Option<Target> {
    let (package, name) = (package.name.to_string(), target.name.clone());
    Some(Target { package, kind: kind_of(target)?, name })
}
