//! A configuration that changes. Every change, from a watcher, a reload or the overlay, takes one path:
//! build the candidate, have the host validate it, swap it in whole, queue the events.
//!
//! The host drives it. Threads of the core only read sources and wake the host; they never call its code.

mod cache_writer;
mod candidate;
mod changes;
mod decryption;
mod engine;
mod engine_state;
mod env_files;
mod flags;
mod follow;
mod frozen;
mod hidden;
mod host;
mod kills;
mod layer_source;
mod loader;
mod missed;
mod monitoring;
mod order;
mod overlay;
mod parts;
mod pending_updates;
mod persist;
mod references;
mod runtime;
mod secrets;
mod subscribe;
mod subscriber_queue;
mod transaction;
mod undo;
mod validation;
mod verdicts;
pub mod watch;

pub use changes::ChangeEvent;
pub use changes::changed_paths;
pub use engine::{Batch, Engine};
pub use engine_state::{SourceStatus, Stamp};
pub use flags::FlagEdit;
pub use host::{Host, Notice, Options, SETTINGS_ID, SourceIndex, SubscriptionId, Validator};
pub use loader::{Loaded, Loader, is_own_layer, own_layer};
pub use overlay::Edit;
pub use secrets::{NoOwnSecrets, SecretHost, SecretRequest, Wanted};
pub use subscribe::Subscriber;
pub use subscribe::{EventForm, INACTIVE_REASON, Interest};
pub use subscriber_queue::Event;
pub use undo::Restore;
