//! Builds many doctests as the modules of one program, which runs the one that a variable names.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::cache::{self, Compilation, Compiler};
use super::extract::Doctest;
use crate::fingerprint::fingerprint;
use crate::model::Ending;
use crate::wire::{load, wire};

/// Names the module to run. It stays set, so a doctest that starts its own program meets itself.
pub const CHOICE: &str = "VERDICTS_DOCTEST";
/// Starts the name of each module, which a hash of its text completes.
const PREFIX: &str = "doctest_";
const INCREMENTAL: &str = "incremental";
/// A group is split among the cores only into parts this large, since each part is linked.
const SMALLEST_PART: usize = 40;
/// Bounds rustc's memory, and the wait for a run of one doctest.
const LARGEST_PART: usize = 250;

/// Doctests that can be built together.
pub struct Bundle {
    /// That of its folder, which outlasts edits, since rustc keeps its incremental state there.
    pub name: String,
    /// Stands for its source.
    pub key: u64,
    /// The index of each doctest, and the name of its module.
    pub members: Vec<(usize, String)>,
}
wire!(struct Bundle { name, key, members });

pub fn group(doctests: &[Doctest]) -> Vec<Bundle> {
    let (mut groups, mut numbers) = (Vec::<Bundle>::new(), HashMap::<String, usize>::new());
    for (index, doctest) in doctests.iter().enumerate() {
        let Some(module) = doctest.module() else { continue };
        let kind = format!("{} {} {}", doctest.edition, doctest.no_run, module.root);
        let name = format!("bundle-{:016x}", fingerprint(&kind));
        let number = *numbers.entry(kind).or_insert(groups.len());
        if number == groups.len() {
            groups.push(Bundle { name, key: 0, members: Vec::new() });
        }
        groups[number].members.push((index, format!("{PREFIX}{:016x}", fingerprint(&module.text))));
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut bundles = Vec::new();
    for Bundle { name, members, .. } in groups.iter().filter(|group| group.members.len() > 1) {
        let count = members.len();
        let parts = (count / SMALLEST_PART).min(cores).max(count.div_ceil(LARGEST_PART));
        for (part, members) in members.chunks(count.div_ceil(parts)).enumerate() {
            let key = fingerprint(&format!("{members:?}"));
            bundles.push(Bundle { name: format!("{name}-{part}"), key, members: members.into() });
        }
    }
    bundles
}

impl Bundle {
    /// The modules that its build lacks, if that build is fresh.
    pub fn left_out(&self, compiler: &Compiler, folder: &Path) -> Option<Vec<String>> {
        compiler.is_fresh(folder, self.key).then(|| load(&folder.join("left-out")))?
    }

    /// Builds it without the modules that cannot be in it, and gives their names. `builds_alone`
    /// says whether a doctest has ever been built by itself. The caller holds the folder's lock.
    pub fn build(
        &self,
        compiler: &Compiler,
        folder: &Path,
        doctests: &[Doctest],
        builds_alone: &dyn Fn(&Doctest) -> bool,
    ) -> Result<Vec<String>, Ending> {
        let (sources, began) = (folder.join("src"), SystemTime::now());
        let earlier: Vec<String> = load(&folder.join("left-out")).unwrap_or_default();
        let (mut modules, mut left_out, mut root) = (Vec::new(), Vec::new(), String::new());
        let _ = fs::remove_dir_all(&sources);
        fs::create_dir(&sources).map_err(|error| cache::unwritable(&sources, error))?;
        for (index, name) in &self.members {
            // It would only be turned away again.
            if earlier.contains(name) && builds_alone(&doctests[*index]) {
                left_out.push(name.clone());
            } else if let Some(module) =
                doctests[*index].module().filter(|_| !modules.contains(name))
            {
                cache::write(&sources.join(name).with_extension("rs"), module.text.as_bytes())?;
                modules.push(name.clone());
                root = module.root;
            }
        }
        let job = job(folder, &doctests[self.members[0].0]);
        while !modules.is_empty() {
            cache::write(&sources.join("main.rs"), main(&root, &modules).as_bytes())?;
            let output = compiler.compile(&job)?;
            let leaking =
                if output.status.success() { leaking_objects(folder) } else { String::new() };
            if compiler.invocation.variable("CARGO_INCREMENTAL").as_deref() == Some("0") {
                let _ = fs::remove_dir_all(folder.join(INCREMENTAL));
            }
            let evidence = match output.status.success() {
                true if leaking.is_empty() => {
                    cache::store(&folder.join("left-out"), &left_out)?;
                    compiler.keep(folder, self.key, began)?;
                    return Ok(left_out);
                }
                true => leaking,
                false => errors(&String::from_utf8_lossy(&output.stderr)),
            };
            let named = named_modules(&evidence);
            let count = left_out.len();
            left_out.extend(modules.extract_if(.., |name| named.contains(&name.as_str())));
            if left_out.len() == count {
                break;
            }
        }
        // No stamp is kept, so the next run tries again.
        left_out.append(&mut modules);
        Ok(left_out)
    }
}

fn job<'a>(folder: &'a Path, member: &Doctest) -> Compilation<'a> {
    let mut arguments = vec![
        folder.join("src").join("main.rs").display().to_string(),
        format!("--edition={}", member.edition),
        "--error-format=json".into(),
    ];
    arguments.push(format!("-Cincremental={}", folder.join(INCREMENTAL).display()));
    if !member.no_run {
        // A failure is shown from a build of its own, which has the debug information.
        arguments.push("-Cstrip=debuginfo".into());
        arguments.push("-Ccodegen-units=4".into());
    }
    Compilation { folder, arguments, variables: &[], input: None, links: !member.no_run }
}

fn main(root: &str, modules: &[String]) -> String {
    let (mut text, mut arms) = (format!("{root}\n"), String::new());
    for name in modules {
        text += &format!("pub mod {name};\n");
        arms += &format!("        \"{name}\" => {name}::__run(),\n");
    }
    format!(
        "{text}fn main() -> ::std::process::ExitCode {{\n    \
         match &*::std::env::var(\"{CHOICE}\").unwrap_or_default() {{\n{arms}        \
         _ => ::std::process::ExitCode::FAILURE,\n    }}\n}}\n"
    )
}

/// rustc's diagnostics, one to a line, without the warnings.
fn errors(diagnostics: &str) -> String {
    fn level(line: &str) -> Option<&str> {
        Some(line.split_once("\"level\":\"")?.1)
    }
    diagnostics
        .lines()
        .filter(|line| level(line).is_none_or(|it| !it.starts_with("warning")))
        .collect()
}

/// The modules that a text names, by their files or in symbols.
fn named_modules(text: &str) -> Vec<&str> {
    let name = |(at, _)| text.get(at..at + PREFIX.len() + 16);
    text.match_indices(PREFIX).filter_map(name).collect()
}

/// The text of the object files that would act in every doctest's process. A macro can write a
/// constructor or an allocator where no reading of the source would find it.
fn leaking_objects(folder: &Path) -> String {
    let entries = |folder: &Path| -> Vec<PathBuf> {
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    };
    // rustc keeps them in a folder for each session, whose name starts with its time.
    let sessions = entries(&folder.join(INCREMENTAL)).into_iter().flat_map(|it| entries(&it));
    let latest =
        sessions.filter(|it| it.is_dir()).max_by_key(|it| it.file_name().map(Box::<OsStr>::from));
    let (files, mut text) = (entries(&latest.unwrap_or_default()), String::new());
    let ends_in = |file: &Path, wanted: &str| file.extension().is_some_and(|it| it == wanted);
    // After LTO an object holds std as well, which has a constructor.
    let ending = if files.iter().any(|file| ends_in(file, "bc")) { "bc" } else { "o" };
    for file in files {
        if ends_in(&file, ending)
            && let Ok(object) = fs::read(&file)
            && leaks(&object)
        {
            text += &String::from_utf8_lossy(&object);
        }
    }
    text
}

/// Looks for the names of the sections that ELF, Mach-O and COFF gather, and for an allocator.
fn leaks(mut object: &[u8]) -> bool {
    loop {
        let names: &[&[u8]] = match object {
            [b'.', b'i' | b'f' | b'c' | b'C', ..] => {
                &[b".init_array", b".fini_array", b".ctors", b".CRT$X"]
            }
            [b'm', b'o', b'd', b'_', ..] => &[b"mod_init_func", b"mod_term_func"],
            [b'l', b'i', b'n', b'k', b'm', ..] => &[b"linkme"],
            [b'G', b'l', b'o', b'b', b'a', b'l', b'A', ..] => &[b"GlobalAlloc"],
            [_, rest @ ..] => {
                object = rest;
                continue;
            }
            [] => return false,
        };
        if names.iter().any(|name| object.starts_with(name)) {
            return true;
        }
        object = &object[1..];
    }
}
