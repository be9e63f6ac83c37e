use std::time::Duration;

use super::*;

fn syntax(comments: &[&str], markers: &[(&str, Marked)]) -> Syntax {
    Syntax {
        comments: comments.iter().map(|&comment| comment.into()).collect(),
        markers: markers.iter().map(|&(marker, marked)| (marker.into(), marked)).collect(),
        entry: Some("main!".into()),
    }
}

fn texts(lines: &[Expected]) -> Vec<&str> {
    lines.iter().map(|line| &*line.text).collect()
}

#[test]
fn every_directive_is_read() {
    let text = "-- #desc adds #return too\n-- #return 1\nmain = 1 -- #skip\n-- #test f '#' #return #2\n\
        -- #test main! #return 3\n-- #test f '#' #return\n-- #flags -a 'b c' '#'\n-- #flags d\n-- #exit 3\n\
        -- #xfail why\n-- #flaky\n-- #missing db\n-- #wip\n-- #timeout 1.5s\n-- #tags a, b\n-- #12 is prose";
    let found = read(text, &syntax(&["--"], &[])).unwrap();
    assert_eq!(found.description, "adds #return too\n");
    assert_eq!(texts(&found.returns), ["1", "3"]);
    let [Subtest { expression, returns }] = &found.subtests[..] else { panic!("{found:?}") };
    assert_eq!((&**expression, texts(returns)), ("f '#'", vec!["#2", ""]));
    assert_eq!(found.flags, ["-a", "b c", "#", "d"]);
    assert_eq!(found.exit, Some((3, 9)));
    let marked = Annotations::new().xfail("why").flaky("").missing("db").wip("");
    assert_eq!(found.annotations, marked.timeout(Duration::from_millis(1500)).tag("a").tag("b"));
}

#[test]
fn a_mistake_has_its_line_and_says_what_to_do() {
    for (line, advice) in [
        ("#retrun 1", "did you mean `#return`?"),
        ("#return: 1", "did you mean `#return`?"),
        ("#expect 1", "there are #desc, #return"),
        ("# return 1", "no space"),
        ("#test f", "#test EXPR #return"),
        ("#test #return 1", "#test EXPR #return"),
        ("#test f #returns 1", "#test EXPR #return"),
        ("#xfail #return 1", "a line of its own"),
        ("#flags 'a", "not closed"),
        ("#flags -a #return 1", "quotes around"),
        ("#exit one", "a number"),
        ("#timeout 5", "did you mean 5s?"),
        ("#tags a b", "commas"),
    ] {
        let mistake = read(&format!("code\r\n\r\n-- {line}"), &syntax(&["--"], &[])).unwrap_err();
        assert!(mistake.line == 3 && mistake.message.contains(advice), "{line}: {mistake:?}");
    }
}

#[test]
fn prose_is_left_alone_where_a_hash_starts_comments() {
    let text = "#!/bin/sh\n#include <a>\n# return early\n#TODO\n#return 1\n# #return 2";
    for comments in [&["#"][..], &[]] {
        assert_eq!(texts(&read(text, &syntax(comments, &[])).unwrap().returns), ["1", "2"]);
        assert!(read("#retrun 1", &syntax(comments, &[])).is_err());
    }
    let foreign = syntax(&[], &[("# expect:", Marked::Output)]);
    assert_eq!(read("#skip this loop", &foreign), Ok(Directives::default()));
}

#[test]
fn the_first_and_longest_marker_wins() {
    let markers = [("// expect", Marked::Output), ("// expect error:", Marked::Error)];
    let text =
        "é; // expect a // expect error: b\n//EXPECT\terror: c\n// Expect nothing\n/// expect";
    let found = read(text, &syntax(&[], &markers)).unwrap();
    assert_eq!(texts(&found.outputs), ["a // expect error: b", ""]);
    assert_eq!(texts(&found.errors), ["c"]);
}

/// All that was read, but for how the lines were spelled.
fn meaning(text: &str, syntax: &Syntax) -> Result<Directives, u32> {
    let mut found = read(text, syntax).map_err(|mistake| mistake.line)?;
    let subtests = found.subtests.iter_mut().map(|subtest| &mut subtest.returns);
    for lines in subtests.chain([&mut found.returns, &mut found.outputs, &mut found.errors]) {
        lines.iter_mut().for_each(|line| line.source.clear());
    }
    Ok(found)
}

#[test]
fn how_a_file_was_typed_and_saved_changes_nothing() {
    let syntax = syntax(&["--"], &[("-- out:", Marked::Output), ("-- err:", Marked::Error)]);
    // `_` is blank space, `~` is that or nothing, and capitals may be in either case.
    let lines = [
        "~--~#RETURN_é 1~",
        "~--~#TEST_f x_#RETURN_2~",
        "~--~#TAGS_a~,~b",
        "--~#TIMEOUT_2s~",
        "--~#XFAIL~",
        "--~#FLAGS_-a_-b",
        "--~#EXIT_4",
        "code~--~OUT:~3~",
        "--~ERR:~no",
        "code",
        "~",
        "--~#RETRUN_1",
    ];
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..1000 {
        let chosen: Vec<_> =
            (0..random.usize(..6)).map(|_| random.choice(lines).unwrap()).collect();
        let clean = chosen.join("\n").replace(['_', '~'], " ").to_ascii_lowercase() + "\n";
        let mut typed = String::from(if random.bool() { "\u{feff}" } else { "" });
        for letter in chosen.join(random.choice(["\n", "\r\n", "\r"]).unwrap()).chars() {
            match letter {
                '~' if random.bool() => {}
                '_' | '~' => typed += random.choice([" ", "\t", "  ", "\u{a0}"]).unwrap(),
                _ if random.bool() => typed.push(letter.to_ascii_lowercase()),
                _ => typed.push(letter),
            }
        }
        assert_eq!(meaning(&typed, &syntax), meaning(&clean, &syntax), "{typed:?}");
    }
}

#[test]
fn any_text_gives_lines_that_are_in_it() {
    let pieces = [
        "#",
        "--",
        " ",
        "\n",
        "\n",
        "return",
        "test",
        "flags",
        "exit",
        "timeout",
        "tags",
        "'",
        "\\",
        "é",
        "İ",
        "\0",
        "1",
        "s",
        ",",
        "out:",
        "-- #test é #return",
        "-- #",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..2000 {
        let text: String =
            (0..random.usize(..20)).map(|_| random.choice(pieces).unwrap()).collect();
        check::check(&text);
    }
}
