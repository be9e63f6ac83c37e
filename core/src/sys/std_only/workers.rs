//! What the supervisor and its workers are built on. None of it can be made here, so none is called.

use std::convert::Infallible;
use std::io::{self, ErrorKind::Unsupported};
use std::sync::Arc;
use std::time::Duration;

use crate::sys::{Exit, Obstacle, WorkerCommand};

pub fn obstacle(_: &dyn Fn() -> usize) -> Option<Obstacle> {
    Some(Obstacle::Platform)
}

/// Defines a type that has no values, and so can have any method.
macro_rules! uninhabited {
    ($name:ident { $(fn $method:ident($($argument:ty),*) -> $result:ty;)* }) => {
        pub enum $name {}

        impl $name {
            $(pub fn $method(&self, $(_: $argument),*) -> $result { match *self {} })*
        }
    };
}

uninhabited!(Child {
    fn read_output(&mut [u8]) -> usize;
    fn cpu_time(u32) -> Option<Duration>;
    fn terminate() -> ();
    fn kill() -> ();
    fn suspend() -> ();
    fn resume() -> ();
    fn poll_exit() -> Option<Exit>;
});

uninhabited!(Link {
    fn die_with_supervisor() -> ();
    fn is_orphaned() -> bool;
    fn wake_supervisor() -> ();
    fn unread_output() -> Option<u64>;
    fn is_captured() -> bool;
    fn is_intact() -> bool;
});

uninhabited!(Signals {
    fn interrupts() -> Option<(i32, u32)>;
    fn take_suspend() -> bool;
    fn suspend_self() -> ();
});

uninhabited!(Reaper {});

pub struct SharedMemory {
    pub(in crate::sys) base: *mut u64,
    pub(in crate::sys) words: usize,
    _uninhabited: Infallible,
}

impl Child {
    pub fn spawn(_: WorkerCommand, reaper: &Arc<Reaper>) -> io::Result<Self> {
        match **reaper {}
    }
}

impl Link {
    pub fn is_addressee(_: &str) -> bool {
        false
    }

    pub fn connect(_: &str) -> io::Result<(Self, [SharedMemory; 2])> {
        Err(Unsupported.into())
    }
}

impl Signals {
    pub fn install() -> io::Result<Self> {
        Err(Unsupported.into())
    }
}

impl Reaper {
    pub fn start() -> io::Result<Self> {
        Err(Unsupported.into())
    }
}

impl SharedMemory {
    pub fn new(_: usize) -> io::Result<Self> {
        Err(Unsupported.into())
    }
}

pub fn wait(_: &[&Child], signals: &Signals, _: bool, _: Duration) {
    match *signals {}
}

pub fn can_fork() -> bool {
    false
}

pub fn in_fork(_: &mut dyn FnMut()) -> io::Result<Exit> {
    Err(Unsupported.into())
}

pub fn flush_or(_: fn() -> !) {}

pub fn die_of(_: i32) {}

pub fn adopt_descendants() {}

pub fn end_descendants() {}

pub fn note_original_descriptors() {}

pub(in crate::sys) fn handle_fatal_signals(_: bool) {}

pub(in crate::sys) fn save_coverage() {}

pub mod baseline {
    pub fn accept() {}

    pub fn change() -> Option<&'static str> {
        None
    }
}
