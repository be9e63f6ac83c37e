//! What must hold of any text, for the property test and for the fuzzer.

use super::{Marked, Syntax, read};

/// Panics if the reader panics, names a line that does not hold what it says, or depends on line
/// ends or a byte-order mark.
pub fn check(text: &str) {
    let text = text.trim_start_matches('\u{feff}').replace('\r', "");
    let saved = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    let lines: Vec<_> = text.split('\n').map(str::trim).collect();
    let markers = vec![("-- out:".into(), Marked::Output), ("é".into(), Marked::Error)];
    for comments in [vec!["--".into()], vec!["#".into()], vec![]] {
        let syntax = Syntax { comments, markers: markers.clone(), entry: Some("é".into()) };
        let result = read(&text, &syntax);
        assert_eq!(result, read(&saved, &syntax));
        match result {
            Err(mistake) => assert!(lines[mistake.line as usize - 1].contains('#'), "{text:?}"),
            Ok(found) => {
                let subtests = found.subtests.iter().map(|subtest| &subtest.returns);
                for expected in
                    subtests.chain([&found.returns, &found.outputs, &found.errors]).flatten()
                {
                    assert!(
                        lines[expected.line as usize - 1].ends_with(&expected.text),
                        "{text:?}"
                    );
                }
            }
        }
    }
}
