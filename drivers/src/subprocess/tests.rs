use super::*;
use crate::model::Cause;

type Run = (Vec<(Stream, String)>, Result<Option<Failure>, Ending>);

fn collect(command: &mut Command) -> Run {
    let mut lines = Vec::new();
    let exit = run(command, &mut |stream, line| lines.push((stream, line.to_owned())));
    (lines, exit)
}

/// `None`, outside CI, where there is no `sh`.
fn shell(script: &str) -> Option<Run> {
    let run = collect(Command::new("sh").args(["-c", script]));
    if matches!(run.1, Err(Ending::Missing(_))) && std::env::var_os("CI").is_none() {
        eprintln!("skipped: needs sh");
        return None;
    }
    Some(run)
}

#[test]
fn lines_do_not_depend_on_how_the_bytes_arrive() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let bytes: Vec<u8> = (0..random.usize(..60))
            .map(|_| *random.choice(b"a \n\n\r\0\xc3\xa9\xff").unwrap())
            .collect();
        let (mut lines, mut got) = (Lines::default(), Vec::new());
        for chunk in bytes.chunks(random.usize(1..9)) {
            lines.push(chunk, &mut |line| got.push(line.to_owned()));
        }
        lines.finish(&mut |line| got.push(line.to_owned()));
        let text = String::from_utf8_lossy(&bytes);
        let expected =
            text.split_terminator('\n').map(|line| line.strip_suffix('\r').unwrap_or(line));
        assert_eq!(got, expected.collect::<Vec<_>>());
    }
}

#[test]
fn an_endless_line_is_cut_and_the_next_is_whole() {
    let (mut lines, mut got) = (Lines::default(), Vec::new());
    for _ in 0..3 {
        lines.push(&[b'x'; LONGEST_LINE], &mut |_| panic!("no line has ended"));
        assert_eq!(lines.partial.len(), LONGEST_LINE);
    }
    lines.push(b"\nnext\n", &mut |line| got.push(line.trim_start_matches('x').to_owned()));
    assert_eq!(got, [&format!("[{} bytes cut]", 2 * LONGEST_LINE), "next"]);
}

#[test]
fn streams_are_told_apart_and_stdin_is_empty() {
    let Some((mut lines, exit)) = shell("cat; printf out; echo err >&2; exit 3") else { return };
    lines.sort_by_key(|&(stream, _)| stream as u8);
    assert_eq!(lines, [(Stream::Stdout, "out".into()), (Stream::Stderr, "err".into())]);
    assert!(exit.unwrap().unwrap().message.ends_with('3'));
}

#[test]
fn death_by_a_signal_keeps_its_number() {
    let Some((_, exit)) = shell("kill -9 $$") else { return };
    assert_eq!(exit.unwrap().unwrap().cause, Cause::Signal(9));
}

#[test]
fn a_grandchild_that_holds_the_pipe_is_not_waited_for() {
    // Each goes on until the pipe closes.
    for grandchild in ["while echo more; do sleep 1; done", "yes $(printf %01000d 0)"] {
        let Some((lines, exit)) = shell(&format!("echo own; ({grandchild}) &")) else { return };
        assert_eq!((&*lines[0].1, exit), ("own", Ok(None)));
    }
}

#[test]
fn an_absent_program_is_missing_but_an_absent_directory_fails() {
    let mut command = Command::new("verdicts-no-such-program");
    assert!(matches!(collect(&mut command).1, Err(Ending::Missing(_))));
    command.current_dir("no/such/directory");
    assert!(matches!(collect(&mut command).1, Err(Ending::SetupFailed(_))));
}
