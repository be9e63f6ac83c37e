//! Says what became of each target.

use super::baseline::Baseline;
use super::decisions::{Decision, Decisions};
use super::plan::Plan;
use crate::project::Project;

const REJECTS_FLAGS: &str = "\
libtest and rustdoc reject the flags that only verdicts has, such as --xml. While any target is on \
them, use `cargo verdicts run`, or variables such as VERDICTS_XML.";

/// With no baseline, nothing was built or changed.
pub fn render(
    project: &Project,
    decisions: &Decisions,
    plan: &Plan,
    baseline: Option<&Baseline>,
) -> String {
    let mut lines = Vec::new();
    let mut has_leftovers = false;
    for (&index, decision) in decisions {
        let target = &project.targets[index];
        let mut text = match (decision, baseline.map(|baseline| baseline.count(index))) {
            (Decision::SetUpAlready, _) => "set up already".into(),
            (Decision::OwnHarness, _) => "stays on a harness of its own".into(),
            (Decision::Left(reason), _) => format!("stays on libtest: {}", reason.trim_end()),
            (Decision::HelpersOnly, _) => {
                "holds only helpers for other targets, so `test = false`".into()
            }
            (Decision::Converted(_), None) => "to be converted".into(),
            (Decision::Converted(_), Some(0)) => "converted; it has no tests here".into(),
            (Decision::Converted(_), Some(1)) => "converted, with the same 1 test".into(),
            (Decision::Converted(_), Some(count)) => {
                format!("converted, with the same {count} tests")
            }
        };
        let keeps_rustdoc = target.described.doctest && !target.uses_libtest;
        if keeps_rustdoc {
            text += "; its doctests stay on rustdoc";
        }
        has_leftovers |= keeps_rustdoc || matches!(decision, Decision::Left(_));
        lines.push(format!("{target}: {}", text.replace('\n', "\n    ")));
    }
    for (index, note) in &plan.notes {
        lines.push(format!("note: {} {note}.", project.targets[*index]));
    }
    for setting in baseline.into_iter().flat_map(|baseline| baseline.gaps(decisions)) {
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
