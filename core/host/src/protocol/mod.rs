//! The words in which a host and the core speak. They refer to each other, since a job can be an argument or a reply.
//! They know nothing of a configuration or a store.

pub mod argument;
pub mod commands;
pub mod events;
pub mod job;
pub mod reply;
pub mod task;
