//! The list of tests that libtest prints, and every harness that takes its flags.

/// What asks for the list, with nothing else around it.
pub const FLAGS: [&str; 2] = ["--list", "--format=terse"];

/// The name on a line of the list, and whether it is a benchmark's.
pub fn entry(line: &str) -> Option<(&str, bool)> {
    match line.rsplit_once(": ")? {
        (name, "test") => Some((name, false)),
        (name, "benchmark") => Some((name, true)),
        _ => None,
    }
}

pub fn name(line: &str) -> Option<&str> {
    Some(entry(line)?.0)
}

#[cfg(test)]
mod tests {
    use super::name;

    #[test]
    fn a_list_gives_names_and_not_its_count() {
        let lines = ["a: test: test", "b: benchmark", "", "1 test, 1 benchmark"];
        assert_eq!(lines.into_iter().filter_map(name).collect::<Vec<_>>(), ["a: test", "b"]);
    }
}
