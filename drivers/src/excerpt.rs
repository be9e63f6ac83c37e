//! The beginning and the end of a text that may be endless.

use std::collections::VecDeque;

/// Keeps the lines that fit in its limit, half from the head and half from the tail.
#[derive(Clone)]
pub struct Excerpt {
    half: usize,
    head: String,
    tail: VecDeque<u8>,
    cut: u64,
}

impl Excerpt {
    pub fn new(limit: usize) -> Self {
        Self { half: limit / 2, head: String::new(), tail: VecDeque::new(), cut: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.head.is_empty() && self.tail.is_empty() && self.cut == 0
    }

    pub fn push_line(&mut self, line: &str) {
        self.push(&[line, "\n"].concat());
    }

    pub fn push(&mut self, text: &str) {
        if self.tail.is_empty() && self.cut == 0 && self.head.len() + text.len() <= self.half {
            return self.head.push_str(text);
        }
        self.tail.extend(text.as_bytes());
        let excess = self.tail.len().saturating_sub(self.half);
        self.tail.drain(..excess);
        self.cut += excess as u64;
    }

    /// Drops the last `marker`, if it was kept, and all that follows it.
    pub fn cut_from_last(&mut self, marker: &str) {
        self.head = self.take();
        self.head.truncate(self.head.rfind(marker).unwrap_or(self.head.len()));
    }

    /// Like [`Self::into_text`], and starts afresh.
    pub fn take(&mut self) -> String {
        std::mem::replace(self, Self::new(2 * self.half)).into_text()
    }

    /// What was kept, with any cut marked.
    pub fn into_text(mut self) -> String {
        if self.cut > 0 {
            self.head += &format!("[{} bytes cut]\n", self.cut);
        }
        self.head + &String::from_utf8_lossy(self.tail.make_contiguous())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_text_is_whole_and_a_long_one_keeps_both_ends() {
        let text = |lines: u32| {
            let mut excerpt = Excerpt::new(16);
            (0..lines).for_each(|number| excerpt.push_line(&number.to_string()));
            excerpt.into_text()
        };
        assert_eq!(text(6), "0\n1\n2\n3\n4\n5\n");
        assert_eq!(text(1000), "0\n1\n2\n3\n[3874 bytes cut]\n998\n999\n");
    }
}
