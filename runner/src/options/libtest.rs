//! Which arguments libtest would accept. Tests that read their own must find those, and no others.

use std::ffi::OsString;

use super::flags::Takes;
use super::gather::Given;

#[rustfmt::skip]
const STABLE: [&str; 15] = [
    "", "bench", "color", "exact", "format", "ignored", "include-ignored", "logfile", "no-capture",
    "nocapture", "quiet", "show-output", "skip", "test", "test-threads",
];
/// These need `-Z unstable-options`.
#[rustfmt::skip]
const UNSTABLE: [&str; 8] = [
    "Z", "ensure-time", "exclude-should-panic", "fail-fast", "force-run-in-process", "report-time",
    "shuffle", "shuffle-seed",
];

pub fn accepted(command_line: &[Given]) -> Vec<OsString> {
    let is_unstable = command_line.iter().any(|given| given.flag.name == "Z");
    let is_accepted = |Given { flag, value, words, .. }: &&Given| {
        let is_known =
            STABLE.contains(&flag.name) || (is_unstable && UNSTABLE.contains(&flag.name));
        is_known
            && match (flag.name, flag.takes) {
                ("format", _) if value == "json" || value == "junit" => is_unstable,
                ("format", _) => value == "pretty" || value == "terse",
                (_, Takes::Nothing) => words.iter().all(|it| it == "-q" || *it == *flag.spelling()),
                _ => true,
            }
    };
    command_line.iter().filter(is_accepted).flat_map(|given| given.words.clone()).collect()
}

#[cfg(test)]
mod tests {
    use crate::options::gather::{Level, arguments};

    fn accepted(line: &str) -> String {
        let given = arguments(line.split(' ').map(Into::into).collect(), Level::CommandLine);
        super::accepted(&given.unwrap()).join(" ".as_ref()).into_string().unwrap()
    }

    #[test]
    fn tests_see_libtests_arguments_as_they_were_typed() {
        let plain = "a --skip b --test-threads=2 -q --format terse --exact -- --c";
        assert_eq!(accepted(plain), plain);
        assert_eq!(accepted("--xml r.xml a -v 2 --nocapture=false --shuffle --format=tap"), "a");
        assert_eq!(accepted("--format json --exact"), "--exact");
        let unstable = "-Z unstable-options --format json --shuffle";
        assert_eq!(accepted(unstable), unstable);
    }
}
