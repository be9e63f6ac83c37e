//! What stdout can show: colour, links and a progress bar.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use termcolor::{Ansi, Color as Hue, ColorChoice, ColorSpec, StandardStream, WriteColor};

use super::text::{self, put};
use crate::model::{Location, Outcome, Verdict};
use crate::options::Color;

#[derive(Clone, Default)]
pub struct Style {
    pub colour: bool,
    /// Whether stdout is a terminal that obeys escape sequences.
    pub interactive: bool,
    /// Where relative source paths start.
    pub root: PathBuf,
}

impl Style {
    pub fn of_stdout(choice: Color, root: &Path) -> Self {
        // termcolor knows NO_COLOR, and turns escape sequences on in a Windows console.
        let takes = |choice| {
            let stream = StandardStream::stdout(choice);
            stream.supports_color() && !stream.is_synchronous()
        };
        let interactive = io::stdout().is_terminal()
            && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
            && takes(ColorChoice::Always);
        let colour = match choice {
            Color::Always => true,
            Color::Never => false,
            Color::Auto => interactive && takes(ColorChoice::Auto),
        };
        Self { colour, interactive, root: root.to_owned() }
    }

    pub fn has_links(&self) -> bool {
        self.colour && self.interactive
    }

    pub fn paint(&self, hue: Hue, text: &str) -> String {
        if !self.colour {
            return text.to_owned();
        }
        let mut painted = Ansi::new(Vec::new());
        // Writing to a `Vec` cannot fail.
        let _ = painted.set_color(ColorSpec::new().set_fg(Some(hue)).set_reset(false));
        painted.get_mut().extend_from_slice(text.as_bytes());
        let _ = painted.reset();
        String::from_utf8_lossy(painted.get_ref()).into_owned()
    }

    pub fn location(&self, location: &Location) -> String {
        self.link(Path::new(&*location.file), &location.to_string())
    }

    pub fn path(&self, path: &Path) -> String {
        self.link(path, &path.to_string_lossy())
    }

    /// `label`, as an OSC 8 link to `path` where that can be shown.
    fn link(&self, path: &Path, label: &str) -> String {
        let (label, path) = (text::inline(label), self.root.join(path));
        if !self.has_links() || !path.is_absolute() {
            return label;
        }
        let mut address = String::new();
        for byte in path.to_string_lossy().trim_start_matches('/').bytes() {
            match byte {
                _ if std::path::is_separator(byte.into()) => address.push('/'),
                b'-' | b'.' | b'_' | b':' => address.push(byte.into()),
                _ if byte.is_ascii_alphanumeric() => address.push(byte.into()),
                _ => put!(address, "%{byte:02X}"),
            }
        }
        format!("\x1b]8;;file:///{address}\x1b\\{label}\x1b]8;;\x1b\\")
    }
}

pub fn hue_of_verdict(verdict: &Verdict) -> Hue {
    if verdict.fails_run() { Hue::Red } else { hue(verdict.outcome) }
}

pub fn hue(outcome: Outcome) -> Hue {
    use Outcome::*;
    match outcome {
        Pass => Hue::Green,
        Fast | Slow | Tolerable | Xfail | FlakyPass | FlakyFail | WipPass => Hue::Cyan,
        Skip | Missing | Cancelled | Unavailable => Hue::Yellow,
        Fail | WipFail | Upass | Timeout | SetupFail | CompileFail => Hue::Red,
    }
}
