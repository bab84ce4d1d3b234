//! The commands that read a JSON Schema and no configuration.

mod diff;
mod docs;

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueHint};
use dagstack_config::{Segment, format_path, schema::Schema};

use crate::{
    load::Shared,
    outcome::{CommandError, Outcome, Verdict},
    schema_file,
    screen::Screen,
};

#[derive(Args)]
pub struct Schemas {
    #[command(subcommand)]
    command: SchemaCommand,
}

#[derive(Subcommand)]
enum SchemaCommand {
    /// Name each change that would reject a valid configuration, or change a default
    Diff(diff::Diff),
    /// Print a schema for editors, in which a value may be a reference and a layer may leave keys out
    Editor {
        #[command(flatten)]
        input: Input,

        /// Mark unknown keys as errors, as check --strict does
        #[arg(long)]
        strict: bool,
    },
    /// Print a Markdown table of every setting
    Docs(Input),
}

#[derive(Args)]
struct Input {
    /// A JSON Schema [default: the project's]
    #[arg(value_name = "FILE", value_hint = ValueHint::FilePath)]
    schema_file: Option<PathBuf>,
}

impl Input {
    fn read(&self, shared: &Shared) -> Outcome<Schema> {
        let absent = || CommandError::Usage("name a schema's file, here or in dagstack.toml".into());
        schema_file::read(self.schema_file.as_deref().or(shared.schema_file()).ok_or_else(absent)?)
    }
}

impl Schemas {
    pub fn run(self, shared: &Shared, out: &mut Screen) -> Outcome {
        match self.command {
            SchemaCommand::Diff(command) => return command.run(shared, out),
            SchemaCommand::Editor { input, strict } => {
                for line in format!("{:#}", input.read(shared)?.for_editors(strict)).lines() {
                    out.text(line).end_line();
                }
            }
            SchemaCommand::Docs(input) => docs::write(out, &schema_file::settings(&input.read(shared)?)?, shared.json),
        }
        Ok(Verdict::Fine)
    }
}

fn shown_path(path: &[Segment]) -> String {
    if path.is_empty() { "(the root)".into() } else { format_path(path) }
}
