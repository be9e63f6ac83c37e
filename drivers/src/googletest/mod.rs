//! A C++ test program built with GoogleTest.

mod output;

use std::path::PathBuf;
use std::process::Command;

use super::launcher::{Launcher, fitting, launcher_methods, read_listing};
use super::transcript::{Transcript, end_all, in_listed_order};
use crate::driver::{Batching, Driver, Node, Recorder};
use crate::model::{Annotations, Ending};

/// These would change which tests run, in what order, or what is printed about them.
const WITHHELD: [&str; 6] = [
    "GTEST_BRIEF",
    "GTEST_FAIL_FAST",
    "GTEST_FILTER",
    "GTEST_FLAGFILE",
    "GTEST_REPEAT",
    "GTEST_SHUFFLE",
];
/// A node's key is its place in the list times this, plus the number of `::` in its test's name.
const PLACE: u32 = 16;

/// Runs a program built with GoogleTest. Its test `Parser.Empty` is named `Parser::Empty`.
///
/// ```
/// use verdicts::drivers::GoogleTest;
///
/// fn cpp() -> GoogleTest {
///     GoogleTest::new("build/unit_tests").current_dir("build")
/// }
/// ```
#[derive(Clone, Debug)]
pub struct GoogleTest {
    launcher: Launcher,
}

impl GoogleTest {
    /// The tests of this program.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self { launcher: Launcher::new(program.into()) }
    }

    launcher_methods! {
        /// Gives the program more arguments.
    }

    fn command(&self) -> Result<Command, Ending> {
        let mut command = self.launcher.own_command()?;
        for name in WITHHELD {
            command.env_remove(name);
        }
        command.arg("--gtest_color=no");
        Ok(command)
    }

    /// Runs the first of `tests`, as many as one process can be asked for, and says how many.
    fn run_round(&self, tests: &[(usize, &str)], recorder: &mut Recorder) -> Result<usize, Ending> {
        let names: Vec<_> = tests.iter().map(|test| test.1).collect();
        let count = fitting(&names).max(1);
        let mut filter = String::from("--gtest_filter=");
        for name in &names[..count] {
            // A filter has no way to quote its own punctuation.
            match name.contains(':') || name.contains('-') || name.contains('*') {
                true => filter += &name.replace([':', '-', '*'], "?"),
                false => filter += name,
            }
            filter.push(':');
        }
        let mut command = self.command()?;
        command.args([&filter, "--gtest_also_run_disabled_tests", "--gtest_print_time=1"]);
        output::follow(&mut Transcript::of(command, recorder)?, &tests[..count])
    }
}

impl Driver for GoogleTest {
    fn is_external(&self) -> bool {
        true
    }

    fn roots(&self) -> Result<Vec<Node>, Ending> {
        let (mut nodes, mut suite) = (Vec::new(), None::<String>);
        read_listing(self.command()?.arg("--gtest_list_tests"), &mut |line| {
            let line = if line.contains('#') { line.split("  # ").next() } else { Some(line) };
            match (line.and_then(|line| line.strip_prefix("  ")), &suite) {
                (Some(test), Some(suite)) => {
                    let inner = if test.contains(':') { test.matches("::").count() } else { 0 };
                    let key = nodes.len() as u32 * PLACE + inner as u32 % PLACE;
                    nodes.push(Node::new(suite.clone() + test).with_key(key));
                }
                _ => suite = line.and_then(|line| Some(line.strip_suffix('.')?.to_owned() + "::")),
            }
        })?;
        if nodes.is_empty() { Err(self.launcher.no_tests()) } else { Ok(nodes) }
    }

    fn annotations(&self, node: &Node) -> Annotations {
        let name = node.name();
        let disabled =
            name.contains('D') && name.split([':', '/']).any(|part| part.starts_with("DISABLED_"));
        if disabled { Annotations::new().ignore("disabled") } else { Annotations::new() }
    }

    fn batching(&self) -> Batching {
        Batching::Split
    }

    fn run(&self, node: &Node, recorder: &mut Recorder) {
        self.run_all(std::slice::from_ref(node), recorder);
    }

    fn run_all(&self, nodes: &[Node], recorder: &mut Recorder) {
        let order = in_listed_order(nodes);
        let names: Vec<_> = order.iter().map(|&position| own_name(&nodes[position])).collect();
        let tests: Vec<_> = order.iter().copied().zip(names.iter().map(String::as_str)).collect();
        let mut done = 0;
        while done < tests.len() {
            match self.run_round(&tests[done..], recorder) {
                Ok(count) => done += count,
                Err(ending) => return end_all(&order[done..], &ending, recorder),
            }
        }
    }
}

/// The name as GoogleTest spells it.
fn own_name(node: &Node) -> String {
    let mut name = node.name().to_owned();
    if let Some((at, _)) = node.name().rmatch_indices("::").nth((node.key() % PLACE) as usize) {
        name.replace_range(at..at + "::".len(), ".");
    }
    name
}
