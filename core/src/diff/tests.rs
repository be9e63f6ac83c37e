use super::lines;

#[test]
fn a_change_is_shown_with_its_surroundings() {
    assert_eq!(lines("same\n", "same\n"), "");
    assert_eq!(
        lines("1\n2\n3\n4\n5\n6\n7\n", "1\n2\n3\nfour\n5\n6\n7\n"),
        "--- expected\n+++ actual\n@@ line 2 @@\n 2\n 3\n-4\n+four\n 5\n 6"
    );
}

#[test]
fn what_cannot_be_seen_is_spelled_out() {
    assert!(lines("a\n", "a").ends_with("-a\n+a\n\\ no line end"));
    assert!(lines("a\n", "a \n").ends_with("+a ¶"));
    assert!(lines("a\n", "a\r\n").ends_with("+a\\r"));
    assert!(lines("a b", "a\u{a0}b\x1b").ends_with("+a\\u{a0}b\\u{1b}"));
}

#[test]
fn huge_texts_fit_a_screen_and_still_show_the_difference() {
    let numbers = |step: usize| (0..50_000).map(|n| format!("{}\n", n * step)).collect::<String>();
    let long = "é".repeat(100_000);
    for (expected, actual, telling) in [
        (numbers(1), numbers(7), "-1\n"),
        (numbers(1), numbers(1).replace("\n40000\n", "\nx\n"), "@@ line 39999 @@"),
        (numbers(1), String::new(), "not shown"),
        (format!("{long}a{long}"), format!("{long}b{long}"), "ébé"),
    ] {
        let shown = lines(&expected, &actual);
        assert!(shown.contains(telling), "{shown}");
        assert!(shown.lines().count() <= 45 && shown.len() < 5000, "{shown}");
    }
}

#[test]
fn applying_a_diff_gives_the_actual_text() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..2000 {
        let mut text = || -> String {
            (0..random.usize(..9)).flat_map(|_| [random.char('a'..='d'), '\n']).collect()
        };
        let (expected, actual) = (text(), text());
        let shown = lines(&expected, &actual);
        let old: Vec<&str> = expected.lines().collect();
        let (mut patched, mut at) = (Vec::new(), 0);
        for row in shown.lines().skip(2) {
            match row.split_at(1) {
                ("@", header) => {
                    let line: usize =
                        header.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap();
                    patched.extend(&old[at..line - 1]);
                    at = line - 1;
                }
                ("+", line) => patched.push(line),
                (sign, line) => {
                    assert_eq!(old[at], line, "{shown}");
                    patched.extend((sign == " ").then_some(line));
                    at += 1;
                }
            }
        }
        patched.extend(&old[at..]);
        assert_eq!(patched, actual.lines().collect::<Vec<_>>(), "{shown}");
    }
}
