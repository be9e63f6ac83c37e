//! Shards, and the file that balances them.

use fastrand::Rng;

use super::*;
use crate::options::Shard;
use crate::testing::Folder;

#[test]
fn shards_are_disjoint_and_complete_whatever_each_machine_knows() {
    let (random, folder) = (&mut Rng::with_seed(4), Folder::new());
    std::fs::create_dir(&folder.0).unwrap();
    let path = folder.0.join("shard timings.txt");
    for _ in 0..60 {
        let tests: Vec<Test> = (0..random.usize(..40))
            .map(|n| Test::named(format!("m{}::t {n}", random.u8(..3))))
            .collect();
        let mut timings = Timings::default();
        for test in &tests {
            let target = random.choice(["app", "app", "other"]).unwrap();
            let name = if random.bool() { test.name } else { "removed" };
            timings.add(target, name, Duration::from_millis(random.u64(..3)));
        }
        std::fs::write(&path, timings.to_string()).unwrap();
        let (count, shard_timings) = (random.u32(1..12), random.bool().then(|| path.clone()));

        let mut found = Vec::new();
        for index in 0..count {
            let (shard, shard_timings) = (Some(Shard { index, count }), shard_timings.clone());
            let options = SelectionOptions { shard, shard_timings, ..SelectionOptions::default() };
            // Each machine has a history, an order and some tests of its own.
            let past = Past::of(&[("m0::t 0", Outcome::Fail, Duration::from_secs(index.into()))]);
            let mut seen = tests.clone();
            seen.extend((0..index).map(|n| Test::named(format!("local::{n}"))));
            random.shuffle(&mut seen);
            let kept =
                Selection::new(&options, None).unwrap().apply(seen, &library("app"), &past, None);
            found.extend(kept.iter().map(|test| test.name).filter(|name| name.starts_with('m')));
        }
        let mut expected: Vec<&str> = tests.iter().map(|test| test.name).collect();
        expected.sort_unstable();
        found.sort_unstable();
        assert_eq!(found, expected);
    }
}

/// The heaviest of eight shards over the lightest.
fn imbalance(tests: &[(String, String, u64)], timings: &Timings) -> f64 {
    let (shards, mut loads) = (Shards::new(Shard { index: 0, count: 8 }, timings), [0; 8]);
    for (target, name, millis) in tests {
        loads[shards.index_of(target, name) as usize] += millis;
    }
    *loads.iter().max().unwrap() as f64 / *loads.iter().min().unwrap() as f64
}

#[test]
fn timings_balance_a_skewed_suite_and_a_workspace_of_small_ones() {
    let random = &mut Rng::with_seed(5);
    for targets in [1, 150] {
        let tests: Vec<_> = (0..400)
            .map(|n| (format!("t{}", n % targets), format!("case_{n}"), 1 << random.u8(..14)))
            .collect();
        let mut timings = Timings::default();
        for (target, name, millis) in &tests {
            timings.add(target, name, Duration::from_millis(*millis));
        }
        assert!(imbalance(&tests, &timings) < 1.1);
        assert!(imbalance(&tests, &Timings::default()) > 1.1);
    }
}

#[test]
fn names_alone_spread_evenly() {
    let tests: Vec<_> = (0..20_000).map(|n| ("app".into(), format!("tests::t{n}"), 1)).collect();
    assert!(imbalance(&tests, &Timings::default()) < 1.1);
}

#[test]
fn a_timings_file_reads_the_same_however_it_was_saved() {
    let mut timings = Timings::default();
    timings.add("app", "a::with space", Duration::from_millis(1500));
    timings.add("app::it", "b", Duration::from_micros(7));
    timings.add("app", "two\nlines", Duration::ZERO);
    let clean = "verdicts timings 1\n1.500000 app a::with space\n0.000007 app::it b\n";
    assert_eq!(timings.to_string(), clean);
    let saved = "\u{feff}Verdicts  Timings 1\r\n\r\n# note\r\n7e-6\tapp::it\tb \r\n\
                 1.5  app  a::with space\r\n0.1 app a::with space";
    assert_eq!(Timings::parse(saved), Ok(timings));

    for (text, cause) in [
        ("verdicts timings 2\n", "version 2"),
        ("<testsuites>", "does not start with"),
        ("verdicts timings 1\n\n-1 app a", "line 3"),
        ("verdicts timings 1\n1 app", "line 2"),
    ] {
        assert!(Timings::parse(text).unwrap_err().contains(cause), "{text}");
    }
    assert!(Timings::read(&Folder::new().0).unwrap_err().contains("--shard-timings"));
}

/// `merge` of release 0.1.0 wrote the file, which is never rewritten.
#[test]
fn timings_of_the_first_release_are_read_whole() {
    let text = include_str!("timings-0.1.0.txt");
    let timings = Timings::parse(text).unwrap();
    assert_eq!(timings.targets["examples::numerical"]["a_hot_patch_spreads"], 153_584);
    assert!(timings.to_string().lines().eq(text.lines()));
}
