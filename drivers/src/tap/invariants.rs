//! What must hold of the reader on any input, for the property tests and the fuzzer.

use super::document::Reported;
use super::reader::{Conclusion, Reader};
use crate::subprocess::Lines;

pub(super) fn read(bytes: &[u8]) -> (Vec<Reported>, Conclusion) {
    let (mut reader, mut lines, mut points) = (Reader::default(), Lines::default(), Vec::new());
    let mut report = |point| points.push(point);
    lines.push(bytes, &mut |line| reader.read(line, &mut report));
    lines.finish(&mut |line| reader.read(line, &mut report));
    let conclusion = reader.finish(&mut report);
    (points, conclusion)
}

/// Reads `bytes` as TAP, and panics if the result cannot be right.
pub fn check_tap(bytes: &[u8]) {
    let (points, conclusion) = read(bytes);
    let names: std::collections::HashSet<_> = points.iter().map(|point| &point.name).collect();
    assert_eq!(names.len(), points.len(), "two points have one name");
    assert!(points.iter().all(|point| !point.name.is_empty()));
    if matches!(conclusion, Conclusion::Broken(_)) || points.iter().any(Reported::is_bad) {
        return;
    }
    let text = String::from_utf8_lossy(bytes);
    let starts = |start| text.lines().any(|line| line.starts_with(start));
    assert!(text.contains("1.."), "green without a plan");
    assert!(!starts("Bail out!"), "green after bailing out");
    assert!(
        text.lines().all(|line| !line.starts_with("not ok ") || line.contains('#')),
        "green with a plain `not ok`"
    );
    assert_eq!(points.is_empty(), matches!(conclusion, Conclusion::Skipped(_)));
}
