//! The preludes of `core`, with our test attributes in place of the built-in ones.
//!
//! `#[tokio::test]` and its kin emit `#[::core::prelude::v1::test]`, which rustc would delete with
//! its function. With this crate imported as `core`, that path leads here.

// Written out, since on Rust 1.89 an import that comes from a macro does not hide a glob's.
pub mod v1 {
    pub use ::core::prelude::v1::*;
    pub use verdicts_macros::{test, test_case};
}

pub mod rust_2015 {
    pub use ::core::prelude::rust_2015::*;
    pub use verdicts_macros::{test, test_case};
}

pub mod rust_2018 {
    pub use ::core::prelude::rust_2018::*;
    pub use verdicts_macros::{test, test_case};
}

pub mod rust_2021 {
    pub use ::core::prelude::rust_2021::*;
    pub use verdicts_macros::{test, test_case};
}

pub mod rust_2024 {
    pub use ::core::prelude::rust_2024::*;
    pub use verdicts_macros::{test, test_case};
}

#[cfg(test)]
mod tests {
    use std::env;
    use std::io::Write;
    use std::process::{Command, Stdio};

    fn is_name_part(letter: char) -> bool {
        letter.is_alphanumeric() || letter == '_'
    }

    /// The last word of each item, and of each import in a list.
    fn names_in(root: &str) -> Vec<String> {
        let is_code = |line: &&str| !line.trim_start().starts_with(['/', '#']);
        let code = root.lines().filter(is_code).collect::<Vec<_>>().join(" ");
        let last_word =
            |item: &str| item.trim().rsplit(|c| !is_name_part(c)).next().map(String::from);
        code.split([';', ',', '}']).filter_map(last_word).filter(|name| !name.is_empty()).collect()
    }

    /// Such a name would hide `core`'s from the user's crate, and from every macro that it calls.
    #[test]
    fn no_name_at_the_root_is_one_of_cores_but_this_module() {
        let mut names = names_in(include_str!("lib.rs"));
        for known in ["drivers", "Context", "test_case", "skip"] {
            assert!(names.iter().any(|name| name == known), "{known} is not among {names:?}");
        }

        let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
            .args(["-", "--edition=2021", "--crate-type=lib", "--emit=metadata=-"])
            .stdin(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let imports: String =
            names.iter().map(|name| format!("use core::{name} as _;\n")).collect();
        rustc.stdin.take().unwrap().write_all(imports.as_bytes()).unwrap();
        let errors = String::from_utf8(rustc.wait_with_output().unwrap().stderr).unwrap();
        names.retain(|name| !errors.contains(&format!("no `{name}` in the root")));
        assert_eq!(names, ["prelude"], "{errors}");
    }
}
