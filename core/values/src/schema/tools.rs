//! What else a schema is good for: comparing, documenting and sharing it.

use serde_json::Value as Json;

use super::{Change, Schema, Setting, diff, editor, settings, spelling};
use crate::Result;

impl Schema {
    /// Each change from this schema to `new` that could make a valid configuration invalid, or give it other values.
    /// What cannot be decided is a change too.
    pub fn diff(&self, new: &Schema) -> Vec<Change> {
        diff::changes(&self.document, &new.document)
    }

    /// Every setting, in the order of their paths.
    ///
    /// # Errors
    /// `validation_failed` if there are more than 200,000.
    #[doc(hidden)]
    pub fn settings(&self) -> Result<Vec<Setting>> {
        settings::list(&self.document)
    }

    /// A schema for editing one file, in which any value may be a reference and any key may be left out.
    #[doc(hidden)]
    pub fn for_editors(&self, refuses_unknown_keys: bool) -> Json {
        editor::write(&self.document, refuses_unknown_keys)
    }
}

/// Respells a model's JSON Schema, such as one from schemars, so that every language reads it alike.
/// The defaults of its secrets are left out.
pub fn export_schema(exported: impl Into<Json>) -> Json {
    let mut schema = exported.into();
    spelling::export(&mut schema);
    schema
}
