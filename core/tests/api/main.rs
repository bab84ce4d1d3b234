//! The tests of the public API. They are one program, which links once and lets their waits overlap.
//! A test that counts the allocations or threads of its process is a program of its own, beside this folder.

#[path = "../support/mod.rs"]
mod support;

mod audit;
mod concurrency;
mod env_file;
mod flags;
#[cfg(feature = "schema")]
mod json_schema;
mod key_references;
mod live_model;
mod masking;
mod numbers;
mod pasted_text;
mod properties;
mod reloading;
#[cfg(feature = "schema")]
mod schema_diff;
#[cfg(feature = "vault")]
mod secret_fetching;
mod secret_files;
mod secret_rotation;
mod serde_sections;
mod settings;
mod shapes;
mod tree_builder;
mod validators;
mod watching;
