//! The fields of a flag. Masking needs them too, to tell a flag named `password_reset` from a secret.

use crate::{Segment, Value};

pub const KILLED: &str = "killed";
pub const FIELDS: [&str; 6] = ["default", "percentage", "allow", "deny", KILLED, "description"];

/// Whether a flag can have a field of this name.
pub(crate) fn is_flag_field(name: &str) -> bool {
    FIELDS.contains(&name)
}

/// Whether the value at `path` is a flag, for code that is not told where a program keeps its flags. One with no
/// fields counts only under the key `flags`.
pub fn is_flag(path: &[Segment], value: &Value) -> bool {
    match value {
        Value::Map(fields) if !fields.is_empty() => fields.iter().all(|(name, _)| is_flag_field(name)),
        Value::Map(_) | Value::Null => matches!(path, [.., section, _] if section.as_key() == Some("flags")),
        _ => false,
    }
}
