//! What the listing finds out, and leaves on disk for the processes that run the doctests.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::bundle::{self, Bundle};
use super::cache;
use super::extract::{self, Doctest};
use super::fallback::Names;
use super::flags::Flags;
use super::tools::Invocation;
use super::{Doctests, cargo};
use crate::cargo::Launch;
use crate::fingerprint::fingerprint;
use crate::model::Ending;
use crate::subprocess::setup_failed;
use crate::wire::{load, wire};

pub struct Plan {
    /// The run that it was made for. Under nextest, each test lists the doctests again.
    run: Option<String>,
    pub invocation: Invocation,
    pub method: Method,
}
wire!(struct Plan { run, invocation, method });

pub enum Method {
    Own(Extracted),
    Rustdoc(Names),
}
wire!(enum Method { 0 => Own(extracted), 1 => Rustdoc(names) });

#[derive(Default)]
pub struct Extracted {
    pub flags: Flags,
    /// See [`Compiler::inputs`](super::cache::Compiler::inputs).
    pub inputs: u64,
    pub doctests: Vec<Doctest>,
    pub bundles: Vec<Bundle>,
}
wire!(struct Extracted { flags, inputs, doctests, bundles });

/// Holds the plan, and a folder for each build.
pub fn folder(doctests: &Doctests) -> PathBuf {
    let package = doctests.manifest_dir.file_name().unwrap_or_default().display();
    doctests
        .cache
        .join(format!("{package}-{:016x}", fingerprint(&doctests.artifact.to_string_lossy())))
}

impl Plan {
    /// The doctests are extracted afresh in each run, since no build product follows all that they
    /// depend on: a README included under `cfg(doctest)` can change while the library does not.
    pub fn make(doctests: &Doctests) -> Result<Self, Ending> {
        let target_dir = doctests.folders.as_ref().map(|(target_dir, _)| &**target_dir);
        let recover = || Launch::recover(&doctests.manifest_dir, target_dir);
        let (launch, folder) = (doctests.launch.clone().unwrap_or_else(recover), folder(doctests));
        let lock = cache::lock(&folder)?;
        let file = folder.join("plan");
        if launch.run.is_some() && load(&file) == Some(launch.run.clone()) {
            drop(lock);
            return Self::read(doctests);
        }
        let (invocation, method) = match cargo::invocation(doctests, &launch)? {
            None => (Invocation::default(), Method::Own(Extracted::default())),
            Some(invocation) => match Extracted::new(&invocation) {
                Some(extracted) => (invocation, Method::Own(extracted)),
                None => (invocation.clone(), Method::Rustdoc(Names::list(&invocation)?)),
            },
        };
        if let Method::Own(extracted) = &method {
            extracted.remove_unused_builds(&folder);
        }
        let plan = Self { run: launch.run, invocation, method };
        cache::store(&file, &plan)?;
        Ok(plan)
    }

    pub fn read(doctests: &Doctests) -> Result<Self, Ending> {
        let file = folder(doctests).join("plan");
        // Only a plan that another run is writing is worth a wait.
        let locked = || cache::lock(&folder(doctests)).ok().and_then(|_lock| load(&file));
        let plan = load(&file).or_else(locked);
        plan.ok_or_else(|| setup_failed(format!("{} was removed during the run", file.display())))
    }
}

impl Extracted {
    fn new(invocation: &Invocation) -> Option<Self> {
        let flags = Flags::of(&invocation.arguments)?;
        let mut inputs = format!("{} {:?}", env!("CARGO_PKG_VERSION"), flags.rustc);
        for library in &flags.libraries {
            inputs += &cache::version_of(&invocation.directory.join(library));
        }
        let doctests = extract::doctests(invocation, &flags.edition)?;
        let bundles = bundle::group(&doctests);
        Some(Self { flags, inputs: fingerprint(&inputs), doctests, bundles })
    }

    fn remove_unused_builds(&self, folder: &Path) {
        let mut used: HashSet<_> = self.bundles.iter().map(|bundle| bundle.name.clone()).collect();
        used.extend(self.doctests.iter().map(Doctest::folder_name));
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if !used.contains(&*entry.file_name().to_string_lossy()) && entry.path().is_dir() {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }
}
