use crate::{Folder, judge};

#[test]
fn siblings_give_the_input_and_the_whole_output() {
    judge(
        "",
        &[
            ("cat.x", "cat", "PASS", ""),
            ("cat.stdin", "a\n  b\n", "", ""),
            ("cat.stdout", "\u{feff}a\r\n  b", "", ""),
            ("indent.x", "out a;err b", "FAIL", "- a\n+a\nstderr differs"),
            ("indent.stdout", " a\n", "", ""),
            ("indent.x.stderr", "", "", ""),
            ("should-fail/root.x", "where;exit 1", "PASS", ""),
            ("should-fail/root.stderr", "at $DIR/should-fail/root.x\n", "", ""),
            ("should-fail/near.x", "where;exit 1", "PASS", ""),
            ("should-fail/near.stderr", "at $DIR/near.x\n", "", ""),
            ("should-fail/empty.x", "exit 1", "SETUP-FAIL", "needs an expected message"),
            ("should-fail/empty.stderr", "\n", "", ""),
        ],
    );
}

#[test]
fn a_sibling_that_no_program_reads_fails() {
    let unused = [
        ("a.STDOUT", "rename it to a.stdout"),
        ("b.stdout.txt", "rename it to b.stdout"),
        ("b.x.sdterr", "rename it to b.x.stderr"),
        ("c.x.stdout", "c.stdout is read in its place"),
        ("old.stdout", "no program is named old"),
        ("moved/d.stdin", "no program is named d"),
    ];
    let folder = Folder::new(&[("a.x", ""), ("b.x", ""), ("c.x", ""), ("c.stdout", "")]);
    unused.iter().for_each(|(file, _)| folder.write(file, "expected"));
    for suite in ["any-comment", ""] {
        let run = folder.json(suite);
        assert_eq!(run.expect_code(101).outcomes().len(), 3 + unused.len(), "{run}");
        for (file, cause) in unused {
            let message = run.field(&format!("p::{}", file.replace('/', "::")), "message");
            assert!(message.contains(cause), "{file}: {message}");
        }
    }
    folder.run("", &["--exact", "p::b.stdout.txt"]).expect_code(101);

    let files = ["a.x", "a.stdout", "a.stdout.orig", "a.stderr.x", "other.y", "other.stdout"];
    Folder::new(&files.map(|file| (file, "")))
        .json("any-comment")
        .expect_outcomes(&[("p::a", "PASS"), ("p::a.stderr", "PASS")]);
}

#[test]
fn regenerate_writes_the_siblings_of_selected_programs_that_are_otherwise_right() {
    let folder = Folder::new(&[
        ("new.x", "out a;byte 255"),
        ("should-fail/new.x", "where;exit 1"),
        ("stale.x", ""),
        ("stale.stdout", "old\n"),
        ("inline.x", "// #return a\nout a"),
        ("known.x", "// #xfail\nout wrong"),
        ("known.stdout", "right\n"),
        ("bad/crashes.x", "out a;abort"),
        ("bad/should-fail/succeeds.x", "err a"),
        ("bad/should-fail/mute.x", "exit 1"),
        ("unselected.x", "out a"),
    ]);
    folder.json("").expect_code(101);
    assert_eq!(
        (folder.read("new.stdout"), folder.read("stale.stdout")),
        (None, Some("old\n".into()))
    );

    let run = folder.run("", &["--regenerate", "--skip=unselected"]);
    run.expect_text("5 passed; 3 failed");
    for (name, text) in [
        ("new.stdout", "a\n\\xff\n"),
        ("should-fail/new.stderr", "at $DIR/should-fail/new.x\n"),
        ("stale.stdout", ""),
        ("known.stdout", "right\n"),
    ] {
        assert_eq!(folder.read(name).as_deref(), Some(text), "{name}");
    }
    for name in [
        "new.stderr",
        "inline.stdout",
        "bad/crashes.stdout",
        "bad/should-fail/succeeds.stderr",
        "unselected.stdout",
    ] {
        assert_eq!(folder.read(name), None, "{name}");
    }
    folder.run("", &["--skip=bad"]).expect_code(0).expect_text("6 passed");
}
