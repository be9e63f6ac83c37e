//! The files that one try at a test saves for the reports.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::{fs, io};

use super::Settings;

#[derive(Default)]
pub struct Attachments {
    folder: Option<PathBuf>,
    /// In lower case.
    files: HashSet<String>,
}

impl Attachments {
    pub fn save(
        &mut self,
        settings: &Settings,
        test: &str,
        name: &str,
        bytes: &[u8],
    ) -> io::Result<PathBuf> {
        let folder = match &self.folder {
            Some(folder) => folder,
            None => self.folder.insert(make_folder(settings, test)?),
        };
        let mut file = file_name(name);
        while !self.files.insert(file.to_lowercase()) {
            file = format!("{}-{file}", self.files.len() + 1);
        }
        let path = folder.join(file);
        fs::write(&path, bytes).and(Ok(path))
    }
}

/// Each try has its own folder, since reports link to them all. Those of earlier runs are removed.
fn make_folder(settings: &Settings, test: &str) -> io::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    (settings.target.id(), test).hash(&mut hasher);
    let parent = format!("{}-{:016x}", file_name(test), hasher.finish());
    let parent = settings.state_dir.join("attachments").join(parent);
    fs::create_dir_all(&parent)?;

    let (prefix, mut tries) = (format!("{:x}-", settings.run), 0);
    for entry in fs::read_dir(&parent)?.flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()) {
            tries += 1;
        } else {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    loop {
        tries += 1;
        let folder = parent.join(format!("{prefix}{tries}"));
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            made => return made.and(Ok(folder)),
        }
    }
}

/// The end of `name`, where the extension is, as a short file name that stays in its folder.
pub fn file_name(name: &str) -> String {
    const LONGEST: usize = 40;
    let safe = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '.' | '-');
    let whole: String =
        name.chars().map(|letter| if safe(letter) { letter } else { '_' }).collect();
    match whole[whole.len().saturating_sub(LONGEST)..].trim_matches('.') {
        end if end.is_empty() || crate::sys::is_device_name(end) => format!("_{end}"),
        end => end.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::file_name;

    #[test]
    fn file_names_are_short_and_stay_in_their_folder() {
        assert_eq!(file_name("../../é/a b.png"), "_..___a_b.png");
        assert_eq!(["Nul.txt", "com1", "null"].map(file_name), ["_Nul.txt", "_com1", "null"]);
        assert_eq!([file_name(".."), file_name("")], ["_", "_"]);
        assert_eq!(file_name(&("x".repeat(300) + ".log")), "x".repeat(36) + ".log");
    }
}
