//! Folders of programs as tests of an interpreter. Try `cargo test --test programs -- --verbose=2`.

#[macro_use(test, test_case)]
extern crate verdicts as core;
verdicts::main!();

use verdicts::drivers::Programs;

const PILE: &str = env!("CARGO_BIN_EXE_pile");

/// Directives in comments, and sibling files.
#[verdicts::suite(timeout = "30s")]
fn pile() -> Programs {
    Programs::new("programs")
        .glob("*.pile")
        .comment("--")
        .run([PILE, "{file}"])
        .eval([PILE, "{file}", "--eval", "{expr}"])
}

/// Programs that only define words. A bare `#return` is about `main`.
#[verdicts::suite]
fn library() -> Programs {
    Programs::new("library").comment("--").eval([PILE, "{file}", "--eval", "{expr}"]).entry("main")
}

/// A suite with markers of its own.
#[verdicts::suite]
fn marked() -> Programs {
    Programs::new("marked").expect("-- expect:").expect_error("-- error:").run([PILE, "{file}"])
}

/// The same programs after a build step, which loses their line numbers.
#[verdicts::suite]
fn stripped() -> Programs {
    marked().compile([PILE, "{file}", "--strip", "{out}"]).run([PILE, "{out}"])
}

/// Whole messages, with the part that changes whenever a program is edited taken out.
#[verdicts::suite]
fn messages() -> Programs {
    Programs::new("messages").run([PILE, "{file}"]).normalize(|text| {
        let without_line = |line: &str| match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [file, _, message] => format!("{file}:LINE:{message}\n"),
            _ => format!("{line}\n"),
        };
        text.lines().map(without_line).collect()
    })
}
