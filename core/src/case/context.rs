//! What a test can ask of the harness.

use std::collections::HashMap;
use std::future::poll_fn;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::{fmt, mem};

use super::attachments::Attachments;
use super::settings::{self, Settings};
use super::subtests::{self, Subtest};
use super::temp_dir::TempDir;
use super::{Returns, macros, say};
use crate::files;
use crate::locking::lock;
use crate::message::{Message, send};
use crate::model::{Attachment, Failure};
use crate::slot::{self, Owner};

type AtEnd = Box<dyn FnOnce() -> Result<(), Failure> + Send>;

/// The running test. A test, setup or teardown gets it by taking a `&Context`.
///
/// ```
/// fn round_trips(cx: &verdicts::Context) {
///     for text in ["", "plain", "naïve"] {
///         cx.subtest(format!("{} bytes", text.len()), || {
///             let file = cx.temp_dir().join("note");
///             std::fs::write(&file, text)?;
///             std::fs::read_to_string(file).map(|read| read == text)
///         });
///     }
/// }
/// ```
///
/// A per-worker or per-run setup has a context of its own, which lasts until its teardown.
#[derive(Clone)]
pub struct Context(Arc<State>);

struct State {
    name: String,
    settings: &'static Settings,
    /// Whose it is, whichever thread uses it.
    owner: Option<Owner>,
    temp_dir: OnceLock<TempDir>,
    /// False for that of a per-worker or per-run setup.
    is_test: bool,
    is_xfail: bool,
    attached: Mutex<Attachments>,
    drafts: Mutex<HashMap<PathBuf, String>>,
    at_end: Mutex<Vec<AtEnd>>,
}

impl Context {
    pub(crate) fn new(name: &str, is_xfail: bool) -> Self {
        Self::named(name, true, is_xfail)
    }

    pub(super) fn of_shared_setup(name: &str) -> Self {
        Self::named(name, false, false)
    }

    fn named(name: &str, is_test: bool, is_xfail: bool) -> Self {
        Self(Arc::new(State {
            name: name.to_owned(),
            settings: settings::get(),
            owner: if is_test { slot::owner_of_child() } else { slot::owner() },
            temp_dir: OnceLock::new(),
            is_test,
            is_xfail,
            attached: Mutex::default(),
            drafts: Mutex::default(),
            at_end: Mutex::default(),
        }))
    }

    /// The test's full name, such as `parser::tests::empty`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// An empty folder for this test alone, which no other user can enter.
    ///
    /// It is removed unless the test fails, and then it stays until the test next runs.
    #[track_caller]
    pub fn temp_dir(&self) -> &Path {
        if let Some(folder) = self.0.temp_dir.get() {
            return &folder.path;
        }
        let made = match TempDir::make(self.settings(), self.name()) {
            Ok(folder) => folder,
            Err(error) => macros::fail(format_args!("cannot make a temporary folder: {error}")),
        };
        match self.0.temp_dir.set(made) {
            // Said now, since a test that crashes gets no later chance.
            Ok(()) => say(format_args!(
                "temporary folder, kept on failure: {}",
                self.temp_dir().display()
            )),
            Err(lost_the_race) => lost_the_race.remove(),
        }
        self.temp_dir()
    }

    /// A small number that no other running test has, for choosing a port or a database.
    pub fn slot(&self) -> usize {
        self.0.owner.map_or(0, |owner| owner.slot.number.load(Relaxed))
    }

    /// Whether the run has `--display`, so that someone is watching and the test may plot.
    pub fn display(&self) -> bool {
        self.settings().display
    }

    /// The value of the last `--option key=value` with this key.
    pub fn option(&self, key: &str) -> Option<&str> {
        let options = &self.settings().user_options;
        options.iter().rfind(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// Saves a file, such as a log or a screenshot, for the reports to link to.
    ///
    /// It stays under `target/verdicts/` until a later run of the test replaces it.
    #[track_caller]
    pub fn attach(&self, name: impl AsRef<str>, bytes: impl AsRef<[u8]>) {
        self.save_attachment(name.as_ref(), bytes.as_ref());
    }

    #[track_caller]
    fn save_attachment(&self, name: &str, bytes: &[u8]) {
        let saved = lock(&self.0.attached).save(self.settings(), self.name(), name, bytes);
        match saved {
            Ok(path) => slot::acting_for(self.0.owner, || {
                send(Message::Attached(Attachment { name: name.to_owned(), path }));
            }),
            Err(error) => {
                let folder = self.settings().state_dir.display();
                macros::fail(format_args!("cannot attach {name:?} under {folder}: {error}"))
            }
        }
    }

    /// Runs a child of this test, reported as `test::name`. Returns false if it failed.
    ///
    /// Its failure fails the test, which still goes on. Subtests nest, and may return whatever
    /// [`Returns`] lists. A name that is used again gets a number: `name #2`.
    pub fn subtest<R: Returns>(&self, name: impl AsRef<str>, body: impl FnOnce() -> R) -> bool {
        let mut body = Some(body);
        let mut whole = || body.take().expect("called once")().into_ending();
        subtests::run(self.0.owner, name.as_ref(), &mut whole)
    }

    /// Like [`subtest`](Self::subtest), for a future. Several may be awaited at once, on any executor.
    ///
    /// ```
    /// async fn fetches(cx: &verdicts::Context) {
    ///     for page in ["index", "about"] {
    ///         cx.subtest_async(page, async { assert!(!page.is_empty()) }).await;
    ///     }
    /// }
    /// ```
    ///
    /// One that is dropped before it has finished, as by a timeout around it, is SKIP.
    pub async fn subtest_async<R: Returns>(
        &self,
        name: impl AsRef<str>,
        body: impl Future<Output = R>,
    ) -> bool {
        let mut subtest = Subtest::begin(self.0.owner, name.as_ref());
        let mut body = pin!(body);
        poll_fn(|task| subtest.step(&mut || body.as_mut().poll(task).map(R::into_ending))).await
    }

    pub(crate) fn settings(&self) -> &'static Settings {
        self.0.settings
    }

    /// Whether its files are to be rewritten. Those of a test that is known to be wrong hold what
    /// it should give one day.
    #[doc(hidden)]
    pub fn regenerates(&self) -> bool {
        self.settings().regenerate && !self.0.is_xfail
    }

    /// The name that selects its test, if it has one.
    pub(crate) fn test(&self) -> Option<&str> {
        self.0.is_test.then_some(self.name())
    }

    /// Has a file written once the test has passed. If there is a draft of it already, that one
    /// stands, and is returned.
    pub(crate) fn draft(&self, path: PathBuf, text: String) -> Option<String> {
        let mut drafts = lock(&self.0.drafts);
        let earlier = drafts.get(&path).cloned();
        drafts.entry(path).or_insert(text);
        earlier
    }

    /// Puts off `work` until the body, its subtests and its teardowns have passed. An `Err` fails the test.
    #[doc(hidden)]
    pub fn at_end(&self, work: impl FnOnce() -> Result<(), Failure> + Send + 'static) {
        lock(&self.0.at_end).push(Box::new(work));
    }

    pub(super) fn reach_end(&self) -> Result<(), Failure> {
        let waiting = mem::take(&mut *lock(&self.0.at_end));
        waiting.into_iter().try_for_each(|work| work())?;
        let drafts = mem::take(&mut *lock(&self.0.drafts));
        for (path, text) in drafts {
            // A file that says the same keeps its line ends, and its time.
            if files::read_text(&path).ok().as_ref() != Some(&text) {
                files::write_atomically(&path, text.as_bytes()).map_err(|error| {
                    Failure::new(format!("cannot write {}: {error}", path.display()))
                })?;
                say(format_args!("wrote {}", path.display()));
            }
        }
        Ok(())
    }

    pub(super) fn close_temp_dir(&self, has_failed: bool) {
        match self.0.temp_dir.get() {
            Some(folder) if has_failed => folder.keep(),
            Some(folder) => folder.remove(),
            None => {}
        }
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Context").field("name", &self.name()).finish_non_exhaustive()
    }
}
