//! The `store` commands, which work alike on a directory, on etcd and through a server.

mod read;
pub(super) mod write;

use clap::{Args, Subcommand};

use crate::{
    load::Shared,
    location::Location,
    logger,
    outcome::{Outcome, Verdict},
    screen::Screen,
};

#[derive(Args)]
pub struct Entries {
    #[command(subcommand)]
    action: Action,

    #[command(flatten)]
    location: Location,
}

#[derive(Subcommand)]
enum Action {
    /// Print an entry's value, or one part of it
    Get(read::Get),
    /// Validate a value and store it
    Set(write::Set),
    /// List the entries, without their values
    List,
    /// Print an entry's JSON Schema
    Schema { id: String },
    /// Create an entry, or replace all of it but the value
    Register(write::Register),
    /// Delete an entry; its history stays
    Delete { id: String },
    /// Show who changed what, and when
    History { id: String },
    /// Store an earlier revision's value as a new change
    Rollback {
        id: String,
        revision: u64,

        /// Fail unless the entry is still at this revision
        #[arg(long, value_name = "N")]
        if_revision: Option<u64>,
    },
}

impl Entries {
    pub fn run(self, shared: &Shared, out: &mut Screen) -> Outcome {
        logger::install(shared.json);
        if !matches!(self.action, Action::Register(_)) {
            self.location.require_existing()?;
        }
        let options = self.location.options()?.masked_keys(&shared.masked_keys);
        match self.action {
            Action::Get(get) => get.run(options, shared, out),
            Action::Set(set) => set.run(options, shared, out),
            Action::List => read::list(&options.open()?.into(), shared, out),
            Action::Schema { id } => read::schema(&options.open()?.into(), &id, shared, out),
            Action::Register(register) => register.run(options, shared, out),
            Action::Delete { id } => write::report(&id, "was deleted in", options.open()?.delete(&id), shared, out),
            Action::History { id } => read::history(&options.open()?.into(), &id, shared, out),
            Action::Rollback { id, revision, if_revision } => {
                write::report(&id, "is at", options.open()?.rollback_if(&id, revision, if_revision), shared, out)
            }
        }?;
        Ok(Verdict::Fine)
    }
}
