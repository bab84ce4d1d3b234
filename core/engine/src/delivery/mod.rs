//! What the subscriptions of a configuration and of a store have in common.

mod backlog;

pub use backlog::Backlog;
