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
pub(crate) mod tls;
#[cfg(feature = "_async")]
mod unverified;
mod variables;

#[cfg(feature = "_async")]
pub(crate) use self::{
    driver::Driver,
    race::{addresses_of, first_success},
};
#[cfg(feature = "_http")]
pub(crate) use self::{
    endpoint::{Endpoint, escape, escape_path},
    http::{Http, Request},
    reply::{Complaint, Line, Lines, Reply, malformed},
};
pub(crate) use variables::{TlsVariables, has_https, variable};

use super::Failure;

pub(crate) fn too_slow() -> Failure {
    Failure::Unreachable("the server did not answer in time".into())
}
