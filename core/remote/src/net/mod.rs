//! TLS, HTTP and gRPC, as the remote clients need them.

#[cfg(feature = "_async")]
mod driver;
#[cfg(feature = "_http")]
mod endpoint;
#[cfg(feature = "etcd")]
pub(crate) mod grpc;
#[cfg(feature = "_http")]
mod http;
#[cfg(feature = "_http")]
mod proxy;
#[cfg(feature = "_async")]
mod race;
#[cfg(feature = "_http")]
mod reply;
pub mod tls;
#[cfg(feature = "_async")]
mod unverified;
mod variables;

#[cfg(feature = "_http")]
pub(crate) use self::endpoint::escape_path;
#[cfg(feature = "_async")]
pub(crate) use self::{
    driver::Driver,
    race::{addresses_of, first_success},
};
#[cfg(feature = "_http")]
pub use self::{
    endpoint::{Endpoint, escape},
    http::{Http, Request},
    reply::{Complaint, Line, Lines, Reply, malformed},
};
pub(crate) use variables::has_https;
pub use variables::{TlsVariables, variable};

use dagstack_engine::source::Failure;

pub fn too_slow() -> Failure {
    Failure::silence()
}

/// The version in the `User-Agent` header.
const VERSION: &str = env!("CARGO_PKG_VERSION");
