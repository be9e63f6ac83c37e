//! One digest of all that a target's result could depend on.
//!
//! It holds no time, so that it survives a fresh checkout and a restored cache. It holds an absolute
//! path only where that is compiled in: cargo does not rebuild a folder that has moved, and tests
//! that passed then look for their files where those no longer are.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use cargo_metadata::Artifact;
use verdicts_core::cargo::DepInfo;
use verdicts_core::glob::matches_node as matches_glob;
use verdicts_core::wire::Wire;
use verdicts_runner::entry::list_request::Stamp;
use verdicts_runner::options::{self, Options};

use super::declared::{Declared, without_dots};
use super::digests::Digest;
use super::files::Files;
use super::graph::{Graph, Node};
use super::mentions::PLACES;
use crate::cargo::libraries::profile_dir;
use crate::cargo::{BuildContext, Config};
use crate::session::Unit;

/// What the harness, libtest and rustdoc read, apart from the variables that stand for options.
#[rustfmt::skip]
const READ_BY_US: [&str; 12] = [
    "PATH", "RUST_TEST_*", "RUST_MIN_STACK", "RUST_BACKTRACE", "RUST_LIB_BACKTRACE", "RUSTDOC",
    "RUSTC_BOOTSTRAP", "RUST*FLAGS", "CARGO_*_RUST*FLAGS", "CARGO_BUILD_RUSTDOC",
    "CARGO_TARGET_*_RUNNER", "CARGO_TARGET_*_LINKER",
];

/// Options that change how results are shown or kept, and no result.
#[rustfmt::skip]
const PRESENTATION: [&str; 12] = [
    "format", "quiet", "verbose", "color", "show-output", "report-time", "timings", "xml",
    "logfile", "github-annotations", "history-dir", "no-record",
];

/// The options and configuration that all targets share.
pub struct Settings {
    digest: Digest,
    /// The patterns of the variables that count for every target.
    variables: Vec<String>,
    inputs: Vec<PathBuf>,
    /// Read early, since a run removes some.
    environment: BTreeMap<OsString, OsString>,
}

impl Settings {
    pub fn new(context: &BuildContext, config: &Config, options: &Options) -> Result<Self> {
        let mut bytes = Vec::new();
        Stamp::put_own(&mut bytes);
        for option in &options.in_force {
            let name = option.strip_prefix("--").and_then(|it| it.split(['=', ' ']).next());
            if !name.is_some_and(|name| PRESENTATION.contains(&name)) {
                option.put(&mut bytes);
            }
        }
        for key in ["rustdoc", "rustdocflags", "runner", "linker"] {
            format!("{:?}", (config.build(key), config.per_platform(key))).put(&mut bytes);
        }
        let Declared { inputs, mut variables, .. } =
            Declared::by_workspace(&context.workspace.metadata)?;
        // Where `[env]` yields to a variable that is set, that value counts.
        variables.extend(READ_BY_US.into_iter().chain(config.variable_names()).map(String::from));
        let digest = blake3::hash(&bytes).into();
        Ok(Self { digest, variables, inputs, environment: env::vars_os().collect() })
    }
}

/// What packages bring to the targets that are built from them.
struct Part {
    digest: Digest,
    variables: BTreeSet<String>,
}

pub struct Keys<'a> {
    context: &'a BuildContext<'a>,
    settings: &'a Settings,
    graph: &'a Graph<'a>,
    pub files: Files<'a>,
    /// By node.
    parts: HashMap<usize, Rc<Part>>,
    /// By the folder of the package that is tested.
    closures: HashMap<PathBuf, Rc<Part>>,
    option_variables: BTreeSet<String>,
}

impl<'a> Keys<'a> {
    pub fn new(
        context: &'a BuildContext,
        settings: &'a Settings,
        graph: &'a Graph,
        files: Files<'a>,
    ) -> Self {
        let (parts, closures) = (HashMap::new(), HashMap::new());
        let option_variables = options::variables().collect();
        Self { context, settings, graph, files, parts, closures, option_variables }
    }

    /// Fails, with the reason, if some input cannot be determined.
    pub fn of(&mut self, unit: &Unit) -> Result<Digest> {
        let closure = self.closure(unit)?;
        let mut bytes = Vec::new();
        (self.settings.digest, closure.digest).put(&mut bytes);
        format!("{:?}", (&unit.target.id(), unit.doctests as u8, &unit.features)).put(&mut bytes);
        format!("{:?}", unit.runner).put(&mut bytes);
        self.files.tree(&stable_form(&unit.artifact))?.digest.put(&mut bytes);
        // Doctests are compiled from these, and an edit to one may leave the executable as it was.
        let root = self.context.workspace.metadata.workspace_root.as_std_path();
        let dep_info = dep_info(&unit.artifact);
        if dep_info.variables.iter().any(|(name, _)| PLACES.iter().any(|it| name.starts_with(it))) {
            (unit.package_dir.clone(), unit.artifact.clone()).put(&mut bytes);
        }
        for source in dep_info.files {
            self.files.tree(&without_dots(&root.join(source)))?.digest.put(&mut bytes);
        }

        let is_named = |name: &OsStr| {
            let mut patterns = closure.variables.iter().chain(&self.settings.variables);
            // Windows has `Path`.
            let name = name.to_string_lossy().to_uppercase();
            patterns.any(|pattern| matches_glob(&pattern.to_uppercase(), &name))
        };
        let named = self.settings.environment.iter().filter(|(name, _)| is_named(name));
        let given = unit.variables.iter().map(|(name, value)| (name, value));
        let places = [(profile_dir(&unit.artifact), "\0build"), (root, "\0root")];
        for (name, value) in named.chain(given).collect::<BTreeMap<_, _>>() {
            if name != "CARGO" && !self.option_variables.contains(&*name.to_string_lossy()) {
                (name.clone(), relative(value, &places)).put(&mut bytes);
            }
        }
        Ok(blake3::hash(&bytes).into())
    }

    /// All that the targets of the unit's package have in common.
    fn closure(&mut self, unit: &Unit) -> Result<Rc<Part>> {
        if let Some(closure) = self.closures.get(&unit.package_dir) {
            return Ok(Rc::clone(closure));
        }
        let graph = self.graph;
        let mut packages = self.context.workspace.metadata.packages.iter();
        let package = packages.find(|package| *package.name == unit.target.package);
        let own = graph.find(&package.context("its package is not known")?.id)?;
        let (mut digests, mut variables) = (Vec::new(), BTreeSet::new());
        for index in graph.closure(own) {
            if !self.parts.contains_key(&index) {
                let part = self.part(&graph.nodes[index])?;
                self.parts.insert(index, Rc::new(part));
            }
            digests.push(self.parts[&index].digest);
            variables.extend(self.parts[&index].variables.iter().cloned());
        }
        let programs = graph.nodes[own].artifacts.iter().filter(|it| is_program(it));
        digests.push(self.built(programs.copied())?);
        for file in &self.files.package(&unit.package_dir)?.mentioned {
            digests.push(self.files.tree(file)?.digest);
        }
        digests.push(self.inputs(&self.settings.inputs)?);
        let closure = Rc::new(Part { digest: Digest::of(&digests), variables });
        self.closures.insert(unit.package_dir.clone(), Rc::clone(&closure));
        Ok(closure)
    }

    fn part(&mut self, node: &Node) -> Result<Part> {
        let libraries = node.artifacts.iter().copied();
        let libraries = libraries.filter(|it| !it.profile.test && !is_program(it));
        let libraries = libraries.filter(|it| !it.target.is_custom_build());
        let features: BTreeSet<_> = libraries.clone().map(|it| &it.features).collect();
        let identity = format!("{:?}", (&node.name, &node.version, &node.source, features));
        let (mut digests, mut variables) = (vec![Digest::of_text(&identity)], BTreeSet::new());
        if let Some(folder) = node.folder() {
            let tree = self.files.package(folder)?;
            let declared = node.package.map(Declared::by_package).transpose()?.unwrap_or_default();
            digests.extend([tree.digest, self.built(libraries)?, self.inputs(&declared.inputs)?]);
            digests.push(self.unordered(node.out_dirs.iter().map(PathBuf::from))?);
            digests.extend(tree.is_pinned.then(|| Digest::of(&folder.to_owned())));
            variables.extend(tree.variables.iter().cloned().chain(declared.variables));
        }
        Ok(Part { digest: Digest::of(&digests), variables })
    }

    fn inputs(&mut self, inputs: &[PathBuf]) -> Result<Digest> {
        let mut digests = Vec::new();
        for input in inputs {
            // It may be a misspelling, or a pattern.
            ensure!(input.exists(), "the input {} is no file or folder", input.display());
            digests.push(self.files.tree(input)?.digest);
        }
        Ok(Digest::of(&digests))
    }

    fn built<'b>(&mut self, artifacts: impl Iterator<Item = &'b Artifact>) -> Result<Digest> {
        let files = artifacts.flat_map(|artifact| match &artifact.executable {
            Some(executable) => std::slice::from_ref(executable),
            None => &artifact.filenames,
        });
        let is_code = |file: &PathBuf| {
            let kind = file.extension().and_then(OsStr::to_str);
            !matches!(kind, Some("pdb" | "dSYM" | "dwp"))
        };
        self.unordered(files.map(|file| stable_form(file.as_ref())).filter(is_code))
    }

    /// Cargo reports things in the order in which it finishes them.
    fn unordered(&mut self, paths: impl Iterator<Item = PathBuf>) -> Result<Digest> {
        let digests = paths.map(|path| Ok(self.files.tree(&path)?.digest));
        Ok(Digest::of(&Vec::from_iter(digests.collect::<Result<BTreeSet<_>>>()?)))
    }
}

fn is_program(artifact: &Artifact) -> bool {
    !artifact.profile.test && (artifact.executable.is_some() || artifact.target.is_example())
}

/// An `.rlib` holds names that differ with each incremental build. The `.rmeta` beside it has a
/// hash of all that it was compiled from.
fn stable_form(file: &Path) -> PathBuf {
    let metadata = file.with_extension("rmeta");
    let is_archive = file.extension().is_some_and(|extension| extension == "rlib");
    if is_archive && metadata.exists() { metadata } else { file.into() }
}

/// rustc's account of the files and variables that it read for an artifact.
fn dep_info(artifact: &Path) -> DepInfo {
    let stem = artifact.file_stem().unwrap_or_default().to_string_lossy();
    let read = |stem: &str| DepInfo::read(&artifact.with_file_name(format!("{stem}.d")));
    read(&stem).or_else(|| read(stem.strip_prefix("lib")?)).unwrap_or_default()
}

/// A value with each of these folders replaced by its label.
fn relative(value: &OsStr, places: &[(&Path, &str)]) -> OsString {
    let Some(text) = value.to_str() else { return value.into() };
    let replace = |text: String, (folder, label): &(&Path, &str)| {
        text.replace(&*folder.to_string_lossy(), label)
    };
    places.iter().fold(text.to_owned(), replace).into()
}
