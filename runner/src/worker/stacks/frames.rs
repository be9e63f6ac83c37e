//! Cuts one of std's backtraces down to the frames that say where a test was.

use std::fmt;
use std::path::{self, Path};

use crate::sys;

/// Both std and the harness call what they run through a function of this name.
const BOUNDARY: &str = "__rust_begin_short_backtrace";
const HARNESS: [&str; 3] = ["verdicts", "verdicts_core", "verdicts_drivers"];
/// Starts the name of each item that the attributes add.
const GENERATED: &str = "::__VERDICTS_";
/// Where cargo keeps the sources of dependencies.
const DEPENDENCIES: [&str; 2] = ["/registry/src/", "/git/checkouts/"];
const STD: [&str; 3] = ["std", "core", "alloc"];

/// The most frames that one round of a recursion may have, and still be folded.
const LONGEST_ROUND: usize = 24;
const FEWEST_ROUNDS: usize = 3;
/// Of a stack that is still long, this many rows are shown from each end.
const ROWS_AT_EACH_END: usize = 30;

#[derive(Clone, Copy, PartialEq)]
struct Frame<'a> {
    name: &'a str,
    /// The file, line and column; empty without debug information.
    place: &'a str,
}

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Harness,
    /// std, or a dependency whose insides are not wanted.
    Library,
    Other,
}

impl Frame<'_> {
    fn is_of(&self, crates: &[&str]) -> bool {
        let first = self.name.trim_start_matches('<').split_once("::");
        first.is_some_and(|(first, _)| crates.contains(&first))
    }

    fn is_under(&self, folder: &Path) -> bool {
        path::absolute(self.place).is_ok_and(|file| file.starts_with(folder))
    }

    fn owner(&self, shows_dependencies: bool) -> Owner {
        let is_in_std = |name: &&str| self.place.contains(&format!("/library/{name}/src/"));
        if self.is_of(&HARNESS)
            || self.is_in_runner()
            || self.is_under(Path::new(sys::stacks::SOURCES))
            || self.name.contains(GENERATED)
        {
            Owner::Harness
        } else if self.is_of(&STD)
            || STD.iter().any(is_in_std)
            || self.name == "__rust_try"
            || (!shows_dependencies && DEPENDENCIES.iter().any(|it| self.place.contains(it)))
        {
            Owner::Library
        } else {
            Owner::Other
        }
    }

    fn is_in_runner(&self) -> bool {
        self.is_of(&["verdicts_runner"]) || self.is_under(Path::new(env!("CARGO_MANIFEST_DIR")))
    }

    fn is_in_handler(&self) -> bool {
        self.name.starts_with("verdicts_core::sys::")
            || self.is_under(&Path::new(sys::stacks::SOURCES).join("src/sys"))
    }

    fn is_rust(&self) -> bool {
        self.name.contains("::") || self.place.contains(".rs:")
    }
}

/// Consecutive frames, innermost first, and how many more times they then repeat.
type Run<'a> = (&'a [Frame<'a>], usize);

pub struct Stack {
    /// Whether the harness was running a test, or its setup, on this thread.
    pub is_tests_own: bool,
    rows: Vec<String>,
}

impl Stack {
    pub fn parse(backtrace: &str, shows_dependencies: bool) -> Self {
        let mut all = frames(backtrace);
        // The program is stripped, and only the C library's frames have names.
        if !all.iter().any(Frame::is_rust) {
            all.clear();
        }
        let boundary = |owner| {
            all.iter()
                .rposition(|frame| frame.name.contains(BOUNDARY) && frame.owner(true) == owner)
        };
        let own = boundary(Owner::Harness);
        let called = &all[..own.or(boundary(Owner::Library)).unwrap_or(all.len())];
        // Folded first, since an overflow has tens of thousands of frames.
        let runs = fold(called);
        let runs = below_handler(&runs);
        // Such a thread is the worker's own, and only waits for the test's.
        let is_idle = own.is_none() && runs.iter().any(|(frames, _)| frames[0].is_in_runner());
        Self {
            is_tests_own: own.is_some(),
            rows: if is_idle { Vec::new() } else { rows(runs, shows_dependencies) },
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}

impl fmt::Display for Stack {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let hidden = ROWS_AT_EACH_END..self.rows.len().saturating_sub(ROWS_AT_EACH_END);
        for (index, row) in self.rows.iter().enumerate() {
            if !hidden.contains(&index) {
                writeln!(out, "{row}")?;
            } else if index == hidden.start {
                writeln!(out, "    [... {} more ...]", hidden.len())?;
            }
        }
        Ok(())
    }
}

fn frames(backtrace: &str) -> Vec<Frame<'_>> {
    let mut frames: Vec<Frame> = Vec::new();
    for line in backtrace.lines().map(str::trim_ascii_start) {
        match (line.strip_prefix("at "), frames.last_mut()) {
            (Some(place), Some(frame)) => frame.place = place,
            _ => {
                let numbered = line.split_once(": ").filter(|it| it.0.parse::<u32>().is_ok());
                frames.push(Frame { name: numbered.map_or(line, |it| it.1), place: "" });
            }
        }
    }
    frames
}

fn fold<'a>(mut frames: &'a [Frame<'a>]) -> Vec<Run<'a>> {
    let mut runs = Vec::new();
    while !frames.is_empty() {
        let rounds =
            |length| frames.chunks(length).take_while(|it| **it == frames[..length]).count();
        let (length, rounds) = (1..=LONGEST_ROUND.min(frames.len()))
            .map(|length| (length, rounds(length)))
            .find(|&(_, rounds)| rounds >= FEWEST_ROUNDS)
            .unwrap_or((1, 1));
        runs.push((&frames[..length], rounds - 1));
        frames = &frames[length * rounds..];
    }
    runs
}

fn below_handler<'a>(runs: &'a [Run<'a>]) -> &'a [Run<'a>] {
    let handler = runs.iter().rposition(|(frames, _)| frames.iter().any(Frame::is_in_handler));
    match &runs[handler.map_or(0, |handler| handler + 1)..] {
        // The handler is called by the C library, or by the kernel.
        [([trampoline], _), rest @ ..] if !trampoline.is_rust() => rest,
        rest => rest,
    }
}

/// Keeps the test's frames, and of a library's only those that the test called.
fn rows(runs: &[Run], shows_dependencies: bool) -> Vec<String> {
    let innermost_rust = runs.iter().position(|(frames, _)| frames.iter().any(Frame::is_rust));

    let (mut rows, mut caller) = (Vec::new(), Owner::Harness);
    for (index, &(frames, repeats)) in runs.iter().enumerate().rev() {
        // What a library or the harness called in the C library.
        if Some(index) < innermost_rust && caller != Owner::Other {
            break;
        }
        let mut shown = Vec::new();
        for frame in frames.iter().rev() {
            let owner = frame.owner(shows_dependencies);
            match (owner, std::mem::replace(&mut caller, owner)) {
                (Owner::Other, _) if !frame.place.is_empty() => {
                    shown.push(format!("    {}\n        at {}", frame.name, frame.place));
                }
                (Owner::Other, _) | (Owner::Library, Owner::Other) => {
                    shown.push(format!("    {}", frame.name));
                }
                _ => {}
            }
        }
        if repeats > 0 && !shown.is_empty() {
            let what =
                if shown.len() == 1 { "frame".into() } else { format!("{} frames", shown.len()) };
            rows.push(format!("    [the {what} above, {repeats} more times]"));
        }
        rows.append(&mut shown);
    }
    rows.reverse();
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(names: &[&str]) -> String {
        let lines = names.iter().enumerate().map(|(at, name)| format!("{at:4}: {name}\n"));
        Stack::parse(&lines.collect::<String>(), false).to_string()
    }

    #[test]
    fn c_that_the_test_called_is_kept_and_c_that_std_called_is_not() {
        let handler = ["verdicts_core::sys::handle", "__restore_rt"];
        let start = ["core::call_once", "verdicts_core::__rust_begin_short_backtrace", "clone"];
        let of = |frames: &[&str]| shown(&[&handler, frames, &start].concat());
        assert_eq!(of(&["strlen", "parse", "app::test"]), "    strlen\n    parse\n    app::test\n");
        let locking = ["syscall", "std::futex_wait", "std::lock", "app::test"];
        assert_eq!(of(&locking), "    std::lock\n    app::test\n");
        assert_eq!(shown(&["syscall", "<unknown>", "<unknown>", "clone"]), "");
    }

    #[test]
    fn a_dependency_is_entered_only_if_that_is_wanted() {
        let place = "at /home/me/.cargo/registry/src/index/pool-1.0.0/src/lib.rs:1:1";
        let text = format!("0: pool::spin\n{place}\n1: pool::get\n{place}\n2: app::test\n");
        assert_eq!(Stack::parse(&text, false).to_string(), "    pool::get\n    app::test\n");
        assert!(Stack::parse(&text, true).to_string().starts_with("    pool::spin\n"));
    }

    #[test]
    fn folding_loses_no_frame_and_any_stack_is_short() {
        let names =
            ["a::b", "a::c", "std::d", "e", "<unknown>", "verdicts_core::sys::f", "at ", ""];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut stack = Vec::new();
            for _ in 0..random.usize(..30) {
                let round: Vec<_> =
                    (0..random.usize(..6)).map(|_| names[random.usize(..names.len())]).collect();
                stack.extend(round.repeat(random.usize(..9)));
            }
            let frames: Vec<_> = stack.iter().map(|&name| Frame { name, place: "" }).collect();
            let unfolded = fold(&frames).into_iter().flat_map(|(run, more)| run.repeat(more + 1));
            assert!(unfolded.eq(frames.iter().copied()));
            assert!(shown(&stack).lines().count() <= 2 * ROWS_AT_EACH_END + 1);
        }
    }
}
