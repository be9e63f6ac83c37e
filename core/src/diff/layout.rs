//! Breaks one line of `Debug` text into many, much as `{:#?}` would have.
//!
//! The text can be anything, so this is one pass that needs no bracket or quote to be closed. It
//! changes nothing but white space and commas.

/// Deeper levels are not indented further, which keeps the result in proportion to the text.
const WIDEST_INDENT: usize = 32;
const INDENT: usize = 2;
/// How many steps of a path are shown, and how many characters of each.
const LONGEST_PATH: usize = 5;
const LONGEST_KEY: usize = 24;

pub struct Layout {
    pub text: String,
    lines: Vec<Line>,
}

#[derive(Clone, Copy)]
struct Line {
    start: usize,
    /// The line that opens the list, struct or string that this one is in.
    parent: Option<usize>,
    /// How many lines of that came before it, nested ones apart.
    index: usize,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Element,
    Field,
    Text,
    /// The first line, or one that closes a bracket.
    Other,
}

/// A bracket that is open.
struct Group {
    closer: u8,
    /// The line that it is on.
    line: usize,
    items: usize,
}

impl Layout {
    /// For text that has its own lines.
    pub fn unchanged(text: &str) -> Self {
        Self { text: text.to_owned() + "\n", lines: Vec::new() }
    }

    pub fn of(debug: &str) -> Self {
        let first = Line { start: 0, parent: None, index: 0, kind: Kind::Other };
        let mut layout = Self { text: String::with_capacity(debug.len() * 2), lines: vec![first] };
        let (mut groups, mut depth): (Vec<Group>, usize) = (Vec::new(), 0);
        let (bytes, mut at, mut copied) = (debug.as_bytes(), 0, 0);
        while at < bytes.len() {
            let byte = bytes[at];
            if !matches!(byte, b'"' | b'\'' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',') {
                at += 1;
                continue;
            }
            layout.text.push_str(&debug[copied..at]);
            let rest = &debug[at..];
            let closer = groups.last().map(|group| group.closer);
            let (kept, skipped) = match rest.as_bytes() {
                [b'"', ..] => (0, layout.push_string(rest)),
                // A `char` may be a quote or a bracket.
                [b'\'', b'\\', b'u', b'{', digits @ ..] => {
                    (digits.iter().take(7).position(|it| *it == b'}').map_or(1, |end| end + 5), 0)
                }
                [b'\'', b'\\', _, b'\'', ..] => (4, 0),
                [b'\'', ..=0x7f, b'\'', ..] => (3, 0),
                [b'[', b']', ..] | [b'{', b'}', ..] => (2, 0),
                // Tuples stay on their line, so that `Some(1)` does not take three.
                [b'(', ..] => {
                    groups.push(Group { closer: b')', line: 0, items: 0 });
                    (1, 0)
                }
                [b'[' | b'{', ..] => {
                    let closer = if byte == b'[' { b']' } else { b'}' };
                    groups.push(Group { closer, line: layout.lines.len() - 1, items: 0 });
                    depth += 1;
                    layout.text.push(byte.into());
                    layout.start_item(groups.last_mut(), depth);
                    (0, 1 + usize::from(rest[1..].starts_with(' ')))
                }
                [b',', b' ', ..] if matches!(closer, Some(b']' | b'}')) => {
                    layout.text.push(',');
                    layout.start_item(groups.last_mut(), depth);
                    (0, 2)
                }
                _ if closer == Some(byte) => {
                    if let Some(group) = groups.pop().filter(|_| byte != b')') {
                        depth -= 1;
                        layout.close(&group, depth);
                    }
                    (1, 0)
                }
                _ => (1, 0),
            };
            copied = at + skipped;
            at = copied + kept;
        }
        layout.text.push_str(&debug[copied..]);
        layout.text.push('\n');
        layout
    }

    fn start_line(&mut self, parent: usize, index: usize, kind: Kind, indent: usize) {
        const SPACES: &str = "\n                                ";
        self.text.push_str(&SPACES[..=indent.min(WIDEST_INDENT)]);
        self.lines.push(Line { start: self.text.len(), parent: Some(parent), index, kind });
    }

    fn start_item(&mut self, group: Option<&mut Group>, depth: usize) {
        let Some(group) = group else { return };
        let kind = if group.closer == b']' { Kind::Element } else { Kind::Field };
        self.start_line(group.line, group.items, kind, depth * INDENT);
        group.items += 1;
    }

    fn close(&mut self, group: &Group, depth: usize) {
        if self.text.ends_with(' ') {
            self.text.pop();
        }
        // With a comma of its own, the last item is unchanged when another is added after it.
        self.text.push(',');
        self.start_line(group.line, group.items, Kind::Other, depth * INDENT);
    }

    /// Copies the string that `text` starts with, a line of it to a line. Returns its length.
    fn push_string(&mut self, text: &str) -> usize {
        let parent = self.lines.len() - 1;
        let (bytes, mut at, mut copied, mut indent) = (text.as_bytes(), 1, 0, None);
        while at < bytes.len() && bytes[at] != b'"' {
            if bytes[at] != b'\\' {
                at += 1;
                continue;
            }
            at += 2;
            if matches!(bytes.get(at - 1..), Some([b'n', next, ..]) if *next != b'"') {
                // Under the string's first character.
                let column = || self.text.bytes().rev().take_while(|it| *it != b'\n').count();
                let indent = *indent.get_or_insert_with(column) + 1;
                self.text.push_str(&text[copied..at]);
                self.start_line(parent, self.lines.len() - parent, Kind::Text, indent);
                copied = at;
            }
        }
        let end = text.len().min(at + 1);
        self.text.push_str(&text[copied..end]);
        end
    }

    /// The way to a line, counted from 0, as in `.users[3].name`. Empty if there is none.
    pub fn path(&self, line: usize) -> String {
        let parent = |line: &&Line| self.lines.get(line.parent?);
        let lines = std::iter::successors(self.lines.get(line), parent);
        let mut steps: Vec<String> =
            lines.filter_map(|line| self.step(line)).take(LONGEST_PATH + 1).collect();
        if let Some(outermost) = steps.get_mut(LONGEST_PATH) {
            *outermost = "…".into();
        }
        steps.reverse();
        steps.concat().trim_start_matches(", ").into()
    }

    fn step(&self, line: &Line) -> Option<String> {
        match line.kind {
            Kind::Other => None,
            Kind::Element => Some(format!("[{}]", line.index)),
            Kind::Text => Some(format!(", line {}", line.index + 1)),
            Kind::Field => {
                let (key, _) = self.text.get(line.start..)?.lines().next()?.split_once(": ")?;
                let shown: String = key.chars().take(LONGEST_KEY).collect();
                let shown = if shown.len() < key.len() { shown + "…" } else { shown };
                let is_name = key.starts_with(|first: char| first.is_lowercase() || first == '_');
                Some(if is_name { format!(".{shown}") } else { format!("[{shown}]") })
            }
        }
    }
}
