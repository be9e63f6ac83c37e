//! Says what became of each target, and what that means for the project's other jobs.

use cargo_metadata::Package;
use cargo_metadata::semver::Version;

use super::baseline::Baseline;
use super::decisions::{Decision, Decisions};
use super::origin::Origin;
use super::plan::Plan;
use crate::project::Project;

const REJECTS_FLAGS: &str = "\
libtest and rustdoc reject the flags that only verdicts has, such as --xml. While any target is on \
them, use `cargo verdicts run`, or variables such as VERDICTS_XML";

const FAILS_CHECK: &str = "\
`cargo verdicts check` fails on a target that stays on libtest, unless Cargo.toml gives it \
`harness = true`";

const MINIMUM: &str = env!("CARGO_PKG_RUST_VERSION");
/// The first Rust whose cargo reads a manifest of edition 2024.
const READS_OUR_MANIFESTS: Version = Version::new(1, 85, 0);

/// With no baseline, nothing was built or changed.
pub fn render(
    project: &Project,
    origin: &Origin,
    decisions: &Decisions,
    plan: &Plan,
    baseline: Option<&Baseline>,
) -> String {
    let (mut lines, mut has_leftovers) = (String::new(), false);
    let mut adopters: Vec<&Package> = Vec::new();
    for (&index, decision) in decisions {
        let target = &project.targets[index];
        let mut text = outcome(decision, baseline.map(|baseline| baseline.count(index)));
        let keeps_rustdoc = target.described.doctest && !target.uses_libtest();
        if keeps_rustdoc {
            text += "; its doctests stay on rustdoc";
        }
        has_leftovers |=
            keeps_rustdoc || matches!(decision, Decision::Left(_) | Decision::KeepsLibtest);
        lines += &format!("{target}: {}\n", text.replace('\n', "\n    "));
        if matches!(decision, Decision::Converted(_)) && !target.depends_on_verdicts() {
            adopters.push(&target.package);
        }
    }
    adopters.dedup_by_key(|package| &package.id);

    let mut all = plan.notes.clone();
    for setting in baseline.into_iter().flat_map(|baseline| baseline.gaps(decisions)) {
        all.push(format!(
            "some of {} did not compile with {} before either, so that was not compared. \
             Where it compiles, run `cargo verdicts check` with those features",
            setting.package.name,
            setting.describe()
        ));
    }
    all.extend(has_leftovers.then(|| REJECTS_FLAGS.into()));
    let has_left = decisions.values().any(|it| matches!(it, Decision::Left(_)));
    all.extend(has_left.then(|| FAILS_CHECK.into()));
    all.extend(old_compilers(&adopters, origin));
    all.extend(publishing(&adopters).filter(|_| !origin.is_registry()));
    lines + &notes(&all)
}

fn outcome(decision: &Decision, count: Option<usize>) -> String {
    match (decision, count) {
        (Decision::SetUpAlready, _) => "set up already".into(),
        (Decision::OwnHarness, _) => "stays on a harness of its own".into(),
        (Decision::KeepsLibtest, _) => "stays on libtest: it has `harness = true`".into(),
        (Decision::Left(reason), _) => format!("stays on libtest: {}", reason.trim_end()),
        (Decision::HelpersOnly, _) => {
            "holds only helpers for other targets, so `test = false`".into()
        }
        (Decision::Converted(_), None) => "to be converted".into(),
        (Decision::Converted(_), Some(0)) => "converted; it has no tests here".into(),
        (Decision::Converted(_), Some(1)) => "converted, with the same 1 test".into(),
        (Decision::Converted(_), Some(count)) => format!("converted, with the same {count} tests"),
    }
}

fn old_compilers(packages: &[&Package], origin: &Origin) -> Option<String> {
    let versions = packages.iter().filter_map(|it| Some((it.rust_version.as_ref()?, &it.name)));
    let (oldest, name) = versions.min()?;
    if *oldest >= Version::parse(&format!("{MINIMUM}.0")).ok()? {
        return None;
    }
    let builds = if origin.is_registry() || *oldest >= READS_OUR_MANIFESTS {
        "`cargo check` and `cargo build` work there as before"
    } else {
        "With --path or --git, not even `cargo check` works in this workspace before Rust 1.85, \
         whose cargo is the first to read our manifests; with verdicts from the registry it does"
    };
    Some(format!(
        "{name} supports Rust {}.{}, and verdicts needs {MINIMUM}, so a job that builds the tests \
         with an older Rust now fails. {builds}. To go on testing there, use `init --undo`, and \
         then `cargo verdicts run`, which needs no edits",
        oldest.major, oldest.minor
    ))
}

fn publishing(packages: &[&Package]) -> Option<String> {
    let published =
        packages.iter().filter(|it| it.publish.as_ref().is_none_or(|to| !to.is_empty()));
    let names: Vec<_> = published.map(|it| it.name.as_str()).collect();
    (!names.is_empty()).then(|| {
        format!(
            "`cargo publish` drops a dev-dependency that has no `version`, so the tests of {} will \
             not compile from the published crate. Give `verdicts` a `version` before you publish",
            names.join(", ")
        )
    })
}

pub fn notes(notes: &[String]) -> String {
    notes.iter().map(|note| format!("note: {note}.\n")).collect()
}

/// The diff, if there is one, and then the summary.
pub fn join(diff: &str, summary: &str) -> String {
    if diff.is_empty() { summary.into() } else { format!("{diff}\n{summary}") }
}
