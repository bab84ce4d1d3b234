//! What a binding for another language needs, and a Rust program does not.
//!
//! A host sends a [`Command`] and gets [`Progress`]: the [`Reply`], or a [`Job`] together with what that job waits for.
//! The host does what is asked and resumes the job, until it is done. The core decides the order of everything, and a
//! host only runs each [`HostTask`] and reports what came of it. No thread of the core's ever calls a host.

#![forbid(unsafe_code)]

pub mod clients;
mod command;
mod config;
#[cfg(feature = "schema")]
mod json_schema;
pub mod kinds;
mod layer;
mod open_feature;
mod protocol;
mod records;
#[cfg(feature = "aws")]
mod sops_kms;
#[cfg(feature = "store")]
mod store;

pub use command::Command;
pub use config::HostedConfig;
pub use config::load::{LoadItem, LoadOptions, OwnSource, load};
#[cfg(feature = "schema")]
pub use json_schema::link_json_schema;
pub use open_feature::{ErrorCode, Resolution, ValueKind, resolve};
pub use protocol::argument::{Argument, Tree};
pub use protocol::job::{Job, Progress, finish};
pub use protocol::reply::{CallError, Handle, Record, Reply};
pub use protocol::task::{Delivery, HostTask, Level, TaskRunner};
#[cfg(feature = "aws")]
pub use sops_kms::link_sops_kms;
#[cfg(feature = "store")]
pub use store::{HostedStore, command::link_store};

/// JSON in which a value's numbers keep their text.
pub mod exact_json {
    pub use dagstack_values::json::exact::{from_slice, to_string, to_writer};
}

pub use crate::kinds::source_from_options;
pub use dagstack_engine::{
    live::{
        Edit, Engine, Event, EventForm, Host, INACTIVE_REASON, Interest, Loader, Notice, Options, Restore, SETTINGS_ID,
        SecretHost, SecretRequest, SourceIndex, SubscriptionId, Validator,
    },
    source::SourceSpec,
};
pub use dagstack_values::{
    convert::SafeInt,
    flags::{ALL_ATTRIBUTES, Decision, Flag, Versioned, changed_keys, with_ids_as_text},
    limits::{ATTRIBUTE_DEPTH, ATTRIBUTE_NODES},
    secret::{resolve_variable, secret_source_failed},
    section::{Issue, Section, Shape, Typed, shape_of},
    shape::{Setting, Takes},
    substitute::escape,
    suggest::likely_typo,
    tree_builder::TreeBuilder,
};
