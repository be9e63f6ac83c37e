//! A test binary with a `main` of its own, which is one test.

use std::path::PathBuf;
use std::process::Command;

use super::subprocess::{self, Stream};
use crate::driver::{Driver, Node, Recorder};
use crate::model::Ending;

/// The program, and any arguments that start the binary through it.
///
/// It is never asked for a list, since any argument might just run it.
pub struct Opaque(pub PathBuf, pub Vec<String>);

impl Driver for Opaque {
    fn roots(&self) -> Result<Vec<Node>, Ending> {
        Ok(vec![Node::new("main")])
    }

    fn run(&self, _: &Node, recorder: &mut Recorder) {
        let exit =
            subprocess::run(
                Command::new(&self.0).args(&self.1),
                &mut |stream, line| match stream {
                    Stream::Stdout => println!("{line}"),
                    Stream::Stderr => eprintln!("{line}"),
                },
            );
        recorder.finish(match exit {
            Ok(None) => Ending::Passed,
            Ok(Some(failure)) => Ending::Failed(failure),
            Err(ending) => ending,
        });
    }
}
