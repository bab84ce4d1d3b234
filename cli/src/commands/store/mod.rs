//! The `store` commands, which work alike on a directory, on etcd and through a server.

mod instances;
mod kills;
mod read;
mod rollout;
pub(super) mod write;

use clap::{Args, Subcommand};
use dagstack_config::Value;
use dagstack_store::admin::AdminStore;

use self::kills::KillGuard;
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
    /// Follow, pause, promote or abort a rollout, which `set --rollout` starts
    #[command(subcommand)]
    Rollout(rollout::Action),
    /// List the entries, without their values
    List,
    /// Print an entry's JSON Schema
    Schema { id: String },
    /// Create an entry, or replace all of it but the value
    Register(write::Register),
    /// Delete an entry; its history stays
    Delete {
        id: String,

        #[command(flatten)]
        kills: KillGuard,
    },
    /// Show who changed what, and when
    History { id: String },
    /// List the processes that follow an entry, with the revision that each runs
    Instances { id: String },
    /// Store an earlier revision's value as a new change
    Rollback {
        id: String,
        revision: u64,

        /// Fail unless the entry is still at this revision
        #[arg(long, value_name = "N")]
        if_revision: Option<u64>,

        #[command(flatten)]
        kills: KillGuard,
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
            Action::Set(set) => return set.run(options, shared, out),
            Action::Rollout(action) => return action.run(&options.open()?.into(), shared, out),
            Action::List => read::list(&options.open()?.into(), shared, out),
            Action::Schema { id } => read::schema(&options.open()?.into(), &id, shared, out),
            Action::Register(register) => register.run(options, shared, out),
            Action::Delete { id, kills } => {
                let store = AdminStore::from(options.open()?);
                let deleted = kills.write(&store, &id, None, || Ok(Some(Value::Null)), |_| store.delete(&id));
                write::report(&store, &id, "was deleted in", deleted, shared, out)
            }
            Action::History { id } => read::history(&options.open()?.into(), &id, shared, out),
            Action::Instances { id } => instances::list(&options.open()?.into(), &id, shared, out),
            Action::Rollback { id, revision, if_revision, kills } => {
                let store = AdminStore::from(options.open()?);
                let past = || Ok(store.history_page(&id, revision, revision, false)?.revisions.pop());
                let value = || past().map(|past| past.filter(|past| !past.action.removes()).map(|past| past.value));
                let written = kills
                    .write(&store, &id, if_revision, value, |base| store.restore(&id, revision, base, kills.revive));
                write::report(&store, &id, "is at", written, shared, out)
            }
        }?;
        Ok(Verdict::Fine)
    }
}
