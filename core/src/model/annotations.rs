//! What a test declares about itself.

use std::time::Duration;

use super::Ending;
use crate::leak::keep_reachable;
use crate::wire::wire;

/// An annotation that is present, with its reason if it gave one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mark {
    pub reason: Option<String>,
}
wire!(struct Mark { reason });

impl Mark {
    /// An empty reason is no reason.
    pub fn because(reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()).filter(|reason| !reason.is_empty()) }
    }
}

macro_rules! annotations {
    ($(#[$doc:meta])* options { $($(#[$about:meta])* $option:ident: $type:ty,)* }
     lists { $($(#[$each:meta])* $list:ident: $item:ty,)* } switches { $($(#[$meaning:meta])* $switch:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Annotations {
            $($(#[$about])* #[doc(hidden)] pub $option: Option<$type>,)*
            $($(#[$each])* #[doc(hidden)] pub $list: Vec<$item>,)*
            $($(#[$meaning])* #[doc(hidden)] pub $switch: bool,)*
        }
        wire!(struct Annotations { $($option,)* $($list,)* $($switch,)* });

        impl Annotations {
            /// No annotations.
            pub const fn new() -> Self {
                Self { $($option: None,)* $($list: Vec::new(),)* $($switch: false,)* }
            }

            /// Fills in from `outer` whatever these leave unsaid. Tags and groups add up.
            #[doc(hidden)] pub fn inherit(&mut self, outer: &Self) {
                $(if self.$option.is_none() {
                    self.$option.clone_from(&outer.$option);
                })*
                $(for item in &outer.$list {
                    if !self.$list.contains(item) {
                        self.$list.push(item.clone());
                    }
                })*
                $(self.$switch |= outer.$switch;)*
            }
        }
    };
}

annotations! {
    /// What `#[test_case(...)]` says, as a value that a driver can give its own tests.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let slow_and_broken = verdicts::Annotations::new()
    ///     .xfail("loses the last row")
    ///     .timeout(Duration::from_secs(30))
    ///     .tag("db");
    /// ```
    options {
        /// `#[ignore]`, which `--ignored` lifts.
        ignore: Mark,
        skip: Mark,
        missing: Mark,
        xfail: Mark,
        /// Text that the failure must hold for `xfail` to accept it.
        xfail_expected: String,
        flaky: Mark,
        retries: u32,
        retry_delay: Duration,
        wip: Mark,
        cpu_min: Duration,
        cpu_max: Duration,
        real_max: Duration,
        timeout: Duration,
    }
    lists {
        tags: String,
        /// Each group, and how many of its tests may run at once.
        serial: (String, usize),
    }
    switches {
        exclusive,
        isolate,
        main_thread,
        thread_panics,
        /// For reports only: the test's own runner has already turned the panic into a pass.
        should_panic,
        /// Conditions or durations await evaluation. Until then a conditional mark is present,
        /// and a computed duration is zero.
        unevaluated,
    }
}

impl Annotations {
    /// Shared by every test that has none, so that [`Self::is_plain`] need compare no fields.
    #[doc(hidden)]
    pub fn none() -> &'static Self {
        static NONE: Annotations = Annotations::new();
        &NONE
    }

    /// Keeps these for the rest of the run.
    #[doc(hidden)]
    pub fn leak(self) -> &'static Self {
        if self == *Self::none() { Self::none() } else { keep_reachable(Box::leak(Box::new(self))) }
    }

    /// Whether these are [`Self::none`] itself.
    #[doc(hidden)]
    pub fn is_plain(&self) -> bool {
        std::ptr::eq(self, Self::none())
    }

    /// The names of the annotations present, which selection treats as tags.
    #[doc(hidden)]
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        let budgeted = self.cpu_min.is_some() || self.cpu_max.is_some() || self.real_max.is_some();
        [
            ("xfail", self.xfail.is_some()),
            ("flaky", self.flaky.is_some()),
            ("skip", self.skip.is_some()),
            ("missing", self.missing.is_some()),
            ("wip", self.wip.is_some()),
            ("time", budgeted),
            ("timeout", self.timeout.is_some()),
            ("serial", !self.serial.is_empty()),
            ("exclusive", self.exclusive),
            ("isolate", self.isolate),
            ("main_thread", self.main_thread),
            ("thread_panics", self.thread_panics),
            ("ignore", self.ignore.is_some()),
            ("should_panic", self.should_panic),
        ]
        .into_iter()
        .filter_map(|(name, present)| present.then_some(name))
    }

    /// How the test ends without running, if it is `skip` or `missing`.
    #[doc(hidden)]
    pub fn skip_reason(&self) -> Option<Ending> {
        let reason = |mark: &Mark| mark.reason.clone().unwrap_or_default();
        match (&self.skip, &self.missing) {
            _ if self.unevaluated => None,
            (Some(mark), _) => Some(Ending::Skipped(reason(mark))),
            (_, Some(mark)) => Some(Ending::Missing(reason(mark))),
            (None, None) => None,
        }
    }

    #[doc(hidden)]
    pub fn has_tag(&self, tag: &str) -> bool {
        !self.is_plain()
            && (self.tags.iter().any(|own| own == tag)
                || self.names().any(|name| name.eq_ignore_ascii_case(tag)))
    }

    /// Known to fail. Here and below, the reason may be empty.
    pub fn xfail(self, reason: impl Into<String>) -> Self {
        Self { xfail: Some(Mark::because(reason)), ..self }
    }

    /// Fails at times.
    pub fn flaky(self, reason: impl Into<String>) -> Self {
        Self { flaky: Some(Mark::because(reason)), ..self }
    }

    /// Tries again this often after a failure, each time in a fresh process.
    pub fn retries(self, retries: u32) -> Self {
        Self { retries: Some(retries), ..self }
    }

    /// Waits this long before each retry, while other tests go on.
    pub fn retry_delay(self, delay: Duration) -> Self {
        Self { retry_delay: Some(delay), ..self }
    }

    /// Has no meaning on this platform.
    pub fn skip(self, reason: impl Into<String>) -> Self {
        Self { skip: Some(Mark::because(reason)), ..self }
    }

    /// Runs only under `--ignored` or `--include-ignored`.
    pub fn ignore(self, reason: impl Into<String>) -> Self {
        Self { ignore: Some(Mark::because(reason)), ..self }
    }

    /// Needs something that is not installed or configured.
    pub fn missing(self, reason: impl Into<String>) -> Self {
        Self { missing: Some(Mark::because(reason)), ..self }
    }

    /// Is being written.
    pub fn wip(self, reason: impl Into<String>) -> Self {
        Self { wip: Some(Mark::because(reason)), ..self }
    }

    /// Is FAST if it passes in less CPU time.
    pub fn cpu_min(self, budget: Duration) -> Self {
        Self { cpu_min: Some(budget), ..self }
    }

    /// Is SLOW if it passes in more CPU time, and is killed at ten times as much.
    pub fn cpu_max(self, budget: Duration) -> Self {
        Self { cpu_max: Some(budget), ..self }
    }

    /// Is SLOW if it passes in more wall time, and is killed at ten times as much.
    pub fn real_max(self, budget: Duration) -> Self {
        Self { real_max: Some(budget), ..self }
    }

    /// Is killed after this wall time.
    pub fn timeout(self, limit: Duration) -> Self {
        Self { timeout: Some(limit), ..self }
    }

    /// Adds a label for `--tag` and `--skip-tag`.
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        self.tags.push(tag.into());
        self
    }

    /// Never runs beside another test of this group.
    pub fn serial(self, group: impl Into<String>) -> Self {
        self.serial_max(group, 1)
    }

    /// Runs only while at most `max` tests of this group do, itself included.
    ///
    /// # Panics
    ///
    /// If `max` is 0.
    pub fn serial_max(mut self, group: impl Into<String>, max: usize) -> Self {
        assert!(max > 0, "no test of a group with `max` 0 could run");
        self.serial.push((group.into(), max));
        self
    }

    /// Never runs beside any other test.
    pub fn exclusive(self) -> Self {
        Self { exclusive: true, ..self }
    }

    /// Runs in a process of its own.
    pub fn isolate(self) -> Self {
        Self { isolate: true, ..self }
    }

    /// Has other threads or tasks panic on purpose.
    pub fn thread_panics(self) -> Self {
        Self { thread_panics: true, ..self }
    }
}
