//! Writes to a stream that may close or fill up, and remembers if it did.

use std::io::{self, ErrorKind, Write};
use std::time::Duration;

pub struct Sink {
    stream: Box<dyn Write + Send>,
    error: Option<io::Error>,
}

impl Sink {
    pub fn new(stream: Box<dyn Write + Send>) -> Self {
        Self { stream, error: None }
    }

    /// After the first error, drops what it is given.
    pub fn write(&mut self, text: &str) {
        if self.error.is_none() && !text.is_empty() {
            self.error = write_with_retries(&mut *self.stream, text.as_bytes()).err();
        }
    }

    pub fn status(&self) -> io::Result<()> {
        match &self.error {
            None => Ok(()),
            Some(error) => Err(io::Error::new(error.kind(), error.to_string())),
        }
    }
}

/// A test, or the program that started us, may have made a shared stream non-blocking.
fn write_with_retries(stream: &mut dyn Write, mut bytes: &[u8]) -> io::Result<()> {
    loop {
        let step = if bytes.is_empty() { stream.flush().map(|()| 0) } else { stream.write(bytes) };
        match step {
            Ok(_) if bytes.is_empty() => return Ok(()),
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(written) => bytes = &bytes[written..],
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                std::thread::sleep(Duration::from_millis(1));
            }
            Err(error) => return Err(error),
        }
    }
}
