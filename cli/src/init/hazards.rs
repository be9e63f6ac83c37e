//! What a target's sources show that no edit can cure, or that its owner must hear of.

use super::cures::{has_own_core, within_std_prelude};
use crate::manifest::Section;
use crate::project::{Project, Target};
use crate::source::{Item, Module, Place, Sources, Token};

/// Words that show code reaching for something that all processes share.
const OUTSIDE: [&str; 12] = [
    "TcpListener",
    "UdpSocket",
    "UnixListener",
    "SocketAddr",
    "127.0.0.1",
    "localhost",
    "DATABASE",
    "create_dir",
    "temp_dir",
    "File::create",
    "fs::write",
    "CARGO_TARGET_TMPDIR",
];
const OUTSIDE_NAMES: [&str; 8] =
    ["PORT", "PORTS", "DB", "DATABASE", "DIR", "FILE", "SERVER", "SOCKET"];
/// What each process has for itself.
const INSIDE_NAMES: [&str; 2] = ["ENV", "CWD"];

/// Why the target must stay on libtest, if its sources say so.
pub fn obstacle(project: &Project, target: &Target) -> Option<String> {
    if let Some(problem) = &target.unreadable {
        return Some(problem.clone());
    }
    let (sources, modules) = (&project.sources, &target.modules[..]);
    if has_own_core(sources, modules).is_some_and(|it| it.is_public())
        && target.section == Section::Lib
    {
        return Some("its public module `core` has the name that the harness needs".into());
    }
    let items: Vec<_> = sources.items(modules).collect();
    let has_main = items
        .iter()
        .any(|(module, it)| module.has_at_root(it) && it.function_name() == Some("main"));
    items.iter().find_map(|(module, item)| {
        let reason = if item.has_attribute("test_runner") {
            "names a test runner of its own"
        } else if has_main && calls_main(module, item, &items) {
            "calls `main`, which would be the harness's; move its body to another function"
        } else if imports_std_test_in_a_list(item) {
            "imports `test` from std's prelude in a list; take it out of the list"
        } else {
            return None;
        };
        Some(format!("{} {reason}", project.shown(&module.file)))
    })
}

fn calls_main(module: &Module, item: &Item, all: &[(&Module, Item)]) -> bool {
    let depth = module.depth + item.module.len();
    let has_its_own = || {
        let mut neighbours = all.iter().filter(|(it, _)| it.file == module.file);
        neighbours.any(|(_, it)| it.module == item.module && it.function_name() == Some("main"))
    };
    let is_call = |at: usize| match &item.tokens[..at] {
        [.., owner, path] if path.is("::") => {
            owner.is("crate")
                || (owner.is("super") && depth > 0)
                || (owner.is("self") && depth == 0)
        }
        [.., before] if before.is("fn") || before.is(".") => false,
        _ => depth == 0 || !has_its_own(),
    };
    let mut pairs = item.tokens.windows(2).enumerate();
    item.place != Place::ExportedMacro
        && pairs.any(|(at, pair)| pair[0].is("main") && pair[1].is("(") && is_call(at))
}

fn imports_std_test_in_a_list(item: &Item) -> bool {
    let leaf = |at| within_std_prelude(&item.tokens[at..]);
    let is_last_list = |leaf: &Token| leaf.inside.iter().any(|token| token.is("test"));
    let is_nested = |list: &Token| list.any(&|it| it == "prelude") && list.any(&|it| it == "test");
    item.is(&["use"])
        && ((0..item.tokens.len()).filter_map(leaf).any(is_last_list)
            || (item.mentions("std") && item.tokens.iter().any(is_nested)))
}

/// Whether the sources hold anything that could be a test, or expand to one.
pub fn may_have_tests(sources: &Sources, modules: &[Module]) -> bool {
    let is_inert = |name: &str| matches!(name, "macro_rules" | "lazy_static" | "thread_local");
    sources.items(modules).any(|(_, item)| {
        item.is_test()
            || (item.place == Place::Module && item.macro_name().is_some_and(|it| !is_inert(it)))
    })
}

pub fn has_benchmarks(sources: &Sources, modules: &[Module]) -> bool {
    sources.items(modules).any(|(_, item)| item.has_attribute("bench"))
}

/// A `static` by which tests seem to keep out of each other's way. Each worker would have its own.
pub fn guarding_static(project: &Project, target: &Target) -> Option<String> {
    let is_library = |it: &&Target| it.section == Section::Lib;
    let reachable = project.targets.iter().filter(is_library).chain([target]);
    let mut files = reachable.flat_map(|it| &it.modules).map(|it| &project.sources.0[&it.file]);
    let may_reach_outside =
        files.any(|file| file.tokens.iter().any(|it| it.any(&may_lead_outside)));
    project.sources.items(&target.modules).find_map(|(module, item)| {
        let text = &project.sources.0[&module.file].text;
        let name = guard_name(&item, text, may_reach_outside);
        let name = name.filter(|_| module.for_tests || item.for_tests)?;
        Some(format!("`{name}` in {}", project.shown(&module.file)))
    })
}

/// A far weaker sign than those of [`OUTSIDE`]: only its absence from a whole crate means much.
fn may_lead_outside(word: &str) -> bool {
    let parts =
        ["sql", "redis", "database", "socket", "tcp", "connect", "client", "server", "file"];
    let is_name = word.starts_with(char::is_alphabetic);
    matches!(word, "fs" | "net" | "db" | "bind" | "Command" | "libc" | "link")
        || (is_name && parts.iter().any(|part| word.to_ascii_lowercase().contains(part)))
}

/// `text` is that of the item's file.
fn guard_name<'a>(item: &Item<'a>, text: &str, may_reach_outside: bool) -> Option<&'a str> {
    if !item.is(&["static"]) || item.place == Place::Test {
        return None;
    }
    let body = item.body();
    let colon = body.iter().position(|token| token.is(":"))?;
    let (name, kind) = (&body[colon - 1].text, body[colon..].split(|it| it.is("=")).next()?);
    let is_named = |words: &[&str]| name.split('_').any(|word| words.contains(&word));

    let is_lock = |token: &Token| token.text.ends_with("Mutex") || token.is("RwLock");
    let holds_nothing = |it: &[Token]| is_lock(&it[0]) && it[2].is("(") && it[2].inside.is_empty();
    let is_counter = kind.iter().any(|token| token.text.starts_with("Atomic"))
        && text.contains("fetch_add")
        && !text.contains("process::id");
    let guards = if is_named(&OUTSIDE_NAMES) || OUTSIDE.iter().any(|word| text.contains(word)) {
        is_counter || kind.iter().any(is_lock)
    } else {
        // A lock that holds no value is there for something else.
        may_reach_outside && kind.windows(3).any(holds_nothing) && !is_named(&INSIDE_NAMES)
    };
    guards.then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Source;

    fn has_guard(text: &str) -> bool {
        let source = Source::new(text.into()).unwrap();
        let may_reach_outside = source.tokens.iter().any(|token| token.any(&may_lead_outside));
        source.items().iter().any(|item| guard_name(item, text, may_reach_outside).is_some())
    }

    #[test]
    fn a_static_counts_if_it_seems_to_guard_something_outside() {
        for text in [
            "static LOCK: Lazy<Mutex<()>> = x; fn f() { PgConnection::new() }",
            "lazy_static! { static ref DB: Mutex<Pool> = x; }",
            "fn port() { static N: AtomicU16 = x; TcpListener::bind(N.fetch_add(1)) }",
        ] {
            assert!(has_guard(text), "{text}");
        }
        for text in [
            "static LOCK: Mutex<()> = x; /** A file. */ fn f() {}",
            "static ENV_LOCK: Mutex<()> = x; use std::fs;",
            "static SEEN: Mutex<Vec<u8>> = x;",
            "static DROPS: AtomicUsize = x; fn f() { DROPS.fetch_add(1) }",
            "static N: AtomicU8 = x; fn f() { create_dir((process::id(), N.fetch_add(1))) }",
            "#[test] fn t() { static LOCK: Mutex<()> = x; }",
        ] {
            assert!(!has_guard(text), "{text}");
        }
    }
}
