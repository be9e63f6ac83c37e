//! A program that cargo is given as its rustdoc. It prints how it was called, and does no more.
//!
//! It is compiled by itself, since a test binary may be for another platform, or need libraries
//! that cargo does not let rustdoc find.

use std::env;
use std::fs;

fn main() {
    let mut fields = vec![format!("D{}", env::current_dir().unwrap().display())];
    for argument in env::args().skip(1) {
        // Cargo moves the arguments to a file when they get too long.
        match argument.strip_prefix('@').map(fs::read_to_string) {
            Some(Ok(file)) => fields.extend(file.lines().map(|line| format!("A{line}"))),
            _ => fields.push(format!("A{argument}")),
        }
    }
    for (name, value) in env::vars_os() {
        if let (Some(name), Some(value)) = (name.to_str(), value.to_str()) {
            fields.push(format!("V{name}={value}"));
        }
    }
    print!("\0{}\0", fields.join("\0"));
}
