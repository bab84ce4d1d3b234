//! The conformance runner. `README.md` describes the case format and the driver protocol.

pub mod action;
pub mod attempt;
pub mod call;
pub mod case;
pub mod case_file;
pub mod corpus;
pub mod datum;
pub mod driver;
pub mod fixture;
pub mod flagd;
pub mod judge;
pub mod model;
pub mod property;
pub mod reply;
pub mod report;
pub mod rollout;
pub mod run;
pub mod server;
mod store;
