//! `cargo verdicts` answers, and works, for each target that was not built with verdicts.

use std::path::PathBuf;

use verdicts::__private::DOCTESTS;
use verdicts_core::driver::Driver;
use verdicts_core::lasting::lasting;
use verdicts_core::model::Source;
use verdicts_core::registry::Build;
use verdicts_core::wire::{Wire, wire};
use verdicts_drivers::{Doctests, Libtest, Opaque};
use verdicts_runner::entry::Main;
use verdicts_runner::entry::inquiry::{self, Answer, Question};
use verdicts_runner::entry::site::{self, Site};
use verdicts_runner::worker::protocol::Guest;

/// A test binary that does not run as workers: the program to start, and its first arguments.
pub enum Foreign {
    /// One that takes libtest's flags.
    Libtest(PathBuf, Vec<String>),
    /// One that is a single test, judged by its exit code.
    Opaque(PathBuf, Vec<String>),
}
wire!(enum Foreign { 0 => Libtest(path, arguments), 1 => Opaque(path, arguments) });

fn open(guest: &Guest) -> Box<dyn Driver> {
    if guest.source() != Source::FOREIGN {
        return (DOCTESTS.open)(guest);
    }
    match guest.settings() {
        Foreign::Libtest(path, arguments) => Box::new(Libtest::new(path).args(arguments)),
        Foreign::Opaque(path, arguments) => Box::new(Opaque(path, arguments)),
    }
}

/// What `main!` would have known.
pub struct StandIn {
    /// The test binary, or the library if only its doctests are wanted.
    pub artifact: PathBuf,
    pub guest: Option<Foreign>,
    pub has_doctests: bool,
    pub manifest_dir: PathBuf,
    pub features: Vec<&'static str>,
    pub triple: Option<&'static str>,
}
wire!(struct StandIn { artifact, guest, has_doctests, manifest_dir, features, triple });

/// Returns only if this process was not started by a run, to serve it.
pub fn serve_if_asked() {
    if inquiry::is_asked(&verdicts_runner::entry::serve_if_worker(Some(open))) {
        verdicts_core::sys::exit(inquiry::answer(&mut |question, mut rest| {
            StandIn::take(&mut rest).ok_or("the question names no target")?.respond(question)
        }));
    }
}

impl StandIn {
    fn respond(self, question: Question) -> Result<Answer, String> {
        let main = Main {
            options: "",
            filter: None,
            doctests: self.has_doctests.then_some(DOCTESTS),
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
        let mut site = Site::pooled(&main);
        (site.state_dir, site.profile) = site::folders_of(&self.artifact, self.triple);
        let mut survey = question.survey(&main, &site)?;
        survey.native = false;
        if let [guest] = &mut survey.guests[..] {
            let doctests = Doctests { artifact: self.artifact, ..guest.settings() };
            *guest = Guest::new(Source::DOCTESTS, &doctests);
        }
        survey.guests.extend(self.guest.map(|foreign| Guest::new(Source::FOREIGN, &foreign)));
        survey.reply()
    }
}
