//! Canonical JSON: RFC 8785, except that integers keep all their digits.

use crate::{
    Error, Reason, Result, Value,
    path::{Segment, format_path},
    tree::Node,
};

/// The one JSON text of `value`: no spaces, keys in UTF-16 order, numbers as JavaScript prints them.
///
/// # Errors
/// `type_mismatch` for NaN or an infinity, which JSON cannot hold.
pub fn canonical_json(value: &Value) -> Result<String> {
    of_node(&value.clone().into())
}

pub fn of_node(node: &Node) -> Result<String> {
    written(node, Numbers::Canonical)
}

/// The same, but each number keeps its text. Our own parser reads that back, a bare `0640` too.
pub fn with_spellings(value: &Value) -> Result<String> {
    written(&value.clone().into(), Numbers::AsWritten)
}

#[derive(Clone, Copy, PartialEq)]
enum Numbers {
    Canonical,
    AsWritten,
}

fn written(node: &Node, numbers: Numbers) -> Result<String> {
    let mut json = Vec::new();
    write_value(&mut json, node, numbers).map_err(|mut inside_out| {
        inside_out.reverse();
        Error::new(Reason::TypeMismatch, format_path(&inside_out), "JSON cannot hold NaN or an infinity")
    })?;
    Ok(String::from_utf8(json).expect("only text was written"))
}

/// Fails with the path of the offending number, innermost step first.
fn write_value(json: &mut Vec<u8>, node: &Node, numbers: Numbers) -> Result<(), Vec<Segment>> {
    if numbers == Numbers::AsWritten
        && let Some(text) = super::exact::kept_spelling(node)
    {
        json.extend(text.bytes());
        return Ok(());
    }
    match &node.value {
        Value::String(digits) if node.notes.as_ref().is_some_and(|notes| notes.big_integer) => {
            json.extend(digits.bytes())
        }
        Value::Float(number) if !number.is_finite() => return Err(Vec::new()),
        Value::Float(number) => json.extend(ryu_js::Buffer::new().format_finite(*number).bytes()),
        Value::List(list) => {
            json.push(b'[');
            for (at, node) in list.nodes().iter().enumerate() {
                json.extend((at > 0).then_some(b','));
                write_child(json, node, numbers, || Segment::Index(at))?;
            }
            json.push(b']');
        }
        Value::Map(map) => {
            let mut entries: Vec<_> = map.entries().iter().collect();
            entries.sort_unstable_by(|a, b| a.key.encode_utf16().cmp(b.key.encode_utf16()));
            json.push(b'{');
            for (at, entry) in entries.into_iter().enumerate() {
                json.extend((at > 0).then_some(b','));
                write_scalar(json, entry.key.as_str());
                json.push(b':');
                write_child(json, &entry.node, numbers, || Segment::Key(entry.key.clone()))?;
            }
            json.push(b'}');
        }
        scalar => write_scalar(json, scalar),
    }
    Ok(())
}

fn write_child(
    json: &mut Vec<u8>,
    node: &Node,
    numbers: Numbers,
    step: impl FnOnce() -> Segment,
) -> Result<(), Vec<Segment>> {
    write_value(json, node, numbers).map_err(|mut path| {
        path.push(step());
        path
    })
}

fn write_scalar(json: &mut Vec<u8>, scalar: &(impl serde::Serialize + ?Sized)) {
    serde_json::to_writer(json, scalar).expect("a Vec takes any scalar");
}
