//! Splits a command line into options and their values.

use crate::Value;

/// One option that was given, by a command line or by a parser that has read one.
#[derive(Clone, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Given {
    /// Without its dashes.
    pub name: String,
    /// Null for an option with no value after it.
    #[serde(default)]
    pub value: Value,
    /// What messages call it, if not `--` and the name.
    #[serde(default)]
    pub option: Option<String>,
}

impl Given {
    pub(super) fn label(&self) -> String {
        self.option.clone().unwrap_or_else(|| format!("--{}", self.name))
    }
}

/// Shows no value, as any may be a secret.
impl std::fmt::Debug for Given {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.label())
    }
}

/// What follows `--` is the program's own.
fn before_end(words: &[String]) -> impl Iterator<Item = &str> {
    words.iter().map(String::as_str).take_while(|word| *word != "--")
}

pub(super) fn asks_for_help(words: &[String]) -> bool {
    before_end(words).any(|word| matches!(word, "--help" | "-h"))
}

/// A negative number or duration is a value, and so is the `-` that stands for standard input.
fn is_option(word: &str) -> bool {
    let Some(rest) = word.strip_prefix('-').filter(|rest| !rest.is_empty()) else { return false };
    !rest.strip_prefix('.').unwrap_or(rest).starts_with(|first: char| first.is_ascii_digit())
}

/// A word that is out of place is named by its number, since it may be a secret or a part of one.
pub(super) fn parse(words: &[String]) -> impl Iterator<Item = Result<Given, String>> {
    let mut words = before_end(words).zip(1..).peekable();
    std::iter::from_fn(move || {
        let (word, number) = words.next()?;
        let Some(option) = word.strip_prefix("--").filter(|option| !option.starts_with('=')) else {
            let advice =
                if is_option(word) { "an option starts with '--'" } else { "put the program's own after '--'" };
            return Some(Err(format!("argument {number} is neither an option nor the value of one; {advice}")));
        };
        let (name, value) = match option.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (option, words.next_if(|(next, _)| !is_option(next)).map(|(next, _)| next)),
        };
        Some(Ok(Given { name: name.into(), value: value.map(Value::from).unwrap_or_default(), option: None }))
    })
}
