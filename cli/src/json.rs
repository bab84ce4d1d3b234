//! The objects that `--json` prints.

use dagstack_config::{
    Place, Reader, Result, Value,
    audit::Finding,
    inspect::{Difference, Setting},
};
use dagstack_values::flags::part_with_ids_as_text;
use serde_json::{Value as Json, json};

use crate::diagnostics::severity;

/// The `value` at `path`, for a format in which the customer id `007` would be `7`.
pub fn with_ids_as_text(reader: &Reader, path: &str, value: Value) -> Result<Value> {
    let (state, path) = reader.locate(path)?;
    Ok(part_with_ids_as_text(&state.root, &path, value))
}

pub fn place(place: Option<&Place>) -> Json {
    let fields = json!({
        "source_id": place.map(|place| &place.source_id),
        "source": place.map(|place| &place.label),
        "line": place.and_then(|place| place.line),
        "column": place.and_then(|place| place.column),
        "variables": place.map_or(&[][..], |place| &place.variables),
    });
    match place.map(|place| &place.env_file_lines).filter(|lines| !lines.is_empty()) {
        Some(lines) => {
            joined(fields, json!({"env_file_lines": lines.iter().map(|(_, line)| line).collect::<Vec<_>>()}))
        }
        None => fields,
    }
}

pub fn finding(finding: &Finding) -> Json {
    let fields = json!({
        "severity": severity(finding),
        "code": finding.code.as_str(),
        "path": finding.path,
        "message": finding.message,
        "help": finding.help,
    });
    joined(fields, place(finding.place.as_ref()))
}

pub fn setting(setting: &Setting) -> Json {
    joined(json!({"value": setting.value, "masked": setting.is_masked}), place(setting.place.as_ref()))
}

pub fn differences(differences: &[Difference]) -> Json {
    let each = |leaf: &Difference| json!({"path": leaf.path, "old": leaf.old.as_ref().map(setting), "new": leaf.new.as_ref().map(setting)});
    differences.iter().map(each).collect()
}

/// The fields of two objects.
pub fn joined(mut object: Json, more: Json) -> Json {
    if let (Json::Object(fields), Json::Object(more)) = (&mut object, more) {
        fields.extend(more);
    }
    object
}
