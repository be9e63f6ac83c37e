//! The options that choose what of a workspace's history is shown, and how.

use verdicts_runner::history::{History, Store};
use verdicts_runner::options::{self, Format, Sources};
use verdicts_runner::{report, select};

pub struct HistoryView(options::Options);

impl HistoryView {
    pub fn new(arguments: Vec<std::ffi::OsString>) -> Result<Self, String> {
        let variable = &|name: &str| std::env::var_os(name);
        options::parse(Sources { defaults: "", arguments, variable, nested: true }).map(Self)
    }

    /// The value of `--history-dir`.
    pub fn directory(&self) -> Option<&std::path::Path> {
        self.0.history.directory.as_deref()
    }

    /// Prints what `--history` would for the store's binary, and returns whether it did. An empty
    /// table is left out, since a filter empties those of most targets.
    pub fn print(&self, store: &Store) -> Result<bool, String> {
        let history = store.history()?;
        let names = self.names(store, &history)?;
        if names.is_empty() && matches!(self.0.reports.format, Format::Pretty | Format::Terse) {
            return Ok(false);
        }
        report::history::print_names(&self.0, store, &history, &names).map(|()| true)
    }

    /// The names in `history` that the filters keep, in order.
    pub fn names(&self, store: &Store, history: &History) -> Result<Vec<&'static str>, String> {
        let mut options = self.0.clone();
        select::strip_prefixes(&mut options.selection, &store.target);
        report::history::names(&options, store, history, Vec::new())
    }
}
