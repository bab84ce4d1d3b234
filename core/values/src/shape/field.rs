//! One field of a record, and what its schema says of it besides its type.

use serde::{Deserialize, Deserializer};

use super::Form;
use crate::Value;

/// A record with more fields than this keeps them sorted.
const SCANNED_FIELDS: usize = 32;

/// In JSON it is `[name, form]` or `[name, form, facts]`.
#[derive(Debug, Deserialize)]
pub(crate) struct Field {
    pub name: String,
    pub form: Form,
    #[serde(default)]
    pub facts: Facts,
    /// Its place in the order that the schema declares.
    #[serde(skip)]
    pub position: usize,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Facts {
    /// As a file would write it. Null is a default too.
    #[serde(deserialize_with = "present")]
    pub default: Option<Value>,
    /// The host has no library that applies the default, so the core does.
    pub filled: bool,
    /// `None` if the host has not said.
    pub required: Option<bool>,
    pub description: Option<String>,
    pub secret: bool,
    /// Its text has a format, as a URL's does, so it is not plain text.
    pub formatted: bool,
    /// The field for which this one is only another key.
    pub alias_of: Option<String>,
    /// The variables that set it whatever the prefix. The first that is set counts.
    pub variables: Vec<String>,
}

impl Field {
    pub fn is_required(&self) -> bool {
        self.facts.required == Some(true) && self.facts.default.is_none() && !self.is_alias()
    }

    pub fn is_alias(&self) -> bool {
        self.facts.alias_of.is_some()
    }
}

fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

pub(super) fn searchable<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Field>, D::Error> {
    let mut fields = Vec::<Field>::deserialize(deserializer)?;
    fields.iter_mut().enumerate().for_each(|(position, field)| field.position = position);
    if fields.len() > SCANNED_FIELDS {
        fields.sort_by(|a, b| a.name.cmp(&b.name));
    }
    Ok(fields)
}

#[inline]
pub(crate) fn field<'a>(fields: &'a [Field], key: &str) -> Option<&'a Field> {
    // Names often differ only at the end, and one byte is quicker to compare than all.
    let last = key.as_bytes().last();
    match fields.len() {
        ..=SCANNED_FIELDS => fields.iter().find(|field| field.name.as_bytes().last() == last && field.name == key),
        _ => fields.get(fields.partition_point(|field| field.name.as_str() < key)).filter(|field| field.name == key),
    }
}

/// The fields in the order that the schema declares, without the aliases.
pub(crate) fn as_declared(fields: &[Field]) -> Vec<&Field> {
    let mut declared: Vec<&Field> = fields.iter().filter(|field| !field.is_alias()).collect();
    declared.sort_by_key(|field| field.position);
    declared
}
