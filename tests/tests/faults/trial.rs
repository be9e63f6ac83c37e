//! One run of the `faults` fixture, held to all that a right result includes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use tests::{Fixture, Junit, Run, clean_command, eventually};

pub type Mode = &'static [&'static str];
pub const SHARED: Mode = &[];
pub const SHARED_BY_FOUR: Mode = &["--test-threads=4"];
/// For tests that are left waiting for one that has crashed.
pub const SHORT_GRACE: Mode = &["--time-scale=0.2"];
pub const WORKER: Mode = &["--isolation=worker"];
pub const PROCESS: Mode = &["--isolation=process"];
pub const MAIN_THREAD: Mode = &["--main-thread"];
pub const NONE: Mode = &["--isolation=none"];

/// They sort around every fault.
pub const NEIGHBOURS: [(&str, &str); 3] =
    [("a::passes", "PASS"), ("z::finds_all_in_order", "PASS"), ("z::then_fails", "FAIL")];

/// `target` is a child that has not been waited for or, negated, the group that it leads.
pub fn signal(target: i32, signal: i32) {
    assert!(target.abs() > 1);
    // SAFETY: takes no pointer.
    assert_eq!(unsafe { libc::kill(target, signal) }, 0);
}

/// Where nothing is captured, what tests print stands among the events.
pub fn only_events(run: Run) -> Run {
    let events = run.stdout.lines().filter_map(|line| Some(&line[line.find("{ \"type\"")?..]));
    Run { stdout: events.collect::<Vec<_>>().join("\n"), ..run }
}

pub struct Trial(pub Fixture);

impl Trial {
    pub fn new() -> Self {
        Self::of("faults")
    }

    /// A link in a target directory of its own, so that trials share no locks.
    pub fn of(target: &str) -> Self {
        let mut fixture = Fixture::new("faults", target);
        let copy = fixture.path("target/debug/deps").join(target);
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        if fs::hard_link(&fixture.executable, &copy).is_err() {
            // A file that this process wrote could still be open in another thread's fork.
            Run::of(Command::new("cp").arg(&fixture.executable).arg(&copy)).expect_code(0);
        }
        fixture.executable = copy;
        Self(fixture)
    }

    /// Runs these tests one at a time, reporting as JSON and JUnit. Later flags win.
    pub fn command<'a>(&self, tests: impl IntoIterator<Item = &'a str>) -> Command {
        let mut command = self.0.command();
        command.env("RUST_TEST_THREADS", "1").env("VERDICTS_FORMAT", "json");
        command.env("VERDICTS_XML", self.0.path("report.xml")).arg("--exact").args(tests);
        command
    }

    /// The same, between the neighbours.
    pub fn among_neighbours(&self, tests: &[&str]) -> Command {
        let mut command =
            self.command(tests.iter().copied().chain(NEIGHBOURS.map(|(name, _)| name)));
        // Taking stacks, as is the default, must change no result.
        command.env_remove("RUST_BACKTRACE");
        command
    }

    /// Has `program` start `command`, whose own program and arguments follow these.
    pub fn through(program: &str, arguments: &[&str], command: &Command) -> Command {
        let mut outer = clean_command(program);
        outer.args(arguments).arg(command.get_program()).args(command.get_args());
        outer.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        outer.current_dir(command.get_current_dir().unwrap());
        outer
    }

    /// Starts it in a group of its own. Its output goes to files, which no stray child holds up.
    pub fn start(&self, command: &mut Command) -> Child {
        let file = |name| File::create(self.0.path(name)).unwrap();
        command.stdout(file("stdout")).stderr(file("stderr")).process_group(0).spawn().unwrap()
    }

    #[track_caller]
    pub fn finish(&self, mut child: Child) -> Run {
        let ended = eventually(|| child.try_wait().unwrap().is_some());
        if !ended {
            child.kill().unwrap();
        }
        let text = |name| {
            String::from_utf8_lossy(&fs::read(self.0.path(name)).unwrap_or_default()).into_owned()
        };
        let code = child.wait().unwrap().code();
        let run = Run { code, stdout: text("stdout"), stderr: text("stderr") };
        assert!(ended, "the run hangs: {run}");
        self.expect_no_process(run)
    }

    /// With no limit on its time, since cargo may have to wait for other builds.
    #[track_caller]
    pub fn run_cargo(&self, command: &mut Command) -> Run {
        self.expect_no_process(Run::of(command))
    }

    #[track_caller]
    fn expect_no_process(&self, run: Run) -> Run {
        assert!(eventually(|| self.processes().is_empty()), "left {:?}: {run}", self.processes());
        run
    }

    #[track_caller]
    pub fn run(&self, command: &mut Command) -> Run {
        self.finish(self.start(command))
    }

    pub fn await_file(&self, name: &str) {
        assert!(eventually(|| self.0.path(name).exists()), "no file {name}");
    }

    /// The `/proc/PID/stat` of each living process that has this trial's environment.
    pub fn processes(&self) -> Vec<String> {
        let mark = format!("SCRATCH={}", self.0.path("").components().as_path().display());
        let status = |folder: fs::DirEntry| {
            let variables = fs::read(folder.path().join("environ")).ok()?;
            variables.split(|&byte| byte == 0).find(|&variable| variable == mark.as_bytes())?;
            fs::read_to_string(folder.path().join("stat")).ok()
        };
        fs::read_dir("/proc").unwrap().flatten().filter_map(status).collect()
    }

    /// Each test that began, in order, with its process.
    pub fn ran(&self) -> Vec<(String, u32)> {
        let text = fs::read_to_string(self.0.path("ran")).unwrap_or_default();
        // What `writes_to_all` adds, if a neighbour has the file open.
        let text = text.replace('\x07', "");
        let pairs = text.lines().map(|line| line.split_once(' ').unwrap());
        pairs.map(|(name, pid)| (name.into(), pid.parse().unwrap())).collect()
    }

    /// The process of each time that the test began.
    pub fn pids(&self, test: &str) -> Vec<u32> {
        self.ran().into_iter().filter(|(name, _)| name == test).map(|(_, pid)| pid).collect()
    }

    /// Asserts that the events, the summary and the JUnit file all hold just these outcomes.
    #[track_caller]
    pub fn expect_reports(&self, run: &Run, expected: &[(&str, &str)]) {
        run.expect_outcomes(expected);
        let count = |outcomes: &[&str]| {
            expected.iter().filter(|(_, outcome)| outcomes.contains(outcome)).count()
        };
        let summary = run.events().pop().unwrap();
        assert_eq!(summary["passed"], count(&["PASS", "XFAIL", "FLAKY-PASS"]), "{run}");
        assert_eq!(summary["failed"], count(&["FAIL", "TIMEOUT", "SETUP-FAIL"]), "{run}");
        assert_eq!(summary["ignored"], count(&["CANCELLED"]), "{run}");

        let tally = |outcomes: &mut dyn Iterator<Item = &str>| {
            let mut tally = BTreeMap::<String, usize>::new();
            outcomes.for_each(|outcome| *tally.entry(outcome.into()).or_default() += 1);
            tally
        };
        let Junit(cases) = Junit::read(&self.0.path("report.xml"));
        assert_eq!(
            tally(&mut cases.iter().map(|case| &*case.outcome)),
            tally(&mut expected.iter().map(|&(_, outcome)| outcome)),
        );
    }

    /// Asserts these outcomes, and that each neighbour came to its own. It ran once, unless a
    /// sudden death may have cut it short.
    #[track_caller]
    pub fn expect_right_result(
        &self,
        run: &Run,
        expected: &[(&str, &str)],
        may_be_cut_short: bool,
    ) {
        self.expect_reports(run.expect_code(101), &[expected, &NEIGHBOURS].concat());
        for (neighbour, _) in NEIGHBOURS {
            let runs = self.pids(neighbour).len();
            assert!(
                runs == 1 || (may_be_cut_short && runs == 2),
                "{runs} runs of {neighbour}: {run}"
            );
        }
        assert_eq!(run.field("z::then_fails", "message"), "as it should");
        run.expect_field("z::then_fails", "location", "main.rs");
        assert!(run.field("z::then_fails", "stdout").starts_with("from after\n"), "{run}");
    }
}
