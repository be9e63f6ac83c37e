//! The root files that `init` writes, which include a target's old root.
//!
//! The set-up lines can stand only at a crate's root, hold for every target that has that root, and
//! vanish with a false `#![cfg]`. A root of their own frees them from all that, and with `include!`
//! the tests keep their names.

use std::path::{Path, PathBuf};
use std::ptr;

use anyhow::{Context, Result};

use super::files::Texts;
use super::fixes;
use crate::manifest::Section;
use crate::project::{Project, Target};
use crate::source::{Edit, Item, Module, Source, Sources, span};

/// Beside the old root, so that `file!()` is as it was.
pub const SUFFIX: &str = ".root.rs";
/// Starts the line that stands in the old root for what was moved.
const POINTER: &str = "// The crate's attributes and docs are in ";

/// The targets that have this one's root file as a module.
pub fn includers<'a>(project: &'a Project, target: &'a Target) -> impl Iterator<Item = &'a Target> {
    let others = project.targets.iter().filter(|other| other.root() != target.root());
    others.filter(|other| other.has_file(target.root()))
}

/// The other targets with the same root file.
pub fn same_root<'a>(project: &'a Project, target: &'a Target) -> impl Iterator<Item = &'a Target> {
    let others = project.targets.iter().filter(move |other| !ptr::eq(*other, target));
    others.filter(|other| other.root() == target.root())
}

/// Where a target's new root goes, if it needs one.
pub fn own_root(target: &Target) -> PathBuf {
    target.root().with_extension(&SUFFIX[1..])
}

/// The file that `root` includes, if it is a root as `init` writes them.
pub fn included_by(root: &Path, sources: &Sources) -> Option<PathBuf> {
    let name = format!("{}.rs", name_of(root).strip_suffix(SUFFIX)?);
    sources
        .0
        .get(root)?
        .text
        .contains(&format!("include!({name:?})"))
        .then(|| root.with_file_name(name))
}

/// Whether cargo would find this file for a `[[test]]` with no `path`.
pub fn is_usual_place(target: &Target, file: &Path) -> bool {
    let name = &target.described.name;
    [format!("tests/{name}.rs"), format!("tests/{name}/main.rs")]
        .contains(&target.in_manifest(file))
}

fn name_of(file: &Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Whether the target has a `#![cfg]` that a new root can put on its one `include!`.
pub fn can_hold_condition(project: &Project, target: &Target) -> bool {
    let Some(root) = project.sources.0.get(target.root()) else { return false };
    // What a macro expands to may not shadow other crates' names, nor export a macro by its path.
    let needs_real_root = |item: &Item| {
        let shadows = item.has_attribute("macro_use") || item.mentions("as");
        (item.is(&["extern", "crate"]) && shadows) || item.has_attribute("macro_export")
    };
    target.section == Section::Test
        && fixes::has_crate_cfg(root)
        && same_root(project, target).next().is_none()
        && !own_root(target).exists()
        && !root.reads_line_numbers()
        && !project.sources.items(&target.modules).any(|(_, item)| needs_real_root(&item))
}

/// Makes a new root, and moves the old one's header there, since `include!` takes none.
pub fn give_own_root(
    project: &Project,
    target: &Target,
    modules: &mut Vec<Module>,
    sources: &mut Sources,
) -> Result<()> {
    let (old, file) = (target.root(), own_root(target));
    let source = sources.0.get_mut(old).context("no root")?;
    let (mut text, attributes) = take_header(source, &name_of(&file))?;
    text += &format!("include!({:?});\n", name_of(old));
    if includers(project, target).next().is_none() {
        text += "\n// rustfmt does not follow `include!`.\n";
        text += &format!("#[cfg(false)]\n#[path = {:?}]\nmod formatted;\n", name_of(old));
    }
    for module in includers(project, target).flat_map(|other| &other.modules) {
        if let Some((parent, name)) = module.declaration.as_ref().filter(|_| module.file == old) {
            decorate(sources.0.get_mut(parent).context("no parent")?, name, &attributes)?;
        }
    }
    sources.0.insert(file.clone(), Source::new(text)?);
    let mut root = modules[0].clone();
    root.file = file;
    modules.insert(0, root);
    Ok(())
}

/// Gives the text that goes before the `include!`, and what each attribute says.
fn take_header(source: &mut Source, root: &str) -> Result<(String, Vec<String>)> {
    let attributes = source.header().map(|header| header.attributes).unwrap_or_default();
    let Some((first, last)) = attributes.first().zip(attributes.last()) else {
        return Ok(Default::default());
    };
    let code = attributes.iter().filter(|it| !it.is_comment());
    let said = code.map(|it| source.text[span(it.tokens)].to_owned()).collect();
    let rest = source.text[last.range.end..].split_inclusive('\n').next().unwrap_or_default();
    let has_code = !rest.trim().is_empty() && !rest.trim().starts_with("//");
    let range = first.range.start..last.range.end + if has_code { 0 } else { rest.len() };
    let mut text = source.text[range.clone()].trim_end().to_owned() + "\n";
    if last.tokens.first().is_some_and(|word| word.is("cfg")) {
        // Without its `!`, it is on the `include!` already, and its comment is still beside it.
        let start = last.range.start - range.start;
        text.replace_range(start.., &text[start..].replacen('!', "", 1));
    } else {
        text.push('\n');
    }
    source.apply(vec![Edit::replace(range, format!("{POINTER}{root}\n"))])?;
    Ok((text, said))
}

/// The line of an old root that names the new one, and that name.
fn pointer(text: &str) -> Option<(&str, &str)> {
    text.split_inclusive('\n').find_map(|line| Some((line, line.strip_prefix(POINTER)?.trim())))
}

/// Moves the header of a root that `init` wrote back, if the root holds nothing else by now.
/// Gives the file that is then the root.
pub fn join(root: &Path, sources: &mut Sources) -> Result<Option<PathBuf>> {
    let Some(file) = included_by(root, sources).filter(|it| sources.0.contains_key(it)) else {
        return Ok(None);
    };
    let source = &sources.0[root];
    let mut items = source.top_items();
    items.retain(|item| !item.tokens.is_empty() && !item.is(&["mod", "formatted"]));
    let [include] = &items[..] else { return Ok(None) };
    let mut header = source.text[..span(include.tokens).start].to_owned();
    include.attributes.iter().rev().for_each(|it| header.insert(it.range.start + 1, '!'));
    let header =
        if header.trim().is_empty() { "".into() } else { format!("{}\n", header.trim_end()) };
    let old = &sources.0[&file].text;
    let text = match pointer(old) {
        Some((line, _)) => old.replacen(line, &header, 1),
        None => header + old,
    };
    sources.0.insert(file.clone(), Source::new(text)?);
    Ok(Some(file))
}

/// If the target's file was included under another name, gives it a root like the one that it had.
pub fn follow_rename(project: &Project, target: &Target, texts: &mut Texts) -> Option<PathBuf> {
    let (file, root) = (target.root(), own_root(target));
    let text = &project.sources.0.get(file)?.text;
    let (line, old_name) = pointer(text)?;
    if !root.exists() {
        let old_root = file.with_file_name(old_name);
        let [old, new] = [&*included_by(&old_root, &project.sources)?, file]
            .map(|it| format!("{:?}", name_of(it)));
        texts
            .insert(root.clone(), Some(project.sources.0.get(&old_root)?.text.replace(&old, &new)));
    }
    let text = text.replacen(line, &format!("{POINTER}{}\n", name_of(&root)), 1);
    texts.insert(file.into(), Some(text));
    Some(root)
}

/// Puts the attributes on `mod name;`, unless they are there.
fn decorate(parent: &mut Source, name: &str, attributes: &[String]) -> Result<()> {
    let lines: String = attributes.iter().map(|text| format!("#[{text}]\n")).collect();
    let items = parent.items().into_iter().filter(|item| item.is(&["mod", name, ";"]));
    let starts = items.map(|item| item.start_of_code());
    let bare = starts.filter(|&start| !parent.text[start..].starts_with(&lines));
    parent.apply(bare.map(|start| Edit::insert(start, &lines)).collect())
}
