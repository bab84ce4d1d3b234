//! The syntax of a `.env` file. No message quotes the file, since any part of a line may be a piece of a password.

use std::borrow::Cow;

use super::{Fault, lines::Lines, syntax::FENCE};
use crate::tree::Position;

const BLANKS: [char; 2] = [' ', '\t'];

const NOT_AN_ASSIGNMENT: &str = "expected NAME=value; a value that runs over several lines needs quotes around it";
const COLON: &str = "expected '=' after the name, found ':'; write NAME=value";
const NO_BREAK_SPACE: &str =
    "a no-break space, as text copied from a web page has, stands where a plain one belongs; retype it";
const UNCLOSED: &str = "this quote is never closed";
const AFTER_QUOTE: &str = "text follows the closing quote; put the whole value in double quotes, and write \\\" for \
                           each double quote inside it";

/// How a value is quoted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quotes {
    None,
    Single,
    Double,
}

/// One `NAME=value`.
pub struct Assignment<'a> {
    pub name: &'a str,
    /// The value as it is written, without its quotes.
    pub written: &'a str,
    pub quotes: Quotes,
    /// Where the value starts.
    pub position: Position,
}

/// A file's text, with every line ended by `\n`.
pub struct Dotenv<'a>(Cow<'a, str>);

impl<'a> Dotenv<'a> {
    pub fn new(text: &'a str) -> Self {
        Dotenv(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() })
    }

    /// Each assignment, in order. After a fault it goes on with the next line, where that can be told.
    pub fn assignments(&self) -> impl Iterator<Item = Result<Assignment<'_>, Box<Fault>>> {
        let mut scanner = Scanner { text: &self.0, rest: &self.0, lines: Lines::of(&self.0) };
        std::iter::from_fn(move || {
            scanner.skip_to_assignment();
            let next = (!scanner.rest.is_empty()).then(|| scanner.assignment())?;
            scanner.take_line();
            Some(next)
        })
    }
}

struct Scanner<'a> {
    text: &'a str,
    rest: &'a str,
    lines: Lines,
}

impl<'a> Scanner<'a> {
    fn skip_to_assignment(&mut self) {
        loop {
            // Joined files have a byte-order mark in the middle.
            self.rest = self.rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{FEFF}');
            if !self.rest.starts_with('#') {
                return;
            }
            self.take_line();
        }
    }

    fn assignment(&mut self) -> Result<Assignment<'a>, Box<Fault>> {
        let start = self.position();
        let mut name = self.take_name();
        if self.skip_blanks() && name == "export" && !self.rest.starts_with('=') {
            name = self.take_name();
            self.skip_blanks();
        }
        match self.rest.chars().next() {
            Some('=') if !name.is_empty() => self.rest = &self.rest[1..],
            Some(':') if !name.is_empty() => return Err(Fault::syntax(COLON, self.position())),
            Some('\u{A0}') => return Err(Fault::syntax(NO_BREAK_SPACE, self.position())),
            Some('`') if name.is_empty() => return Err(Fault::syntax(FENCE, start)),
            _ => return Err(Fault::syntax(NOT_AN_ASSIGNMENT, start)),
        }
        let follows_blank = self.skip_blanks();
        let position = self.position();
        let (quotes, written) = match self.rest.chars().next() {
            Some('\'') => (Quotes::Single, self.take_quoted(b'\'')?),
            Some('"') => (Quotes::Double, self.take_quoted(b'"')?),
            Some('\u{A0}') => return Err(Fault::syntax(NO_BREAK_SPACE, position)),
            Some('#') if follows_blank => (Quotes::None, ""),
            _ => (Quotes::None, without_comment(self.take_line())),
        };
        Ok(Assignment { name, written, quotes, position })
    }

    fn take_quoted(&mut self, quote: u8) -> Result<&'a str, Box<Fault>> {
        let (opening, inside) = (self.position(), &self.rest[1..]);
        let mut is_escaped = false;
        let length = inside.bytes().position(|byte| {
            let closes = byte == quote && !is_escaped;
            is_escaped = quote == b'"' && byte == b'\\' && !is_escaped;
            closes
        });
        let Some(length) = length else {
            self.rest = "";
            return Err(Fault::syntax(UNCLOSED, opening));
        };
        self.rest = &inside[length + 1..];
        let follows_blank = self.skip_blanks();
        match self.rest.chars().next() {
            None | Some('\n') => Ok(&inside[..length]),
            // In `'pa'#ss'`, the rest is no comment.
            Some('#') if follows_blank || !self.rest.bytes().take_while(|b| *b != b'\n').any(|b| b == quote) => {
                Ok(&inside[..length])
            }
            Some('\u{A0}') => Err(Fault::syntax(NO_BREAK_SPACE, self.position())),
            // The quote that seems to close it most likely opens a later line's value.
            _ if inside[..length].contains('\n') && inside[..length].trim_end().ends_with('=') => {
                Err(Fault::syntax(UNCLOSED, opening))
            }
            _ => Err(Fault::syntax(AFTER_QUOTE, self.position())),
        }
    }

    fn take_name(&mut self) -> &'a str {
        self.take_until(|c| !c.is_alphanumeric() && !matches!(c, '_' | '.' | '-'))
    }

    fn take_line(&mut self) -> &'a str {
        self.take_until(|c| c == '\n')
    }

    /// Says whether there were any.
    fn skip_blanks(&mut self) -> bool {
        !self.take_until(|c| !BLANKS.contains(&c)).is_empty()
    }

    fn take_until(&mut self, is_end: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(is_end).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn position(&self) -> Position {
        self.lines.position(self.text.len() - self.rest.len())
    }
}

fn without_comment(line: &str) -> &str {
    let comment = line.match_indices('#').find(|(at, _)| line[..*at].ends_with(BLANKS));
    comment.map_or(line, |(at, _)| &line[..at]).trim_end_matches(BLANKS)
}

impl<'a> Assignment<'a> {
    /// The value with its escapes undone and its references still in it, split at each escaped dollar sign.
    pub fn parts(&self) -> Vec<Cow<'a, str>> {
        if self.quotes != Quotes::Double || !self.written.contains('\\') {
            return vec![self.written.into()];
        }
        let (mut parts, mut text, mut characters) = (Vec::new(), String::new(), self.written.chars());
        while let Some(character) = characters.next() {
            match (character == '\\').then(|| characters.next()).flatten() {
                None => text.push(character),
                Some('n') => text.push('\n'),
                Some('r') => text.push('\r'),
                Some('t') => text.push('\t'),
                Some('$') => parts.push(std::mem::take(&mut text).into()),
                Some(escaped @ ('"' | '\\')) => text.push(escaped),
                Some(other) => text.extend(['\\', other]),
            }
        }
        parts.push(text.into());
        parts
    }

    /// How other common readers would read the value differently, and what to write instead.
    /// A reference is no such case: it is what its author meant, though not every reader has them.
    pub fn doubt(&self) -> Option<(&'static str, &'static str)> {
        const SINGLE_QUOTES: &str = "put the value in single quotes";
        let written = self.written;
        let after = |mark: char| written.split(mark).skip(1);
        let starts_name = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
        Some(match self.quotes {
            Quotes::Single if written.contains("${") => (
                "'${' stays as written in single quotes, but python-dotenv replaces it",
                "no quoting suits every reader; set this variable outside the file if python-dotenv reads it too",
            ),
            Quotes::Single if written.contains("\\\\") || written.ends_with('\\') => (
                "a backslash stays as written in single quotes, but some readers take this one for an escape",
                "leave the quotes out, if the value has no '#' and no '$'",
            ),
            Quotes::Single => return None,
            _ if written.contains("$$") => ("readers differ on whether '$$' is one dollar sign or two", SINGLE_QUOTES),
            _ if after('$').any(starts_name) => (
                "'$' without braces stays as written, but Docker Compose and godotenv take it for a variable",
                "put the value in single quotes, or write ${NAME} for a variable",
            ),
            Quotes::Double if after('\\').any(|rest| !rest.starts_with(['n', 'r'])) => (
                "readers differ on every escape in double quotes but \\n and \\r",
                "put the value in single quotes, and write each character as it is",
            ),
            Quotes::None if written.contains('#') => {
                ("this '#' is part of the value, but Node's dotenv starts a comment there", SINGLE_QUOTES)
            }
            Quotes::None if written.starts_with(['`', '\u{201C}', '\u{2018}', '\u{201E}']) => (
                "backticks and curly quotes are part of the value, though Node's dotenv removes backticks",
                "use straight single quotes in their place",
            ),
            Quotes::None if written.trim() != written => (
                "an unusual space at the edge of the value is part of it, but other readers remove it",
                "remove it, or put the value in single quotes",
            ),
            _ => return None,
        })
    }
}

/// What to write after `NAME=` so that the variable is `value`, for other readers too wherever that can be done.
pub fn quote(value: &str) -> String {
    if value.chars().all(|c| c.is_alphanumeric() || "_-.,:/@+=%".contains(c)) {
        return value.into();
    }
    // Compose takes a backslash before the closing single quote for an escape.
    if !value.contains(['\'', '\r', '\\']) {
        return format!("'{value}'");
    }
    let escaped = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r");
    format!("\"{}\"", escaped.replace('$', "\\$"))
}
