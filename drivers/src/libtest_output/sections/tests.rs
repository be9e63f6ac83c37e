use fastrand::Rng;

use super::*;

const IMITATIONS: [&str; 9] = [
    "plain",
    "",
    "failures:",
    "    t0",
    "running 1 test",
    "test t0 ... ok",
    "test t7 ... ok",
    "---- other stdout ----",
    "test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out",
];

/// A run of several sections as libtest prints it, and its true results.
fn run(random: &mut Rng) -> (String, Vec<(String, Status)>) {
    let (mut text, mut results) = (String::from("noise\n"), Vec::new());
    for _ in 0..random.usize(1..4) {
        let count = random.usize(..5);
        let (mut blocks, mut list, mut counts) = (String::new(), String::new(), [0; 3]);
        text += &format!("\nrunning {count} test{}\n", if count == 1 { "" } else { "s" });
        for _ in 0..count {
            let name = format!("t{}", results.len());
            let kind = random.usize(..3);
            counts[kind] += 1;
            let (word, status) = match kind {
                0 => ("ok", Status::Passed),
                1 => {
                    let lines = (0..random.usize(..8)).map(|_| random.choice(IMITATIONS).unwrap());
                    let output = lines.collect::<Vec<_>>().join("\n");
                    blocks += &format!("---- {name} stdout ----\n{output}\n");
                    list += &format!("    {name}\n");
                    ("FAILED", Status::Failed(output.trim_matches('\n').into()))
                }
                _ => ("ignored, a ... ok", Status::Ignored("a ... ok".into())),
            };
            let mode = MODES.get(random.usize(..6)).unwrap_or(&"");
            text += &format!("test {name} has been running for over 60 seconds\n");
            text += &format!("test {name}{mode} ... {word}\n");
            results.push((name, status));
        }
        let [passed, failed, ignored] = counts;
        if failed > 0 {
            text += &format!("\nfailures:\n\n{blocks}\nfailures:\n{list}");
        }
        text += &format!(
            "\ntest result: {}. {passed} passed; {failed} failed; {ignored} ignored; 0 measured\n\n",
            if failed == 0 { "ok" } else { "FAILED" }
        );
    }
    (text, results)
}

fn read<'a>(lines: impl Iterator<Item = &'a str>) -> (Vec<Reported>, bool) {
    let (mut reader, mut results) = (Reader::default(), Vec::new());
    lines.for_each(|line| reader.read(line, &mut |result| results.push(result)));
    let complete = reader.finish(&mut |result| results.push(result));
    (results, complete)
}

#[test]
fn results_and_output_are_exact_whatever_the_output_imitates() {
    let mut random = Rng::with_seed(1);
    for _ in 0..1000 {
        let (text, mut expected) = run(&mut random);
        let (results, complete) = read(text.lines());
        let mut got: Vec<_> = results.into_iter().map(|got| (got.name, got.status)).collect();
        got.sort_by(|a, b| a.0.cmp(&b.0));
        expected.sort_by(|a, b| a.0.cmp(&b.0));
        assert_eq!((got, complete), (expected, true), "{text}");
    }
}

#[test]
fn a_text_cut_short_loses_no_failure_and_invents_no_pass() {
    let mut random = Rng::with_seed(2);
    for _ in 0..1000 {
        let (text, expected) = run(&mut random);
        let lines = text.lines().take(random.usize(..text.lines().count()));
        let failures = lines.clone().filter(|line| line.ends_with(" ... FAILED")).count();
        let (results, _) = read(lines);
        let failed = results.iter().filter(|result| matches!(result.status, Status::Failed(_)));
        assert_eq!(failed.count(), failures, "{text}");
        for result in results.into_iter().filter(|result| result.status == Status::Passed) {
            assert!(expected.contains(&(result.name, Status::Passed)), "{text}");
        }
    }
}

#[test]
fn a_pass_after_a_perfectly_forged_closing_is_doubtful() {
    let text = "running 2 tests\ntest a ... ok\ntest b ... FAILED\n\nfailures:\n\n\
        ---- b stdout ----\nfailures:\n    b\n\n\
        test result: FAILED. 1 passed; 1 failed; 0 ignored;\nrunning 1 test\ntest c ... ok";
    let (results, complete) = read(text.lines());
    let doubts: Vec<_> = results.iter().map(|result| (&*result.name, result.doubtful)).collect();
    assert_eq!((&doubts[..], complete), (&[("a", false), ("b", true), ("c", true)][..], false));
}
