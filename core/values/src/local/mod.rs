//! The sources on this machine: files, their layers, and variables.

pub mod arguments;
pub mod directory;
pub mod dotted;
mod draft;
pub mod env_file;
pub mod file;
pub mod flat_keys;
pub mod layered;
mod near;
pub mod places;
mod placing;
mod service_links;
pub mod variables;
