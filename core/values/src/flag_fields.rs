//! The fields of a flag. Masking needs them too, to tell a flag named `password_reset` from a secret.

use crate::{Map, Segment, Value};

pub const KILLED: &str = "killed";
/// The fields of a flag that has neither variants nor rules.
pub const FIELDS: [&str; 6] = ["default", "percentage", "allow", "deny", KILLED, "description"];
/// The fields that only other flags have.
pub const TARGETING_FIELDS: [&str; 6] = ["variants", "rules", "state", "defaultVariant", "targeting", "metadata"];
pub const OWN_FIELDS: [&str; 8] =
    ["default", "percentage", "allow", "deny", KILLED, "description", "variants", "rules"];
pub const FLAGD_FIELDS: [&str; 7] =
    ["state", "variants", "defaultVariant", "targeting", "metadata", KILLED, "description"];

pub const SEGMENTS: &str = "$segments";
pub const EVALUATORS: &str = "$evaluators";

pub(crate) const CUSTOMER_ID: &str = "$customer_id";
/// OpenFeature's name for the customer id. It is never an attribute, since only some SDKs keep it among those.
pub(crate) const TARGETING_KEY: &str = "targetingKey";
/// The keys in a condition under which a bare number is its text as written.
pub(crate) const TEXT_OPERANDS: [&str; 5] = [CUSTOMER_ID, TARGETING_KEY, "starts_with", "ends_with", "contains"];

/// Whether this key of a section of flags holds something other than a flag.
pub fn is_reserved(key: &str) -> bool {
    key == SEGMENTS || key == EVALUATORS
}

/// Whether a flag without variants or rules can have a field of this name.
pub(crate) fn is_flag_field(name: &str) -> bool {
    FIELDS.contains(&name)
}

/// Whether a flag with these fields is in flagd's format.
pub fn is_flagd_flag(fields: &Map) -> bool {
    ["state", "defaultVariant", "targeting"].into_iter().any(|name| fields.get(name).is_some())
}

/// Whether a map has the shape of a flag with variants or rules, wherever it is.
pub(crate) fn is_targeted_flag(fields: &Map) -> bool {
    let has_variants = fields.get("variants").is_some_and(|variants| variants.as_map().is_some());
    let is_rule = |rule: &Value| rule.as_map().is_some_and(|rule| rule.get("serve").or(rule.get("split")).is_some());
    let has_rules = fields.get("rules").and_then(Value::as_list).is_some_and(|rules| rules.iter().all(is_rule));
    match fields.get("state") {
        Some(state) => has_variants && matches!(state.as_str(), Some("ENABLED" | "DISABLED")),
        None => (has_variants || has_rules) && fields.iter().all(|(name, _)| OWN_FIELDS.contains(&name)),
    }
}

/// Whether the value at `path` is a flag, for code that is not told where a program keeps its flags. One with no
/// fields counts only under the key `flags`.
pub fn is_flag(path: &[Segment], value: &Value) -> bool {
    let is_in_flags = matches!(path, [.., section, _] if section.as_key() == Some("flags"));
    match value {
        _ if path.last().and_then(Segment::as_key).is_some_and(is_reserved) => false,
        Value::Map(fields) if !fields.is_empty() => {
            let is_known = |name| is_flag_field(name) || (is_in_flags && TARGETING_FIELDS.contains(&name));
            fields.iter().all(|(name, _)| is_known(name)) || is_targeted_flag(fields)
        }
        Value::Map(_) | Value::Null => is_in_flags,
        _ => false,
    }
}

/// Whether `killed` in the value at `path` is a kill. Under the key `flags`, no mistake beside it changes that.
pub fn can_be_killed(path: &[Segment], value: &Value) -> bool {
    matches!(path, [.., Segment::Key(section), Segment::Key(key)] if section == "flags" && !is_reserved(key))
        || is_flag(path, value)
}

/// Whether `path` is that of a flag's `allow` or `deny`, in the usual section.
pub(crate) fn is_id_list(path: &[Segment]) -> bool {
    let [.., Segment::Key(section), Segment::Key(flag), Segment::Key(field)] = path else { return false };
    section == "flags" && !is_reserved(flag) && (field == "allow" || field == "deny")
}
