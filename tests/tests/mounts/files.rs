use tests::Run;

use crate::Folder;

#[test]
fn each_matching_file_is_a_test_named_by_its_path() {
    let folder = Folder::new(&[
        ("a.json", "files::a"),
        ("a b/é.v2.JSON", "files::a b::é.v2"),
        ("wrong.json", ""),
        ("known.json", ""),
        ("raw/deep/seed", "files::raw::deep::seed"),
        ("raw/seed.stdout", ""),
        ("notes.txt", ""),
        (".hidden.json", ""),
        ("a b/old/x.json", ""),
    ]);
    #[cfg(unix)]
    std::os::unix::fs::symlink("..", folder.0.path("t/raw/loop")).unwrap();
    folder.0.json(&["--under=files"]).expect_code(101).expect_outcomes(&[
        ("files::a", "PASS"),
        ("files::a b::é.v2", "PASS"),
        ("files::known", "XFAIL"),
        ("files::raw::deep::seed", "PASS"),
        ("files::wrong", "FAIL"),
    ]);
    let one = folder.0.json(&["--exact", "files::raw::deep::seed"]);
    one.expect_outcomes(&[("files::raw::deep::seed", "PASS")]);
    folder.0.json(&["--exact", "files::absent"]).expect_code(0).expect_outcomes(&[]);
}

#[test]
fn to_find_no_file_is_a_failure() {
    for (files, why) in
        [(&[][..], "cannot read the folder"), (&[("a.jsn", "")], "no file like *.json")]
    {
        let run = Folder::new(files).0.json(&["--under=files"]);
        run.expect_outcomes(&[("files", "SETUP-FAIL")]).expect_text(why);
    }
}

#[test]
fn files_that_differ_only_in_extension_need_it_in_their_names() {
    let folder = Folder::new(&[("raw/a.1", ""), ("raw/a.2", "")]);
    folder.0.run(&["--under=files"]).expect_code(101).expect_text("two tests").expect_text("a.2");
    let run = Run::of(folder.0.command().env("EXTENSIONS", "1").args(["--list", "--under=files"]));
    assert_eq!(run.listed(), ["files::raw::a.1", "files::raw::a.2"]);
}

#[test]
fn a_glob_can_ask_for_files_that_are_otherwise_siblings() {
    let folder = Folder::new(&[("a.json", "files::a"), ("b.stderr", ""), ("raw/c.stdout", "")]);
    let run = folder.0.json(&["--under", "files"]);
    run.expect_outcomes(&[("files::a", "PASS"), ("files::b", "FAIL")]);
}
