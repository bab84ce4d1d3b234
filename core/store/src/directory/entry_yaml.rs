//! `<id>.yaml`: what a person edits.

use std::path::Path;

use dagstack_values::{
    Format, FromValue, Map, Text, Value, inspect::to_verbatim_yaml, local::file::File, parse, suggest,
};

use crate::{flag_entry::with_written_ids, storage::Content, yaml_edit};

const FIELDS: [&str; 5] = ["id", "name", "description", "value", "metadata"];
const LABELS: [&str; 3] = ["id", "name", "description"];

/// The error names the file, and the line if it can. A name or description that is left out stays as it is `known`.
pub(super) fn parse(id: &str, path: &Path, bytes: &[u8], known: Option<&Content>) -> Result<Content, String> {
    let root = File::new(path, Some(Format::Yaml)).parse(bytes, true).map_err(|error| error.details().to_owned())?;
    let fields = root.value.as_map().expect("a file's root is a map");
    let fault = |key: &str, message: String| {
        let line = fields.node(key).map(|node| format!(":{}", node.position.line)).unwrap_or_default();
        format!("{}{line}: {message}", path.display())
    };
    if let Some((unknown, _)) = fields.iter().find(|(key, _)| !FIELDS.contains(key)) {
        let advice = suggest::likely_typo(unknown, FIELDS.into_iter())
            .map_or("settings go under 'value'".into(), |near| format!("is it a misspelling of '{near}'?"));
        return Err(fault(unknown, format!("an entry has no field '{unknown}'; {advice}")));
    }
    let text = |key: &str, default: &str| match fields.get(key) {
        None | Some(Value::Null) => Ok(default.to_owned()),
        Some(Value::Int(number)) => Ok(number.to_string()),
        Some(value) => String::from_value(value).ok_or_else(|| fault(key, format!("{key}: {}", Text::refusal(value)))),
    };
    if text("id", id)? != id {
        return Err(fault("id", format!("the id must be the file's name, '{id}'")));
    }
    Ok(Content {
        name: text("name", known.map_or(id, |known| &known.name))?,
        description: text("description", known.map_or("", |known| &known.description))?,
        metadata: fields.get("metadata").cloned().unwrap_or_default(),
        value: fields
            .get("value")
            .map(with_written_ids)
            .ok_or_else(|| fault("value", "an entry needs the field 'value'".into()))?,
    })
}

/// What can be read of the value in a file that is refused.
pub(super) fn salvage_value(bytes: &[u8]) -> Option<Value> {
    parse::salvage(bytes, Format::Yaml)?.value.as_map()?.get("value").cloned()
}

/// The file's text, which keeps the comments and the layout of `earlier` where it can.
pub(super) fn render(id: &str, content: &Content, earlier: Option<&[u8]>) -> String {
    let Content { name, description, metadata, value } = content.clone();
    let fields = FIELDS.into_iter().zip([id.into(), name.into(), description.into(), value, metadata]);
    let fields: Vec<(&'static str, Value)> =
        fields.filter(|(key, value)| *key != "metadata" || *value != Value::Null).collect();
    let edited = earlier.and_then(|bytes| {
        let mark = if bytes.starts_with("\u{FEFF}".as_bytes()) { "\u{FEFF}" } else { "" };
        let edited = yaml_edit::edited_with(&parse::decode(bytes).ok()?, |written| {
            // A label that the file leaves out, or leaves empty, stays as it is known.
            let as_written = |(key, value): &(&'static str, Value)| match written.as_map().map(|map| map.get(key)) {
                Some(unset @ (None | Some(Value::Null))) if LABELS.contains(key) => Some((*key, unset?.clone())),
                _ => Some((*key, value.clone())),
            };
            fields.iter().filter_map(as_written).collect::<Map>().into()
        });
        Some([mark, &edited?].concat())
    });
    edited.unwrap_or_else(|| {
        let fields = fields.into_iter().filter(|(key, value)| *key != "description" || value.as_str() != Some(""));
        to_verbatim_yaml(&fields.collect::<Map>().into())
    })
}
