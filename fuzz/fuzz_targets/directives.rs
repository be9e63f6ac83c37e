#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| verdicts_drivers::check_directives(text));
