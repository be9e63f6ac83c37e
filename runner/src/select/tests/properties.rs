//! Random names and filters, against the plainest reading of the rules.

use fastrand::Rng;

use super::*;

fn text(random: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..random.usize(1..=most)).map(|_| *random.choice(pieces).unwrap()).collect()
}

fn path(random: &mut Rng) -> String {
    let steps: Vec<_> =
        (0..random.usize(1..3)).map(|_| text(random, &["a", "b", "é"], 2)).collect();
    steps.join("::")
}

fn glob(pattern: &[char], name: &[char]) -> bool {
    match pattern {
        [] => name.is_empty(),
        ['*', rest @ ..] => (0..=name.len()).any(|skipped| glob(rest, &name[skipped..])),
        [first, rest @ ..] => {
            name.first().is_some_and(|it| it == first || *first == '?') && glob(rest, &name[1..])
        }
    }
}

fn matches_some_node(pattern: &str, name: &str) -> bool {
    let letters = |text: &str| text.chars().collect::<Vec<_>>();
    let steps: Vec<&str> = name.split("::").collect();
    (1..=steps.len()).any(|depth| glob(&letters(pattern), &letters(&steps[..depth].join("::"))))
}

/// An expression, as its two sides or as a bare pattern.
struct Model(Option<String>, String);

impl Model {
    fn random(random: &mut Rng) -> Self {
        let pattern =
            |random: &mut Rng| text(random, &["a", "b", "é", "*", "*", "?", "a::", "*::b"], 3);
        let closed = |pattern: String| pattern.trim_end_matches(':').to_owned();
        Self(random.bool().then(|| closed(pattern(random))), closed(pattern(random)))
    }

    fn spelled(&self) -> String {
        self.0.iter().chain([&self.1]).cloned().collect::<Vec<_>>().join(":")
    }

    fn matches(&self, test: &Test) -> bool {
        let on = |name| matches_some_node(&self.1, name);
        match &self.0 {
            Some(suite) => matches_some_node(suite, test.suite) && on(test.case),
            None => on(test.suite) || on(test.case) || (self.1.contains("::") && on(test.name)),
        }
    }
}

#[test]
fn selection_agrees_with_a_naive_model_and_never_skips_a_suite_it_needs() {
    let (random, mut kept_in_all) = (&mut Rng::with_seed(2), 0);
    for _ in 0..600 {
        let tests: Vec<Test> = (0..25)
            .map(|_| match random.u8(..5) {
                0 => test(&format!("|{}", path(random))),
                1 | 2 => test(&format!("{}/{}", path(random), path(random))),
                _ => test(&format!("{}|{}", path(random), path(random))),
            })
            .collect();
        let [include, exclude] = [4, 2].map(|most| {
            (0..random.usize(..most)).map(|_| Model::random(random)).collect::<Vec<_>>()
        });
        let [filters, skip] = [3, 2].map(|most| {
            (0..random.usize(..most))
                .map(|_| text(random, &["a", "b", "é", ":"], 3))
                .collect::<Vec<_>>()
        });
        let keeps = |test: &&Test| {
            let holds = |part: &String| test.name.contains(part);
            (include.is_empty() || include.iter().any(|model| model.matches(test)))
                && !exclude.iter().any(|model| model.matches(test))
                && (filters.is_empty() || filters.iter().any(holds))
                && !skip.iter().any(holds)
        };
        let expected: Vec<&Test> = tests.iter().filter(keeps).collect();
        let options = SelectionOptions {
            include: include.iter().map(Model::spelled).collect(),
            exclude: exclude.iter().map(Model::spelled).collect(),
            filters,
            skip,
            ..SelectionOptions::default()
        };
        let selection = Selection::new(&options, None).unwrap();
        let names: Vec<&str> = expected.iter().map(|test| test.name).collect();
        assert_eq!(kept_by(&selection, &tests, &Past::none()), names.join(" "), "{options:?}");
        for test in expected.iter().filter(|test| test.source != Source::Native) {
            let mount = Test { suite: test.suite, ..Test::named(test.suite) };
            assert!(selection.might_enter(&mount), "{} under {options:?}", test.name);
        }
        kept_in_all += expected.len();
    }
    assert!(kept_in_all > 1000, "{kept_in_all}");
}

#[test]
fn many_stars_do_not_backtrack_without_end() {
    let (stars, name) = ("*a".repeat(60), "a".repeat(300));
    assert!(crate::glob::matches_node(&stars, &name));
    assert!(!crate::glob::matches_node(&(stars + "b"), &name));
}

#[test]
fn sorting_is_the_standard_stable_sort() {
    let random = &mut Rng::with_seed(3);
    for size in [0, 1, 2, 6, 7, 40, 3000] {
        let mut tests: Vec<Test> = (0..size)
            .map(|key| Test {
                key,
                ..Test::named(text(random, &["a", "\0", "é", "::", "same_", ""], 6))
            })
            .collect();
        let keys = |tests: &[Test]| tests.iter().map(|it| (it.name, it.key)).collect::<Vec<_>>();
        let mut expected = keys(&tests);
        expected.sort();
        sort_by_name(&mut tests);
        assert_eq!(keys(&tests), expected);
    }
}
