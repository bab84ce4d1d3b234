//! The store's commands. They are apart from the others so that a program with no store can leave it out.

use std::sync::Arc;

use dagstack_engine::{live::SubscriptionId, source::SecretBackend};
use dagstack_store::{Registration, RolloutPlan, Store, StoreEventKind, StoreOptions};
use dagstack_values::Value;

use crate::{
    Argument, CallError, HostedStore, Progress, TaskRunner, clients,
    protocol::{
        argument::{Described, Parameter, Rest},
        commands::commands,
    },
    store::Variables,
};

commands! {
    StoreCommand |runner|

    /// Opens a store, with a copy of the variables for its own threads. Gives a `Store` record.
    "store_open" Open(options: Described<Box<StoreOptions>>, variables: Variables, backends: Rest<SecretBackend>) =>
        HostedStore::open(backends.0.into_iter().fold(*options.0, StoreOptions::secret_source), variables);
    /// Creates an entry, or replaces all of it but the value. Gives its revision, as every write does.
    "store_register" Register(
        store: Arc<HostedStore>,
        id: String,
        schema: Value,
        name: String,
        description: String,
        initial_value: Option<Value>,
        seed: Option<Value>,
        metadata: Value,
    ) => {
        let registration = Registration { schema, name, description, metadata, initial_value, seed };
        store.call(move |store| store.register(&id, registration))
    };
    /// Gives the value, expanded and validated.
    "store_get" Get(store: Arc<HostedStore>, id: String) => store.get(id, runner);
    /// Gives a `StoreEntry` record.
    "store_entry" Entry(store: Arc<HostedStore>, id: String) => store.call(move |store| store.entry(&id));
    /// Validates the value and stores it.
    "store_set" Set(store: Arc<HostedStore>, id: String, value: Value, if_revision: Option<u64>) =>
        store.call(move |store| store.set_if(&id, value, if_revision));
    /// Gives a `StoreSummary` record for each entry.
    "store_list" List(store: Arc<HostedStore>) => store.call(Store::list);
    /// Gives one entry's `StoreSummary` record.
    "store_schema" Schema(store: Arc<HostedStore>, id: String) => store.call(move |store| store.schema(&id));
    /// Deletes an entry.
    "store_delete" Delete(store: Arc<HostedStore>, id: String) => store.call(move |store| store.delete(&id));
    /// Gives a `StoreRevision` record for each change, oldest first.
    "store_history" History(store: Arc<HostedStore>, id: String, reveal: bool) =>
        store.call(move |store| store.history(&id, reveal));
    /// Sets the value that the entry had at `revision`.
    "store_rollback" Rollback(store: Arc<HostedStore>, id: String, revision: u64, if_revision: Option<u64>) =>
        store.call(move |store| store.rollback_if(&id, revision, if_revision));
    /// Validates the value and starts its rollout.
    "store_start_rollout" StartRollout(
        store: Arc<HostedStore>,
        id: String,
        value: Value,
        plan: Described<RolloutPlan>,
        if_revision: Option<u64>,
    ) => store.call(move |store| store.start_rollout_if(&id, value, &plan.0, if_revision));
    /// Gives a `Rollout` record, or nothing.
    "store_rollout" Rollout(store: Arc<HostedStore>, id: String) => store.call(move |store| store.rollout(&id));
    /// Holds the rollout at its stage.
    "store_pause_rollout" PauseRollout(store: Arc<HostedStore>, id: String) =>
        store.call(move |store| store.pause_rollout(&id));
    /// Lets a paused rollout go on.
    "store_resume_rollout" ResumeRollout(store: Arc<HostedStore>, id: String) =>
        store.call(move |store| store.resume_rollout(&id));
    /// Gives the staged value to every reader.
    "store_promote_rollout" PromoteRollout(store: Arc<HostedStore>, id: String) =>
        store.call(move |store| store.promote_rollout(&id));
    /// Gives the old value back to every reader.
    "store_abort_rollout" AbortRollout(store: Arc<HostedStore>, id: String) =>
        store.call(move |store| store.abort_rollout(&id));
    /// Gives the source for these entries. One that is to be loaded needs a copy of the variables.
    "store_source" Source(store: Arc<HostedStore>, ids: Vec<String>, variables: Option<Variables>) =>
        store.source(ids, variables);
    /// Subscribes to one entry, or to all. `events` limits the kinds, unless it is empty.
    "store_subscribe" Subscribe(
        store: Arc<HostedStore>,
        id: SubscriptionId,
        entry: Option<String>,
        events: Described<Vec<StoreEventKind>>,
    ) => store.subscribe(id, entry, events.0);
    /// Ends a subscription.
    "store_unsubscribe" Unsubscribe(store: Arc<HostedStore>, id: SubscriptionId) => store.unsubscribe(id);
    /// Gives a `StoreInstance` record for each process that follows the entry.
    "store_instances" Instances(store: Arc<HostedStore>, id: String) => store.call(move |store| store.instances(&id));
    /// Says that the process is unhealthy, and why.
    "store_report_unhealthy" ReportUnhealthy(store: Arc<HostedStore>, reason: String) => store.report_health(Some(&reason));
    /// Takes that back.
    "store_report_healthy" ReportHealthy(store: Arc<HostedStore>) => store.report_health(None);
    /// Says that the program is ending with this status, or with one that the host cannot know. It comes before the close.
    "store_report_exit" ReportExit(store: Arc<HostedStore>, status: Option<u64>) => store.report_exit(status);
    /// Starts the subscriptions again in a forked child.
    "store_after_fork" AfterFork(store: Arc<HostedStore>) => store.after_fork();
    /// Ends every subscription and thread.
    "store_close" Close(store: Arc<HostedStore>) => store.close();
}

/// Adds the commands whose names start with `store_` to the [clients] of this program.
pub fn link_store() {
    clients::link_commands("store", StoreCommand::parse_and_run);
}
