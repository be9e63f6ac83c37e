//! A doctest is a test like any other.

use tests::Run;

use super::{event, expect, library, outcomes, package, test};

#[test]
fn each_has_its_own_time_limit_output_retries_and_history() {
    let first_time =
        "let is_first = std::fs::File::create_new(\"seen\").is_ok();\nassert!(!is_first);";
    let doctests = [
        ("hangs", "", "println!(\"waiting\");\nloop { std::thread::park() }"),
        ("lucky", "", first_time),
        ("quits", "should_panic", "std::process::exit(101)"),
        ("sleeps", "", "std::thread::sleep(std::time::Duration::from_millis(20));"),
    ];
    let scratch = package("timed_docs", "2021", "", &library(&doctests, ""));
    let run = expect(
        &mut test(&scratch, "-- --timeout=3s"),
        "hangs=TIMEOUT lucky=FAIL quits=FAIL sleeps=PASS",
    );
    assert!(event(&run, "hangs")["stdout"].as_str().unwrap().contains("waiting"));
    assert!(event(&run, "sleeps")["exec_time"].as_f64().unwrap() >= 0.02);

    expect(&mut test(&scratch, "-- --only-failed --skip hangs"), "lucky=PASS quits=FAIL");
    std::fs::remove_file(scratch.path("seen")).unwrap();
    expect(&mut test(&scratch, "-- --retries=1 lucky"), "lucky=FLAKY-PASS");
}

#[test]
fn shards_divide_them() {
    let doctests =
        ["a", "b", "c", "d", "e", "f", "g", "h"].map(|name| (name, "no_run", "let _ = 1;"));
    let scratch = package("sharded_docs", "2021", "", &library(&doctests, ""));
    let shard =
        |options| outcomes(Run::of(&mut test(&scratch, options)).expect_code(0)).into_keys();
    let (first, second) = (shard("-- --shard=1/2"), shard("-- --shard=2/2"));
    assert!(first.len() > 0 && second.len() > 0);
    let mut names: Vec<_> = first.chain(second).collect();
    names.sort();
    assert_eq!(names, doctests.map(|doctest| doctest.0));
}

#[test]
fn compiling_counts_toward_no_limit() {
    let source = "#[cfg_attr(not(test), proc_macro)] pub fn slow(input: proc_macro::TokenStream) -> proc_macro::TokenStream {\n\
        std::thread::sleep(std::time::Duration::from_secs(3)); input }\n";
    let doctests = "/// ```\n/// slow_docs::slow!();\n/// ```\n/// ```\n/// let _ = 1;\n/// ```\n\
        /// ```standalone_crate\n/// slow_docs::slow!();\n/// ```\n";
    let source = library(&[], &format!("{doctests}{source}"));
    let scratch = package("slow_docs", "2021", "proc-macro = true", &source);
    let run = expect(&mut test(&scratch, "-- --timeout=2s"), "slow=PASS");
    assert_eq!(run.outcomes().len(), 3);
}
