//! A program's stdout and stderr, read together and with a time limit.
//!
//! For where anonymous pipes cannot be waited for, so each has a thread.

use std::io::{PipeReader, Read};
use std::process::Child;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

const CHUNK: usize = 16 << 10;
const CHUNKS_IN_FLIGHT: usize = 16;

pub struct Pipes {
    chunks: Receiver<(usize, Vec<u8>)>,
    closed: bool,
}

impl Pipes {
    /// Takes whichever of its pipes `child` has. `merged` stands in for stdout.
    pub fn of(child: &mut Child, merged: Option<PipeReader>) -> Self {
        fn boxed(pipe: impl Read + Send + 'static) -> Box<dyn Read + Send> {
            Box::new(pipe)
        }
        let stdout = merged.map(boxed).or(child.stdout.take().map(boxed));
        let (sender, chunks) = sync_channel(CHUNKS_IN_FLIGHT);
        for (index, pipe) in [stdout, child.stderr.take().map(boxed)].into_iter().enumerate() {
            let (Some(mut pipe), sender) = (pipe, sender.clone()) else { continue };
            // Never joined, since a grandchild may hold the pipe open for ever.
            std::thread::spawn(move || {
                let mut buffer = vec![0; CHUNK];
                while let Ok(length @ 1..) = pipe.read(&mut buffer)
                    && sender.send((index, buffer[..length].to_vec())).is_ok()
                {}
            });
        }
        Self { chunks, closed: false }
    }

    pub fn have_closed(&self) -> bool {
        self.closed
    }

    /// Some bytes, with 0 for stdout or 1 for stderr; `None` if time is up or both have closed.
    pub fn read(&mut self, time: Duration) -> Option<(usize, Vec<u8>)> {
        let read = self.chunks.recv_timeout(time);
        self.closed = read == Err(RecvTimeoutError::Disconnected);
        read.ok()
    }
}
