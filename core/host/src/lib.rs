//! All that a binding for another language sees.

#![forbid(unsafe_code)]

pub mod kinds;

/// JSON in which a value's numbers keep their text.
pub mod exact_json {
    pub use dagstack_values::json::exact::{from_slice, to_string, to_writer};
}

pub use crate::kinds::{local_source_from_options, source_from_options};
pub use dagstack_engine::{
    live::{
        Batch, Edit, Engine, Event, FlagEdit, Host, INACTIVE_REASON, Interest, Loaded, Loader, NoOwnSecrets, Notice,
        Options, Restore, SecretHost, SecretRequest, SourceIndex, Stamp, SubscriptionId, Wanted,
    },
    source::SourceSpec,
};
pub use dagstack_values::{
    convert::SafeInt,
    flags::{changed_key, with_ids_as_text},
    secret::{resolve_variable, secret_source_failed},
    section::{Issue, Section, Shape, Typed},
    substitute::escape,
    suggest::likely_typo,
    tree_builder::TreeBuilder,
    unresolved::{Unresolved, WrittenReference},
};
