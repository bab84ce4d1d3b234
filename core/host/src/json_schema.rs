//! The commands for JSON Schemas. They are apart from the others so that a program with none can leave them out.

use std::{path::PathBuf, sync::Arc};

use dagstack_values::{
    Reader,
    schema::{self, Schema},
    section::Shape,
};

use crate::{
    Argument, CallError, Handle, Progress, TaskRunner, clients,
    protocol::{argument::Parameter, commands::commands},
};

commands! {
    SchemaCommand |_runner|

    /// Gives the JSON text of the schema in a file.
    "jsonschema_read" Read(path: PathBuf) => schema::read_file(&path).map(|document| document.to_string()).into();
    /// Gives a shape by which the core alone judges. An error names `file`. With `output`, a valid value is
    /// converted to that shape.
    "jsonschema_compile" Compile(json: String, file: Option<PathBuf>, output: Option<Arc<Shape>>) => {
        let named = |error| file.iter().fold(error, |error, file| schema::in_file(&error, file));
        Schema::from_json(&json).map_err(named).map(|compiled| Handle::Shape(compiled.shape_for(output))).into()
    };
    /// Gives the section at `path`, as a shape from `jsonschema_compile` converts it.
    "jsonschema_section" Section(reader: Reader, path: String, shape: Arc<Shape>) => {
        let section = reader.section(&path, &shape)?;
        section.is_valid().then(|| section.value().clone()).ok_or_else(|| section.error(Vec::new())).into()
    };
    /// Gives the JSON of a shape with no constraints, for a host whose own library validates.
    "jsonschema_types" Types(json: String) => schema::types_of(&json).into();
    /// Respells what a language's exporter wrote, so that every language reads it alike.
    "jsonschema_export" Export(json: String) =>
        schema::parse_json(&json).map(|exported| schema::export_schema(exported).to_string()).into();
}

/// Adds the commands whose names start with `jsonschema_` to the [clients] of this program.
pub fn link_json_schema() {
    clients::link_commands("jsonschema", SchemaCommand::parse_and_run);
}
