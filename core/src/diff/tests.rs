use super::layout::Layout;
use super::{ROWS, lines, values};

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

/// A diff of values, with each changed part in «».
fn marked(left: &str, right: &str) -> String {
    let mark = |mut row: super::Row| {
        if !row.changed.is_empty() {
            row.text.insert(row.changed.end, '»');
            row.text.insert(row.changed.start, '«');
        }
        row.text + "\n"
    };
    values(left, right).into_iter().map(mark).collect()
}

#[test]
fn a_change_in_a_value_is_marked_and_has_a_path() {
    let value =
        |city| format!(r#"Db {{ users: {{"a": [], "b": [Some(Home {{ city: {city:?} }})]}} }}"#);
    let expected = r#"@@ .users["b"][0].city @@
     "b": [
       Some(Home {
-        city: "B«er»n",
+        city: "B«on»n",
       }),
     ],
"#;
    assert_eq!(marked(&value("Bern"), &value("Bonn")), expected);
    assert_eq!(marked("[1, 2]", "[1, 2, 3]"), "@@\n   1,\n   2,\n+  3,\n ]\n");
}

#[test]
fn a_string_is_shown_as_its_lines() {
    let (left, right) = ("a, [b\nC:\\new\nlast one\n", "a, [b\nC:\\new\nlast two\n");
    let expected = r#"@@ line 3 @@
 "a, [b\n
  C:\\new\n
- last «one»\n"
+ last «two»\n"
"#;
    assert_eq!(marked(&format!("{left:?}"), &format!("{right:?}")), expected);
}

#[derive(Debug)]
#[expect(dead_code, reason = "only printed")]
enum Tree {
    Leaf(char, String),
    List(Vec<Tree>),
    Pair { first: Box<Tree>, second: Box<Tree> },
}

const AWKWARD: &[&str] = &[
    "[",
    "]",
    "{",
    "}",
    "(",
    ")",
    "{ ",
    " }",
    ", ",
    ",",
    ": ",
    "\"",
    "'",
    "\\",
    "\\n",
    "n",
    " ",
    "a",
    "é",
    "語",
    "\u{301}",
    "\t",
    "\r",
    "\x1b[2J",
    "\u{202e}",
    "long enough to be cut if repeated",
];

fn awkward(random: &mut fastrand::Rng, most: usize) -> String {
    (0..random.usize(..most)).map(|_| AWKWARD[random.usize(..AWKWARD.len())]).collect()
}

/// A value, and how many lines its layout has.
fn tree(random: &mut fastrand::Rng, depth: u32) -> (Tree, usize) {
    match random.u8(..if depth == 0 { 1 } else { 3 }) {
        0 => (Tree::Leaf(awkward(random, 3).pop().unwrap_or('\n'), awkward(random, 6)), 1),
        1 => {
            let (items, lines): (Vec<_>, Vec<usize>) =
                (0..random.usize(..4)).map(|_| tree(random, depth - 1)).unzip();
            let brackets = if items.is_empty() { 1 } else { 2 };
            (Tree::List(items), brackets + lines.iter().sum::<usize>())
        }
        _ => {
            let [(first, one), (second, other)] = [0; 2].map(|_| tree(random, depth - 1));
            (Tree::Pair { first: first.into(), second: second.into() }, 2 + one + other)
        }
    }
}

#[test]
fn a_derived_text_gets_a_line_for_each_item_whatever_its_strings_hold() {
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..2000 {
        let (value, lines) = tree(&mut random, 3);
        let text = Layout::of(&format!("{value:?}")).text;
        assert_eq!(text.lines().count(), lines, "{text}");
    }
}

#[test]
fn any_text_keeps_its_content_and_any_difference_is_shown_safely() {
    let mut random = fastrand::Rng::with_seed(9);
    let content = |text: &str| text.replace([' ', ',', '\n'], "");
    for round in 0..5000 {
        let [start, left, right, end] = [40, 4, 4, 40].map(|most| awkward(&mut random, most));
        let own_line = if round % 10 == 0 { "\n" } else { "" };
        let [left, right] = [left, right].map(|middle| format!("{start}{middle}{own_line}{end}"));
        assert_eq!(content(&Layout::of(&left).text), content(&left));

        let rows = values(&left, &right);
        let has_change = rows.iter().any(|row| row.text.starts_with(['-', '+']));
        assert!(has_change || content(&left) == content(&right), "{left:?} {right:?}");
        assert!(rows.len() <= ROWS + 10 && (left != right || rows.is_empty()));
        for row in rows {
            assert!(row.text.get(row.changed).is_some(), "{left:?} {right:?}");
            assert!(!row.text.contains(['\n', '\r', '\x1b', '\u{202e}']), "{:?}", row.text);
        }
    }
}

#[test]
fn huge_and_deep_values_stay_in_proportion() {
    for piece in ["[", "{ a: ", "(", "[0], ", "\"", "\"\\n", "\"a\\nb\"", "'", "\\", "é"] {
        let start = piece.repeat(200_000 / piece.len());
        let (left, right) = (format!("[{start}left"), format!("[{start}right"));
        assert!(Layout::of(&left).text.len() < 40 * left.len());
        let shown = marked(&left, &right);
        assert!(shown.contains("igh") && shown.len() < 1000, "{piece}: {shown}");
    }
}
