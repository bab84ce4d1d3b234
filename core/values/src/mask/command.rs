//! Passwords that a command takes after a one-letter option, whose name says nothing: `-u admin:…` and `-p…`.

use std::ops::Range;

/// In a command line that is one string.
pub(super) fn passwords(text: &str, secrets: &mut Vec<Range<usize>>) {
    let (mut start, mut previous, mut is_mysql_line) = (0, "", false);
    while start < text.len() {
        let rest = &text[start..];
        let mut word = rest.split(|c: char| c.is_ascii_whitespace()).next().unwrap_or(rest);
        if let Some(at) = password_start(word, previous, is_mysql_line) {
            word = &rest[..quoted_word_length(rest)];
            secrets.push(start + at..start + word.len());
        }
        is_mysql_line |= is_mysql(word.trim_start_matches(['"', '\'']));
        start = text.len() - text[start + word.len()..].trim_ascii_start().len();
        previous = word;
    }
}

/// Where the password starts in one argument.
pub(super) fn password_start(argument: &str, previous: &str, is_for_mysql: bool) -> Option<usize> {
    if is_for_mysql && argument.len() > 2 && argument.starts_with("-p") {
        return Some(2);
    }
    let is_login = matches!(previous, "-u" | "-U" | "--user" | "--proxy-user") || argument.starts_with("--user=");
    let (user, password) = argument.split_once(':').filter(|_| is_login)?;
    // Docker's `-u 1000:1000` names a user and a group, and other programs take a URL there.
    let is_group = user.ends_with(|last: char| last.is_ascii_digit()) && password.parse::<u16>().is_ok();
    (!is_group && !password.starts_with("//")).then_some(user.len() + 1)
}

pub(super) fn is_mysql(program: &str) -> bool {
    let name = program.rsplit('/').next().unwrap_or(program);
    ["mysql", "mariadb"].iter().any(|family| name.starts_with(family)) && !name.contains(':')
}

/// Up to the first space that is not in quotes.
fn quoted_word_length(text: &str) -> usize {
    let mut quote = None;
    let ends_word = |byte: u8| {
        match (quote, byte) {
            (None, b'"' | b'\'') => quote = Some(byte),
            (Some(open), _) if open == byte => quote = None,
            _ => {}
        }
        quote.is_none() && byte.is_ascii_whitespace()
    };
    text.bytes().position(ends_word).unwrap_or(text.len())
}
