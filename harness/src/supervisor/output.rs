//! One test's output, within a bound.

/// Keeps the head and the tail of what it is given.
pub struct Output {
    /// The head, then the latest bytes.
    kept: Vec<u8>,
    dropped: u64,
    limit: usize,
}

impl Output {
    pub fn new(limit: usize) -> Self {
        Self { kept: Vec::new(), dropped: 0, limit }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.kept.extend_from_slice(bytes);
        // Trimming only once it has doubled keeps the copying in proportion to the input.
        if self.kept.len() / 2 > self.limit {
            self.trim();
        }
    }

    fn trim(&mut self) {
        let (head, excess) = (self.limit / 2, self.kept.len().saturating_sub(self.limit));
        self.kept.copy_within(head + excess.., head);
        self.kept.truncate(self.limit);
        self.dropped += excess as u64;
    }

    /// All that was kept, with any cut marked. It starts afresh.
    pub fn take(&mut self) -> Vec<u8> {
        if self.kept.len() > self.limit {
            self.trim();
        }
        let mut kept = std::mem::take(&mut self.kept);
        if self.dropped > 0 {
            let tail = kept.split_off(self.limit / 2);
            let dropped = std::mem::take(&mut self.dropped);
            let mark = format!("\n[... {dropped} bytes cut; --max-output keeps more ...]\n");
            kept = [&kept, mark.as_bytes(), &tail].concat();
        }
        kept
    }
}

/// Cuts the middle out of a text that is longer than `limit`.
pub fn shorten(text: &mut String, limit: usize) {
    if text.len() > limit {
        let mut whole = Output { kept: std::mem::take(text).into_bytes(), dropped: 0, limit };
        *text = String::from_utf8_lossy(&whole.take()).into_owned();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_head_and_tail_are_kept_however_the_bytes_arrive() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..300 {
            let limit = random.usize(..50);
            let bytes: Vec<u8> = (0..random.usize(..400)).map(|_| random.u8(..)).collect();
            let mut output = Output::new(limit);
            bytes.chunks(random.usize(1..100)).for_each(|chunk| output.push(chunk));
            let expected = match bytes.len().saturating_sub(limit) {
                0 => bytes,
                cut => {
                    let mark = format!("\n[... {cut} bytes cut; --max-output keeps more ...]\n");
                    [&bytes[..limit / 2], mark.as_bytes(), &bytes[limit / 2 + cut..]].concat()
                }
            };
            assert_eq!(output.take(), expected);
            assert_eq!(output.take(), b"");
        }
    }
}
