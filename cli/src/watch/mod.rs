//! `watch`: `run --changed` on every save.

mod keys;
mod runs;
mod saves;
mod scope;
mod tree;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Error, Result};
use verdicts_runner::options::{Action, Options};

use crate::cargo::Config;
use crate::changed::digests::Digests;
use crate::run::{self, Arguments, Extent};
use crate::session::parse_options;
use crate::sys::Keyboard;
use crate::{interrupt, sys};
use keys::{Keys, Request};
use runs::Runs;
use saves::Saves;
use scope::Scope;
use tree::{Hint, Tree};

/// A save is several events. It is over after so long without one, or so long in all.
const QUIET: Duration = Duration::from_millis(10);
const LONGEST_SAVE: Duration = Duration::from_millis(50);
/// How often signals are looked for while nothing runs.
const IDLE_POLL: Duration = Duration::from_millis(50);

enum Message {
    Files(Hint),
    Key(u8),
}

struct Watch {
    arguments: Arguments,
    options: Options,
    root: PathBuf,
    messages: Receiver<Message>,
    /// Until stdin is being read.
    key_sender: Option<Sender<Message>>,
    keyboard: Option<Keyboard>,
    keys: Keys,
    tree: Tree,
    saves: Saves,
    runs: Runs,
    filter: Option<String>,
    is_quitting: bool,
}

/// `words` are those that `arguments` were read from.
pub fn run(arguments: Arguments, words: Vec<OsString>) -> Result<ExitCode> {
    // Options that are wrong would be so on every save.
    let configured = Config::load(&arguments.general.config).map(|config| config.variables());
    let options = parse_options(arguments.harness_options(), &configured.unwrap_or_default())
        .map_err(Error::msg)?;
    if matches!(options.action, Action::Help | Action::Version) {
        return run::run(arguments);
    }
    let scope = Scope::read(&arguments, &options).or_else(|_| Scope::guess(&arguments))?;
    let (sender, messages) = mpsc::channel();
    let key_sender = Some(sender.clone());
    let tell = move |hint| drop(sender.send(Message::Files(hint)));
    let mut watch = Watch {
        tree: Tree::new(Digests::load(&scope.state_dir), tell)?,
        runs: Runs::new(words)?,
        root: scope.root.clone(),
        keyboard: None,
        keys: Keys::default(),
        saves: Saves::default(),
        filter: None,
        is_quitting: false,
        arguments,
        options,
        messages,
        key_sender,
    };
    watch.adopt(scope)?;
    watch.run()
}

impl Watch {
    fn run(&mut self) -> Result<ExitCode> {
        let suspension = Arc::new(AtomicBool::new(false));
        sys::note_suspension(Arc::clone(&suspension))?;
        interrupt::defer()?;
        self.open_keyboard();
        self.start(Extent::Changed, &format!("watching {}", self.root.display()))?;
        let mut code = ExitCode::SUCCESS;
        while !self.is_quitting || self.runs.is_running() {
            if let Some(signalled) = interrupt::take_exit_code() {
                code = signalled;
                self.quit();
            }
            if suspension.swap(false, Ordering::Relaxed) {
                self.keyboard = None;
                self.runs.pause(true);
                sys::suspend();
                self.runs.pause(false);
            }
            self.open_keyboard();
            let was_running = self.runs.is_running();
            let ended = self.runs.poll()?;
            if ended.is_some() {
                // Its last writes would otherwise be taken for saves.
                self.tree.await_hints();
            }
            let is_replaced = self.listen(was_running)?;
            if let Some(status) = ended.filter(|_| !is_replaced) {
                self.conclude(status)?;
            }
            self.tree.add_roots(self.runs.take_inputs())?;
        }
        Ok(code)
    }

    fn adopt(&mut self, Scope { root, mut packages, outputs, .. }: Scope) -> Result<()> {
        self.tree.outputs = Arc::new(outputs);
        packages.push(root);
        self.tree.add_roots(packages)
    }

    /// Does nothing while this is a job in the background.
    fn open_keyboard(&mut self) {
        self.keyboard = self.keyboard.take().or_else(Keyboard::open);
        if let Some(sender) = self.key_sender.take_if(|_| self.keyboard.is_some()) {
            thread::spawn(move || {
                let mut keys = io::stdin().lock().bytes().map_while(Result::ok);
                keys.try_for_each(|key| sender.send(Message::Key(key)))
            });
        }
    }

    /// Acts on what comes within a moment. Returns whether that has started or cancelled a run.
    fn listen(&mut self, is_running: bool) -> Result<bool> {
        let (mut hints, mut is_replaced) = (Vec::new(), false);
        let mut next = self.messages.recv_timeout(if is_running { QUIET } else { IDLE_POLL });
        let began = Instant::now();
        while let Ok(message) = next {
            match message {
                Message::Files(hint) => hints.push(hint),
                Message::Key(key) => is_replaced |= self.press(key)?,
            }
            let is_late = began.elapsed() > LONGEST_SAVE;
            next = self.messages.recv_timeout(if is_late { Duration::ZERO } else { QUIET });
        }
        let changes = self.tree.changes(hints)?;
        let has_manifest = changes.iter().any(|change| change.path.ends_with("Cargo.toml"));
        if let Some(saved) = self.saves.judge(changes, is_running) {
            self.start_for(&saved)?;
            is_replaced = true;
        }
        if has_manifest && let Ok(scope) = Scope::read(&self.arguments, &self.options) {
            self.adopt(scope)?;
        }
        Ok(is_replaced)
    }

    /// Returns whether the key means anything.
    fn press(&mut self, key: u8) -> Result<bool> {
        let Some(request) = self.keys.press(key) else { return Ok(false) };
        match request {
            Request::Run(Extent::All) => self.start(Extent::All, "running all")?,
            Request::Run(Extent::Failed) => self.start(Extent::Failed, "running failures")?,
            Request::Run(Extent::Changed) => self.start(Extent::Changed, "running")?,
            Request::Prompt(typed) => {
                self.runs.cancel();
                if self.keyboard.as_ref().is_some_and(Keyboard::is_silent) {
                    let _ = write!(io::stderr(), "{}filter: {typed}", erase_line());
                }
            }
            Request::Filter(filter) => {
                self.filter = Some(filter);
                self.start(Extent::Changed, "running")?;
            }
            Request::Quit => self.quit(),
        }
        Ok(true)
    }

    fn quit(&mut self) {
        if std::mem::replace(&mut self.is_quitting, true) {
            self.runs.hurry();
        }
        self.runs.cancel();
    }

    fn start_for(&mut self, saved: &Path) -> Result<()> {
        self.start(Extent::Changed, &format!("{} changed", self.shown(saved)))
    }

    fn start(&mut self, extent: Extent, why: &str) -> Result<()> {
        if self.is_quitting {
            return Ok(());
        }
        let filter = self.filter.iter().filter(|it| !it.is_empty());
        let filter: String = filter.map(|filter| format!(", with the filter `{filter}`")).collect();
        say(&format!("{}\n[watch] {why}{filter}", erase_line()));
        self.runs.start(extent, self.filter.as_deref())
    }

    fn conclude(&mut self, status: ExitStatus) -> Result<()> {
        let settled = std::mem::take(&mut self.saves.settled);
        if let Some(first) = settled.first() {
            let others = if settled.len() > 1 { " and others" } else { "" };
            let first = self.shown(first);
            say(&format!("[watch] every run writes {first}{others}, which starts no more of them"));
        }
        if let Some(saved) = self.saves.finish() {
            return self.start_for(&saved);
        }
        let result = if status.success() { "passed" } else { "FAILED" };
        say(&format!("[watch] {result}; waiting for a save ({})", keys::HELP));
        Ok(())
    }

    fn shown(&self, path: &Path) -> String {
        let name = path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy();
        name.replace(char::is_control, "?")
    }
}

/// Of a progress bar or a prompt.
fn erase_line() -> &'static str {
    if io::stderr().is_terminal() { "\r\x1b[K" } else { "" }
}

/// The terminal may have been closed, and the run in hand must still be seen to its end.
fn say(line: &str) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}
