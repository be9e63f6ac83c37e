//! The files beside a program that hold its input and its whole output.

use std::path::{self, Path, PathBuf};

use crate::files;
use crate::files::without_bom;
use crate::sorting;

pub const STREAMS: [&str; 2] = ["stdout", "stderr"];

/// Those that exist.
pub struct Siblings {
    pub stdin: Option<PathBuf>,
    /// For each of [`STREAMS`].
    pub outputs: [Option<PathBuf>; 2],
}

impl Siblings {
    /// For `a.x`: `a.stdout`, or else `a.x.stdout`.
    pub fn of(file: &Path) -> Self {
        let find = |extension: &str| {
            let longer = PathBuf::from(format!("{}.{extension}", file.display()));
            [file.with_extension(extension), longer]
                .into_iter()
                .find(|it| it.symlink_metadata().is_ok())
        };
        Self { stdin: find("stdin"), outputs: STREAMS.map(find) }
    }

    pub fn has_outputs(&self) -> bool {
        self.outputs.iter().any(Option::is_some)
    }

    /// Whether they hold any text. One that cannot be read counts, so that comparing it reports the
    /// error.
    pub fn has_message(&self) -> bool {
        self.outputs
            .iter()
            .flatten()
            .any(|path| !read(path).is_ok_and(|text| text.trim().is_empty()))
    }
}

pub fn read(path: &Path) -> Result<String, String> {
    let text = files::read_text(path)
        .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    Ok(normalized(&text))
}

/// With no byte-order mark, and every line ended in the same way.
pub fn normalized(text: &str) -> String {
    let mut tidied = String::with_capacity(text.len() + 1);
    for line in without_bom(text).lines() {
        tidied.push_str(line.trim_end_matches('\r'));
        tidied.push('\n');
    }
    tidied
}

/// Puts `name` for `path` and for its real path, with `/` in the rest of each path that it starts.
pub fn abbreviate(text: &str, path: &Path, name: &str) -> String {
    let real = crate::sys::real_path(path).unwrap_or_else(|_| path.into());
    let mut spellings = [real.to_string_lossy(), path.to_string_lossy()];
    sorting::sort_by_key(&mut spellings, |spelling| usize::MAX - spelling.len());
    spellings.iter().fold(text.into(), |text: String, spelling| {
        let mut pieces = text.split(&**spelling);
        let mut short = String::from(pieces.next().unwrap_or_default());
        for piece in pieces {
            if piece
                .starts_with(|letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '-'))
            {
                short.extend([spelling, piece]);
            } else {
                let (below, rest) =
                    piece.split_at(piece.find(char::is_whitespace).unwrap_or(piece.len()));
                short.extend([name, &below.replace(path::MAIN_SEPARATOR, "/"), rest]);
            }
        }
        short
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_name_of_the_folder_is_abbreviated() {
        let short = abbreviate("/no/t/a.x:1 in /no/t, not /no/t2/b", Path::new("/no/t"), "$DIR");
        assert_eq!(short, "$DIR/a.x:1 in $DIR, not /no/t2/b");
    }
}
