use std::fs;

use tests::{Fixture, Junit, Run};

use crate::expect;

fn context() -> Fixture {
    Fixture::new("authoring", "context")
}

#[test]
fn a_test_learns_its_name_and_the_options_of_the_run() {
    context().run(&["tells", "--show-output"]).expect_text("facts::tells::x y false None None");
    context()
        .run(&["tells", "--display", "--option", "k=1", "--option=k=a=b"])
        .expect_text("facts::tells::x y true Some(\"a=b\") None");
}

#[test]
fn only_a_failed_test_keeps_its_folder_and_says_where() {
    let context = context();
    fs::create_dir(context.path("temp")).unwrap();
    let run = Run::of(context.command().arg("folder").env("TEST_TMPDIR", context.path("temp")));
    let kept: Vec<_> =
        fs::read_dir(context.path("temp")).unwrap().map(|it| it.unwrap().path()).collect();
    let [kept] = &kept[..] else { panic!("{kept:?}") };
    assert_eq!(fs::read_to_string(kept.join("left")).unwrap(), "facts::folder::fails");
    run.expect_text(kept.to_str().unwrap());
}

#[test]
fn a_test_keeps_only_the_folder_of_its_latest_failure() {
    let context = context();
    let temp = context.path("temp");
    fs::create_dir(&temp).unwrap();
    let kept_after = |rounds: &str| {
        let mut command = context.command();
        command.args(["litters", "--option=tries=ffcffpccp", "--repeat", rounds]);
        Run::of(command.env("TEST_TMPDIR", &temp).env("TMPDIR", context.path("")));
        let folders = fs::read_dir(&temp).unwrap().map(|entry| entry.unwrap().path());
        let read = |folder: std::path::PathBuf| {
            #[cfg(unix)]
            assert_eq!(
                std::os::unix::fs::MetadataExt::mode(&folder.metadata().unwrap()) & 0o077,
                0
            );
            fs::read_to_string(folder.join("try")).unwrap()
        };
        folders.map(read).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        ["1", "1", "1", "3", "1", "1", "1"].map(kept_after),
        ["1", "2", "3", "5", "7", "8", ""]
    );
}

#[test]
fn junit_links_attachments_from_the_root_of_the_project() {
    let context = context();
    let link = |directory: &std::path::Path, project: Option<&std::path::Path>| {
        let mut command = context.command();
        command.current_dir(directory).env_remove("CI_PROJECT_DIR").env_remove("JENKINS_URL");
        command.envs(project.map(|project| ("CI_PROJECT_DIR", project)));
        let run = Run::of(command.args(["links", "--format=junit"]));
        let link = run.stdout.split_once("[[ATTACHMENT|").and_then(|(_, it)| it.split_once("]]"));
        std::path::PathBuf::from(link.unwrap_or_else(|| panic!("{run}")).0)
    };
    let (target, elsewhere) = (tests::target_dir(), context.path(""));
    let project = target.parent().unwrap();
    for (checkout, root) in [(None, &*target), (Some(project), project)] {
        let link = link(&target, checkout);
        assert!(link.is_relative() && root.join(&link).is_file(), "{link:?}");
    }
    let outside = link(&elsewhere, None);
    assert!(outside.is_absolute() && outside.is_file(), "{outside:?}");
}

#[test]
fn running_tests_have_different_slots() {
    context().run(&["slots", "--test-threads=3"]).expect_code(0).expect_text("3 passed");
}

#[test]
fn each_try_keeps_its_attachment_until_the_next_run() {
    let context = context();
    let attached = || {
        let run = context.json(&["attaches"]);
        let event = &run.finals("test")["facts::attaches"];
        std::path::PathBuf::from(event["attachments"][0]["path"].as_str().unwrap())
    };
    let (earlier, latest) = (attached(), attached());
    assert!(!earlier.exists());
    let tries = fs::read_dir(latest.ancestors().nth(2).unwrap()).unwrap();
    let mut texts: Vec<_> = tries
        .map(|it| fs::read_to_string(it.unwrap().path().join(latest.file_name().unwrap())).unwrap())
        .collect();
    texts.sort();
    assert_eq!(texts, ["first", "second"]);
}

#[test]
fn subtests_nest_fail_their_parents_and_survive_a_crash() {
    for isolation in ["--isolation=worker", "--isolation=process"] {
        let context = context();
        let xml = context.path("report.xml");
        let run = context.json(&["children", isolation, "--xml", xml.to_str().unwrap()]);
        run.expect_code(101).expect_outcomes(&[
            ("children::array", "FAIL"),
            ("children::crash", "FAIL"),
            ("children::empty", "SKIP"),
            ("children::list", "PASS"),
            ("children::nest", "FAIL"),
            ("children::no", "FAIL"),
            ("children::on_threads", "FAIL"),
            ("children::skip_after_failure", "FAIL"),
            ("children::yes", "PASS"),
        ]);
        expect(&run, "children::nest", "FAIL", "subtest `fails` failed: deep down");
        let subtests: Vec<_> = (run.finals("subtest").iter())
            .map(|(name, event)| {
                format!("{} {}", &name["children::".len()..], event["outcome"].as_str().unwrap())
            })
            .collect();
        let expected = "array::1 PASS, array::2 FAIL, crash::fails FAIL, crash::passes PASS, list::1 PASS, \
            nest::a FAIL, nest::a #2 PASS, nest::a::fails FAIL, nest::a::passes PASS, nest::skips SKIP, \
            nest::tolerable TOLERABLE, on_threads::fails FAIL, skip_after_failure::fails FAIL";
        assert_eq!(subtests.join(", "), expected);
        assert!(Junit::read(&xml).0.iter().any(|case| case.name.ends_with("crash::passes")));
    }
    context().run(&["children"]).expect_text("2 passed; 6 failed; 1 ignored");
}

#[test]
fn none_of_many_subtests_is_lost() {
    let run = context().json(&["--exact", "many", "--option", "count=20000"]);
    assert_eq!(run.finals("subtest").len(), 20_000);
    expect(&run, "many", "FAIL", "subtest `same #8` failed");
}

#[test]
fn async_tests_need_no_runtime() {
    context().json(&["woken"]).expect_outcomes(&[
        ("woken_by_a_thread::passes", "PASS"),
        ("woken_by_a_thread::fails", "FAIL"),
    ]);
}
