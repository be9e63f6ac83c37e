//! A program's stdout and stderr, read together and with a time limit.

use std::io::{ErrorKind, PipeReader, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::process::Child;
use std::time::{Duration, Instant};

const CHUNK: usize = 16 << 10;

pub struct Pipes {
    open: [Option<PipeReader>; 2],
    /// Which is served first next time, so that a flood on one does not starve the other.
    turn: usize,
}

impl Pipes {
    /// Takes whichever of its pipes `child` has. `merged` stands in for stdout.
    pub fn of(child: &mut Child, merged: Option<PipeReader>) -> Self {
        let stdout = merged.or(child.stdout.take().map(|pipe| OwnedFd::from(pipe).into()));
        Self { open: [stdout, child.stderr.take().map(|pipe| OwnedFd::from(pipe).into())], turn: 0 }
    }

    pub fn have_closed(&self) -> bool {
        matches!(self.open, [None, None])
    }

    /// Some bytes, with 0 for stdout or 1 for stderr; `None` if time is up or both have closed.
    pub fn read(&mut self, time: Duration) -> Option<(usize, Vec<u8>)> {
        let (began, mut buffer) = (Instant::now(), [0; CHUNK]);
        while !self.have_closed() {
            let mut watched = self.open.each_ref().map(|pipe| libc::pollfd {
                fd: pipe.as_ref().map_or(-1, AsRawFd::as_raw_fd),
                events: libc::POLLIN,
                revents: 0,
            });
            let left = time.saturating_sub(began.elapsed()).as_millis() as libc::c_int;
            // SAFETY: the pointer and length are those of `watched`.
            let ready = unsafe { libc::poll(watched.as_mut_ptr(), 2, left) };
            if ready == 0 || (ready < 0 && left == 0) {
                break;
            }
            for index in [self.turn, 1 - self.turn] {
                let Some(pipe) = self.open[index].as_mut().filter(|_| watched[index].revents != 0)
                else {
                    continue;
                };
                match pipe.read(&mut buffer) {
                    Ok(length @ 1..) => {
                        self.turn = 1 - index;
                        return Some((index, buffer[..length].to_vec()));
                    }
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    _ => self.open[index] = None,
                }
            }
        }
        None
    }
}
