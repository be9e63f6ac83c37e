#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| verdicts_drivers::check_tap(bytes));
