//! The head and the tail of output that may be endless.

/// Keeps about `limit` bytes of what it is given, half from each end.
#[derive(Clone)]
pub struct Excerpt {
    /// The head, then the latest bytes.
    kept: Vec<u8>,
    dropped: u64,
    limit: usize,
}

impl Excerpt {
    pub fn new(limit: usize) -> Self {
        Self { kept: Vec::new(), dropped: 0, limit }
    }

    pub fn is_empty(&self) -> bool {
        self.kept.is_empty() && self.dropped == 0
    }

    pub fn push_bytes(&mut self, bytes: &[u8]) {
        self.kept.extend_from_slice(bytes);
        self.dropped += trim_if_doubled(&mut self.kept, self.limit);
    }

    pub fn push(&mut self, text: &str) {
        self.push_bytes(text.as_bytes());
    }

    pub fn push_line(&mut self, line: &str) {
        self.push(line);
        self.push("\n");
    }

    /// Drops the last `marker`, if it was kept, and all that follows it.
    pub fn cut_from_last(&mut self, marker: &str) {
        if let Some(at) = self.kept.windows(marker.len()).rposition(|it| it == marker.as_bytes()) {
            self.kept.truncate(at);
        }
    }

    /// All that was kept, with any cut marked. It starts afresh.
    pub fn take_bytes(&mut self) -> Vec<u8> {
        of_output(std::mem::take(&mut self.kept), std::mem::take(&mut self.dropped), self.limit)
    }

    pub fn take(&mut self) -> String {
        String::from_utf8_lossy(&self.take_bytes()).into_owned()
    }
}

/// Returns how much it cut. Waiting until it has doubled keeps the copying in proportion.
pub fn trim_if_doubled(bytes: &mut Vec<u8>, limit: usize) -> u64 {
    if bytes.len() / 2 <= limit {
        return 0;
    }
    let (head, excess) = (limit / 2, bytes.len() - limit);
    bytes.copy_within(head + excess.., head);
    bytes.truncate(limit);
    excess as u64
}

/// A test's output within `limit`. `dropped` bytes were already cut from its middle.
pub fn of_output(bytes: Vec<u8>, dropped: u64, limit: usize) -> Vec<u8> {
    if dropped == 0 && bytes.len() <= limit {
        return bytes;
    }
    both_ends(&bytes, dropped, limit, "cut; --max-output keeps more")
}

/// The ends of `bytes`, which hold no part of a character, around a line that says what is missing.
pub fn both_ends(bytes: &[u8], dropped: u64, limit: usize, fate: &str) -> Vec<u8> {
    let continues = |at: &usize| matches!(bytes.get(*at), Some(0x80..=0xbf));
    let middle = (limit / 2).min(bytes.len());
    let last = (middle.saturating_sub(4)..middle).rfind(|at| !continues(at)).unwrap_or(middle);
    let head = if str::from_utf8(&bytes[last..middle]).is_ok() { middle } else { last };
    let near = middle + bytes.len().saturating_sub(limit);
    let tail = (near..near + 4).find(|at| !continues(at)).unwrap_or(near);
    let mark = format!("\n[... {} bytes {fate} ...]\n", dropped + (tail - head) as u64);
    [&bytes[..head], mark.as_bytes(), &bytes[tail..]].concat()
}

/// Cuts the middle out of a text that is longer than `limit`.
pub fn shorten(text: &mut String, limit: usize) {
    if text.len() > limit {
        let bytes = of_output(std::mem::take(text).into_bytes(), 0, limit);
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
            let bytes: Vec<u8> = (0..random.usize(..400)).map(|_| random.u8(..0x80)).collect();
            let mut output = Excerpt::new(limit);
            bytes.chunks(random.usize(1..100)).for_each(|chunk| output.push_bytes(chunk));
            let expected = match bytes.len().saturating_sub(limit) {
                0 => bytes,
                cut => {
                    let mark = format!("\n[... {cut} bytes cut; --max-output keeps more ...]\n");
                    [&bytes[..limit / 2], mark.as_bytes(), &bytes[limit / 2 + cut..]].concat()
                }
            };
            assert_eq!(output.take_bytes(), expected);
            assert_eq!(output.take_bytes(), b"");
        }
    }
}
