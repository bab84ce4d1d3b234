//! `dagstack-config serve`, as its clients see it.

mod access;
mod api;
mod commands;
mod etcd;
mod events;
mod flag_commands;
mod instances;
mod limits;
mod masking;
mod ofrep;
mod rig;
mod rollouts;
mod running;
#[path = "../support/mod.rs"]
mod support;
