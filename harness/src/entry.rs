//! Runs every native test in this process, and prints what each sends.

use crate::driver::{Driver, Node, Recorder};
use crate::message::{Message, deliver_to};
use crate::model::Source;
use crate::registry::Main;
use crate::{case, suites};

pub fn main(main: Main) -> ! {
    let only = std::env::args().nth(1);
    let start = std::time::Instant::now();
    let mut tests = suites::tests(only.as_deref()).unwrap();
    println!("{:?} {:?} {} {:?}", main.target(), main.features, tests.len(), start.elapsed());
    tests.sort_by_key(|test| test.name);
    deliver_to(|message| match message {
        Message::Finished(a) => println!("  => {:?} {:?} {:?}", a.ending, a.teardown, a.tolerated),
        Message::Subtest { name, attempt, .. } => println!("  sub {name} {:?}", attempt.ending),
        _ => {}
    });
    case::init(case::Settings {
        slot: 0,
        main_thread: false,
        display: false,
        regenerate: false,
        user_options: Vec::new(),
        state_dir: "target/verdicts".into(),
        target: main.target(),
        manifest_dir: main.manifest_dir.into(),
        run_values: Vec::new(),
    });
    for test in tests.iter().filter(|test| test.source == Source::Native) {
        let names: Vec<_> = test.annotations.names().collect();
        print!("{} {names:?} {:?}", test.name, test.annotations.serial);
        suites::Native.run(&Node::new(test.name).with_key(test.key), &mut Recorder::new(false));
    }
    println!("{:?}", case::tear_down_shared());
    std::process::exit(101)
}
