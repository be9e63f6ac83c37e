use super::*;

fn converted(text: &str, section: Section, is_2015: bool) -> String {
    let mut manifest = Manifest::parse(text).unwrap();
    assert!(manifest.uses_libtest(section, "a"));
    manifest.set_target(section, "a", is_2015, vec![("harness", false.into())]);
    let edited = manifest.to_string();
    assert!(!Manifest::parse(&edited).unwrap().uses_libtest(section, "a"), "{edited}");
    edited
}

#[test]
fn a_target_is_edited_in_the_spelling_that_it_has() {
    let cases = [
        (Section::Lib, "[lib] # x\nharness   = true # y\n", "[lib] # x\nharness   = false # y\n"),
        (Section::Lib, "lib = { path = 'l.rs' }\n", "lib = { path = 'l.rs', harness = false }\n"),
        (Section::Lib, "lib.path = 'l.rs'\n", "lib.path = 'l.rs'\nlib.harness = false\n"),
        (Section::Test, "test = [{name='a'}]\n", "test = [{name='a', harness = false}]\n"),
        (
            Section::Test,
            "test = [\n  # b\n  { name = 'b' },\n]\n",
            "test = [\n  # b\n  { name = 'b' },\n  { name = \"a\", harness = false },\n]\n",
        ),
        (
            Section::Bin,
            "[[bin]]\nname = 'a'\n\n# b\n[[bin]]\nname = 'b'\n",
            "[[bin]]\nname = 'a'\nharness = false\n\n# b\n[[bin]]\nname = 'b'\n",
        ),
        (
            Section::Test,
            "[[test]]\nname = 'b'\n\n[features]\n",
            "[[test]]\nname = 'b'\n\n[[test]]\nname = \"a\"\nharness = false\n\n[features]\n",
        ),
    ];
    for (section, before, after) in cases {
        assert_eq!(converted(before, section, false), after);
    }
}

#[test]
fn edition_2015_goes_on_discovering_targets_only_if_it_did() {
    assert_eq!(
        converted("[package]\n", Section::Test, true),
        "[package]\nautotests = true\n\n[[test]]\nname = \"a\"\nharness = false\n"
    );
    assert!(!converted("[package]\n[[test]]\nname = 'a'\n", Section::Test, true).contains("auto"));
    assert!(!converted("[package]\n", Section::Test, false).contains("auto"));
}

#[test]
fn the_dependency_joins_the_others_once() {
    let cases = [
        ("[package]\n", "[package]\n\n[dev-dependencies]\nverdicts = \"1\"\n"),
        (
            "[dev_dependencies]\na = '1' # a\n",
            "[dev_dependencies]\na = '1' # a\nverdicts = \"1\"\n",
        ),
        ("dev-dependencies = { a = '1' }\n", "dev-dependencies = { a = '1', verdicts = \"1\" }\n"),
        (
            "dev-dependencies.a = '1'\n",
            "dev-dependencies.a = '1'\ndev-dependencies.verdicts = \"1\"\n",
        ),
        (
            "[package]\n\n[dev-dependencies.a]\npath = 'a'\n",
            "[package]\n\n[dev-dependencies]\nverdicts = \"1\"\n\n[dev-dependencies.a]\npath = 'a'\n",
        ),
    ];
    for (before, after) in cases {
        let mut manifest = Manifest::parse(before).unwrap();
        manifest.add_dev_dependency(Some("1".into()));
        manifest.add_dev_dependency(Some("2".into()));
        assert_eq!(manifest.to_string(), after);
    }
}

#[test]
fn an_inherited_dependency_is_spelled_like_its_neighbours() {
    let inheriting = |text| {
        let mut manifest = Manifest::parse(text).unwrap();
        manifest.add_dev_dependency(None);
        manifest.to_string()
    };
    assert!(inheriting("").ends_with("verdicts.workspace = true\n"));
    let braced = inheriting("[dependencies]\na = { workspace = true }\n");
    assert!(braced.ends_with("verdicts = { workspace = true }\n"), "{braced}");
}

#[test]
fn a_table_goes_with_its_last_key_only_if_cargo_finds_the_target_without_it() {
    let undone = |text: &str, is_2015| {
        let mut manifest = Manifest::parse(&converted(text, Section::Test, is_2015)).unwrap();
        manifest.unset_target(Section::Test, "a", is_2015, &["harness"]);
        assert_eq!(manifest.to_string(), text);
    };
    undone("[package]\n", false);
    undone("[package]\n", true);
    undone("[package]\n[[test]]\nname = 'a'\n", true);
    undone("[package]\nautotests = false\n[[test]]\nname = 'a'\n", false);
    undone("[package]\n# Why.\n[[test]]\nname = 'a'\n", false);
}
