//! A registry of named entries that operators change at run time.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod admin;
mod admission;
mod backend;
mod bootstrap;
mod client;
mod conductor;
mod directory;
mod dispatcher;
mod entry;
mod entry_schema;
mod error;
mod etcd;
mod expiry;
mod flag_entry;
mod fleet;
#[cfg(fuzzing)]
pub mod fuzzing;
mod handle;
mod kills;
mod list_matching;
mod options;
mod patterns;
mod queue;
mod reading;
mod registry;
mod reporting;
mod restart;
mod rollout;
mod rollout_rules;
mod rollout_verdict;
mod schema_limits;
mod secrecy;
mod size_limits;
mod spelling;
mod storage;
mod template;
mod yaml_edit;

pub use entry::{Registration, StoreAction, StoreEntry, StoreEvent, StoreEventKind, StoreRevision, StoreSummary};
pub use entry_schema::EntrySchema;
pub use error::{FieldError, Result, StoreError, StoreErrorCode};
pub use fleet::{InstanceState, StoreInstance};
pub use handle::{Store, StoreSource, StoreSubscription};
pub use options::StoreOptions;
pub use rollout::{Rollout, RolloutPlan, RolloutStage, RolloutState, RolloutStep};
// For the bindings, which take events and warnings on threads of their own.
#[doc(hidden)]
pub use {
    entry::{RawEvent, check_id},
    handle::Listening,
    queue::Queue,
    template::scrub,
};
