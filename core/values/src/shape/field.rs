//! One field of a record, and what its schema says of it besides its type.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Form;
use crate::Value;

/// A record with more fields than this keeps them sorted.
const SCANNED_FIELDS: usize = 32;

/// In JSON it is `[name, form]` or `[name, form, facts]`.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Field {
    pub name: String,
    pub form: Form,
    #[serde(default)]
    pub facts: Facts,
    /// Its place in the order that the schema declares.
    #[serde(skip)]
    pub position: usize,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Facts {
    /// As a file would write it. Null is a default too.
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    /// The host has no library that applies the default, so the core does.
    pub filled: bool,
    /// `None` if the host has not said.
    pub required: Option<bool>,
    pub description: Option<String>,
    pub secret: bool,
    /// Its text has a format, as a URL's does, so it is not plain text.
    pub formatted: bool,
    /// An empty variable leaves it unset even if it is plain text.
    pub ignores_empty: bool,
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

pub(super) fn read_fields<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Field>, D::Error> {
    Vec::deserialize(deserializer).map(searchable)
}

pub(super) fn write_fields<S: Serializer>(fields: &[Field], serializer: S) -> Result<S::Ok, S::Error> {
    let mut declared = Vec::from_iter(fields);
    declared.sort_by_key(|field| field.position);
    serializer.collect_seq(declared.into_iter().map(|field| (&field.name, &field.form, &field.facts)))
}

/// Takes a record's fields in the order that the schema declares, and arranges them for [`field`].
pub(crate) fn searchable(mut fields: Vec<Field>) -> Vec<Field> {
    fields.iter_mut().enumerate().for_each(|(position, field)| field.position = position);
    if fields.len() > SCANNED_FIELDS {
        fields.sort_by(|a, b| a.name.cmp(&b.name));
    }
    fields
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
