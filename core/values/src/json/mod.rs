//! Values as JSON, and as serde sees them.

pub(crate) mod canonical;
pub mod exact;
mod serde;
