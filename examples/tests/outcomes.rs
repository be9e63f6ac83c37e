//! A test for each outcome. Those that fail the run are ignored: add `--include-ignored` to see them.

#[macro_use(test, test_case)]
extern crate verdicts as core;
verdicts::main!();

use std::thread::sleep;
use std::time::Duration;

fn parse(text: &str) -> Result<u32, std::num::ParseIntError> {
    text.parse()
}

mod green {
    use super::*;

    #[test]
    fn passes() {
        assert_eq!(parse("42"), Ok(42));
    }

    #[test_case(xfail = "separators are not understood yet")]
    fn known_bug() {
        assert_eq!(parse("1_000"), Ok(1000));
    }

    #[test_case(flaky(retries = 2, reason = "the first try finds the cache cold"))]
    fn unreliable() {
        let scratch = std::env::var("SCRATCH").unwrap_or(env!("CARGO_TARGET_TMPDIR").into());
        let cache = std::path::Path::new(&scratch).join("cache");
        if std::fs::remove_file(&cache).is_err() {
            std::fs::write(cache, "").unwrap();
            panic!("cold cache");
        }
    }

    #[test_case(flaky = "the mirror is often down")]
    fn unreachable_mirror() -> Result<(), String> {
        Err("connection refused".into())
    }

    #[test_case(skip(when = !cfg!(target_os = "haiku"), reason = "only Haiku has attributes"))]
    fn file_attributes() {
        assert!(std::path::Path::new("/boot/home").exists());
    }

    #[test_case(missing = !verdicts::has_env("LICENCE_SERVER"))]
    fn licensed_feature() {
        assert_ne!(std::env::var("LICENCE_SERVER").unwrap(), "");
    }

    #[test_case(wip)]
    fn half_written() {
        assert!(parse("").is_err());
    }

    #[test]
    fn good_enough() {
        let estimate = 22.0 / 7.0;
        let error = f64::abs(estimate - std::f64::consts::PI);
        assert!(error < 1e-2);
        if error > 1e-6 {
            verdicts::tolerable!("off by {error:.4}");
        }
    }

    #[test_case(time(real_max = "1ms"), timeout = "30s")]
    fn over_budget() {
        sleep(Duration::from_millis(20));
    }

    #[test_case(time(cpu_min = "100ms"))]
    fn suspiciously_quick() {
        assert_eq!(parse("7"), Ok(7));
    }
}

mod red {
    use super::*;

    #[test]
    #[ignore = "fails on purpose"]
    fn fails() {
        println!("parsing \"0x10\"");
        assert_eq!(parse("0x10").ok(), Some(16));
    }

    #[test]
    #[ignore = "fails on purpose"]
    fn crashes() {
        print!("about to abort");
        std::process::abort();
    }

    #[test_case(xfail = "a leading plus is refused")]
    #[ignore = "fails on purpose"]
    fn fixed_bug() {
        assert_eq!(parse("+1"), Ok(1));
    }

    #[test_case(wip)]
    #[ignore = "fails on purpose"]
    fn unfinished() {
        assert_eq!(parse(" 1"), Ok(1));
    }

    #[test_case(timeout = "200ms")]
    #[ignore = "fails on purpose"]
    fn hangs() {
        sleep(Duration::MAX);
    }

    mod with_setup {
        #[verdicts::setup]
        fn open() -> std::io::Result<std::fs::File> {
            std::fs::File::open("no such file")
        }

        #[test]
        #[ignore = "fails on purpose"]
        fn never_starts(file: &std::fs::File) {
            assert!(file.metadata().is_ok());
        }
    }
}
