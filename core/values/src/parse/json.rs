//! JSON goes through the YAML parser, which alone would misread some broken JSON: a `//` comment
//! would become part of the next key. These checks refuse what JSON does not have.

use granit_parser::{Event, StructureStyle};

use super::scalar;
use crate::Value;

pub(super) fn check(event: &Event<'_>, is_key: bool) -> Result<(), &'static str> {
    match event {
        Event::Scalar { anchor_id: 0, tag: None, style, .. } if style.is_double_quoted() => Ok(()),
        Event::Scalar { value, style, .. } if style.is_plain() && (value.starts_with('/') || has_comment(value)) => {
            Err("JSON has no comments")
        }
        Event::Scalar { .. } if is_key => Err("a JSON key needs double quotes"),
        Event::Scalar { style, .. } if style.is_omitted() => Err("expected a JSON value"),
        Event::Scalar { anchor_id: 0, tag: None, style, value, .. } if style.is_plain() && is_bare_value(value) => {
            Ok(())
        }
        Event::Scalar { value, .. } if value == "NaN" || value.ends_with("Infinity") => {
            Err("JSON has no NaN or Infinity")
        }
        Event::Scalar { .. } => {
            Err("expected a JSON value; a string needs double quotes, and values a comma between them")
        }
        Event::MappingStart { anchor_id: 0, tag: None, style: StructureStyle::Flow, .. }
        | Event::SequenceStart { anchor_id: 0, tag: None, style: StructureStyle::Flow, .. } => Ok(()),
        Event::MappingStart { .. } | Event::SequenceStart { .. } | Event::Alias { .. } => {
            Err("this is not JSON, which has no comments and starts an object with '{'")
        }
        _ => Ok(()),
    }
}

fn has_comment(text: &str) -> bool {
    !text.starts_with('$') && (text.contains("//") || text.contains("/*"))
}

fn is_bare_value(text: &str) -> bool {
    scalar::is_decimal(text) || text.starts_with('$') || !matches!(scalar::resolve_plain(text), Value::String(_))
}
