//! Splits Rust source into words and punctuation, without its comments and literals.

/// Each token is a slice of `text`: a word, or one character. A literal leaves one quote.
pub fn tokens(text: &str) -> Vec<&str> {
    let (bytes, mut at, mut tokens) = (text.as_bytes(), 0, Vec::new());
    while at < bytes.len() {
        let start = at;
        match &bytes[at..] {
            [b' ' | b'\t' | b'\n' | b'\r', ..] => at += 1,
            [b'/', b'/', ..] => at = text[at..].find('\n').map_or(bytes.len(), |end| at + end),
            [b'/', b'*', ..] => at = after_comment(bytes, at),
            [quote @ b'"', ..] | [quote @ b'\'', b'\\', ..] | [quote @ b'\'', _, b'\'', ..] => {
                at = after_quoted(bytes, at + 1, *quote);
                tokens.push(&text[start..=start]);
            }
            // A lifetime, or a character of several bytes.
            [b'\'', ..] => {
                at = after_word(bytes, at + 1);
                at += usize::from(bytes.get(at) == Some(&b'\''));
            }
            _ => {
                at = after_word(bytes, at).max(at + 1);
                match &text[start..at] {
                    "r" | "br" | "cr" => match after_raw_string(text, at) {
                        Some(end) => at = end,
                        // The start of a raw identifier.
                        None if bytes.get(at) == Some(&b'#') => at += 1,
                        None => tokens.push(&text[start..at]),
                    },
                    token => tokens.push(token),
                }
            }
        }
    }
    tokens
}

fn after_word(bytes: &[u8], mut at: usize) -> usize {
    while at < bytes.len()
        && matches!(bytes[at], b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | 0x80..)
    {
        at += 1;
    }
    at
}

fn after_quoted(bytes: &[u8], mut at: usize, quote: u8) -> usize {
    while at < bytes.len() && bytes[at] != quote {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    at + 1
}

fn after_comment(bytes: &[u8], mut at: usize) -> usize {
    let mut depth = 0;
    loop {
        match &bytes[at..] {
            [] => return at,
            [b'*', b'/', ..] if depth == 1 => return at + 2,
            [b'*', b'/', ..] => (depth, at) = (depth - 1, at + 2),
            [b'/', b'*', ..] => (depth, at) = (depth + 1, at + 2),
            _ => at += 1,
        }
    }
}

/// `at` is just past the `r`. `None` if no string starts there.
fn after_raw_string(text: &str, at: usize) -> Option<usize> {
    let quoted = text[at..].trim_start_matches('#');
    let closing = format!("\"{}", &text[at..text.len() - quoted.len()]);
    let inside = quoted.strip_prefix('"')?;
    let rest = inside.find(&closing).map_or("", |end| &inside[end + closing.len()..]);
    Some(text.len() - rest.len())
}
