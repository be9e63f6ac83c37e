//! The joined report. It keeps only what Jenkins' `junit-10.xsd` allows, and counts afresh.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::time::Duration;

use roxmltree::Node;
use verdicts_runner::select::Timings;

use super::xml::Element;

const MARKS: [&str; 3] = ["failure", "error", "skipped"];
const RETRIES: [&str; 4] = ["rerunFailure", "rerunError", "flakyFailure", "flakyError"];
const OUTPUTS: [&str; 2] = ["system-out", "system-err"];

/// The suite and the case that say which shards a report lacks.
const MISSING: &str = "(missing shards)";

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub tests: usize,
    pub failures: usize,
    pub errors: usize,
    pub skipped: usize,
}

impl Counts {
    fn red(self) -> usize {
        self.failures + self.errors
    }

    fn add_to(self, element: Element) -> Element {
        let Self { tests, failures, errors, .. } = self;
        element
            .attribute("tests", tests)
            .attribute("failures", failures)
            .attribute("errors", errors)
    }
}

/// The suites of one name, from all the inputs.
#[derive(Default)]
struct Suite {
    counts: Counts,
    seconds: f64,
    timestamp: Option<String>,
    properties: Vec<Element>,
    cases: Vec<Element>,
    outputs: [String; 2],
}

#[derive(Default)]
pub struct Report {
    suites: BTreeMap<String, Suite>,
    /// How often each class and name has been seen. GitLab drops all but one of a kind.
    seen: HashMap<(String, String), usize>,
    /// How many red cases there are so far.
    red: usize,
    /// For each number of shards, those that have been seen.
    shards: BTreeMap<u32, BTreeSet<u32>>,
    pub timings: Timings,
    /// Goes before the name of each suite and class that is added from now on.
    pub prefix: String,
}

impl Report {
    /// Adds a `<testsuites>` or a `<testsuite>`, with any suites inside it.
    pub fn add(&mut self, element: Node) {
        let name = element.attribute("name").filter(|it| !it.is_empty()).unwrap_or("(unnamed)");
        let red_before = self.red;
        if name == MISSING {
            // An earlier merge wrote it, and the other inputs may have what that one lacked.
            return self.red += 1;
        }
        for child in element.children() {
            match child.tag_name().name() {
                "properties" => {
                    for (index, count) in child.children().filter_map(shard) {
                        self.shards.entry(count).or_default().insert(index);
                    }
                }
                "testsuite" | "testsuites" => self.add(child),
                "testcase" => self.add_case(name, child),
                "failure" | "error" => {
                    self.add_error(name, &text_of(child), child.attribute("message"))
                }
                _ => {}
            }
        }
        let declares = |count| element.attribute(count).and_then(number).is_some_and(|it| it > 0.0);
        if self.red == red_before && (declares("failures") || declares("errors")) {
            self.add_error(name, "the report counts failures, but names no test that failed", None);
        }
        let holds = |tag| element.children().any(|child| child.has_tag_name(tag));
        if element.has_tag_name("testsuite") && (holds("testcase") || !holds("testsuite")) {
            self.suites.entry(self.prefix.clone() + name).or_default().describe(element);
        }
    }

    /// Adds an error if a shard has no report, since its tests would be missing unseen. Returns it.
    pub fn add_missing_shards(&mut self) -> Option<String> {
        const MOST_NAMED: usize = 20;
        let missing = self.shards.iter().flat_map(|(&count, seen)| {
            (1..=count).filter(|it| !seen.contains(it)).map(move |it| format!("{it}/{count}"))
        });
        let missing: Vec<_> = missing.take(MOST_NAMED).collect();
        if missing.is_empty() {
            return None;
        }
        let message = format!("no report was given for shard {}", missing.join(", "));
        let error = Element::new("error").attribute("message", &message);
        self.push_case(MISSING, (MISSING, MISSING), 0.0, vec![error]);
        Some(message)
    }

    fn add_case(&mut self, suite: &str, case: Node) {
        let name = case.attribute("name").unwrap_or("(unnamed)");
        let class = case.attribute("classname").unwrap_or(suite);
        let mut body = Vec::new();
        for child in case.children() {
            let tag = child.tag_name().name();
            if MARKS.contains(&tag) || RETRIES.contains(&tag) || OUTPUTS.contains(&tag) {
                body.push(restate(child));
            }
        }
        // GoogleTest and CTest, for two, may tell it only by an attribute.
        let implied = match case.attribute("status").map(str::to_lowercase).as_deref() {
            Some("fail" | "failed" | "failure") => Some("failure"),
            Some("error") => Some("error"),
            Some("notrun" | "disabled" | "skipped") => Some("skipped"),
            _ => None,
        };
        if let Some(mark) = implied.filter(|_| !MARKS.iter().any(|it| has(&body, it))) {
            body.insert(0, Element::new(mark));
        }
        let seconds = case.attribute("time").and_then(number).unwrap_or(0.0);
        // Subtests, and the cases of most other tools, have a class of their own.
        if class == suite && !has(&body, "skipped") {
            let time = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
            self.timings.add(suite, without_run_number(name), time);
        }
        self.push_case(suite, (class, name), seconds, body);
    }

    /// A failure that belongs to no case would otherwise leave the joined report green.
    pub fn add_error(&mut self, suite: &str, text: &str, message: Option<&str>) {
        let error = Element::with_text("error", text).attribute("message", message.unwrap_or(text));
        self.push_case(suite, (suite, "(suite)"), 0.0, vec![error]);
    }

    fn push_case(&mut self, suite: &str, key: (&str, &str), seconds: f64, body: Vec<Element>) {
        let (class, mut name) = (format!("{}{}", self.prefix, key.0), key.1.to_owned());
        loop {
            let seen = self.seen.entry((class.clone(), name.clone())).or_default();
            *seen += 1;
            if *seen == 1 {
                break;
            }
            name += &format!(" (run {seen})");
        }
        let Suite { counts, cases, .. } =
            self.suites.entry(self.prefix.clone() + suite).or_default();
        let red_before = counts.red();
        counts.tests += 1;
        counts.failures += usize::from(has(&body, "failure"));
        counts.errors += usize::from(has(&body, "error"));
        counts.skipped += usize::from(has(&body, "skipped"));
        self.red += counts.red() - red_before;
        let case = Element::with_children("testcase", body).attribute("name", name);
        cases.push(case.attribute("classname", class).attribute("time", format!("{seconds:.6}")));
    }

    pub fn counts(&self) -> Counts {
        self.suites.values().fold(Counts::default(), |sum, Suite { counts, .. }| Counts {
            tests: sum.tests + counts.tests,
            failures: sum.failures + counts.failures,
            errors: sum.errors + counts.errors,
            skipped: sum.skipped + counts.skipped,
        })
    }

    /// It takes the suites out of the report.
    pub fn take_document(&mut self) -> io::Result<String> {
        let root = self.counts().add_to(Element::new("testsuites").attribute("name", "verdicts"));
        let suites = std::mem::take(&mut self.suites).into_iter();
        let children = suites.map(|(name, suite)| suite.into_element(&name)).collect();
        Element { children, ..root }.document()
    }
}

impl Suite {
    fn into_element(self, name: &str) -> Element {
        let mut suite = self.counts.add_to(Element::new("testsuite").attribute("name", name));
        suite = suite.attribute("skipped", self.counts.skipped);
        suite = suite.attribute("time", format!("{:.3}", self.seconds));
        suite.attributes.extend(self.timestamp.map(|it| ("timestamp", it)));
        if !self.properties.is_empty() {
            suite.children.push(Element::with_children("properties", self.properties));
        }
        suite.children.extend(self.cases);
        let outputs = OUTPUTS.iter().zip(self.outputs).filter(|(_, text)| !text.is_empty());
        suite.children.extend(outputs.map(|(tag, text)| Element::with_text(tag, text)));
        suite
    }

    /// Takes in all of a `<testsuite>` but its cases.
    fn describe(&mut self, element: Node) {
        let time = |node: Node| node.attribute("time").and_then(number);
        self.seconds += time(element).unwrap_or_else(|| element.children().filter_map(time).sum());
        let timestamp = element.attribute("timestamp").map(String::from);
        self.timestamp = self.timestamp.take().into_iter().chain(timestamp).min();
        for child in element.children() {
            if let Some(index) = OUTPUTS.iter().position(|tag| child.has_tag_name(*tag)) {
                self.outputs[index] += &text_of(child);
            }
            for property in child.children().filter(|_| child.has_tag_name("properties")) {
                let Some(name) = property.attribute("name") else { continue };
                let value =
                    property.attribute("value").map_or_else(|| text_of(property), Into::into);
                let property =
                    Element::new("property").attribute("name", name).attribute("value", value);
                if !self.properties.contains(&property) {
                    self.properties.push(property);
                }
            }
        }
    }
}

fn has(body: &[Element], tag: &str) -> bool {
    body.iter().any(|child| child.tag == tag)
}

/// A child of a `<testcase>`.
fn restate(element: Node) -> Element {
    let tag = element.tag_name().name();
    let is_retry = RETRIES.contains(&tag);
    let mut out = Element::new(tag);
    // The schema demands a retry's type.
    let kind = element.attribute("type").or(is_retry.then_some("failure"));
    for (name, value) in [("type", kind), ("message", element.attribute("message"))] {
        if let Some(value) = value.filter(|_| !OUTPUTS.contains(&tag)) {
            out = out.attribute(name, value);
        }
    }
    if is_retry {
        let own: String =
            element.children().filter(Node::is_text).filter_map(|it| it.text()).collect();
        for part in ["stackTrace", "system-out", "system-err"] {
            let children = element.children().filter(|child| child.has_tag_name(part));
            let mut text: String = children.map(text_of).collect();
            if part == "stackTrace" {
                text += own.trim();
            }
            if !text.is_empty() {
                out.children.push(Element::with_text(part, text));
            }
        }
    } else {
        out.text = text_of(element);
    }
    out
}

/// The number and the count in the property that a run with `--shard` writes.
fn shard(property: Node) -> Option<(u32, u32)> {
    property.attribute("name").filter(|name| *name == "verdicts.shard")?;
    let (index, count) = property.attribute("value")?.split_once('/')?;
    Some((index.parse().ok()?, count.parse().ok()?))
}

fn text_of(element: Node) -> String {
    element.descendants().filter(Node::is_text).filter_map(|node| node.text()).collect()
}

/// Surefire has written `1,234.5`, and some locales write `0,5`.
fn number(text: &str) -> Option<f64> {
    let text = text.trim().replace(',', if text.contains('.') { "" } else { "." });
    text.parse().ok().filter(|number: &f64| number.is_finite() && number.is_sign_positive())
}

fn without_run_number(name: &str) -> &str {
    let numbered = name.strip_suffix(')').and_then(|name| name.rsplit_once(" (run "));
    numbered.filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(name, |(name, _)| name)
}
