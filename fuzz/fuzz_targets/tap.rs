#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| verdicts::drivers::check_tap(bytes));
