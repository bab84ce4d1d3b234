//! Bytes to a tree with positions. Only this module knows the YAML parser.

mod compose;
mod decode;
mod disguise;
mod json;
#[cfg(feature = "store")]
mod outline;
mod scalar;
mod syntax;

use std::borrow::Cow;

pub(crate) use decode::decode;
#[cfg(feature = "store")]
pub(crate) use outline::{Child, Outline, Style};
pub(crate) use scalar::{CoreTag, resolve_plain};

use crate::{
    limits::Weight,
    path::Segment,
    tree::{Node, Position},
};

/// The language that a file is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// YAML 1.2 with the core schema.
    Yaml,
    /// JSON, in which a value may also be a bare `${NAME}`.
    Json,
}

#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub format: Format,
    /// Substitution will follow, so a tag on a reference must wait for it.
    pub defer_tags: bool,
}

/// Why text was refused, and where.
#[derive(Debug)]
pub(crate) struct Fault {
    pub message: String,
    pub position: Position,
    pub path: Vec<Segment>,
    /// The text is not YAML at all, as against YAML that is refused here.
    is_syntax: bool,
}

impl Fault {
    fn syntax(message: impl Into<String>, position: Position) -> Box<Fault> {
        Box::new(Fault { message: message.into(), position, path: Vec::new(), is_syntax: true })
    }
}

#[derive(Debug)]
pub(crate) struct Document {
    /// Absent when the text holds nothing but comments and markers.
    pub root: Option<Node>,
    pub weight: Weight,
}

pub(crate) fn parse(text: &str, options: Options) -> Result<Document, Box<Fault>> {
    let (mut result, mut tried) = (compose::compose(text, options, false), Cow::Borrowed(text));
    // References last: a `${` in one quoted string would pair with a `}` after it.
    for hides_references in [false, true] {
        // In `[!!int ${N}]`, the tag refuses a lone `$` before the parser gets to the brace.
        if let Err(fault) = &result
            && let Some(disguised) = disguise::disguise(text, hides_references)
            && (fault.is_syntax || !compose::is_yaml(&tried, options.format))
        {
            result = compose::compose(&disguised, options, true);
            tried = disguised.into();
        }
    }
    result
}
