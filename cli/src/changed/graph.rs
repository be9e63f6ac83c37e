//! Which packages a package's tests are built from.
//!
//! Cargo.lock tells this at once, patches and packages outside the workspace included, where
//! `cargo metadata` would take longer than the rest of the run and download for every platform.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use cargo_metadata::{Artifact, DependencyKind, Package, PackageId};
use toml_edit::{Document, Table};

use super::declared::folder_of;
use crate::cargo::BuildContext;

pub struct Node<'a> {
    pub name: String,
    pub version: String,
    /// The registry or the commit. A path dependency has none.
    pub source: Option<String>,
    /// Known for the members of the workspace.
    pub package: Option<&'a Package>,
    pub artifacts: Vec<&'a Artifact>,
    pub out_dirs: Vec<&'a Path>,
    dependencies: Vec<usize>,
}

impl<'a> Node<'a> {
    /// `None` unless its files can be edited, and it is a member or was built.
    pub fn folder(&self) -> Option<&'a Path> {
        let built = self.artifacts.first().map(|artifact| &artifact.manifest_path);
        let manifest = self.package.map(|package| &package.manifest_path).or(built)?;
        self.source.is_none().then(|| folder_of(manifest.as_ref()))
    }

    /// Cargo.lock does not say which kind a dependency is.
    fn needs_only_for_tests(&self, name: &str) -> bool {
        let declared = self.package.iter().flat_map(|package| &package.dependencies);
        let mut kinds = declared.filter(|it| it.name == name).map(|it| it.kind).peekable();
        kinds.peek().is_some() && kinds.all(|kind| kind == DependencyKind::Development)
    }
}

pub struct Graph<'a> {
    pub nodes: Vec<Node<'a>>,
    by_name: HashMap<String, Vec<usize>>,
    /// For each node, the dependencies that its dependents get too.
    inherited: Vec<Vec<usize>>,
}

impl<'a> Graph<'a> {
    pub fn read(&BuildContext { workspace, build, .. }: &BuildContext<'a>) -> Result<Self> {
        let path = workspace.metadata.workspace_root.join("Cargo.lock");
        let unreadable = || format!("cannot read {path}");
        let lock = Document::parse(fs::read_to_string(&path).with_context(unreadable)?);
        let lock = lock.with_context(unreadable)?;
        let tables = lock.get("package").and_then(|it| it.as_array_of_tables());
        let tables: Vec<&Table> = tables.with_context(unreadable)?.iter().collect();

        let mut graph = Self { nodes: Vec::new(), by_name: HashMap::new(), inherited: Vec::new() };
        for (index, table) in tables.iter().enumerate() {
            let text = |key| Some(table.get(key)?.as_str()?.to_owned());
            let (name, version) = text("name").zip(text("version")).with_context(unreadable)?;
            graph.by_name.entry(name.clone()).or_default().push(index);
            graph.nodes.push(Node {
                name,
                version,
                source: text("source"),
                package: None,
                artifacts: Vec::new(),
                out_dirs: Vec::new(),
                dependencies: Vec::new(),
            });
        }
        for (index, table) in tables.iter().enumerate() {
            let listed = table.get("dependencies").and_then(|it| it.as_array()).into_iter();
            // `NAME`, and where that is ambiguous, `NAME VERSION (SOURCE)`.
            let found = listed.flatten().filter_map(|it| it.as_str()).flat_map(|dependency| {
                let mut words = dependency.split(' ');
                graph.named(words.next().unwrap_or_default(), words.next())
            });
            graph.nodes[index].dependencies = found.collect();
        }

        for package in &workspace.metadata.packages {
            let index = graph.find(&package.id)?;
            graph.nodes[index].package = Some(package);
        }
        for artifact in &build.artifacts {
            let index = graph.find(&artifact.package_id)?;
            graph.nodes[index].artifacts.push(artifact);
        }
        for script in &build.scripts {
            let index = graph.find(&script.package_id)?;
            graph.nodes[index].out_dirs.push(script.out_dir.as_ref());
        }
        let inherited = graph.nodes.iter().map(|node| {
            let dependencies = node.dependencies.iter().copied();
            dependencies.filter(|&it| !node.needs_only_for_tests(&graph.nodes[it].name)).collect()
        });
        graph.inherited = inherited.collect();
        Ok(graph)
    }

    fn named(&self, name: &str, version: Option<&str>) -> Vec<usize> {
        let all = self.by_name.get(name).into_iter().flatten().copied();
        all.filter(|&index| version.is_none_or(|it| it == self.nodes[index].version)).collect()
    }

    /// An id is `URL#NAME@VERSION`, or `URL#VERSION` where the URL ends with the name.
    pub fn find(&self, id: &PackageId) -> Result<usize> {
        let (url, fragment) = id.repr.rsplit_once('#').unwrap_or_default();
        let last = url.split('?').next().and_then(|url| url.rsplit('/').next());
        let (name, version) = fragment.split_once('@').or(last.zip(Some(fragment))).unzip();
        let is_local = url.starts_with("path+");
        let named = self.named(name.unwrap_or_default(), version).into_iter();
        let mut named = named.filter(|&index| self.nodes[index].source.is_none() == is_local);
        named.next().with_context(|| format!("Cargo.lock does not list {id}"))
    }

    /// The package and all that its tests are built from, in the order of Cargo.lock.
    pub fn closure(&self, package: usize) -> Vec<usize> {
        let mut is_needed = vec![false; self.nodes.len()];
        let mut waiting = [&[package], &*self.nodes[package].dependencies].concat();
        while let Some(index) = waiting.pop() {
            if !std::mem::replace(&mut is_needed[index], true) {
                waiting.extend(&self.inherited[index]);
            }
        }
        (0..is_needed.len()).filter(|&index| is_needed[index]).collect()
    }
}
