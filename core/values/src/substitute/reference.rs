//! The grammar of `${…}`.

use crate::{
    limits, mask, numeral::is_digits, parse::closing_brace, path::parse_path, secret::Reference,
    tree::template::KeyReference,
};

#[derive(Debug, PartialEq)]
pub enum Piece<'a> {
    Literal(&'a str),
    Variable { name: &'a str, fallback: Fallback<'a> },
    Secret(Reference),
    Key(KeyReference),
}

/// What happens when a variable has no value.
#[derive(Debug, PartialEq)]
pub enum Fallback<'a> {
    /// `${NAME}`: unset is an error.
    None,
    /// `${NAME:-text}`: unset or empty gives the text.
    Default(&'a str),
    /// `${NAME:?why}`: unset or empty is an error.
    Required(&'a str),
    /// `${NAME:text}`, in a store's template: unset gives the text.
    IfUnset(&'a str),
}

#[derive(Debug, PartialEq)]
pub enum Malformed<'a> {
    /// `${NAME:text}`, a default in Spring's dialect.
    OtherDialect {
        name: &'a str,
        text: &'a str,
    },
    Secret(&'static str),
    Key(&'static str),
    Unclosed,
    Unknown,
}

impl Malformed<'_> {
    /// `is_secret` says that the value sits under a secret-looking key.
    pub fn message(&self, is_secret: bool) -> String {
        const ESCAPE: &str = "write '$${' for a literal '${'";
        match self {
            Malformed::OtherDialect { name, text } => {
                let shown = if is_secret || mask::is_secret_field(name) {
                    mask::MASKED_PLACEHOLDER.into()
                } else {
                    mask::mask_text(text)
                };
                format!("a default is written with ':-', as in ${{{name}:-{shown}}}; or {ESCAPE}")
            }
            Malformed::Secret(why) => format!("malformed secret reference: {why}"),
            Malformed::Key(why) => format!("malformed reference to a key: {why}"),
            Malformed::Unclosed => format!("a reference has no closing brace; {ESCAPE}"),
            Malformed::Unknown => format!("a reference is ${{NAME}}, ${{NAME:-default}} or ${{NAME:?why}}; {ESCAPE}"),
        }
    }
}

/// Splits `text` into literal text and references. It ends after the first malformed one.
pub fn pieces(text: &str) -> impl Iterator<Item = Result<Piece<'_>, Malformed<'_>>> {
    pieces_of(text, false)
}

/// `is_template` allows `${NAME:text}`.
pub(super) fn pieces_of(text: &str, is_template: bool) -> impl Iterator<Item = Result<Piece<'_>, Malformed<'_>>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let next = (!rest.is_empty()).then(|| first_piece(rest, rest.len() == text.len(), is_template))?;
        rest = next.as_ref().map_or("", |(_, length)| &rest[*length..]);
        Some(next.map(|(piece, _)| piece))
    })
}

/// The secret reference in a string whose other references are plain text.
pub fn secret_in(text: &str) -> Result<Option<Reference>, Malformed<'_>> {
    let starts = text.match_indices("${").filter(|(at, _)| !text[..*at].ends_with('$'));
    let mut references =
        starts.filter_map(|(at, _)| Some(Reference::parse(after_prefix(&text[at + 2..], "secret")?, at == 0)));
    references.next().transpose().map_err(Malformed::Secret)
}

/// The piece that `text` starts with, and its length.
fn first_piece(text: &str, is_whole_value: bool, is_template: bool) -> Result<(Piece<'_>, usize), Malformed<'_>> {
    let literal = |length| Ok((Piece::Literal(&text[..length]), length));
    let body = match text.as_bytes() {
        [b'$', b'$', ..] => return Ok((Piece::Literal("$"), 2)),
        // Another tool's template, such as `${{ github.sha }}`.
        [b'$', b'{', b'{', ..] => return literal(3),
        [b'$', b'{', ..] => &text[2..],
        [b'$', ..] => return literal(1),
        _ => return literal(text.find('$').unwrap_or(text.len())),
    };
    if let Some(reference) = after_prefix(body, "secret") {
        return Ok((
            Piece::Secret(Reference::parse(reference, is_whole_value).map_err(Malformed::Secret)?),
            text.len(),
        ));
    }
    let body = &body[..closing_brace(body).ok_or(Malformed::Unclosed)?];
    // A regular expression's group, such as `${1}`.
    if is_digits(body) {
        return literal(body.len() + 3);
    }
    if let Some(reference) = after_prefix(body, "ref") {
        // A store lists what its entries may read, and other keys are not on that list.
        let reference = if is_template { Err("a store's entry cannot refer to other keys") } else { key(reference) };
        return Ok((Piece::Key(reference.map_err(Malformed::Key)?), body.len() + 3));
    }
    Ok((variable(after_prefix(body, "env").unwrap_or(body), is_template)?, body.len() + 3))
}

/// What follows `prefix:`. In `${env:-x}` and `${env:?x}`, `env` is the variable's name instead.
fn after_prefix<'a>(body: &'a str, prefix: &str) -> Option<&'a str> {
    let rest = body.trim_start_matches(' ').strip_prefix(prefix)?.strip_prefix(':')?;
    (!rest.starts_with(['-', '?'])).then_some(rest)
}

/// Parses what follows `${ref:`.
fn key(body: &str) -> Result<KeyReference, &'static str> {
    let (path, filter) = body.split_once('|').map_or((body, None), |(path, filter)| (path, Some(filter.trim())));
    let path = path.trim_matches([' ', '\t']);
    if body.contains("${") {
        return Err("references do not nest; write the path out in full");
    }
    if body.contains(":-") {
        return Err("it takes no default; give the key a value in a lower layer");
    }
    if filter.is_some_and(|filter| filter != "url") {
        return Err("the only filter is '|url'");
    }
    match parse_path(path) {
        Ok(steps) if steps.first().is_some_and(|first| first.as_key().is_some()) && steps.len() <= limits::DEPTH => {
            Ok(KeyReference { path: path.into(), is_percent_encoded: filter.is_some() })
        }
        _ => Err("expected a path from the top, as in ${ref:db.host} or ${ref:hosts[0]}"),
    }
}

fn variable(body: &str, is_template: bool) -> Result<Piece<'_>, Malformed<'_>> {
    let (name, operation) = body.split_once(':').map_or((body, None), |(name, rest)| (name, Some(rest)));
    let name = name.trim_matches([' ', '\t']);
    if !is_name(name) {
        return Err(Malformed::Unknown);
    }
    let fallback = match operation.map(|text| (text, text.bytes().next())) {
        None => Fallback::None,
        Some((text, Some(b'-'))) => Fallback::Default(&text[1..]),
        Some((text, Some(b'?'))) => Fallback::Required(&text[1..]),
        Some((_, Some(b'+' | b'='))) => return Err(Malformed::Unknown),
        Some((text, _)) if is_template && name.starts_with(|first: char| first.is_ascii_uppercase()) => {
            Fallback::IfUnset(text)
        }
        Some((text, _)) => return Err(Malformed::OtherDialect { name, text }),
    };
    Ok(Piece::Variable { name, fallback })
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
