//! TLS and HTTP, as the remote clients need them.

#[cfg(feature = "_http")]
mod endpoint;
#[cfg(feature = "_http")]
mod http;
#[cfg(feature = "_http")]
mod reply;
pub(crate) mod tls;

#[cfg(feature = "_http")]
pub(crate) use self::{
    endpoint::{Endpoint, escape, escape_path},
    http::{Http, Request},
    reply::{Complaint, Line, Lines, Reply, malformed},
};
