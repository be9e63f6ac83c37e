//! Notices when a test has changed its process in a way that the next test would see.

use std::ffi::{CStr, OsString};
use std::sync::Mutex;

use super::{blank, identity, os, signals};
use crate::locking::lock;

static BASELINE: Mutex<Option<Baseline>> = Mutex::new(None);

struct Baseline {
    /// Addresses of the environment's entries: while they and `text` stand, so do the values.
    entries: Vec<usize>,
    text: Vec<u8>,
    variables: Vec<(OsString, OsString)>,
    place: Place,
    settings: Settings,
}

/// Takes the process as it is now to be the way that tests should find it.
pub fn accept() {
    let baseline = Baseline {
        entries: entries(),
        text: text(&entries()),
        variables: variables(),
        place: Place::now(),
        settings: Settings::now(),
    };
    *lock(&BASELINE) = Some(baseline);
}

/// What has changed since [`accept`].
pub fn change() -> Option<&'static str> {
    let mut guard = lock(&BASELINE);
    let Some(baseline) = &mut *guard else { return None };
    if !has_entries(&baseline.entries)
        || (os::ENTRIES_CHANGE_IN_PLACE && text(&baseline.entries) != baseline.text)
    {
        if variables() != baseline.variables {
            return Some("changed the environment");
        }
        baseline.entries = entries();
        baseline.text = text(&baseline.entries);
    }
    let place = Place::now();
    if place.directory != baseline.place.directory {
        return Some("changed the directory");
    }
    if place.descriptors != baseline.place.descriptors {
        return Some("changed a standard descriptor");
    }
    // SAFETY: takes no pointer. An alarm left set would kill a later test.
    unsafe { libc::alarm(0) };
    if Settings::now() != baseline.settings {
        return Some("changed signals, limits or permissions");
    }
    None
}

fn variables() -> Vec<(OsString, OsString)> {
    let mut variables: Vec<_> = std::env::vars_os().collect();
    crate::sorting::sort(&mut variables);
    variables
}

/// Includes the null that ends the list.
fn entries() -> Vec<usize> {
    let list = os::environment().cast::<usize>();
    let mut entries = Vec::new();
    while entries.last() != Some(&0) {
        // SAFETY: the list ends with a null, and nothing past that is read.
        entries.push(if list.is_null() { 0 } else { unsafe { *list.add(entries.len()) } });
    }
    entries
}

/// What the environment's current `entries` hold.
fn text(entries: &[usize]) -> Vec<u8> {
    let mut text = Vec::new();
    for &entry in &entries[..entries.len() - 1] {
        // SAFETY: each entry but the last is a C string.
        text.extend_from_slice(unsafe { CStr::from_ptr(entry as _) }.to_bytes_with_nul());
    }
    text
}

fn has_entries(mut expected: &[usize]) -> bool {
    // A plain loop over an address, since this runs unoptimised after every test.
    let mut address = os::environment() as usize;
    while let [entry, later @ ..] = expected {
        // SAFETY: every entry so far was equal and not the last, so the list has this one too.
        if address == 0 || unsafe { *(address as *const usize) } != *entry {
            return false;
        }
        (expected, address) = (later, address + size_of::<usize>());
    }
    true
}

type Identity = (libc::dev_t, libc::ino_t);

struct Place {
    directory: Identity,
    descriptors: [Option<Identity>; 3],
}

impl Place {
    fn now() -> Self {
        let mut status = blank!(libc::stat);
        // SAFETY: the name is a C string, and the call only writes to `status`.
        unsafe { libc::stat(c".".as_ptr(), &mut status) };
        Self {
            directory: (status.st_dev, status.st_ino),
            descriptors: [identity(0), identity(1), identity(2)],
        }
    }
}

#[derive(PartialEq)]
struct Settings([u64; 64]);

impl Settings {
    fn now() -> Self {
        let mut values = [0; 64];
        let mut count = 0;
        let mut note = |value: u64| {
            values[count] = value;
            count += 1;
        };
        // Only whether each is ignored: runtimes install lasting handlers that do no harm.
        for signal in [
            libc::SIGHUP,
            libc::SIGINT,
            libc::SIGQUIT,
            libc::SIGPIPE,
            libc::SIGALRM,
            libc::SIGTERM,
            libc::SIGCHLD,
            libc::SIGUSR1,
            libc::SIGUSR2,
        ] {
            note((signals::disposition(signal).sa_sigaction == libc::SIG_IGN) as u64);
        }
        for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT] {
            note(signals::disposition(signal).sa_sigaction as u64);
        }
        let (mut limit, mut timer) = (blank!(libc::rlimit), blank!(libc::itimerval));
        let (mut blocked, mut root) = (blank!(libc::sigset_t), blank!(libc::stat));
        // SAFETY: the calls only write to those four; the mask is put back.
        unsafe {
            libc::stat(c"/".as_ptr(), &mut root);
            note(root.st_dev as _);
            note(root.st_ino as _);
            for resource in [
                libc::RLIMIT_AS,
                libc::RLIMIT_CPU,
                libc::RLIMIT_DATA,
                libc::RLIMIT_FSIZE,
                libc::RLIMIT_NOFILE,
                libc::RLIMIT_NPROC,
                libc::RLIMIT_STACK,
            ] {
                libc::getrlimit(resource, &mut limit);
                note(limit.rlim_cur as _);
            }
            for clock in [libc::ITIMER_VIRTUAL, libc::ITIMER_PROF] {
                os::getitimer(clock, &mut timer);
                note((timer.it_value.tv_sec != 0 || timer.it_value.tv_usec != 0) as u64);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, std::ptr::null(), &mut blocked);
            note(*(&raw const blocked).cast::<u32>() as u64);
            let mask = libc::umask(0o077);
            libc::umask(mask);
            note(mask as u64);
            note(libc::geteuid() as u64);
            note(libc::getegid() as u64);
            note(libc::getpgrp() as u64);
            note(libc::fcntl(1, libc::F_GETFL) as u64);
            for descriptor in 0..3 {
                note(libc::fcntl(descriptor, libc::F_GETFD) as u64);
            }
        }
        Self(values)
    }
}
