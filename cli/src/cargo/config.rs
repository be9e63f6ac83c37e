//! The parts of cargo's configuration that decide how a test binary is started.
//!
//! Stable cargo has no command that prints them. The crate cargo-config2 reads neither `--config`
//! nor `include`, and with either a test would get other variables than under cargo.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use toml_edit::{DocumentMut, Item, TableLike, Value};
use verdicts_core::cargo::tools::config_files;

/// Deeper than this, files include each other in a circle.
const DEEPEST_INCLUDE: usize = 32;

struct Layer {
    document: DocumentMut,
    /// What its relative paths start from.
    base: PathBuf,
    /// Whether it outweighs `CARGO_` variables.
    from_command_line: bool,
}

pub struct Config {
    /// Strongest first.
    layers: Vec<Layer>,
}

impl Config {
    /// `overrides` are the values of `--config`.
    pub fn load(overrides: &[String]) -> Result<Self> {
        let here = env::current_dir().context("cannot find the working directory")?;
        let mut config = Self { layers: Vec::new() };
        for given in overrides.iter().rev() {
            if Path::new(given).is_file() {
                config.add_file(&here.join(given), true, 0)?;
            } else {
                let document = given.parse().with_context(|| format!("in --config {given}"))?;
                config.layers.push(Layer { document, base: here.clone(), from_command_line: true });
            }
        }
        for path in config_files(&here, env::var_os("CARGO_HOME").as_ref()) {
            config.add_file(&path, false, 0)?;
        }
        Ok(config)
    }

    fn add_file(&mut self, path: &Path, from_command_line: bool, depth: usize) -> Result<()> {
        ensure!(depth < DEEPEST_INCLUDE, "{} includes itself", path.display());
        let unreadable = || format!("cannot read {}", path.display());
        let text = fs::read_to_string(path).with_context(unreadable)?;
        let document: DocumentMut = text.parse().with_context(unreadable)?;
        let includes = document.get("include").cloned().and_then(|item| item.into_value().ok());
        let base = path.ancestors().nth(2).unwrap_or(path).into();
        self.layers.push(Layer { document, base, from_command_line });
        let includes: Vec<_> = includes.iter().filter_map(Value::as_array).flatten().collect();
        for include in includes.into_iter().rev() {
            let name = include.as_inline_table().map_or(Some(include), |table| table.get("path"));
            // Whether it may be absent is for cargo to judge.
            if let Some(included) = name.and_then(Value::as_str).map(|it| path.with_file_name(it))
                && included.is_file()
            {
                self.add_file(&included, from_command_line, depth + 1)?;
            }
        }
        Ok(())
    }

    fn entries(&self, table: &str) -> impl Iterator<Item = (&Layer, &str, &Item)> {
        self.layers.iter().flat_map(move |layer| {
            let entries = layer.document.get(table).and_then(Item::as_table_like);
            entries.into_iter().flat_map(TableLike::iter).map(move |(key, item)| (layer, key, item))
        })
    }

    /// The words of a key in `[build]`, which may be a string or a list.
    pub fn build(&self, key: &str) -> Vec<String> {
        let found = self.entries("build").find(|(_, name, _)| *name == key);
        let variable = env::var(format!("CARGO_BUILD_{}", key.to_uppercase())).ok();
        match (found, variable) {
            (Some((layer, _, item)), variable) if layer.from_command_line || variable.is_none() => {
                strings(item)
            }
            (_, variable) => variable.into_iter().collect(),
        }
    }

    /// Those in `[env]`, even where the environment outweighs it.
    pub fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.entries("env").map(|(_, name, _)| name)
    }

    /// What `[env]` adds to this process's environment.
    pub fn variables(&self) -> Vec<(OsString, OsString)> {
        let mut seen = Vec::new();
        let mut variables = Vec::new();
        for (_, name, _) in self.entries("env") {
            if seen.contains(&name) {
                continue;
            }
            seen.push(name);
            // The keys of one variable's table may come from different files.
            let settings = || self.entries("env").filter(|(_, other, _)| *other == name);
            let is_on =
                |key| settings().find_map(|(.., item)| item.get(key)?.as_bool()) == Some(true);
            let value = settings().find_map(|(layer, _, item)| {
                Some((layer, item.get("value").unwrap_or(item).as_str()?))
            });
            if let Some((layer, value)) = value
                && (is_on("force") || env::var_os(name).is_none())
            {
                let value = if is_on("relative") { layer.base.join(value) } else { value.into() };
                variables.push((name.into(), value.into_os_string()));
            }
        }
        variables
    }

    /// The variable that stands for a key in a triple's `[target]` table.
    pub fn platform_variable(triple: &str, key: &str) -> Option<String> {
        env::var(format!("CARGO_TARGET_{triple}_{key}").to_uppercase().replace(['-', '.'], "_"))
            .ok()
    }

    /// The program and the arguments of the runner for a triple, or for one `cfg(...)`.
    pub fn runner(&self, platform: &str) -> Option<(PathBuf, Vec<String>)> {
        let mut tables = self.entries("target").filter(|(_, name, _)| *name == platform);
        let found = tables.find_map(|(layer, _, item)| Some((layer, item.get("runner")?)));
        let split = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<_>>();
        let (base, words) = match (found, Self::platform_variable(platform, "runner")) {
            (Some((layer, item)), variable) if layer.from_command_line || variable.is_none() => {
                (layer.base.clone(), item.as_str().map_or_else(|| strings(item), split))
            }
            (_, variable) => (env::current_dir().ok()?, split(&variable?)),
        };
        let (program, arguments) = words.split_first()?;
        let is_path = program.contains(std::path::is_separator);
        Some((if is_path { base.join(program) } else { program.into() }, arguments.into()))
    }

    /// The triples and `cfg(...)` expressions that have this key in `[target]`, with its words.
    pub fn per_platform(&self, key: &str) -> Vec<(&str, Vec<String>)> {
        let entries = self.entries("target");
        entries
            .filter_map(|(_, platform, item)| Some((platform, strings(item.get(key)?))))
            .collect()
    }
}

fn strings(item: &Item) -> Vec<String> {
    match item.as_array() {
        Some(list) => list.iter().filter_map(Value::as_str).map(Into::into).collect(),
        None => item.as_str().map(Into::into).into_iter().collect(),
    }
}
