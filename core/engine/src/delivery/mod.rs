//! What the subscriptions of a configuration and of a store have in common.

mod backlog;
mod queue;

pub use queue::Queue;
