//! One module for each command, with its arguments and its `run`.

mod check;
mod completions;
mod diff;
mod dump;
mod exec;
mod explain;
mod flags;
mod get;
mod schema;
mod serve;
mod store;
mod token;
mod vars;
mod watch;

use clap::Subcommand;

use crate::{load::Shared, outcome::Outcome, screen::Screen};

// Deferred, so that a command pays only for its own arguments.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum CliCommand {
    /// Print one value, bare, for a script
    Get(get::Get),
    /// Print the merged configuration
    Dump(dump::Dump),
    /// Run a command with the values as its variables
    Exec(exec::Exec),
    /// Show where a value comes from, and each value that it overrode
    Explain(explain::Explain),
    /// Report every error and likely mistake
    Check(check::Check),
    /// Show what differs between two environments
    Diff(diff::Diff),
    /// List the variables and secrets that the files refer to
    Vars(vars::Vars),
    /// Print each accepted and each rejected change as it happens
    Watch(watch::Watch),
    /// Compare two JSON Schemas, or write one for editors or as a table
    Schema(schema::Schemas),
    /// List and evaluate feature flags, and check that one can be turned off
    Flags(flags::Flags),
    /// Read and change the entries of a store
    Store(store::Entries),
    /// Serve a store over HTTP, with its console
    Serve(serve::Serve),
    /// Create, list and revoke a server's tokens
    Token(token::Tokens),
    /// Print a completion script for a shell
    Completions(completions::Completions),
}

impl CliCommand {
    pub fn run(self, shared: &mut Shared) -> Outcome {
        let is_about_store = matches!(self, CliCommand::Store(_) | CliCommand::Serve(_) | CliCommand::Token(_));
        shared.read_project(!is_about_store && !matches!(self, CliCommand::Completions(_)))?;
        if is_about_store {
            shared.refuse_sources()?;
        } else if !matches!(self, CliCommand::Check(_)) {
            shared.refuse_section_schemas()?;
        }
        let out = &mut Screen::stdout();
        let verdict = match self {
            CliCommand::Get(command) => command.run(shared, out),
            CliCommand::Dump(command) => command.run(shared, out),
            CliCommand::Exec(command) => command.run(shared),
            CliCommand::Explain(command) => command.run(shared, out),
            CliCommand::Check(command) => command.run(shared, out),
            CliCommand::Diff(command) => command.run(shared, out),
            CliCommand::Vars(command) => command.run(shared, out),
            CliCommand::Watch(command) => command.run(shared, out),
            CliCommand::Schema(command) => command.run(shared, out),
            CliCommand::Flags(command) => command.run(shared, out),
            CliCommand::Store(command) => command.run(shared, out),
            CliCommand::Serve(command) => command.run(shared, out),
            CliCommand::Token(command) => command.run(shared, out),
            CliCommand::Completions(command) => command.run(out),
        }?;
        out.flush()?;
        Ok(verdict)
    }
}

/// Makes a malformed path an error of usage.
pub fn path(text: &str) -> Result<String, String> {
    dagstack_config::parse_path(text).map(|_| text.into()).map_err(|error| error.details().into())
}
