//! Selects doctests by name, although rustdoc splits its arguments at whitespace.
//!
//! Every name holds spaces, so `--exact` is of no use. What is left is to keep and to `--skip`
//! names by single words, each of which matches wherever it occurs. Where the words of an unwanted
//! name all occur in wanted ones, some of those wait for another run of rustdoc.

use std::collections::{HashMap, HashSet};

use crate::sorting;

/// Leaves room in Windows' command line, the shortest, for cargo's own arguments.
const LONGEST_ARGUMENTS: usize = 16_000;

/// One run of rustdoc.
pub struct Round {
    pub names: Vec<String>,
    pub arguments: Vec<String>,
}

/// Rounds that between them are for each wanted name of `all` once. A round runs nothing else,
/// unless no word tells another name from the one that it is for.
pub fn rounds(all: &[String], wanted: &[String]) -> Vec<Round> {
    let mut names: Vec<&str> = all.iter().map(String::as_str).collect();
    sorting::sort(&mut names);
    names.dedup();
    let index = Index::new(&names);
    let wanted: HashSet<&str> = wanted.iter().map(String::as_str).collect();
    let mut waiting: Vec<usize> =
        (0..names.len()).filter(|&at| wanted.contains(names[at])).collect();
    let mut rounds = Vec::new();
    while !waiting.is_empty() {
        let mut count = waiting.len();
        let (chosen, arguments) = loop {
            let (chosen, arguments) = index.select(&waiting[..count]);
            let length: usize = arguments.iter().map(|argument| argument.len() + 1).sum();
            if length <= LONGEST_ARGUMENTS || count == 1 {
                break (chosen, arguments);
            }
            count /= 2;
        };
        let taken = waiting.extract_if(.., |&mut at| chosen[at]);
        rounds.push(Round { names: taken.map(|at| names[at].into()).collect(), arguments });
    }
    rounds
}

/// The words of a name that are safe as arguments: `@` opens a file of them.
fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split_whitespace().filter(|word| !word.starts_with(['-', '@']))
}

struct Index<'a> {
    names: &'a [&'a str],
    /// For each word of each name, the names in which it occurs.
    holders: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Index<'a> {
    /// Sorts suffixes, since searching every name for every word takes seconds on a large crate.
    fn new(names: &'a [&'a str]) -> Self {
        let mut owners: HashMap<&str, Vec<usize>> = HashMap::new();
        for (at, name) in names.iter().enumerate() {
            name.split_whitespace().for_each(|word| owners.entry(word).or_default().push(at));
        }
        let mut suffixes = Vec::new();
        for (word, owners) in &owners {
            suffixes.extend(word.char_indices().map(|(start, _)| (&word[start..], owners)));
        }
        sorting::sort_by_key(&mut suffixes, |&(suffix, _)| suffix);
        let holders_of = |word: &str| {
            let first = suffixes.partition_point(|&(suffix, _)| suffix < word);
            let found = suffixes[first..].iter().take_while(|(suffix, _)| suffix.starts_with(word));
            found.flat_map(|(_, owners)| owners.iter().copied()).collect()
        };
        Self { names, holders: owners.keys().map(|&word| (word, holders_of(word))).collect() }
    }

    /// Arguments that select the first of `wanted` and most of the others, and which those are.
    fn select(&self, wanted: &[usize]) -> (Vec<bool>, Vec<String>) {
        let mut chosen = vec![false; self.names.len()];
        wanted.iter().for_each(|&at| chosen[at] = true);
        let mut arguments = Vec::new();

        let keeps_all = wanted.len() * 2 > self.names.len();
        let mut runs = vec![keeps_all; self.names.len()];
        for &at in wanted {
            let rarest = words(self.names[at]).min_by_key(|word| self.holders[word].len());
            if let Some(word) = rarest.filter(|_| !runs[at]) {
                self.holders[word].iter().for_each(|&holder| runs[holder] = true);
                arguments.push(word.to_owned());
            }
        }

        for at in 0..self.names.len() {
            if chosen[at] || !runs[at] {
                continue;
            }
            let losses = |word: &&str| self.holders[word].iter().filter(|&&at| chosen[at]).count();
            let spares_first = |word: &&str| !self.names[wanted[0]].contains(word);
            if let Some(word) = words(self.names[at]).filter(spares_first).min_by_key(losses) {
                for &holder in &self.holders[word] {
                    (runs[holder], chosen[holder]) = (false, false);
                }
                arguments.push(format!("--skip={word}"));
            }
        }
        (chosen, arguments)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Libtest's rule, on the arguments as rustdoc splits them.
    fn selected<'a>(all: &'a [String], arguments: &[String]) -> Vec<&'a String> {
        let joined = arguments.join(" ");
        let (skips, keeps): (Vec<_>, Vec<_>) =
            joined.split_whitespace().partition(|word| word.starts_with("--skip="));
        let runs = |name: &&String| {
            (keeps.is_empty() || keeps.iter().any(|word| name.contains(word)))
                && !skips.iter().any(|word| name.contains(&word["--skip=".len()..]))
        };
        all.iter().filter(runs).collect()
    }

    #[test]
    fn rounds_run_each_wanted_name_and_no_other_that_a_word_tells_apart() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let name = |_| {
                let file = random.choice(["src/lib.rs", "src/a b.rs", "x/src/lib.rs", "@é.rs"]);
                let item = random.choice(["", "f ", "foo ", "foo::bar ", "S<T,U>::f "]);
                format!("{} - {}(line {})", file.unwrap(), item.unwrap(), random.u32(1..130))
            };
            let all = Vec::from_iter(std::collections::BTreeSet::from_iter((0..40).map(name)));
            let share = random.u8(..);
            let wanted: Vec<_> = all.iter().filter(|_| random.u8(..) <= share).cloned().collect();
            let mut covered = Vec::new();
            for Round { names, arguments } in rounds(&all, &wanted) {
                let selected = selected(&all, &arguments);
                assert!(names.iter().all(|name| selected.contains(&name)), "{arguments:?}");
                for extra in selected.into_iter().filter(|name| !names.contains(name)) {
                    assert!(words(extra).all(|word| names[0].contains(word)), "{extra}");
                }
                covered.extend(names);
            }
            covered.sort();
            assert_eq!(covered, wanted);
        }
    }

    #[test]
    fn thousands_take_few_rounds_that_fit_a_command_line() {
        let mut random = fastrand::Rng::with_seed(2);
        let name = |at: usize| {
            format!("src/m{0}.rs - m{0}::Type::f{1} (line {2})", at / 100, at / 2, at % 100 * 17)
        };
        let all: Vec<_> = (0..4000).map(name).collect();
        let wanted: Vec<_> = all.iter().filter(|_| random.bool()).cloned().collect();
        let rounds = rounds(&all, &wanted);
        assert_eq!(rounds.iter().map(|round| round.names.len()).sum::<usize>(), wanted.len());
        assert!(rounds.iter().all(|round| round.arguments.join(" ").len() <= LONGEST_ARGUMENTS));
        assert!(rounds.len() <= 40, "{} rounds", rounds.len());
    }
}
