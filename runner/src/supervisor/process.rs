//! One worker process: the reports on each of its channels, with each test's output set apart, and
//! the steps by which it is ended.

use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use crate::excerpt::Excerpt;
use crate::message::Message;
use crate::model::{Attempt, Ending};
use crate::sys::{self, Child, Exit};
use crate::wire::Wire;
use crate::worker::channel::{self, ALL_OUTPUT, Channel, Flag, Frame, SlotFlag, Stacks, Status};
use crate::worker::protocol::{Notice, Role, WorkerConfig};

/// The most that one poll reads, so that a flood of output starves no other worker.
const CHUNK: usize = 256 * 1024;
/// After the exit, reading stops here, in case something that left the group is still writing.
const LAST_CHUNKS: usize = 16;
/// For each step of ending a process: saving its output, and then obeying SIGTERM.
const KILL_DELAY: Duration = Duration::from_secs(1);
/// For exit handlers, and for teardowns once the run has been stopped.
pub const EXIT_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than a worker lets itself spend on taking stacks.
pub const STACKS_TIMEOUT: Duration = Duration::from_secs(20);

pub enum Report {
    Started(usize),
    Message(Message),
    /// What the print macros wrote for the test of this channel.
    Printed(usize, Vec<u8>),
    /// What reached descriptors 1 and 2 since the last of these, and whether other tests ran too.
    Settled(Vec<u8>, bool),
    Notice(Notice),
}

/// What one poll of a process found.
pub struct Activity {
    pub has_reported: bool,
    pub printed: usize,
}

/// The supervisor's end of a channel.
struct Reader {
    channel: Channel,
    unsent: Vec<u64>,
    words: Vec<u64>,
    decoded: usize,
    /// Whether output on descriptors 1 and 2 may now be its test's.
    is_listening: bool,
    output: Excerpt,
    /// How much of the stream it has taken or passed over.
    position: u64,
    /// Its next frame is about output that is yet to be read.
    is_waiting: bool,
}

enum Shutdown {
    NotAsked,
    /// It was told to save what it can, and has `time` for that, apart from taking stacks.
    Quitting {
        asked: Instant,
        time: Duration,
        until: Instant,
    },
    /// It got SIGTERM, and will then be killed.
    Terminated(Instant),
}

pub struct Process {
    child: Child,
    pub status: Status,
    pub id: u32,
    is_shared: bool,
    readers: Vec<Reader>,
    /// Its first `chunk_length` bytes are the last that were read of descriptors 1 and 2.
    chunk: Vec<u8>,
    chunk_length: usize,
    /// Bytes of output read in all.
    read: u64,
    shutdown: Shutdown,
    /// With how many chunks have been read since.
    exit: Option<(Exit, usize)>,
}

impl Process {
    pub fn new(
        child: Child,
        status: Status,
        channels: Vec<Channel>,
        config: &WorkerConfig,
    ) -> Self {
        let reader = |(index, channel)| Reader {
            channel,
            unsent: Vec::new(),
            words: Vec::new(),
            decoded: 0,
            is_listening: index == 0,
            output: Excerpt::new(config.max_output),
            position: 0,
            is_waiting: false,
        };
        let style = std::env::var_os("RUST_BACKTRACE").unwrap_or_default();
        let takes_stacks = sys::stacks::ARE_READABLE && config.role != Role::Host && style != "0";
        status.set(Flag::TakesStacks, takes_stacks.into());
        status.set(Flag::FullStacks, (style == "full").into());
        let mut process = Self {
            child,
            status,
            id: config.id,
            is_shared: config.role == Role::Shared,
            readers: channels.into_iter().enumerate().map(reader).collect(),
            chunk: vec![0; CHUNK],
            chunk_length: 0,
            read: 0,
            shutdown: Shutdown::NotAsked,
            exit: None,
        };
        process.send(0, config);
        process
    }

    pub fn child(&self) -> &Child {
        &self.child
    }

    /// Never blocks: what does not fit is sent at later polls.
    pub fn send(&mut self, channel: usize, value: &impl Wire) {
        let reader = &mut self.readers[channel];
        reader.unsent.extend(channel::value(value));
        reader.send_more();
    }

    /// Gives a channel's slot its number, which has a shared worker start its thread.
    pub fn open_slot(&self, channel: usize, number: usize) {
        self.status.set_at(channel, SlotFlag::Number, number as u64 + 1);
        if self.is_shared {
            self.status.alert_monitor();
        }
    }

    /// Says whether a slot has work, and so whether output may be its tests'.
    pub fn listen(&mut self, channel: usize, is_listening: bool) {
        self.readers[channel].is_listening = is_listening || channel == 0;
    }

    /// From now on it begins no test.
    pub fn halt(&self) {
        self.status.set(Flag::Halt, 1);
    }

    /// Has a shared worker stop the thread of a channel's test, which is given by its count.
    pub fn park(&self, channel: usize, test: usize) {
        self.status.set_at(channel, SlotFlag::TimedOut, test as u64);
        self.status.alert_monitor();
    }

    /// Has the stacks of a channel's test taken when the process is shut down.
    pub fn want_stacks(&self, channel: usize) {
        self.status.set_at(channel, SlotFlag::WantsStacks, self.status.get(Flag::TakesStacks));
    }

    pub fn has_begun_stacks(&self) -> bool {
        self.status.get(Flag::Stacks) != 0
    }

    /// What it took for a channel, as lines of a test's output.
    pub fn stacks(&self, channel: usize) -> Vec<u8> {
        let is_lost = self.status.get(Flag::Stacks) == Stacks::Lost as u64;
        let note = || if is_lost { "note: the stacks could not be read\n" } else { "" }.into();
        self.status.stacks(channel).unwrap_or_else(note)
    }

    /// Ends it by steps. A shared worker first has `time` to save its tests' output, and to
    /// complete a crash.
    pub fn shut_down(&mut self, now: Instant, time: Duration) {
        if let Shutdown::NotAsked = self.shutdown {
            self.halt();
            self.status.set(Flag::Quit, 1);
            self.status.alert_monitor();
            let ask = || {
                self.status.get_at(0, SlotFlag::WantsStacks) != 0
                    && sys::stacks::ask(self.status.get(Flag::Pid) as u32)
            };
            let is_listening = self.has_started() && (self.is_shared || ask());
            let time = if is_listening { time.max(KILL_DELAY) } else { Duration::ZERO };
            self.shutdown = Shutdown::Quitting { asked: now, time, until: now + time };
            self.continue_shutdown(now);
        }
    }

    pub fn kill(&mut self, now: Instant) {
        self.shutdown = Shutdown::Terminated(now);
        self.child.kill();
    }

    pub fn is_shutting_down(&self) -> bool {
        !matches!(self.shutdown, Shutdown::NotAsked)
    }

    fn continue_shutdown(&mut self, now: Instant) {
        match self.shutdown {
            Shutdown::Quitting { asked, time, .. }
                if self.status.get(Flag::Stacks) == Stacks::Taking as u64
                    && now < asked + STACKS_TIMEOUT =>
            {
                let until = now + time.max(KILL_DELAY);
                self.shutdown = Shutdown::Quitting { asked, time, until };
            }
            Shutdown::Quitting { until, .. }
                if now >= until || self.status.get(Flag::Flushed) != 0 =>
            {
                self.shutdown = Shutdown::Terminated(now + KILL_DELAY);
                self.child.terminate();
            }
            Shutdown::Terminated(until) if self.is_leaving() && now < until + EXIT_TIMEOUT => {}
            Shutdown::Terminated(until) if now >= until => self.child.kill(),
            _ => {}
        }
    }

    /// Continues it after Ctrl-Z, and has it take the pause off its tests' times.
    pub fn resume(&self, pause: Duration) {
        self.status.word(Flag::Paused).fetch_add(pause.as_nanos() as u64, SeqCst);
        self.child.resume();
    }

    pub fn has_started(&self) -> bool {
        self.status.get(Flag::Pid) != 0
    }

    /// Whether it has begun to exit of its own accord.
    pub fn is_leaving(&self) -> bool {
        self.status.get(Flag::ExitReason) != 0
    }

    /// Whether it got to the end of its teardowns, which an exit code of 0 does not prove.
    pub fn left_in_order(&self, exit: Exit) -> bool {
        exit == Exit::Code(0) && self.is_leaving()
    }

    pub fn cpu_time(&self) -> Option<Duration> {
        self.child.cpu_time(self.status.get(Flag::Pid) as u32)
    }

    /// Takes in what the worker has done, for [`Self::next`].
    ///
    /// The order matters. A worker that has exited has written all it will; and a test reports its
    /// start before it prints, so every boundary within the chunk is among the frames.
    pub fn gather(&mut self, now: Instant) -> Activity {
        self.continue_shutdown(now);
        match &mut self.exit {
            Some((_, chunks)) => *chunks += 1,
            None => self.exit = self.child.poll_exit().map(|exit| (exit, 0)),
        }
        for channel in 0..self.readers.len() {
            self.keep_until(channel, self.read);
        }
        self.status.set(Flag::OutputRead, self.read * 2 + 1);
        self.chunk_length = match self.exit {
            Some((_, LAST_CHUNKS..)) => 0,
            _ => self.child.read_output(&mut self.chunk),
        };
        self.read += self.chunk_length as u64;
        self.status.set(Flag::OutputRead, self.read * 2);

        let mut has_reported = false;
        for reader in &mut self.readers {
            reader.send_more();
            if reader.decoded > 0 {
                reader.words.drain(..std::mem::take(&mut reader.decoded));
            }
            has_reported |= reader.channel.reports.pull(&mut reader.words, usize::MAX) > 0;
        }
        Activity { has_reported, printed: self.chunk_length }
    }

    /// Whether there is more to gather already.
    pub fn is_behind(&self) -> bool {
        self.exit.is_some() || self.readers.iter().any(|reader| reader.is_waiting)
    }

    pub fn next(&mut self, channel: usize) -> Option<Report> {
        let reader = &mut self.readers.as_mut_slice()[channel];
        let (frame, length) = channel::decode(&reader.words, reader.decoded)?;
        if let Frame::Settled { mark, .. } = frame
            && mark > self.read
        {
            // The worker's offset may be wrong, so it is ignored once a later read has found
            // nothing.
            let is_read = self.chunk_length == 0 && (reader.is_waiting || self.exit.is_some());
            if !(is_read || (mark == ALL_OUTPUT && reader.is_waiting)) {
                reader.is_waiting = true;
                return None;
            }
        }
        (reader.decoded, reader.is_waiting) = (reader.decoded + length, false);
        Some(match frame {
            Frame::Started(position) => Report::Started(position),
            Frame::Passed { wall, cpu } => {
                let mut attempt = Attempt::new(Ending::Passed);
                (attempt.wall, attempt.cpu) = (wall, cpu);
                Report::Message(Message::Finished(attempt))
            }
            Frame::Printed(channel, bytes) => Report::Printed(channel, bytes),
            Frame::Settled { overlapped, .. } if self.read == 0 => {
                Report::Settled(Vec::new(), overlapped)
            }
            Frame::Settled { mark, overlapped } => {
                self.keep_until(channel, mark);
                Report::Settled(self.readers[channel].output.take_bytes(), overlapped)
            }
            Frame::Notice(notice) => match *notice {
                Notice::Message(message) => Report::Message(message),
                notice => Report::Notice(notice),
            },
            Frame::Garbled => {
                reader.decoded = reader.words.len();
                self.child.kill();
                return None;
            }
        })
    }

    /// How it ended, once all that it wrote has been gathered.
    pub fn exit(&self) -> Option<Exit> {
        let (exit, _) = self.exit.filter(|_| self.chunk_length == 0)?;
        Some(self.status.death().unwrap_or(exit))
    }

    /// What reached descriptors 1 and 2 since the channel's last test. For the first channel of a
    /// shared worker, that is all.
    pub fn take_output(&mut self, channel: usize) -> Vec<u8> {
        self.keep_until(channel, self.read);
        self.readers[channel].output.take_bytes()
    }

    fn keep_until(&mut self, channel: usize, mark: u64) {
        let (reader, start) = (&mut self.readers[channel], self.read - self.chunk_length as u64);
        let (from, until) = (reader.position.max(start), mark.min(self.read));
        if from < until && reader.is_listening {
            reader
                .output
                .push_bytes(&self.chunk[(from - start) as usize..(until - start) as usize]);
        }
        reader.position = reader.position.max(until);
    }
}

impl Reader {
    fn send_more(&mut self) {
        if !self.unsent.is_empty() {
            let (count, _) = self.channel.commands.push(&self.unsent);
            self.unsent.drain(..count);
            sys::wake_waiters(self.channel.commands.written());
        }
    }
}
