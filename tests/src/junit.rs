//! A JUnit report, as a CI server would read it.

use std::collections::HashSet;
use std::path::Path;

#[derive(Debug)]
pub struct Case {
    pub classname: String,
    pub name: String,
    pub outcome: String,
    /// The names of its child elements, but for those that hold output.
    pub elements: Vec<String>,
    pub text: String,
}

#[derive(Debug)]
pub struct Junit(pub Vec<Case>);

impl Junit {
    /// The file must be well-formed, with counts that add up and no two cases alike.
    #[track_caller]
    pub fn read(path: &Path) -> Self {
        let text =
            std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
        let document = roxmltree::Document::parse(&text)
            .unwrap_or_else(|error| panic!("{error} in {text:.20000}"));
        let mut cases = Vec::new();
        for suite in document.descendants().filter(|node| node.has_tag_name("testsuite")) {
            let own: Vec<Case> =
                suite.children().filter(|node| node.has_tag_name("testcase")).map(case).collect();
            let having = |element| {
                own.iter().filter(|case| case.elements.iter().any(|it| it == element)).count()
            };
            for (attribute, count) in
                [("tests", own.len()), ("failures", having("failure")), ("errors", having("error"))]
            {
                assert_eq!(suite.attribute(attribute), Some(&*count.to_string()), "{attribute}");
            }
            cases.extend(own);
        }
        let mut seen = HashSet::new();
        for case in &cases {
            assert!(seen.insert((&case.classname, &case.name)), "{case:?} stands twice");
        }
        Self(cases)
    }

    #[track_caller]
    pub fn case(&self, name: &str) -> &Case {
        self.0
            .iter()
            .find(|case| case.name == name)
            .unwrap_or_else(|| panic!("no {name} in {self:?}"))
    }
}

fn case(node: roxmltree::Node) -> Case {
    let output =
        node.children().find(|child| child.has_tag_name("system-out")).and_then(|it| it.text());
    let outcome = output.and_then(|text| text.lines().next()?.strip_prefix("outcome: "));
    let elements =
        node.children().filter(|child| child.is_element()).map(|child| child.tag_name().name());
    Case {
        classname: node.attribute("classname").unwrap().into(),
        name: node.attribute("name").unwrap().into(),
        outcome: outcome.unwrap_or("PASS").into(),
        elements: elements.filter(|name| !name.starts_with("system-")).map(Into::into).collect(),
        text: node.descendants().filter(|it| it.is_text()).filter_map(|it| it.text()).collect(),
    }
}
