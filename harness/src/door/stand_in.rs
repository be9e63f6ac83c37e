//! `cargo verdicts` answers, and works, for each target that was not built with verdicts.

use std::path::PathBuf;

use crate::entry::inquiry::{self, Answer, Question};
use crate::entry::site::{self, Site};
use crate::lasting::lasting;
use crate::registry::{Build, Main};
use crate::wire::{Wire, wire};
use crate::worker::protocol::Guest;

/// What `main!` would have known.
pub struct StandIn {
    /// The test binary, or the library if only its doctests are wanted.
    pub artifact: PathBuf,
    pub guest: Option<Guest>,
    pub manifest_dir: PathBuf,
    pub features: Vec<&'static str>,
    pub triple: Option<&'static str>,
}
wire!(struct StandIn { artifact, guest, manifest_dir, features, triple });

/// Returns only if this process was not started by a run, to serve it.
pub fn serve_if_asked() {
    if inquiry::is_asked(&crate::entry::serve_if_worker()) {
        crate::sys::exit(inquiry::answer(&mut |question, mut rest| {
            StandIn::take(&mut rest).ok_or("the question names no target")?.respond(question)
        }));
    }
}

impl StandIn {
    fn respond(self, question: Question) -> Result<Answer, String> {
        let main = Main {
            options: "",
            filter: None,
            doctests: false,
            features: lasting(self.features.leak()),
            triple: self.triple,
            manifest_dir: lasting(Box::leak(self.manifest_dir.into_boxed_path())),
            build: Build::default(),
            builtin_tests: true,
            package: None,
            bin_name: None,
            has_tmpdir: false,
            module: lasting(question.target.name.replace('-', "_").leak()),
            file: "",
            hooks: None,
        };
        let mut site = Site::pooled(&main)?;
        (site.state_dir, site.profile) = site::folders_of(&self.artifact, self.triple);
        let mut survey = question.survey(&main, &site)?;
        survey.native = false;
        if let [Guest::Doctests(doctests)] = &mut survey.guests[..] {
            doctests.executable = self.artifact;
        }
        survey.guests.extend(self.guest);
        survey.reply()
    }
}
