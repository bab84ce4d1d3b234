//! TLS, HTTP and gRPC, as the remote clients need them.

#[cfg(feature = "_http")]
mod connector;
#[cfg(feature = "_async")]
mod driver;
#[cfg(feature = "_http")]
mod endpoint;
#[cfg(feature = "etcd")]
pub(crate) mod grpc;
#[cfg(feature = "_http")]
mod http;
#[cfg(feature = "_http")]
mod pause;
#[cfg(feature = "_http")]
mod proxy;
#[cfg(feature = "_async")]
mod race;
#[cfg(feature = "_http")]
mod reply;
#[cfg(feature = "_http")]
mod retry;
pub mod tls;
#[cfg(all(feature = "_http", unix))]
mod unix_socket;
mod variables;
mod verifier;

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
    pause::Pause,
    reply::{Complaint, Line, Lines, Reply, malformed},
};
pub use variables::{TlsVariables, variable};
pub(crate) use variables::{has_https, home};

use dagstack_engine::source::{Credential, Failure, Outcome};

/// The token that a file holds now.
pub(crate) fn read_token(path: &std::path::Path) -> Outcome<Credential> {
    let text = std::fs::read_to_string(path);
    text.map(Credential).map_err(|error| Failure::Refused(format!("cannot read {}: {error}", path.display())))
}

pub fn too_slow() -> Failure {
    Failure::silence()
}

/// The version in the `User-Agent` header.
const VERSION: &str = env!("CARGO_PKG_VERSION");
