//! Quoting for bash and zsh.

/// One word for a shell, on one line.
pub fn shell_word(word: &str) -> String {
    if !word.contains(char::is_control)
        && let Ok(quoted) = shlex::try_quote(word)
    {
        return quoted.into_owned();
    }
    format!("$'{}'", word.as_bytes().escape_ascii())
}
