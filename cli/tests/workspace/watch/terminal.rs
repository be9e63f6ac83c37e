//! A program in a pseudo-terminal of its own, or on pipes, and what it has shown.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::ptr::null_mut;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

/// Other tests may hold the lock of the target directory for this long.
const LONGEST_WAIT: Duration = Duration::from_secs(240);

pub struct Terminal {
    child: Child,
    /// The user's side and the program's.
    sides: Option<(File, File)>,
    output: Receiver<Vec<u8>>,
    unread: String,
}

impl Terminal {
    pub fn start(mut command: Command) -> Self {
        let (mut user, mut program) = (0, 0);
        // SAFETY: the call fills in two new descriptors, which nothing else owns.
        let (user, program) = unsafe {
            assert_eq!(
                libc::openpty(&mut user, &mut program, null_mut(), null_mut(), null_mut()),
                0
            );
            (File::from_raw_fd(user), File::from_raw_fd(program))
        };
        // Unlike those, the copies are not inherited by the children of other tests.
        let copy = |file: &File| file.try_clone().unwrap();
        let sides = (copy(&user), copy(&program));
        command.stdin(copy(&program)).stdout(copy(&program)).stderr(copy(&program));
        drop(program);
        // SAFETY: both calls may be made between fork and exec.
        unsafe {
            command.pre_exec(|| match (libc::setsid(), libc::ioctl(0, libc::TIOCSCTTY as _, 0)) {
                (-1, _) | (_, -1) => Err(io::Error::last_os_error()),
                _ => Ok(()),
            })
        };
        let reader = copy(&user);
        drop(user);
        Self::reading(command, reader, Some(sides))
    }

    /// With a stdin that is at its end.
    pub fn absent(mut command: Command) -> Self {
        let (reader, writer) = io::pipe().unwrap();
        command.stdout(writer.try_clone().unwrap()).stderr(writer);
        Self::reading(command, reader, None)
    }

    fn reading(
        mut command: Command,
        mut reader: impl Read + Send + 'static,
        sides: Option<(File, File)>,
    ) -> Self {
        let child = command.env("NO_COLOR", "1").env("TERM", "xterm").spawn().unwrap();
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                let _ = sender.send(buffer[..length].to_vec());
            }
        });
        Self { child, sides, output, unread: String::new() }
    }

    /// Waits for `text`, and returns all that was shown since the last call, up to its end.
    #[track_caller]
    pub fn until(&mut self, text: &str) -> String {
        loop {
            if let Some(at) = self.unread.find(text) {
                return self.unread.drain(..at + text.len()).collect();
            }
            match self.output.recv_timeout(LONGEST_WAIT) {
                Ok(bytes) => self.unread += &String::from_utf8_lossy(&bytes),
                Err(_) => panic!("no {text:?} in:\n{}", self.unread),
            }
        }
    }

    pub fn press(&mut self, keys: &str) {
        self.sides.as_mut().unwrap().0.write_all(keys.as_bytes()).unwrap();
    }

    /// Whether it echoes and gathers lines, as it did at first.
    pub fn is_in_line_mode(&self) -> bool {
        // SAFETY: zeroes are a valid `termios`, which the call only writes to.
        let mode = unsafe {
            let mut mode: libc::termios = std::mem::zeroed();
            assert_eq!(libc::tcgetattr(self.sides.as_ref().unwrap().0.as_raw_fd(), &mut mode), 0);
            mode.c_lflag
        };
        mode & (libc::ECHO | libc::ICANON) == libc::ECHO | libc::ICANON
    }

    pub fn signal(&mut self, signal: i32) {
        if self.child.try_wait().unwrap().is_none() {
            // SAFETY: this is our own child, and it has not been waited for.
            unsafe { libc::kill(self.child.id() as i32, signal) };
        }
    }

    pub fn await_stop(&self) {
        let mut status = 0;
        // SAFETY: the call only writes to `status`.
        unsafe { libc::waitpid(self.child.id() as i32, &mut status, libc::WUNTRACED) };
        assert!(libc::WIFSTOPPED(status));
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.signal(libc::SIGTERM);
        self.signal(libc::SIGCONT);
        let _ = self.child.wait();
    }
}
