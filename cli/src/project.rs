//! A workspace's targets with their sources, as `init` and `check` see them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::{env, fmt};

use anyhow::{Context, Result, bail};
use cargo_metadata::{Edition, Metadata, Package};
use verdicts_core::glob::matches_node;

use crate::cargo::Cargo;
use crate::cargo::workspace::kind_of;
use crate::manifest::{Manifest, Section};
use crate::source::{Module, Sources};
use crate::text;

/// Which packages to work on, and with which features.
#[derive(clap::Args)]
pub struct Scope {
    /// Only this package; may be repeated [default: all at a workspace's root, else the current one]
    #[arg(short, long = "package", value_name = "NAME")]
    packages: Vec<String>,
    /// Every package of the workspace
    #[arg(long, conflicts_with = "packages")]
    workspace: bool,
    /// Leave out this package; may be repeated, and may have `*` and `?`
    #[arg(long, value_name = "NAME", conflicts_with = "packages")]
    exclude: Vec<String>,
    /// Build with these features, separated by commas or spaces
    #[arg(short = 'F', long, value_name = "FEATURES")]
    features: Vec<String>,
    /// Build with all features
    #[arg(long)]
    all_features: bool,
    /// Build without the default features
    #[arg(long)]
    no_default_features: bool,
    /// Path to Cargo.toml
    #[arg(long, value_name = "PATH")]
    pub manifest_path: Option<PathBuf>,
}

impl Scope {
    /// The feature options, for cargo. Of several packages, each gets only the features it has.
    pub fn feature_options(&self, package: &Package) -> Vec<String> {
        let own = self.feature_names().filter_map(|name| feature_of(package, name));
        let switches = [
            self.all_features.then(|| "--all-features".into()),
            self.no_default_features.then(|| "--no-default-features".into()),
        ];
        switches.into_iter().flatten().chain(own.map(|name| format!("--features={name}"))).collect()
    }

    fn feature_names(&self) -> impl Iterator<Item = &str> {
        self.features.iter().flat_map(|list| list.split([',', ' '])).filter(|it| !it.is_empty())
    }

    fn choose<'a>(&self, metadata: &'a Metadata) -> Result<Vec<&'a Package>> {
        let mut chosen = metadata.workspace_packages();
        if let Some(name) = self.packages.iter().find(|it| chosen.iter().all(|p| *p.name != **it)) {
            bail!("the workspace has no package `{name}`");
        }
        if !self.packages.is_empty() {
            chosen.retain(|package| self.packages.contains(&package.name));
        } else if !self.workspace {
            let mut manifests = Vec::from_iter(self.manifest_path.clone());
            manifests.extend(env::current_dir()?.ancestors().map(|it| it.join("Cargo.toml")));
            let current = manifests.iter().find_map(|path| path.canonicalize().ok());
            if current != metadata.workspace_root.join("Cargo.toml").canonicalize().ok() {
                chosen.retain(|package| package.manifest_path.canonicalize().ok() == current);
            }
        }
        for pattern in &self.exclude {
            let is_named = |package: &&Package| matches_node(pattern, &package.name);
            // Going on after a typo would edit the very package that was to be left alone.
            if !metadata.workspace_packages().iter().any(is_named) {
                bail!("the workspace has no package `{pattern}` to exclude");
            }
            chosen.retain(|package| !is_named(package));
        }
        let is_unknown = |name: &&str| chosen.iter().all(|it| feature_of(it, name).is_none());
        if let Some(name) = self.feature_names().find(is_unknown) {
            bail!("no chosen package has the feature `{name}`");
        }
        Ok(chosen)
    }
}

fn feature_of<'a>(package: &Package, name: &'a str) -> Option<&'a str> {
    let Some((owner, feature)) = name.split_once('/') else {
        return package.features.contains_key(name).then_some(name);
    };
    let mut dependencies = package.dependencies.iter();
    let is_of_dependency = dependencies.any(|it| it.rename.as_ref().unwrap_or(&it.name) == owner);
    if *package.name == *owner { Some(feature) } else { is_of_dependency.then_some(name) }
}

pub struct Project {
    pub cargo: Cargo,
    pub metadata: Metadata,
    pub root: PathBuf,
    /// Those of every package, chosen or not, since files can be shared between packages.
    pub targets: Vec<Target>,
    pub sources: Sources,
    /// Those of the packages, and the workspace's.
    pub manifests: BTreeMap<PathBuf, Manifest>,
}

pub struct Target {
    pub package: Rc<Package>,
    pub described: cargo_metadata::Target,
    pub section: Section,
    /// Spelled like the workspace's root, so that a root package's manifest is one file and not two.
    pub manifest: PathBuf,
    /// Whether it belongs to a package that the command is about.
    pub chosen: bool,
    /// What its manifest says of libtest, if anything.
    pub harness: Option<bool>,
    /// Whether it calls `verdicts::main!`.
    pub is_set_up: bool,
    /// Its files, the root first; none if the root is unreadable.
    pub modules: Vec<Module>,
    /// Why the root could not be read.
    pub unreadable: Option<String>,
}

impl Project {
    pub fn read(scope: &Scope) -> Result<Self> {
        let cargo = Cargo::new(scope.manifest_path.clone());
        let metadata = cargo.metadata()?;
        let chosen = scope.choose(&metadata)?;
        let (mut targets, mut sources) = (Vec::new(), Sources::default());
        let root = metadata.workspace_root.canonicalize().context("cannot find the workspace")?;
        let workspace = root.join("Cargo.toml");
        let mut manifests = BTreeMap::from([(workspace.clone(), Manifest::read(&workspace)?)]);
        for package in metadata.workspace_packages() {
            let manifest = Manifest::read(package.manifest_path.as_ref())?;
            let folder = package.manifest_path.with_file_name("").canonicalize()?;
            let (chosen, package) = (chosen.contains(&package), Rc::new(package.clone()));
            for described in package.targets.iter().filter(|it| !it.is_custom_build()) {
                let section = kind_of(described).unwrap_or(Section::Lib);
                let read = sources.read_crate(described.src_path.as_ref());
                let unreadable = read.as_ref().err().map(|error| format!("{error:#}"));
                let modules = read.unwrap_or_default();
                let is_set_up = sources.items(&modules).any(|(_, item)| item.is_harness_main());
                targets.push(Target {
                    package: Rc::clone(&package),
                    harness: manifest.harness(section, &described.name),
                    described: described.clone(),
                    section,
                    manifest: folder.join("Cargo.toml"),
                    chosen,
                    is_set_up,
                    modules,
                    unreadable,
                });
            }
            manifests.insert(folder.join("Cargo.toml"), manifest);
        }
        Ok(Self { cargo, metadata, root, targets, sources, manifests })
    }

    /// The first target of each package.
    pub fn one_per_package(&self) -> impl Iterator<Item = &Target> {
        self.targets.chunk_by(|one, other| one.manifest == other.manifest).map(|all| &all[0])
    }

    /// The new text of each of these that differs from the project's own.
    pub fn changed_manifests(
        &self,
        edited: BTreeMap<PathBuf, Manifest>,
    ) -> impl Iterator<Item = (PathBuf, Option<String>)> {
        let texts = edited.into_iter().map(|(path, manifest)| (path, Some(manifest.to_string())));
        texts.filter(|(path, text)| *text != Some(self.manifests[path].to_string()))
    }

    /// Likewise.
    pub fn changed_sources(
        &self,
        edited: Sources,
    ) -> impl Iterator<Item = (PathBuf, Option<String>)> {
        let texts = edited.0.into_iter().map(|(path, source)| (path, Some(source.text)));
        texts.filter(|(path, text)| text.as_ref() != self.sources.0.get(path).map(|it| &it.text))
    }

    /// `cargo SUBCOMMAND` for one package, printing what it would by default.
    pub fn command(&self, subcommand: &str, package: &Package, features: &[String]) -> Command {
        let mut command = self.cargo.command(subcommand);
        command.env("CARGO_TERM_COLOR", "never");
        // By its id, since a dependency may have the same name.
        command.args(["--package", &package.id.repr]).args(features);
        let steers = |name: &str| name.starts_with("VERDICTS_") || name.starts_with("RUST_TEST_");
        for (name, _) in env::vars_os().filter(|(name, _)| steers(&name.to_string_lossy())) {
            command.env_remove(name);
        }
        command
    }

    /// A path as it is shown: from the workspace's root.
    pub fn shown<'a>(&self, path: &'a Path) -> std::path::Display<'a> {
        path.strip_prefix(&self.root).unwrap_or(path).display()
    }
}

impl Target {
    pub fn uses_libtest(&self) -> bool {
        self.harness != Some(false)
    }

    pub fn depends_on_verdicts(&self) -> bool {
        self.package.dependencies.iter().any(|it| it.name == "verdicts")
    }

    /// A file's path, as its manifest would spell it.
    pub fn in_manifest(&self, file: &Path) -> String {
        text::relative_path(file, self.manifest.parent().unwrap_or(&self.manifest))
    }

    /// The option that makes cargo choose it.
    pub fn option(&self) -> String {
        match self.section {
            Section::Lib => "--lib".into(),
            section => format!("--{}={}", section.name(), self.described.name),
        }
    }

    /// These feature options, and those that it requires.
    pub fn with_required(&self, features: &[String]) -> Vec<String> {
        let required = self.described.required_features.iter();
        features.iter().cloned().chain(required.map(|name| format!("--features={name}"))).collect()
    }

    /// Whether a plain `cargo test` runs it, or its doctests.
    pub fn is_run(&self) -> bool {
        self.described.test || self.described.doctest
    }

    /// Whether it is a library with `test = false`, whose doctests run all the same.
    pub fn has_only_doctests(&self) -> bool {
        self.described.doctest && !self.described.test
    }

    pub fn is_2015(&self) -> bool {
        self.described.edition == Edition::E2015
    }

    pub fn root(&self) -> &Path {
        self.modules.first().map_or(self.described.src_path.as_ref(), |root| &root.file)
    }

    pub fn has_file(&self, file: &Path) -> bool {
        self.modules.iter().any(|module| module.file == file)
    }

    /// Whether a message of cargo's is about this target.
    pub fn is(&self, package: &cargo_metadata::PackageId, other: &cargo_metadata::Target) -> bool {
        self.package.id == *package
            && self.described.name == other.name
            && self.described.kind == other.kind
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.package.name, self.option().replacen('=', " ", 1))
    }
}
