//! A doctest's source: as a crate of its own, or as a module of a bundle.

use super::extract::Doctest;

/// Names by which code can tell that it is in a bundle, or can reach the others there.
const REVEALING: [&str; 25] = [
    "Backtrace",
    "Location",
    "ctor",
    "current_exe",
    "distributed_slice",
    "dtor",
    "export_name",
    "global_allocator",
    "global_asm",
    "include_bytes",
    "include_str",
    "inventory",
    "link_section",
    "linkme",
    "macro_export",
    "module_path",
    "no_mangle",
    "panic_handler",
    "super",
    "type_name",
    "type_name_of_val",
    "typetag",
    "vars",
    "vars_os",
    "rust_out",
];
const REVEALING_TEXT: [&str; 13] = [
    "crate::",
    "crate ::",
    "$crate",
    "crate self",
    "extern \"",
    "extern {",
    "#[link",
    "#[path",
    "#[used",
    "include!",
    "file!",
    "line!",
    "column!",
];
/// Code with one of these may assert on the line that rustdoc would have put it on.
const KNOWS_ITS_LINE: [&str; 4] = ["line!", ".line()", "Location", ".rs:"];
/// Starts the import of the library that rustdoc adds.
const ADDED: &str = "#[allow(unused_extern_crates)]\nextern crate r#";
const RESULT: &str = " -> core::result::Result<(), impl core::fmt::Debug>";

/// What a doctest adds to a bundle.
pub struct Module {
    /// What must stand at the crate's root. Only doctests that agree on it can share a bundle.
    pub root: String,
    /// The code starts on its second line.
    pub text: String,
}

impl Doctest {
    /// The crate, and what to add to its line numbers to get those of the user's file.
    pub fn alone(&self) -> (String, i64) {
        let place = self.file.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let number = self.name.rsplit_once(") #").and_then(|(_, it)| it.parse().ok()).unwrap_or(1);
        // Rustdoc's name for it, which `type_name` shows.
        let (opening, closing) = self.wrapper(&format!("{place}_{}_{}", self.line, number - 1));
        let mut before = format!("{}{opening}", self.header);
        let wanted = self.code_line as usize - 1;
        // rustc moves its diagnostics by an offset, but not the places of panics.
        if !KNOWS_ITS_LINE.iter().any(|text| self.code.contains(text)) {
            // The lines that rustdoc adds after the user's header would push that out of place.
            let (header, added) =
                self.header.split_at(self.header.rfind(ADDED).unwrap_or(self.header.len()));
            let (header, added) = (header.trim_end(), added.replace('\n', " "));
            let has_comment = header.lines().next_back().is_some_and(|line| line.contains("//"));
            before = format!(
                "{header}{}{added}{}\n",
                if has_comment { "\n" } else { " " },
                opening.trim_end()
            );
            if before.matches('\n').count() > wanted {
                let end = |line: &str| if line.contains("//") { "\n" } else { " " };
                before = before.lines().flat_map(|line| [line, end(line)]).collect();
            }
            before.insert_str(0, &"\n".repeat(wanted.saturating_sub(before.matches('\n').count())));
        }
        let offset = wanted as i64 - before.matches('\n').count() as i64;
        (format!("{before}{}{closing}", self.code), offset)
    }

    fn wrapper(&self, id: &str) -> (String, String) {
        let Some(returns_result) = self.wrapped else { return Default::default() };
        let (result, unwrap) = if returns_result { (RESULT, ".unwrap()") } else { ("", "") };
        let name = format!("_doctest_main_{id}");
        (
            format!("fn main() {{ #[allow(non_snake_case)] fn {name}(){result} {{\n"),
            format!("\n}} {name}(){unwrap} }}"),
        )
    }

    /// `None` if it must be built alone. It holds nothing of the doctest's place, so that rustc can
    /// reuse its work after an edit has moved the doctest.
    pub fn module(&self) -> Option<Module> {
        if self.standalone || self.compile_fail || self.test_harness || self.ignore {
            return None;
        }
        if is_revealing(&self.header) || is_revealing(&self.code) {
            return None;
        }
        let items = items(&self.header)?;
        let (attributes, crates) =
            items.split_at(items.iter().take_while(|item| item.starts_with("#![")).count());
        // The last word on a lint counts, and a module's comes after the root's.
        let strict = attributes.iter().rposition(|item| !item.starts_with("#![allow("));
        let (at_root, own) = attributes.split_at(strict.map_or(0, |last| last + 1));
        let (mut root, mut text) = (at_root.concat(), own.concat());
        for item in crates {
            let imports_macros = item.contains("macro_use");
            // A lint would miss an unused import, if another doctest had a use for it.
            if imports_macros && (root.contains("deny") || root.contains("forbid")) {
                return None;
            }
            // In 2015, `use` starts from the root.
            if imports_macros || self.edition == "2015" {
                root += &format!("#[allow(unused)] {item}");
            } else {
                text += item;
            }
        }
        let (opening, closing) = self.wrapper("bundled");
        text += "pub fn __run() -> ::std::process::ExitCode { \
                 ::std::process::Termination::report(main()) }";
        text = format!("{}\n{}{closing}\n", (text + &opening).replace('\n', " "), self.code);
        Some(Module { root, text })
    }
}

fn is_revealing(code: &str) -> bool {
    let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
    let code = lines.collect::<Vec<_>>().join("\n");
    REVEALING_TEXT.iter().any(|text| code.contains(text))
        || code
            .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
            .any(|word| word.len() > 3 && REVEALING.contains(&word))
}

/// The attributes and `extern crate` items of a header; `None` if it holds anything unusual.
fn items(mut header: &str) -> Option<Vec<&str>> {
    let mut items = Vec::new();
    loop {
        header = header.trim_start();
        if header.is_empty() {
            return Some(items);
        }
        let is_comment = header.starts_with("// ") || header.starts_with("//\n");
        let end = match header.starts_with("#![") {
            _ if is_comment => '\n',
            true => ']',
            false => ';',
        };
        let (item, rest) = header.split_at(header.find(end)? + 1);
        header = rest;
        if !is_comment {
            let is_plain = !item.contains('/') && (end == ']' || item.contains("extern crate"));
            items.push(is_plain.then_some(item)?);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn doctest(header: &str, code: &str, code_line: u32) -> Doctest {
        let (header, code, wrapped) = (header.into(), code.into(), Some(false));
        Doctest { header, code, code_line, wrapped, ..Doctest::default() }
    }

    #[test]
    fn the_code_is_on_the_users_line_however_long_the_header() {
        let mut random = fastrand::Rng::with_seed(13);
        for _ in 0..500 {
            let (added, own) = (random.usize(..4), random.usize(..4));
            let lines = ["// note\n", "extern crate a; // why\n", "\n", "#![allow(b)]\n"];
            let own_lines: String = (0..own).map(|_| lines[random.usize(..4)]).collect();
            let line = 2 + own + random.usize(..6);
            let header = "#![allow(unused)]\n".repeat(added) + &own_lines;
            let (source, offset) = doctest(&header, "here();", line as u32).alone();
            let found = source.lines().position(|text| text.contains("here();"));
            assert_eq!((found, offset), (Some(line - 1), 0), "{source}");
        }
    }

    #[test]
    fn only_trailing_allowances_and_plain_crates_stay_in_the_module() {
        let header = "#![allow(a)]\n#![deny(b)]\n// why\n#![allow(c)]\nextern crate d;\n";
        let Module { root, text } = doctest(header, "f();", 9).module().unwrap();
        assert_eq!(root, "#![allow(a)]#![deny(b)]");
        assert!(text.starts_with("#![allow(c)]extern crate d;"), "{text}");
        assert_eq!(text.lines().nth(1), Some("f();"));
    }

    #[test]
    fn a_revealing_name_counts_only_as_a_whole_word_outside_comments() {
        assert!(is_revealing("#[ctor::ctor] fn f() {}") && is_revealing("crate::f()"));
        assert!(!is_revealing("let vector = constructor();\n// super quick"));
    }
}
