//! Which values a file's own section says are encrypted.
//!
//! The MAC is over the plain values alone, so it cannot tell a ciphertext from the same text in clear under any name.

use dagstack_values::{Segment, tree::Node};
use regex::Regex;
use serde_json::Value as Json;

use super::comments::{Comments, Layout};

const NAMES: [&str; 6] = [
    "unencrypted_suffix",
    "encrypted_suffix",
    "unencrypted_regex",
    "encrypted_regex",
    "unencrypted_comment_regex",
    "encrypted_comment_regex",
];

/// Whether a rule picks a value. One that picks a map or a list picks all that is in it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Picked {
    #[default]
    No,
    /// A comment matches, but is indented so that it may belong to a neighbour.
    Perhaps,
    Yes,
}

enum Test {
    Suffix(String),
    Name(Regex),
    Comment(Comments),
}

pub struct Rule {
    pub name: &'static str,
    test: Test,
}

impl Rule {
    pub fn of(metadata: &Json, layout: Layout<'_>) -> Result<Rule, String> {
        let written = |name: &'static str| Some((name, metadata[name].as_str().filter(|text| !text.is_empty())?));
        let mut given = NAMES.into_iter().filter_map(written);
        let (name, text) = given.next().unwrap_or((NAMES[0], "_unencrypted"));
        if let Some((other, _)) = given.next() {
            return Err(format!("SOPS's own section has both {name} and {other}, and SOPS allows only one"));
        }
        let pattern = || go_regex(text).ok_or_else(|| format!("the pattern in SOPS's {name} is not supported"));
        let test = match name {
            _ if name.ends_with("_suffix") => Test::Suffix(text.into()),
            _ if name.ends_with("_comment_regex") => Test::Comment(Comments::matching(&pattern()?, layout)),
            _ => Test::Name(pattern()?),
        };
        Ok(Rule { name, test })
    }

    pub fn picks(&self, step: &Segment, node: &Node) -> Picked {
        let matches = match &self.test {
            Test::Suffix(suffix) => step.as_key().is_some_and(|key| key.ends_with(suffix)),
            Test::Name(pattern) => step.as_key().is_some_and(|key| pattern.is_match(key)),
            Test::Comment(comments) => {
                let by_place = |is_own| if is_own { Picked::Yes } else { Picked::Perhaps };
                return comments.of(step, node).map_or(Picked::No, by_place);
            }
        };
        if matches { Picked::Yes } else { Picked::No }
    }

    /// Whether SOPS encrypts such a value, if that can be told.
    pub fn encrypts(&self, picked: Picked) -> Option<bool> {
        (picked != Picked::Perhaps).then(|| (picked == Picked::Yes) == self.name.starts_with("encrypted"))
    }
}

/// Go's short classes hold ASCII alone, and `\Q…\E` quotes a text.
fn go_regex(pattern: &str) -> Option<Regex> {
    let (mut translated, mut rest) = (String::new(), pattern);
    while let Some((before, escaped)) = rest.split_once('\\') {
        let letter = escaped.chars().next()?;
        rest = &escaped[letter.len_utf8()..];
        translated += before;
        let not = if letter.is_ascii_uppercase() { "^" } else { "" };
        translated += &match letter {
            'd' | 'D' => format!("[{not}0-9]"),
            'w' | 'W' => format!("[{not}0-9A-Za-z_]"),
            's' | 'S' => format!(r"[{not}\t\n\f\r ]"),
            'b' | 'B' => format!(r"(?-u:\{letter})"),
            '<' | '>' => letter.into(),
            'Q' => {
                let quoted;
                (quoted, rest) = rest.split_once(r"\E").unwrap_or((rest, ""));
                regex::escape(quoted)
            }
            _ => format!(r"\{letter}"),
        };
    }
    Regex::new(&(translated + rest)).ok()
}
