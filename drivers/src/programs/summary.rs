//! How a program counts in its suite's summary.

use super::source::{self, Source};
use crate::message::{Message, send};
use crate::model::Tallies;

/// How a program fell short. Of several, the first here decides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Miss {
    /// It should have failed, and exited with 0.
    Succeeded,
    /// It crashed, gave the wrong code, ran out of time or never ran.
    Other,
    Output,
}

/// Replaces what was counted before.
pub fn count(source: &Source, miss: Option<Miss>) {
    let (fails, passes) = (source.should_fail, !source.should_fail);
    let rows = [
        ("Expected Passes", passes),
        ("Expected Failures", fails),
        ("Actual Passes", passes && miss.is_none()),
        ("Actual Failures", fails && miss.is_none()),
        ("Unexpected Passes", miss == Some(Miss::Succeeded)),
        ("Unexpected Failures", passes && miss.is_some()),
        ("Wrong Messages", fails && miss == Some(Miss::Output)),
        ("Failed Otherwise", fails && miss == Some(Miss::Other)),
        ("Exit Code Only", passes && source.expects_only_a_code),
    ];
    let group = format!("{}s", source::kind(source.file));
    send(Message::Tallied(Tallies::new(&group, &rows.map(|(label, holds)| (label, holds.into())))));
}
