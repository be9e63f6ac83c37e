//! The options that choose what of a workspace's history is shown, and how.

use verdicts_runner::history::{History, Store};
use verdicts_runner::options::{self, Sources};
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

    /// Prints what `--history` would for the store's binary.
    pub fn print(&self, store: &Store) -> Result<(), String> {
        report::history::print(&self.options_for(store), store, Vec::new())
    }

    /// The names in `history` that the filters keep, in order.
    pub fn names(&self, store: &Store, history: &History) -> Result<Vec<&'static str>, String> {
        report::history::names(&self.options_for(store), store, history, Vec::new())
    }

    fn options_for(&self, store: &Store) -> options::Options {
        let mut options = self.0.clone();
        select::strip_prefixes(&mut options.selection, &store.target);
        options
    }
}
