//! What the supervisor and a worker say to each other.
//!
//! A worker gets its configuration once. Each slot then gets a [`Command`], and another for each [`Notice::Idle`].

use std::sync::OnceLock;

use crate::case::Settings;
use crate::driver::{Batching, Driver, Node};
use crate::message::Message;
use crate::model::{Annotations, Ending, Failure, Source};
use crate::wire::{Wire, wire};

/// A driver that the run mounts, rather than the program's own code.
#[derive(Clone)]
pub struct BuiltInDriver {
    source: Source,
    settings: Vec<u8>,
}
wire!(struct BuiltInDriver { source, settings });

pub type Open = fn(&BuiltInDriver) -> Box<dyn Driver>;
static OPEN: OnceLock<Open> = OnceLock::new();

impl BuiltInDriver {
    pub fn new(source: Source, settings: &impl Wire) -> Self {
        let mut built_in = Self { source, settings: Vec::new() };
        settings.put(&mut built_in.settings);
        built_in
    }

    pub fn source(&self) -> Source {
        self.source
    }

    pub fn settings<T: Wire>(&self) -> T {
        T::take(&mut &self.settings[..]).expect("this program wrote them")
    }

    pub fn open_with(open: Open) {
        OPEN.get_or_init(|| open);
    }

    pub fn driver(&self) -> Box<dyn Driver> {
        OPEN.get().expect("`main` says how")(self)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Runs several tests at once, which share it as under libtest.
    Shared,
    /// Runs one test at a time, and retires once one has changed it.
    Private,
    /// Holds per-run setups, and tears them down even if the supervisor is killed.
    Host,
}
wire!(enum Role { 0 => Shared, 1 => Private, 2 => Host });

#[derive(Clone)]
pub struct WorkerConfig {
    pub settings: Settings,
    pub built_in_drivers: Vec<BuiltInDriver>,
    pub run_ignored: bool,
    /// Bytes kept of each test's output.
    pub max_output: usize,
    /// Each process runs one test.
    pub isolate: bool,
    /// Asks again after any test that might have failed, so that nothing starts after it.
    pub cautious: bool,
    pub role: Role,
    /// False if it serves only the harness's own drivers, and so needs no constructor to run.
    pub runs_user_code: bool,
    /// Stays clean, and forks the processes that do the work, where that is possible.
    pub template: bool,
    /// With a channel's index added, it is unique in the run, and never 0.
    pub id: u32,
    pub queue: usize,
}
wire!(struct WorkerConfig {
    settings, built_in_drivers, run_ignored, max_output, isolate, cautious, role, runs_user_code, template,
    id, queue,
});

pub enum Command {
    /// Take tests from the queue until it offers no more.
    Claim,
    Run(Batch),
    List {
        mount: u32,
        /// The one node that the run wants; empty for all.
        only: String,
        conditions: Conditions,
    },
    /// Run these per-run setups, and keep their values.
    SetUp(Vec<u32>),
    /// Say which of these native tests their conditions keep from running.
    AskSkipReasons(Vec<u32>),
    /// Make way for a fresh process.
    Renew,
    Dismiss,
}
wire!(enum Command {
    0 => Claim,
    1 => Run(batch),
    2 => List { mount, only, conditions },
    3 => SetUp(keys),
    4 => Renew,
    5 => Dismiss,
    6 => AskSkipReasons(keys),
});

/// What a listing does with the conditions of a suite's mount.
#[derive(Clone, Copy, PartialEq)]
pub enum Conditions {
    Left,
    /// The tests of a suite that is `skip` or `missing` are listed, and marked so.
    Shown,
    /// Such a suite is not opened, and stands as one entry.
    Obeyed,
}
wire!(enum Conditions { 0 => Left, 1 => Shown, 2 => Obeyed });

pub struct Batch {
    pub source: Source,
    pub nodes: Vec<Node>,
    /// The process must run nothing after it.
    pub isolate: bool,
    /// Its CPU time matters, so no other thread's may count.
    pub needs_quiet: bool,
    pub main_thread: bool,
}
wire!(struct Batch { source, nodes, isolate, needs_quiet, main_thread });

#[derive(Debug)]
pub struct Listing {
    pub leaves: Vec<(Node, Annotations)>,
    pub batching: Batching,
    pub is_external: bool,
}
wire!(struct Listing { leaves, batching, is_external });

#[derive(Debug)]
pub enum Notice {
    Message(Message),
    /// Waits for a command. `used` says whether this process has run a test.
    Idle {
        used: bool,
    },
    /// Gives up its work and ends. If it was forked from a template, another follows.
    Retiring {
        cause: Option<String>,
    },
    Listed(Result<Listing, Ending>),
    Provided(u32, Result<String, Ending>),
    SkipReason(Option<Ending>),
    /// A teardown of a per-worker or per-run setup failed.
    TeardownFailed(String, Failure),
    /// The function of such a setup that is being undone; `None` once they all are.
    Undoing(Option<String>),
}
wire!(enum Notice {
    0 => Message(message),
    1 => Idle { used },
    2 => Retiring { cause },
    3 => Listed(listing),
    4 => Provided(key, value),
    5 => TeardownFailed(name, failure),
    6 => SkipReason(ending),
    7 => Undoing(name),
});
