#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| verdicts::drivers::check_directives(text));
