//! Stores that are damaged, newer, unwritable, or written by many processes that are being killed.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::{env, fs};

use super::*;

/// A store with a table, run files, a roster and a part in its journal.
fn filled(folder: &Folder, names: &[&'static str]) -> Store {
    let store = store_in(&folder.0);
    record_run(&store, names, &passes(names));
    record_run(&store, names, &[(names[0], Fail, 1)]);
    store
}

fn files(store: &Store) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    let paths = store.folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect();
    files.sort();
    files
}

#[test]
fn damage_never_passes_for_a_result_and_the_next_run_repairs_it() {
    let (mut random, names) = (fastrand::Rng::with_seed(6), names(MANY));
    let mut noted = 0;
    for _ in 0..60 {
        let folder = Folder::new();
        let (path, mut bytes) = random.choice(files(&filled(&folder, &names))).unwrap();
        let at = random.usize(1..bytes.len());
        match random.u8(..3) {
            0 => bytes.truncate(at),
            1 => bytes[at] ^= 1 << random.u8(..8),
            _ => random.fill(&mut bytes),
        }
        fs::write(&path, bytes).unwrap();

        let store = store_in(&folder.0);
        assert!(store.past().is_empty() || latest(&store, names[0]) == Some((Fail, 1)), "{path:?}");
        let was_readable = store.history().is_ok();
        let note = record_run(&store, &names, &[(names[1], Xfail, 2)]);
        assert_eq!(note.is_none(), was_readable, "{path:?} {note:?}");
        assert!(cells(&store, names[1]).ends_with("XFAIL"), "{path:?}");
        noted += usize::from(note.is_some());
    }
    assert!(noted > 10);
}

#[test]
fn a_newer_store_is_left_as_it_is() {
    let (folder, names) = (Folder::new(), names(MANY));
    let store = filled(&folder, &names);
    for (path, mut bytes) in files(&store) {
        bytes[0] += 1;
        fs::write(path, bytes).unwrap();
    }
    let before = files(&store);
    assert!(store.past().is_empty());
    assert!(record_run(&store, &names, &passes(&names)).unwrap().contains("newer release"));
    assert!(store.history().is_err_and(|why| why.contains("format 3")));
    assert!(files(&store) == before);
}

#[test]
fn a_store_that_cannot_be_written_gives_a_note() {
    let folder = Folder::new();
    fs::create_dir(&folder.0).unwrap();
    fs::write(folder.0.join("file"), "").unwrap();
    let store = store_in(&folder.0.join("file"));
    store.recording(RunKey::default()).presume_crash(&Test::named("a"));
    assert!(record_run(&store, &["a"], &passes(&["a"])).unwrap().contains("not recorded"));
    assert!(store.past().is_empty());
}

const WRITER: &str = "HISTORY_TEST_WRITER";

/// Records runs, small and large, each with a test of its own, and names each once it is saved.
fn write_runs(store: &Store, writer: usize) {
    let shared = names(MANY);
    let own: Vec<&str> = (0..20 * 8).map(|n| &*format!("own::{n}").leak()).collect();
    for (run, name) in own[writer * 8..][..8].iter().enumerate() {
        let mut results =
            passes(&shared[..if (run + writer).is_multiple_of(3) { MANY } else { 1 }]);
        results.push((name, Fail, 1));
        assert_eq!(record_run(store, &[&shared[..], &own].concat(), &results), None);
        println!("\nsaved {name}");
    }
}

#[test]
fn twenty_writers_killed_at_random_leave_every_finished_run() {
    if let Some((writer, folder)) = env::var(WRITER).unwrap_or_default().split_once(' ') {
        return write_runs(&store_in(folder.as_ref()), writer.parse().unwrap());
    }
    let (folder, thread) = (Folder::new(), std::thread::current());
    let write_and_maybe_die = |writer: usize| {
        let mut child = Command::new(env::current_exe().unwrap())
            .args(["--exact", thread.name().unwrap(), "--nocapture"])
            .env(WRITER, format!("{writer} {}", folder.0.display()))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut random, mut saved) = (fastrand::Rng::with_seed(writer as u64), Vec::new());
        let last = writer.is_multiple_of(2).then(|| random.usize(1..6));
        for line in BufReader::new(child.stdout.take().unwrap()).lines() {
            let Some(name) = line.unwrap().strip_prefix("saved ").map(String::from) else {
                continue;
            };
            saved.push(name);
            if Some(saved.len()) == last {
                std::thread::sleep(Duration::from_micros(random.u64(..3000)));
                child.kill().unwrap();
            }
        }
        assert!(child.wait().unwrap().success() || last.is_some());
        saved
    };
    let saved: Vec<String> = std::thread::scope(|scope| {
        let writers: Vec<_> =
            (0..20).map(|n| scope.spawn(move || write_and_maybe_die(n))).collect();
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });

    let history = store_in(&folder.0).history().unwrap();
    assert!(saved.len() >= 90 && history.runs.len() == MOST_RUNS);
    assert!(history.runs[MOST_RUNS - 1].number as usize >= saved.len());
    for name in saved {
        assert!(history.past.needs_rerun(&Test::named(&name)), "{name} is lost");
    }
}
