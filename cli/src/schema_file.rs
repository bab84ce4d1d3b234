//! A schema that a command is given. One that cannot be used is wrong usage, and not the configuration's fault.

use std::path::Path;

use dagstack_config::schema::{Schema, Setting};

use crate::outcome::{CommandError, Outcome};

pub fn read(path: &Path) -> Outcome<Schema> {
    Schema::from_file(path).map_err(|error| CommandError::Usage(error.details().into()))
}

pub fn settings(schema: &Schema) -> Outcome<Vec<Setting>> {
    schema.settings().map_err(|error| CommandError::Usage(error.details().into()))
}
