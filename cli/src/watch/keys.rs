//! Turns what is typed into requests.

use crate::run::Extent;

pub const HELP: &str = "a: run all, f: run failures, /: filter, q: quit";

const ESCAPE: u8 = 0x1b;
const BACKSPACES: [u8; 2] = [0x08, 0x7f];

#[derive(Debug, PartialEq)]
pub enum Request {
    Run(Extent),
    /// A filter is being typed, and this is it so far.
    Prompt(String),
    Filter(String),
    Quit,
}

#[derive(Default)]
pub struct Keys {
    typed: Option<Vec<u8>>,
}

impl Keys {
    pub fn press(&mut self, key: u8) -> Option<Request> {
        let Some(typed) = &mut self.typed else {
            return match key {
                b'a' => Some(Request::Run(Extent::All)),
                b'f' => Some(Request::Run(Extent::Failed)),
                b'q' => Some(Request::Quit),
                b'/' => {
                    self.typed = Some(Vec::new());
                    Some(Request::Prompt(String::new()))
                }
                _ => None,
            };
        };
        match key {
            b'\r' | b'\n' => {
                let filter = String::from_utf8_lossy(&self.typed.take()?).trim().into();
                return Some(Request::Filter(filter));
            }
            ESCAPE => {
                self.typed = None;
                return Some(Request::Run(Extent::Changed));
            }
            // All the bytes of the last character.
            _ if BACKSPACES.contains(&key) => {
                while typed.pop().is_some_and(|byte| (0x80..0xc0).contains(&byte)) {}
            }
            _ if key.is_ascii_control() => return None,
            _ => typed.push(key),
        }
        Some(Request::Prompt(String::from_utf8_lossy(typed).into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_may_hold_the_other_keys_and_be_corrected() {
        let last = |text: &str| {
            let mut keys = Keys::default();
            text.bytes().filter_map(|key| keys.press(key)).last()
        };
        assert_eq!(last("/faq é\x7f\x7fs \r\n"), Some(Request::Filter("faqs".into())));
        assert_eq!(last("/\x7f\n"), Some(Request::Filter(String::new())));
        assert_eq!(last("/x\x1bq"), Some(Request::Quit));
        assert_eq!(last("x\n\x1b[A"), None);
    }
}
