//! Joins the runner with the driver of doctests, which it does not know.

use verdicts_core::cargo::Launch;
use verdicts_core::model::Source;
use verdicts_core::wire::Wire;
use verdicts_drivers::Doctests;
use verdicts_runner::entry::discovery::Discovery;
use verdicts_runner::entry::list_request::Due;
use verdicts_runner::entry::{DoctestDriver, Told};
use verdicts_runner::options::SelectionOptions;
use verdicts_runner::worker::protocol::BuiltInDriver;

#[doc(hidden)]
pub const DOCTESTS: DoctestDriver = DoctestDriver {
    mount,
    are_due: |built_in| built_in.settings::<Doctests>().are_due(),
    open: |built_in| built_in.settings::<Doctests>().driver(),
};

#[doc(hidden)]
pub fn doctests_if(are_wanted: bool) -> Option<DoctestDriver> {
    are_wanted.then_some(DOCTESTS)
}

fn mount(
    Discovery { main, environment, options, .. }: &Discovery,
    told: Option<Told>,
) -> BuiltInDriver {
    let SelectionOptions { filters, under, include, .. } = &options.selection;
    let are_named = filters.iter().chain(under).chain(include).any(|it| it.starts_with("doctests"));
    let doctests = Doctests {
        manifest_dir: main.manifest_dir.into(),
        features: main.features.iter().map(|&feature| feature.into()).collect(),
        triple: main.triple.map(Into::into),
        artifact: environment.executable.path().into(),
        folders: environment
            .target_dir()
            .map(|folder| (folder.into(), environment.profile.clone())),
        cache: environment.scratch_dir().join("doctests"),
        threads: options.running.threads,
        launch: told.and_then(|(mut bytes, _)| Launch::take(&mut bytes)),
        are_wanted: are_named || matches!(told, Some((_, Due::Yes))),
    };
    BuiltInDriver::new(Source::DOCTESTS, &doctests)
}
