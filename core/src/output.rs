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
        self.dropped += trim_if_doubled(&mut self.kept, self.limit);
    }

    /// All that was kept, with any cut marked. It starts afresh.
    pub fn take(&mut self) -> Vec<u8> {
        excerpt(std::mem::take(&mut self.kept), std::mem::take(&mut self.dropped), self.limit)
    }
}

/// Returns how much it cut. Waiting until it has doubled keeps the copying in proportion.
pub fn trim_if_doubled(bytes: &mut Vec<u8>, limit: usize) -> u64 {
    if bytes.len() / 2 > limit { trim(bytes, limit) } else { 0 }
}

fn trim(bytes: &mut Vec<u8>, limit: usize) -> u64 {
    let (head, excess) = (limit / 2, bytes.len().saturating_sub(limit));
    if excess > 0 {
        bytes.copy_within(head + excess.., head);
        bytes.truncate(limit);
    }
    excess as u64
}

/// The head and the tail of bytes from whose middle `dropped` were already cut, with the cut marked.
pub fn excerpt(mut bytes: Vec<u8>, dropped: u64, limit: usize) -> Vec<u8> {
    match dropped + trim(&mut bytes, limit) {
        0 => bytes,
        dropped => {
            let mark = format!("\n[... {dropped} bytes cut; --max-output keeps more ...]\n");
            let (head, tail) = bytes.split_at((limit / 2).min(bytes.len()));
            [head, mark.as_bytes(), tail].concat()
        }
    }
}

/// Cuts the middle out of a text that is longer than `limit`.
pub fn shorten(text: &mut String, limit: usize) {
    if text.len() > limit {
        let bytes = excerpt(std::mem::take(text).into_bytes(), 0, limit);
        *text = String::from_utf8_lossy(&bytes).into_owned();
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
