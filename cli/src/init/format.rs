//! Has rustfmt lay out the edited files that it had nothing against before.

use std::path::Path;
use std::process::Command;
use std::{env, io};

use anyhow::Result;

use super::files::Texts;
use crate::interrupt::UntilSignal;
use crate::project::Project;
use crate::{job, text};

/// Gives a note for each file that is left for the user to format.
pub fn keep_formatted(project: &Project, texts: &mut Texts) -> Result<Vec<String>> {
    let edited = texts.iter().filter_map(|(path, text)| Some((&**path, &**text.as_ref()?)));
    let edited: Vec<_> = edited.filter(|(path, _)| !path.ends_with("Cargo.toml")).collect();
    let laid_out = edited.iter().zip(rustfmt(project, &edited)?);
    let differing: Vec<_> = laid_out
        .filter_map(|(&(path, text), new)| Some((path, text, new.filter(|new| new != text)?)))
        .collect();

    let original = |path: &Path| project.sources.0.get(path);
    let originals =
        differing.iter().map(|(path, ..)| (*path, original(path).map_or("", |it| &it.text)));
    let originals = rustfmt(project, &originals.collect::<Vec<_>>())?;
    let (mut better, mut notes) = (Texts::new(), Vec::new());
    for ((path, text, new), formatted) in differing.into_iter().zip(originals) {
        match original(path) {
            Some(old) if formatted.as_ref() != Some(&old.text) => {}
            Some(old)
                if old.reads_line_numbers() && new.lines().count() != text.lines().count() =>
            {
                notes.push(format!(
                    "{} may depend on its line numbers, so it keeps them and is not formatted",
                    project.shown(path)
                ));
            }
            _ => drop(better.insert(path.into(), Some(new))),
        }
    }
    texts.append(&mut better);
    Ok(notes)
}

/// `None` where rustfmt is absent or refuses. Given a text on stdin, it follows no `mod`.
fn rustfmt(project: &Project, files: &[(&Path, &str)]) -> Result<Vec<Option<String>>> {
    let command = |&(path, text): &(&Path, &str)| {
        let mut command = Command::new(env::var_os("RUSTFMT").unwrap_or_else(|| "rustfmt".into()));
        // It looks for its settings from there upwards.
        command.current_dir(path.ancestors().find(|it| it.is_dir()).unwrap_or(&project.root));
        if let Some(target) = project.targets.iter().find(|it| it.has_file(path)) {
            command.args(["--edition", target.described.edition.as_str()]);
        }
        (command, text.as_bytes().to_vec())
    };
    let read = |output: io::Result<std::process::Output>| {
        let output = output.ok().filter(|it| it.status.success() && !it.stdout.is_empty())?;
        Some(text::plain(str::from_utf8(&output.stdout).ok()?))
    };
    Ok(job::run_all(files.iter().map(command), &mut UntilSignal)?.into_iter().map(read).collect())
}
