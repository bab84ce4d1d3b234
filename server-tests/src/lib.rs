//! Real servers on loopback, and the suite that every remote source must pass. It needs Linux.
//! `make test-servers` installs the servers and runs the tests.

mod ca;
pub mod consul;
mod driver;
pub mod etcd;
pub mod http;
pub mod kubernetes;
pub mod moto;
pub mod nginx;
pub mod pgbouncer;
pub mod postgres;
mod process;
mod proxy;
pub mod rotation;
pub mod service;
pub mod sqlite;
mod store;
pub mod suite;
pub mod vault;
mod wait;

pub use ca::{Ca, Identity};
pub use driver::{Language, Program};
pub use process::{Port, Process, command, output, program};
pub use proxy::Proxy;
pub use store::{Access, Mode, Store, nested, with};
pub use wait::{PATIENCE, eventually};
