//! How `cargo verdicts run` asks a test binary which of its tests to run, and how to run them.
//!
//! The binary gets [`ROLE`] as its argument and a [`ListRequest`] on stdin, and writes its answer to
//! stdout. The role, and all up to the end of the [`Stamp`] on either side, must never change:
//! they are how two releases find out that they cannot work together.

use std::env;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use super::Main;
use super::discovery::Discovery;
use super::environment::Environment;
use crate::event::FAILURE_CODE;
use crate::model::Target;
use crate::options::{self, Sources};
use crate::select;
use crate::supervisor::{Binary, Selected};
use crate::wire::{Wire, wire};

/// Only a program that can answer holds this text, which tells it apart without running it.
pub const ROLE: &str = "verdicts-inquiry:which-tests";
/// Stands on both sides of the answer, to set it apart from whatever else the binary prints.
pub const FENCE: &[u8] = b"\0verdicts answer\0";
/// Goes up with any change to what passes between a supervisor and a test binary, or to history.
const PROTOCOL: u32 = 2;
/// A checksum of the types that are sent, which a test keeps true. It follows the [`Stamp`], and
/// tells apart builds between releases, whose protocols have one number.
const LAYOUT: u32 = 3089778542;

/// The release and protocol that wrote a request or a response.
pub struct Stamp {
    pub protocol: u32,
    pub release: String,
}
wire!(struct Stamp { protocol, release });

impl Stamp {
    pub fn own() -> Self {
        Self { protocol: PROTOCOL, release: env!("CARGO_PKG_VERSION").into() }
    }

    /// Starts a request or a response.
    pub fn put_own(out: &mut Vec<u8>) {
        (Self::own(), LAYOUT).put(out);
    }

    /// Whether this build can read what the stamp's writer sent. `rest` follows the stamp.
    pub fn is_compatible(&self, rest: &mut &[u8]) -> bool {
        self.protocol == PROTOCOL && u32::take(rest) == Some(LAYOUT)
    }
}

/// Whether the doctests that a target mounts belong to the run.
#[derive(Clone, Copy, PartialEq)]
pub enum Due {
    Yes,
    /// Cargo would leave them out.
    IfNamed,
    /// Another unit runs them.
    Elsewhere,
}
wire!(enum Due { 0 => Yes, 1 => IfNamed, 2 => Elsewhere });

pub struct ListRequest {
    pub target: Target,
    /// The user's options for the harness.
    pub arguments: Vec<OsString>,
    /// These two stand for the options of the same names, as seen from where the user is.
    pub shard_timings: Option<PathBuf>,
    pub history_dir: Option<PathBuf>,
    pub doctests: Due,
    /// How cargo was run, encoded for the driver of doctests.
    pub launch: Vec<u8>,
}
wire!(struct ListRequest { target, arguments, shard_timings, history_dir, doctests, launch });

pub struct ListResponse {
    pub binary: Binary,
    pub selected: Selected,
    /// The most tests that its options allow at once.
    pub threads: Option<usize>,
    pub warnings: Vec<String>,
}
wire!(struct ListResponse { binary, selected, threads, warnings });

pub fn is_asked(arguments: &[OsString]) -> bool {
    // The optimiser would compare a few bytes at a time, and leave no text to be found.
    matches!(arguments, [role] if role == std::hint::black_box(ROLE))
}

/// Under a target runner, the CLI's process id follows the request. A binary that the runner starts
/// as a process of its own could not be the CLI's worker.
pub fn require_parent(mut rest: &[u8]) -> Result<(), String> {
    match String::take(&mut rest) {
        Some(asker) if !crate::sys::Link::is_addressee(&asker) => {
            Err("a runner stands between".into())
        }
        _ => Ok(()),
    }
}

/// Is given the request, and whatever followed it.
pub type Responder<'a> = &'a mut dyn FnMut(ListRequest, &[u8]) -> Result<ListResponse, String>;

/// Returns the exit code.
pub fn answer(respond: Responder) -> i32 {
    let (mut input, mut output) = (Vec::new(), FENCE.to_vec());
    let _ = io::stdin().read_to_end(&mut input);
    let mut input = &input[..];
    Stamp::put_own(&mut output);
    if Stamp::take(&mut input).is_some_and(|stamp| stamp.is_compatible(&mut input))
        && let Some(request) = ListRequest::take(&mut input)
    {
        respond(request, input).put(&mut output);
        output.extend(FENCE);
    }
    let mut stdout = io::stdout().lock();
    if stdout.write_all(&output).and_then(|()| stdout.flush()).is_ok() { 0 } else { FAILURE_CODE }
}

impl ListRequest {
    pub fn discover<'a>(
        self,
        main: &'a Main,
        environment: &'a Environment,
    ) -> Result<Discovery<'a>, String> {
        let Self { target, arguments, shard_timings, history_dir, doctests, launch } = self;
        let (variable, nested) = (&|name: &str| env::var_os(name), environment.is_nested());
        let mut options =
            options::parse(Sources { defaults: main.options, arguments, variable, nested })?;
        select::strip_prefixes(&mut options.selection, &target);
        options.selection.shard_timings = shard_timings.or(options.selection.shard_timings);
        options.history.directory = history_dir.or(options.history.directory);

        let mut discovery = Discovery::of(target, main, environment, options);
        discovery.pooled = true;
        if let Some(driver) = main.doctests.filter(|_| doctests != Due::Elsewhere) {
            discovery.built_in_drivers.push((driver.mount)(&discovery, Some((&launch, doctests))));
        }
        Ok(discovery)
    }
}

impl Discovery<'_> {
    pub fn reply(mut self) -> Result<ListResponse, String> {
        let (binary, selected) = self.select()?;
        Ok(ListResponse {
            binary,
            selected,
            threads: self.options.running.threads,
            warnings: self.warnings,
        })
    }
}
