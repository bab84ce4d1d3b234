//! What the subscriptions of a configuration and of a store have in common.

mod backlog;
mod gate;
mod progress;

pub use backlog::Backlog;
pub use gate::Gate;
