//! Puts a test's output together from what it printed, what it wrote directly, and our notes.

/// What reached descriptors 1 and 2 while a test ran.
#[derive(Default)]
pub struct Written {
    pub bytes: Vec<u8>,
    /// Whether other tests of its process ran meanwhile.
    pub overlapped: bool,
}

impl Written {
    pub fn append_to(mut self, output: &mut Vec<u8>) {
        if self.bytes.is_empty() {
            return;
        }
        if self.overlapped {
            add_line(output, "[written to stdout or stderr directly, perhaps by another test:]");
        } else if !output.is_empty() {
            add_line(output, "[written to stdout or stderr directly:]");
        }
        output.append(&mut self.bytes);
    }
}

pub fn add_lines(output: &mut Vec<u8>, lines: &[u8]) {
    if !lines.is_empty() && output.last().is_some_and(|&last| last != b'\n') {
        output.push(b'\n');
    }
    output.extend_from_slice(lines);
}

pub fn add_line(output: &mut Vec<u8>, line: &str) {
    add_lines(output, format!("{line}\n").as_bytes());
}

pub fn add_note(output: &mut Vec<u8>, note: &str) {
    add_line(output, &format!("note: {note}"));
}
