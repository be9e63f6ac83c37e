//! Joins the runner with the driver of doctests, which it does not know.

use verdicts_core::model::Source;
use verdicts_core::wire::Wire;
use verdicts_drivers::{Doctests, Launch};
use verdicts_runner::entry::inquiry::Due;
use verdicts_runner::entry::survey::Survey;
use verdicts_runner::entry::{DoctestDriver, Told};
use verdicts_runner::options::SelectionOptions;
use verdicts_runner::worker::protocol::Guest;

#[doc(hidden)]
pub const DOCTESTS: DoctestDriver = DoctestDriver {
    mount,
    are_due: |guest| guest.settings::<Doctests>().are_due(),
    open: |guest| guest.settings::<Doctests>().driver(),
};

#[doc(hidden)]
pub fn doctests_if(are_wanted: bool) -> Option<DoctestDriver> {
    are_wanted.then_some(DOCTESTS)
}

fn mount(Survey { main, site, options, .. }: &Survey, told: Option<Told>) -> Guest {
    let SelectionOptions { filters, under, include, .. } = &options.selection;
    let are_named = filters.iter().chain(under).chain(include).any(|it| it.starts_with("doctests"));
    let target_dir = site.state_dir.as_ref().and_then(|folder| folder.parent());
    let doctests = Doctests {
        manifest_dir: main.manifest_dir.into(),
        features: main.features.iter().map(|&feature| feature.into()).collect(),
        triple: main.triple.map(Into::into),
        artifact: site.executable.path().into(),
        folders: target_dir.map(|folder| (folder.into(), site.profile.clone())),
        cache: site.scratch_dir().join("doctests"),
        threads: options.running.threads,
        launch: told.and_then(|(mut bytes, _)| Launch::take(&mut bytes)),
        are_wanted: are_named || matches!(told, Some((_, Due::Yes))),
    };
    Guest::new(Source::DOCTESTS, &doctests)
}
