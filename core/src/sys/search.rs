//! Searching long texts. `str::find` is generic, so it is as unoptimised as the user's build.

/// Where `needle` starts in `text`, each time. It must not be empty.
pub fn occurrences<'a>(text: &'a str, needle: &'a str) -> impl Iterator<Item = usize> + 'a {
    let mut start = 0;
    std::iter::from_fn(move || {
        let at = start + find(&text[start..], needle)?;
        start = at + needle.len();
        Some(at)
    })
}

#[cfg(all(unix, not(miri)))]
fn find(text: &str, needle: &str) -> Option<usize> {
    // SAFETY: each pointer comes with the length of its own string.
    let found = unsafe {
        libc::memmem(text.as_ptr().cast(), text.len(), needle.as_ptr().cast(), needle.len())
    };
    (!found.is_null()).then(|| found.addr() - text.as_ptr().addr())
}

/// The search for one character ends in code that std has compiled.
#[cfg(any(miri, not(unix)))]
fn find(text: &str, needle: &str) -> Option<usize> {
    let starts = text.match_indices(needle.chars().next()?);
    starts.map(|(at, _)| at).find(|&at| text.as_bytes()[at..].starts_with(needle.as_bytes()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_agrees_with_std() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut word = |most| -> String {
            (0..random.usize(1..most)).map(|_| ['a', 'b', 'é'][random.usize(..3)]).collect()
        };
        for _ in 0..500 {
            let (text, needle) = (word(40), word(4));
            let expected = text.match_indices(&needle).map(|(at, _)| at);
            assert!(super::occurrences(&text, &needle).eq(expected), "{needle} in {text}");
        }
    }
}
