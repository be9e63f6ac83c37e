//! What a build has to run, and which harness each test binary has.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cargo_metadata::Artifact;
use memchr::memmem;
use verdicts_core::model::{Target, TargetKind};
use verdicts_runner::entry::list_request::{Due, ROLE as MARK};

use super::Arguments;
use crate::cargo::BuildContext;
use crate::cargo::workspace::{identify, kind_of};
use crate::manifest::Manifest;
use crate::session::{Harness, Unit};
use crate::source::Sources;

/// Text that only a binary with such a harness holds. Mimic's is in the places of its panics.
const MARKS: [(&str, Harness); 2] =
    [(MARK, Harness::Verdicts), ("libtest-mimic-", Harness::Libtest)];
/// The unit for the doctests of a converted library that has left them to cargo.
const DOCTESTS: &str = "doc-tests";

/// A unit for each test binary, and for each library that has doctests but no such binary.
pub fn gather(context: &BuildContext, arguments: &Arguments) -> Result<Vec<Unit>> {
    let BuildContext { workspace, build, .. } = context;
    let due = arguments.doctests();
    let wants_doctests = due == Due::Yes;
    let mut artifacts: Vec<&Artifact> = build.artifacts.iter().collect();
    // Of the two builds of a library, the test binary stands for both.
    artifacts.sort_by_key(|artifact| !artifact.profile.test);
    let mut manifests = HashMap::new();
    let mut units: Vec<Unit> = Vec::new();
    for artifact in artifacts {
        let Some(package) = workspace.package(&artifact.package_id) else { continue };
        let Some(target) = identify(package, &artifact.target) else { continue };
        let is_documented = artifact.target.doctest && target.kind == TargetKind::Lib;
        let doctests = wants_doctests && is_documented;
        let file = match &artifact.executable {
            Some(executable) if artifact.profile.test => Some(executable),
            _ if doctests && arguments.packages.selects(package, &workspace.metadata) => {
                artifact.filenames.first()
            }
            _ => None,
        };
        // After a failure, cargo was asked for more than the user chose.
        let unwanted = !build.succeeded
            && artifact.profile.test
            && kind_of(&artifact.target)
                .is_some_and(|it| !arguments.targets.selects(&artifact.target, it));
        let Some(file) = file.filter(|_| !unwanted).map(PathBuf::from) else { continue };
        if units.iter().any(|unit| unit.target == target) {
            continue;
        }
        if !manifests.contains_key(&package.id) {
            manifests.insert(&package.id, Manifest::read(package.manifest_path.as_ref())?);
        }
        let harness = if !artifact.profile.test {
            Harness::Absent
        } else if manifests[&package.id].uses_libtest(target.kind, &target.name) {
            Harness::Libtest
        } else {
            recognise(&file).with_context(|| format!("cannot read {}", file.display()))?
        };
        let unit = Unit {
            variables: context.variables(package, artifact, &file)?,
            package_dir: package.manifest_path.parent().unwrap_or(&package.manifest_path).into(),
            features: artifact.features.clone(),
            triple: context.platform.triple.clone(),
            runner: context.platform.runner.clone(),
            artifact: file,
            target,
            harness,
            // Doctests that are not due still exist, or history would take them for removed.
            has_doctests: doctests
                || (is_documented && harness != Harness::Verdicts)
                // Under a runner that it cannot serve through, this program runs those that it mounts.
                || (harness == Harness::Verdicts
                    && context.platform.runner.is_some()
                    && mounts_doctests(artifact)),
            doctests: due,
        };
        if doctests && harness == Harness::Verdicts {
            // That binary may lack the code that runs doctests.
            let target =
                Target { kind: TargetKind::Test, name: DOCTESTS.into(), ..unit.target.clone() };
            units.push(Unit { target, harness: Harness::Absent, ..unit.clone() });
            units.push(Unit { doctests: Due::Elsewhere, ..unit });
        } else {
            units.push(unit);
        }
    }
    Ok(units)
}

fn mounts_doctests(artifact: &Artifact) -> bool {
    let mut sources = Sources::default();
    let modules = sources.read_crate(artifact.target.src_path.as_ref()).unwrap_or_default();
    sources.items(&modules).any(|(_, item)| item.mounts_doctests())
}

/// Looks for a mark in the file. To run an unknown `main` with any argument may be to run its test.
fn recognise(executable: &Path) -> io::Result<Harness> {
    const CHUNK: u64 = 128 << 10;
    let overlap = MARKS.iter().map(|(mark, _)| mark.len()).max().unwrap_or_default();
    let (mut file, mut window, mut harness) =
        (File::open(executable)?, Vec::new(), Harness::Opaque);
    // Only ours settles it, since a test of ours may link another harness as a library.
    while harness != Harness::Verdicts && (&mut file).take(CHUNK).read_to_end(&mut window)? > 0 {
        let found = MARKS.iter().find(|(mark, _)| memmem::find(&window, mark.as_bytes()).is_some());
        harness = found.map_or(harness, |&(_, found)| found);
        window.drain(..window.len().saturating_sub(overlap));
    }
    Ok(harness)
}
