//! Bytes to a tree with positions. Only this module knows the YAML and TOML parsers.

mod compose;
mod decode;
pub mod dotenv;
mod escape_references;
mod json;
mod lines;
mod outline;
mod salvage;
mod scalar;
pub mod sops;
mod syntax;
mod toml;

use std::borrow::Cow;

pub use decode::decode;
pub(crate) use escape_references::closing_brace;
pub use outline::{Child, Outline, Style};
pub use salvage::salvage;
pub use scalar::resolve_plain;

use crate::{
    Value,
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
    /// JSON, which may have comments and trailing commas, and in which a value may also be a bare `${NAME}`.
    Json,
    /// TOML 1.1.
    Toml,
}

impl Format {
    /// The format that the extension of a file's or a key's name stands for.
    #[doc(hidden)]
    pub fn of_name(name: &str) -> Option<Format> {
        match name.rsplit_once('.')?.1 {
            "yaml" | "yml" => Some(Format::Yaml),
            "json" | "jsonc" => Some(Format::Json),
            "toml" => Some(Format::Toml),
            _ => None,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Format::Yaml => "yaml",
            Format::Json => "json",
            Format::Toml => "toml",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Options {
    pub format: Format,
    /// Substitution will follow, so a tag on a reference must wait for it.
    pub defer_tags: bool,
}

/// Why text was refused, and where.
#[derive(Debug)]
pub struct Fault {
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
pub struct Document {
    /// Absent when the text holds nothing but comments and markers.
    pub root: Option<Node>,
    pub weight: Weight,
}

pub fn parse(text: &str, options: Options) -> Result<Document, Box<Fault>> {
    match options.format {
        Format::Yaml => parse_as_yaml(text, options),
        Format::Json => parse_as_yaml(&json::without_comments(text)?, options),
        Format::Toml => toml::parse(text),
    }
}

fn parse_as_yaml(text: &str, options: Options) -> Result<Document, Box<Fault>> {
    let (mut result, mut tried) = (compose::compose(text, options, false), Cow::Borrowed(text));
    // References last: a `${` in one quoted string would pair with a `}` after it.
    for hides_references in [false, true] {
        // In `[!!int ${N}]`, the tag refuses a lone `$` before the parser gets to the brace.
        if let Err(fault) = &result
            && let Some(escaped) = escape_references::escape(text, hides_references)
            && (fault.is_syntax || !compose::is_yaml(&tried, options.format))
        {
            result = compose::compose(&escaped, options, true);
            tried = escaped.into();
        }
    }
    result
}

/// `None` if `text` is not JSON.
pub fn json_value(text: &str) -> Option<Value> {
    let document = parse_as_yaml(text, Options { format: Format::Json, defer_tags: false });
    Some(document.ok()?.root?.value)
}
