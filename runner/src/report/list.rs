//! `--list`, as libtest prints it, and cut to a depth.

use std::io;

use super::RunInfo;
use super::describe::Names;
use super::json;
use super::sink::Sink;
use super::text::{self, put};
use crate::model::Test;
use crate::options::{Format, Options};

/// Prints `tests`, which are sorted and already filtered.
pub fn list(options: &Options, run: &RunInfo, tests: &[Test]) -> io::Result<()> {
    let mut stdout = Sink::new(Box::new(io::stdout()));
    stdout.write(&render(options, run, tests));
    stdout.status()
}

pub(super) fn render(options: &Options, run: &RunInfo, tests: &[Test]) -> String {
    let (names, format) = (Names::new(run), options.reports.format);
    let is_json = format == Format::Json;
    let mut out = String::with_capacity(tests.len() * 48);
    if is_json {
        out.push_str("{ \"type\": \"suite\", \"event\": \"discovery\" }\n");
    }
    let mut rest = tests;
    while let [test, others @ ..] = rest {
        if let Some(depth) = options.reports.depth
            && let Some(node) = ancestor(test.name, options.selection.under.as_deref(), depth)
        {
            let is_below = |it: &&Test| it.target == test.target && it.name.starts_with(node);
            let count = rest.iter().take_while(is_below).count();
            push_node(&mut out, &names, test, &node[..node.len() - 2], count, is_json);
            rest = &rest[count..];
            continue;
        }
        if is_json {
            push_discovered(&mut out, &names, test);
        } else {
            names.push(&mut out, test, text::push_inline);
            out.push_str(": test\n");
        }
        rest = others;
    }
    let total = tests.len();
    if is_json {
        let ignored = tests.iter().filter(|test| test.annotations.ignore.is_some()).count();
        put!(out, r#"{{ "type": "suite", "event": "completed", "tests": {total}, "#);
        put!(out, "\"benchmarks\": 0, \"total\": {total}, \"ignored\": {ignored} }}\n");
    } else if format != Format::Terse && options.reports.verbosity > 0 {
        let gap = if total == 0 { "" } else { "\n" };
        put!(out, "{gap}{}, 0 benchmarks\n", text::counted(total, "test"));
    }
    out
}

/// The node `depth` levels below `under` that holds `name`, with its closing `::`.
fn ancestor<'a>(name: &'a str, under: Option<&str>, depth: usize) -> Option<&'a str> {
    let below = under.and_then(|under| name.strip_prefix(under.trim_end_matches("::")));
    let mut end = match below {
        Some("") => return None,
        Some(below) if below.starts_with("::") => name.len() - below.len() + 2,
        _ => 0,
    };
    for _ in 0..depth {
        end += name[end..].find("::")? + 2;
    }
    (end > 0).then(|| &name[..end])
}

fn push_node(
    out: &mut String,
    names: &Names,
    first: &Test,
    node: &str,
    tests: usize,
    is_json: bool,
) {
    if is_json {
        out.push_str(r#"{ "type": "node", "event": "discovered", "name": ""#);
        names.push_prefix(out, first, json::push_escaped);
        json::push_escaped(out, node);
        put!(out, "\", \"tests\": {tests} }}\n");
    } else {
        names.push_prefix(out, first, text::push_inline);
        put!(out, "{}: suite\n", text::inline(node));
    }
}

fn push_discovered(out: &mut String, names: &Names, test: &Test) {
    let annotations = test.annotations;
    out.push_str(r#"{ "type": "test", "event": "discovered", "name": ""#);
    names.push(out, test, json::push_escaped);
    match &annotations.ignore {
        None => out.push_str(r#"", "ignore": false, "ignore_message": ""#),
        Some(mark) => {
            out.push_str(r#"", "ignore": true, "ignore_message": ""#);
            json::push_escaped(out, mark.reason.as_deref().unwrap_or_default());
        }
    }
    out.push_str(r#"", "source_path": ""#);
    let (line, column) = match &test.location {
        Some(location) => {
            json::push_escaped(out, &location.file);
            (location.line, location.column)
        }
        None => (0, 0),
    };
    put!(
        out,
        r#"", "start_line": {line}, "start_col": {column}, "end_line": {line}, "end_col": {column}"#
    );
    if annotations.is_plain() {
        return out.push_str(", \"annotations\": [], \"tags\": [] }\n");
    }
    let present = nojson::Json(annotations.names().collect::<Vec<_>>());
    put!(out, ", \"annotations\": {present}, \"tags\": {} }}\n", nojson::Json(&annotations.tags));
}
