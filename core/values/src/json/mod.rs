//! Values as JSON, and as serde sees them.

pub mod canonical;
pub mod exact;
mod serde;
