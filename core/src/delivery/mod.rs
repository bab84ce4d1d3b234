//! What the subscriptions of a configuration and of a store have in common.

mod backlog;
mod gate;
mod progress;

pub(crate) use backlog::Backlog;
pub(crate) use gate::Gate;
