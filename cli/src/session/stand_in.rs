//! For a target that was not built with verdicts, the CLI answers the list request and is the
//! worker.

use std::path::PathBuf;

use verdicts::__private::DOCTESTS;
use verdicts_core::driver::Driver;
use verdicts_core::leak::keep_reachable;
use verdicts_core::model::Source;
use verdicts_core::registry::Build;
use verdicts_core::wire::{Wire, wire};
use verdicts_drivers::{Doctests, Libtest, Opaque};
use verdicts_runner::entry::Main;
use verdicts_runner::entry::environment::{self, Environment};
use verdicts_runner::entry::list_request::{self, ListRequest, ListResponse};
use verdicts_runner::worker::protocol::BuiltInDriver;

/// A test binary that does not run as workers: the program to start, and its first arguments.
pub enum Foreign {
    /// One that takes libtest's flags.
    Libtest(PathBuf, Vec<String>),
    /// One that is a single test, judged by its exit code.
    Opaque(PathBuf, Vec<String>),
}
wire!(enum Foreign { 0 => Libtest(path, arguments), 1 => Opaque(path, arguments) });

fn open(built_in: &BuiltInDriver) -> Box<dyn Driver> {
    if built_in.source() != Source::FOREIGN {
        return (DOCTESTS.open)(built_in);
    }
    match built_in.settings() {
        Foreign::Libtest(path, arguments) => Box::new(Libtest::new(path).args(arguments)),
        Foreign::Opaque(path, arguments) => Box::new(Opaque(path, arguments)),
    }
}

/// What `main!` would have known.
pub struct StandIn {
    /// The test binary, or the library if only its doctests are wanted.
    pub artifact: PathBuf,
    pub built_in: Option<Foreign>,
    pub has_doctests: bool,
    pub manifest_dir: PathBuf,
    pub features: Vec<&'static str>,
    pub triple: Option<&'static str>,
}
wire!(struct StandIn { artifact, built_in, has_doctests, manifest_dir, features, triple });

/// Returns only if this process was not started by a run, to serve it.
pub fn serve_if_asked() {
    if list_request::is_asked(&verdicts_runner::entry::serve_if_worker(Some(open))) {
        verdicts_core::sys::exit(list_request::answer(&mut |request, mut rest| {
            StandIn::take(&mut rest).ok_or("the request names no target")?.respond(request)
        }));
    }
}

impl StandIn {
    fn respond(self, request: ListRequest) -> Result<ListResponse, String> {
        let main = Main {
            options: "",
            filter: None,
            doctests: self.has_doctests.then_some(DOCTESTS),
            features: keep_reachable(self.features.leak()),
            triple: self.triple,
            manifest_dir: keep_reachable(Box::leak(self.manifest_dir.into_boxed_path())),
            build: Build::default(),
            builtin_tests: true,
            package: None,
            bin_name: None,
            has_tmpdir: false,
            module: keep_reachable(request.target.name.replace('-', "_").leak()),
            file: "",
            hooks: None,
        };
        let mut environment = Environment::pooled(&main);
        (environment.state_dir, environment.profile) =
            environment::folders_of(&self.artifact, self.triple);
        let mut discovery = request.discover(&main, &environment)?;
        discovery.native = false;
        if let [built_in] = &mut discovery.built_in_drivers[..] {
            let doctests = Doctests { artifact: self.artifact, ..built_in.settings() };
            *built_in = BuiltInDriver::new(Source::DOCTESTS, &doctests);
        }
        discovery
            .built_in_drivers
            .extend(self.built_in.map(|foreign| BuiltInDriver::new(Source::FOREIGN, &foreign)));
        discovery.reply()
    }
}
