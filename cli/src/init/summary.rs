//! Says what became of each target.

use super::plan::{Fate, Fates, Plan};
use super::proof::Baseline;
use crate::project::Project;

const REJECTS_FLAGS: &str = "\
libtest and rustdoc reject the flags that only verdicts has, such as --xml. While any target is on \
them, use `cargo verdicts run`, or variables such as VERDICTS_XML.";

/// With no baseline, nothing was built or changed.
pub fn render(project: &Project, fates: &Fates, plan: &Plan, proof: Option<&Baseline>) -> String {
    let mut lines = Vec::new();
    let mut has_leftovers = false;
    for (&index, fate) in fates {
        let target = &project.targets[index];
        let mut text = match (fate, proof.map(|baseline| baseline.count(index))) {
            (Fate::SetUpAlready, _) => "set up already".into(),
            (Fate::OwnHarness, _) => "stays on a harness of its own".into(),
            (Fate::Left(reason), _) => format!("stays on libtest: {}", reason.trim_end()),
            (Fate::Retired, _) => "holds only helpers for other targets, so `test = false`".into(),
            (Fate::Converted(_), None) => "to be converted".into(),
            (Fate::Converted(_), Some(0)) => "converted; it has no tests here".into(),
            (Fate::Converted(_), Some(1)) => "converted, with the same 1 test".into(),
            (Fate::Converted(_), Some(count)) => format!("converted, with the same {count} tests"),
        };
        let keeps_rustdoc = target.described.doctest && !target.uses_libtest;
        if keeps_rustdoc {
            text += "; its doctests stay on rustdoc";
        }
        has_leftovers |= keeps_rustdoc || matches!(fate, Fate::Left(_));
        lines.push(format!("{target}: {}", text.replace('\n', "\n    ")));
    }
    for (index, note) in &plan.notes {
        lines.push(format!("note: {} {note}.", project.targets[*index]));
    }
    for setting in proof.into_iter().flat_map(|baseline| baseline.gaps(fates)) {
        lines.push(format!(
            "note: some of {} did not compile with {} before either, so that was not compared. \
             Where it compiles, run `cargo verdicts check` with those features.",
            setting.package.name,
            setting.describe()
        ));
    }
    if has_leftovers {
        lines.push(format!("note: {REJECTS_FLAGS}"));
    }
    lines.into_iter().map(|line| line + "\n").collect()
}
