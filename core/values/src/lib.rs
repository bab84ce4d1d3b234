//! Values and their syntax: the tree, paths, parsing, substitution, merging, conversion, masking and errors.
//! It starts no thread and uses no network.

#![forbid(unsafe_code)]

pub mod byte_size;
pub mod convert;
pub mod diff;
pub mod duration;
pub mod environment;
pub mod error;
pub mod explain;
pub mod finding;
pub mod flag_fields;
mod flag_operand;
pub mod flags;
pub mod flat_index;
pub mod inspect;
pub mod json;
pub mod key_reference;
pub mod layer;
pub mod limits;
pub mod local;
pub mod lookup;
pub mod loose;
pub mod mask;
pub mod merge;
pub mod numeral;
pub mod parse;
pub mod patch;
pub mod path;
pub mod reader;
#[cfg(feature = "schema")]
pub mod schema;
pub mod scope;
pub mod secret;
pub mod section;
pub mod settings;
pub mod shape;
pub mod state;
pub mod substitute;
pub mod suggest;
pub mod tree;
pub mod tree_builder;
pub mod unresolved;
pub mod vocabulary;

pub use byte_size::ByteSize;
pub use convert::FromValue;
pub use duration::SignedDuration;
pub use environment::{Environment, ProcessEnvironment};
pub use error::{Error, Place, Problem, Reason, Result};
pub use explain::Explanation;
pub use flags::{
    Evaluation, FlagDefinition, FlagReader, FlagReason, FlagSnapshot, Violation, check_rollback, flag_bucket,
};
pub use json::canonical::canonical_json;
pub use lookup::navigate;
pub use mask::{MASKED_PLACEHOLDER, is_secret_field, mask_value};
pub use merge::deep_merge;
pub use parse::Format;
pub use path::{Segment, format_path, parse_path};
pub use reader::Reader;
pub use secret::SecretValue;
pub use substitute::{has_interpolation, interpolate};
pub use tree::{List, Map, Text, Value};
