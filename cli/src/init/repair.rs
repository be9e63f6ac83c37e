//! Makes a manifest follow test files that were renamed, copied or removed after they were set up.

use super::decisions::new_requirements;
use super::files::Texts;
use super::roots;
use crate::manifest::Section;
use crate::project::{Project, Target};

/// The `[[test]]`s without a file, in the chosen packages that use verdicts: each one's name,
/// beside some target of its package.
pub fn missing_files(project: &Project) -> Vec<(&Target, String)> {
    let mut missing = Vec::new();
    for member in project.one_per_package().filter(|it| it.chosen && it.depends_on_verdicts()) {
        let names = project.manifests[&member.manifest].tests_off_libtest().into_iter();
        let has_file = |name: &str| {
            test_named(project, member, name).is_some_and(|it| has_its_file(project, it))
        };
        missing.extend(names.filter(|name| !has_file(name)).map(|name| (member, name)));
    }
    missing
}

fn test_named<'a>(project: &'a Project, member: &Target, name: &str) -> Option<&'a Target> {
    let mut tests = project.targets.iter().filter(|it| it.section == Section::Test);
    tests.find(|it| it.manifest == member.manifest && it.described.name == name)
}

fn has_its_file(project: &Project, target: &Target) -> bool {
    target.root().exists()
        && roots::included_by(target.root(), &project.sources).is_none_or(|file| file.exists())
}

fn calls_main_at_root(project: &Project, target: &Target) -> bool {
    let mut items = project.sources.items(&target.modules);
    items.any(|(module, item)| module.has_at_root(&item) && item.is_harness_main())
}

pub fn plan(project: &Project) -> Texts {
    let (mut texts, mut manifests) = (Texts::new(), project.manifests.clone());
    for (member, name) in missing_files(project) {
        manifests.entry(member.manifest.clone()).and_modify(|it| it.remove_test(&name));
        // A root that `init` wrote, for a file that is gone.
        let root = test_named(project, member, &name).map(Target::root).filter(|it| it.exists());
        texts.extend(root.map(|root| (root.into(), None)));
    }
    let is_candidate = |it: &&Target| {
        let is_own_root = roots::included_by(it.root(), &project.sources).is_some();
        it.chosen
            && it.described.test
            && it.depends_on_verdicts()
            && it.harness.is_none()
            && !is_own_root
    };
    for target in project.targets.iter().filter(is_candidate) {
        let mut keys = vec![("harness", false.into())];
        if let Some(root) = roots::follow_rename(project, target, &mut texts) {
            keys.push(("path", target.in_manifest(&root).into()));
        } else if !calls_main_at_root(project, target) {
            continue;
        } else if let Some(features) = new_requirements(project, target) {
            keys.push(("required-features", features.iter().collect()));
        }
        manifests.entry(target.manifest.clone()).and_modify(|manifest| {
            manifest.set_target(target.section, &target.described.name, target.is_2015(), keys);
        });
    }
    texts.extend(project.changed_manifests(manifests));
    texts
}
