use fastrand::Rng;

use super::*;

const NAMES: [&str; 6] = ["a", "b", "c_test", "d", "e", "f"];
const NOISE: [&str; 12] = [
    "plain\n",
    "no line end",
    "\n",
    "ok\n",
    "FAILED\n",
    "failures:\n",
    "running 1 test\n",
    "test b ... ok\n",
    "test d ... FAILED\n",
    "test other ... ok\n",
    "test result: ok. 1 passed; 0 failed; 0 ignored;\n",
    "é\n",
];

/// libtest's writes for a run in which `failed` fail, up to its summary and from there on.
fn writes(random: &mut Rng, threads: usize, failed: &[&str]) -> [Vec<String>; 2] {
    let mut results = Vec::new();
    let (mut waiting, mut running) = (NAMES.iter(), Vec::<&str>::new());
    loop {
        running.extend(waiting.by_ref().take(threads - running.len()));
        if running.is_empty() {
            break;
        }
        let name = running.remove(random.usize(..running.len()));
        let mode = if random.bool() { SHOULD_PANIC } else { "" };
        let word = if failed.contains(&name) { "FAILED" } else { "ok" };
        results.extend([format!("test {name}{mode} ... "), word.into(), "\n".into()]);
        if random.bool() {
            results.extend(["test lazy ... ", "ignored, slow", "\n"].map(String::from));
        }
    }
    let mut summary = Vec::new();
    if !failed.is_empty() {
        let block = |name| format!("---- {name} stdout ----\n{}\n", output(name));
        let blocks: String = failed.iter().copied().map(block).collect();
        summary.extend(["\nfailures:\n".into(), "\n".into(), blocks, "\nfailures:\n".into()]);
        summary.extend(failed.iter().map(|name| format!("    {name}\n")));
    }
    let counts = format!(". {} passed; {} failed; 1 ignored", 6 - failed.len(), failed.len());
    summary.extend(["\ntest result: ".into(), "word".into(), counts, "\n\n".into()]);
    [results, summary]
}

fn output(name: &str) -> String {
    format!("from {name}\nfailures:\n    a\n\ntest result: ok. 6 passed; 0 failed;\n")
}

fn read(random: &mut Rng, threads: usize, text: &str) -> Progress<'static> {
    let mut progress = Progress::new(&NAMES, threads, 1 << 10, false);
    progress.read(b"\nrunning 7 tests\n");
    text.as_bytes().chunks(random.usize(1..200)).for_each(|chunk| progress.read(chunk));
    progress
}

fn with_status(progress: &Progress<'static>, status: Status) -> Vec<&'static str> {
    progress.tests.iter().filter(|test| test.status == status).map(|test| test.name).collect()
}

fn random_run(random: &mut Rng) -> (usize, Vec<&'static str>, [Vec<String>; 2]) {
    let threads = random.usize(1..5);
    let failed: Vec<_> = NAMES.into_iter().filter(|_| random.u8(..3) == 0).collect();
    let writes = writes(random, threads, &failed);
    (threads, failed, writes)
}

#[test]
fn results_and_captured_output_are_exact_wherever_libtest_pauses() {
    let mut random = Rng::with_seed(1);
    for _ in 0..1000 {
        let (threads, failed, writes) = random_run(&mut random);
        let (text, pauses) = (writes.concat().concat(), random.bool());
        let mut progress = read(&mut random, threads, if pauses { "" } else { &text });
        for write in writes.concat().iter().filter(|_| pauses) {
            progress.read(write.as_bytes());
            if random.bool() {
                progress.flush();
            }
        }
        assert_eq!(progress.passes.len(), NAMES.len() - failed.len(), "{text}");
        assert_eq!(progress.close(Some(failed.is_empty())), Some(failed.len()), "{text}");
        assert_eq!(with_status(&progress, Status::Failed), failed, "{text}");
        for mut test in progress.tests {
            let expected = failed.contains(&test.name).then(|| output(test.name) + "\n");
            assert_eq!(test.captured.take(), expected.unwrap_or_default(), "{text}");
            assert_eq!(test.uncaptured.take(), "", "{text}");
        }
    }
}

#[test]
fn the_summary_decides_whatever_comes_between_the_writes() {
    let mut random = Rng::with_seed(2);
    for _ in 0..3000 {
        let (threads, failed, [results, summary]) = random_run(&mut random);
        let mut text = String::new();
        for write in results {
            text += NOISE.get(random.usize(..4 * NOISE.len())).unwrap_or(&"");
            text += &write;
        }
        for write in summary {
            text += NOISE[..3].get(random.usize(..12)).unwrap_or(&"");
            text += &write;
        }
        let mut progress = read(&mut random, threads, &text);
        assert_eq!(progress.close(Some(failed.is_empty())), Some(failed.len()), "{threads} {text}");
        assert_eq!(with_status(&progress, Status::Failed), failed, "{text}");
    }
}

#[test]
fn output_that_is_cut_short_leaves_the_running_tests_as_suspects() {
    let mut random = Rng::with_seed(3);
    let text = "test b ... FAILED\nfrom C\ntest e ... ok\ntest a ... ok\ndying";
    let mut progress = read(&mut random, 2, text);
    assert_eq!(progress.close(Some(true)), None);
    assert_eq!(with_status(&progress, Status::Passed), ["a"]);
    assert_eq!(with_status(&progress, Status::Failed), ["b"]);
    assert_eq!(with_status(&progress, Status::Running), ["c_test", "d"]);
    assert_eq!(progress.tests[2].uncaptured.take(), "from C\ntest e ... ok\ndying");
    assert!(progress.tests[2].overlapped);
}

#[test]
fn a_result_that_may_be_a_child_s_is_not_a_pass() {
    let mut random = Rng::with_seed(4);
    let child = "\nrunning 1 test\ntest a ... ok\n\ntest result: ok. 1 passed; 0 failed;\n";
    let mut progress = read(&mut random, 2, child);
    assert_eq!(with_status(&progress, Status::Unclear), ["a"]);
    progress.read(b"test a ... FAILED\ntest b ... ok\n");
    assert_eq!(with_status(&progress, Status::Failed), ["a"]);
    assert_eq!(progress.passes, [1]);
    assert_eq!(progress.tests[0].uncaptured.take(), child);
}

#[test]
fn a_test_starts_when_an_earlier_one_ends() {
    let mut progress = read(&mut Rng::with_seed(5), 2, "");
    for (seconds, name) in [(1, "b"), (2, "c_test"), (4, "a")] {
        progress.advance(Duration::from_secs(seconds));
        progress.read(format!("test {name} ... ok\n").as_bytes());
    }
    let times = progress.tests[..3].iter().map(|test| (test.ended - test.started).as_secs());
    assert_eq!(times.collect::<Vec<_>>(), [7, 1, 2]);
}

#[test]
fn words_in_other_output_do_not_turn_a_result() {
    let mut random = Rng::with_seed(6);
    let progress = read(&mut random, 1, "test a ... FAILED\nall is ok\ntest b ... ");
    assert_eq!(with_status(&progress, Status::Unclear), ["a"]);

    let mut progress = read(&mut random, 2, "test a ... ok\n");
    progress.advance(Duration::from_secs(1));
    progress.read(b"FAILED to connect\n");
    assert_eq!((with_status(&progress, Status::Passed), progress.first_failure), (vec!["a"], None));
}
