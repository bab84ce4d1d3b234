//! Finds text in a stand-in, as in `tcp://${HOST}`, that no value of its variables could make fit.

use dagstack_values::{
    MASKED_PLACEHOLDER, Reason, Value,
    path::Segment,
    shape::Choices,
    state::State,
    substitute::{Piece, pieces},
};

use crate::{Code, Finding};

pub(super) fn misfit(state: &State, path: &[Segment], choices: &Choices) -> Option<Finding> {
    // A malformed reference has been reported already.
    let text = state.value(path)?.as_str().filter(|text| *text != MASKED_PLACEHOLDER)?;
    let parts = parts_around_references(text)?;
    let mut expected = Vec::new();
    for kind in &choices.kinds {
        expected.push(unfit_kind(kind, &parts)?.to_owned());
    }
    for value in &choices.values {
        let may_fit = match value {
            Value::String(word) => may_spell(&parts, word),
            Value::Null => may_spell(&parts, "null"),
            Value::Bool(_) => unfit_kind("boolean", &parts).is_none(),
            _ => unfit_kind("number", &parts).is_none(),
        };
        if may_fit {
            return None;
        }
    }
    expected.extend(choices.values.iter().map(|value| match value.as_str() {
        Some(word) => format!("{word:?}"),
        None => dagstack_values::inspect::to_inline(value),
    }));
    let message =
        format!("expected {}, and the text around the reference can be no part of one", expected.join(" or "));
    Some(Finding::new(Code::Error(Reason::ValidationFailed), path, &message).at(state.place(path)))
}

/// The text before, between and after the references. `None` if there is no such text, or no reference.
fn parts_around_references(text: &str) -> Option<Vec<String>> {
    let mut parts = vec![String::new()];
    for piece in pieces(text) {
        match piece.ok()? {
            Piece::Literal(literal) => parts.last_mut()?.push_str(literal),
            _ => parts.push(String::new()),
        }
    }
    (parts.len() > 1 && parts.iter().any(|part| !part.is_empty())).then_some(parts)
}

/// The type's name in a message, if the parts have a character that it cannot have.
fn unfit_kind(kind: &str, parts: &[String]) -> Option<&'static str> {
    // Every character that the type can have besides digits, in either case.
    let (name, characters) = match kind {
        "integer" => ("an integer", "-"),
        "number" => ("a number", "-+.e"),
        "boolean" => ("a boolean", "truefalsyno"),
        "duration" => ("a duration", "-+.nuµμmshd"),
        "size" => ("a size", ". bikmgtp"),
        _ => return None,
    };
    let fits = |character: char| {
        character.is_ascii_digit()
            || matches!(character, '\r' | '\n')
            || characters.contains(character.to_ascii_lowercase())
    };
    (!parts.iter().flat_map(|part| part.chars()).all(fits)).then_some(name)
}

/// Whether some text between the parts would make `word` of them.
fn may_spell(parts: &[String], word: &str) -> bool {
    let [first, middle @ .., last] = parts else { return true };
    let inner = word.strip_prefix(first.as_str()).and_then(|rest| rest.strip_suffix(last.as_str()));
    inner
        .and_then(|inner| middle.iter().try_fold(inner, |rest, part| Some(rest.split_once(part.as_str())?.1)))
        .is_some()
}
