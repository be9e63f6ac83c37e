//! Notices when a test has changed its process in a way that the next test would see.

use std::sync::Mutex;

use super::environment::Snapshot;
use super::{blank, identity, os, signals};
use crate::locking::lock;

static BASELINE: Mutex<Option<Baseline>> = Mutex::new(None);

struct Baseline {
    variables: Snapshot,
    place: Place,
    settings: Settings,
}

/// Takes the process as it is now to be the way that tests should find it.
pub fn accept() {
    let baseline =
        Baseline { variables: Snapshot::take(), place: Place::now(), settings: Settings::now() };
    *lock(&BASELINE) = Some(baseline);
}

/// What has changed since [`accept`].
pub fn change() -> Option<&'static str> {
    let guard = lock(&BASELINE);
    let baseline = guard.as_ref()?;
    if !baseline.variables.still_holds() {
        return Some("changed the environment");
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
