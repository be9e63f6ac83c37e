//! Files that several targets compile. The set-up lines can stand only at a crate's root, and
//! hold for every target that has that root.

use std::path::PathBuf;
use std::ptr;

use anyhow::{Context, Result};

use crate::project::{Project, Target};
use crate::source::{Edit, Module, Source, Sources};

/// Beside the shared file. Cargo takes nothing in it for a target.
const ROOTS_FOLDER: &str = "roots";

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
    target.root().with_file_name(ROOTS_FOLDER).join(format!("{}_root.rs", target.described.name))
}

/// Makes a new root that includes the old one, so that its tests keep their names. Gives its path
/// from the package's folder.
pub fn give_own_root(
    project: &Project,
    target: &Target,
    modules: &mut Vec<Module>,
    sources: &mut Sources,
) -> Result<String> {
    let shared = target.root();
    let name = shared.file_name().unwrap_or_default().to_string_lossy();
    let file = own_root(target);

    let attributes = take_inner_attributes(sources.0.get_mut(shared).context("no root")?)?;
    for module in includers(project, target).flat_map(|other| &other.modules) {
        if let Some((parent, name)) = module.declaration.as_ref().filter(|_| module.file == shared)
        {
            decorate(sources.0.get_mut(parent).context("no parent")?, name, &attributes)?;
        }
    }
    let inner: String = attributes.iter().map(|text| format!("#![{text}]\n")).collect();
    let text = format!(
        "//! A root for `{name}`, which other targets have as a module.\n{inner}\n\
         include!(\"../{name}\");\n"
    );
    sources.0.insert(file.clone(), Source::new(text)?);
    let mut root = modules[0].clone();
    root.file.clone_from(&file);
    modules.insert(0, root);

    let package = target.package.manifest_path.with_file_name("").canonicalize()?;
    let path = pathdiff::diff_paths(&file, package).unwrap_or(file);
    Ok(path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
}

/// `include!` takes no file that has any. Doc comments become plain ones.
fn take_inner_attributes(source: &mut Source) -> Result<Vec<String>> {
    let (mut texts, mut edits) = (Vec::new(), Vec::new());
    let header = source.top_items().into_iter().next().filter(|item| item.tokens.is_empty());
    for attribute in header.into_iter().flat_map(|header| header.attributes) {
        let range = attribute.range.clone();
        if attribute.is_comment() {
            edits.push(Edit::replace(range.start + 2..range.start + 3, ""));
        } else {
            texts.push(source.text[crate::source::span(attribute.tokens)].to_owned());
            let newline = usize::from(source.text[range.end..].starts_with('\n'));
            edits.push(Edit::replace(range.start..range.end + newline, ""));
        }
    }
    source.apply(edits)?;
    Ok(texts)
}

/// Puts the attributes on `mod name;`, unless they are there.
fn decorate(parent: &mut Source, name: &str, attributes: &[String]) -> Result<()> {
    let lines: String = attributes.iter().map(|text| format!("#[{text}]\n")).collect();
    let items = parent.items().into_iter().filter(|item| item.is(&["mod", name, ";"]));
    let starts = items.map(|item| item.start_of_code());
    let bare = starts.filter(|&start| !parent.text[start..].starts_with(&lines));
    parent.apply(bare.map(|start| Edit::insert(start, &lines)).collect())
}
