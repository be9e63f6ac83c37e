//! Long runs in which tests misbehave at random.

use std::fs;
use std::process::Command;
use std::time::Duration;

use tests::Run;

use crate::trial::{Mode, PROCESS, SHARED, Trial, WORKER};

#[path = "../../fixtures/crates/faults/tests/soak/fate.rs"]
mod fate;
use fate::{Fate, fate};

/// The tests with lower numbers are native, and the rest come from a driver.
const NATIVE: usize = 1000;
const WORKERS: usize = 4;

/// The soak's binary, with `generated` tests beyond the native ones.
pub fn command(trial: &Trial, seed: u64, generated: usize, mode: Mode) -> Command {
    let mut command = trial.0.command();
    command.env("SEED", seed.to_string()).env("COUNT", generated.to_string()).args(mode);
    command.envs((mode == SHARED).then_some(("SHARED", "1"))).arg("--format=json");
    command
}

/// Asserts that each of `count` tests came to its true outcome once in each round, and ran no more
/// often unless the death of its process cut it short.
pub fn judge(trial: &Trial, run: &Run, seed: u64, count: usize, rounds: usize) {
    let (mut results, mut runs, mut restarts) = (vec![0; count], vec![0; count], vec![0; count]);
    for event in run.expect_code(101).events().iter().filter(|it| it["name"].is_string()) {
        let digits = event["name"].as_str().unwrap().replace(|it: char| !it.is_ascii_digit(), "");
        let number: usize = digits.parse().unwrap_or_else(|_| panic!("{event}"));
        restarts[number] += usize::from(event["type"] == "restart");
        if !event["outcome"].is_string() {
            continue;
        }
        let (outcome, cause) = match fate(seed, number as u64) {
            Fate::Panic => ("FAIL", "panic"),
            Fate::Abort => ("FAIL", "signal"),
            Fate::Exit => ("FAIL", "exit"),
            Fate::Hang if number >= NATIVE => ("TIMEOUT", "timeout"),
            _ => ("PASS", ""),
        };
        assert_eq!(event["outcome"], outcome, "{event}");
        assert_eq!(event["cause"].as_str().unwrap_or_default(), cause, "{event}");
        if outcome == "FAIL" {
            let output = event["stdout"].as_str().unwrap();
            assert!(output.starts_with(&format!("this is {number}\n")), "{event}");
        }
        results[number] += 1;
    }
    trial.ran().iter().for_each(|(number, _)| runs[number.parse::<usize>().unwrap()] += 1);
    for number in 0..count {
        assert_eq!(results[number], rounds, "results of {number}");
        // On a busy machine a limit can pass before the test has got as far as noting itself.
        let was_cut = runs[number] < rounds && fate(seed, number as u64) == Fate::Hang;
        let allowed = rounds..=rounds + restarts[number];
        assert!(allowed.contains(&runs[number]) || was_cut, "{number} ran {} times", runs[number]);
    }
    let restarts: usize = restarts.iter().sum();
    assert!(restarts * 100 < count * rounds, "{restarts} tests were run again");
}

/// The open descriptors and the resident bytes of a process.
fn footprint(pid: u32) -> Option<(usize, usize)> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let resident =
        status.split("VmRSS:").nth(1)?.split_whitespace().next()?.parse::<usize>().ok()?;
    Some((fs::read_dir(format!("/proc/{pid}/fd")).ok()?.count(), resident << 10))
}

fn soak(seed: u64, generated: usize, rounds: usize, mode: Mode) {
    let trial = Trial::of("soak");
    let mut command = command(&trial, seed, generated, mode);
    command.arg(format!("--test-threads={WORKERS}"));
    let mut child = trial.start(command.arg(format!("--repeat={rounds}")));
    let reported = || fs::metadata(trial.0.path("stdout")).unwrap().len();
    let mut samples = Vec::new();
    while child.try_wait().unwrap().is_none() {
        samples.extend(footprint(child.id()).map(|footprint| (reported(), footprint)));
        std::thread::sleep(Duration::from_millis(5));
    }
    judge(&trial, &trial.finish(child), seed, NATIVE + generated, rounds);

    // The list of tests is built before, and history is written after.
    let middle = reported() / 10..reported();
    samples.retain(|(progress, _)| middle.contains(progress));
    let (descriptors, resident): (Vec<_>, Vec<_>) = samples.iter().map(|sample| sample.1).unzip();
    let most = |values: &[usize]| values.iter().copied().max().expect("no sample was taken");
    let first = *resident.first().expect("no sample was taken");
    println!("descriptors: {}; bytes: {first} to {}", most(&descriptors), most(&resident));
    assert!(most(&descriptors) <= 20 + 4 * WORKERS);
    // Each worker may be in the middle of a flood.
    assert!(most(&resident) <= first + (8 << 20) * WORKERS);
}

#[test]
fn a_short_soak() {
    soak(6, 2000, 1, SHARED);
    soak(1, 2000, 2, WORKER);
    soak(2, 500, 1, PROCESS);
}

#[test]
#[ignore = "takes minutes"]
fn a_long_soak() {
    soak(7, 100_000, 1, SHARED);
    soak(8, 1, 100, SHARED);
    soak(3, 100_000, 1, WORKER);
    soak(4, 1, 100, WORKER);
    soak(5, 1000, 5, PROCESS);
}
