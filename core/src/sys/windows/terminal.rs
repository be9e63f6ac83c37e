//! The console, and the shells that run in it.

use windows_sys::Win32::System::Console::{CONSOLE_SCREEN_BUFFER_INFO, GetConsoleScreenBufferInfo};

use super::standard_handles;

/// Columns of the console on stdout, if there is one.
pub fn terminal_width() -> Option<usize> {
    let ([_, stdout, _], mut screen) = (standard_handles(), CONSOLE_SCREEN_BUFFER_INFO::default());
    // SAFETY: the call only writes to `screen`.
    let is_console = unsafe { GetConsoleScreenBufferInfo(stdout, &mut screen) } != 0;
    let width = screen.srWindow.Right - screen.srWindow.Left + 1;
    (is_console && width > 0).then_some(width as usize)
}

/// One word for PowerShell, on one line. cmd reads it alike unless it holds a quote, `%`, `$`,
/// a backtick or a control character, for which the two have no spelling in common.
pub fn shell_word(word: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "_-.:/\\=+".contains(letter);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.into();
    }
    let mut quoted = String::from('"');
    for letter in word.chars() {
        match letter {
            // Doubled, a quote stays inside the word for cmd too. PowerShell counts curly ones.
            '"' | '“' | '”' | '„' => quoted.extend([letter, letter]),
            '$' | '`' => quoted.extend(['`', letter]),
            _ if letter.is_control() => quoted += &format!("$([char]{})", letter as u32),
            _ => quoted.push(letter),
        }
    }
    quoted + "\""
}

#[cfg(test)]
mod tests {
    use super::shell_word;

    #[test]
    fn words_are_quoted_only_when_they_must_be() {
        assert_eq!(shell_word(r"C:\t\a::b.exe"), r"C:\t\a::b.exe");
        assert_eq!([shell_word(""), shell_word("a b&c,d")], [r#""""#, r#""a b&c,d""#]);
        assert_eq!(shell_word("$(x) \"`\n"), r#""`$(x) ""``$([char]10)""#);
    }
}
