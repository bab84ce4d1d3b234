//! The clients of etcd, Consul, SQL databases, Kubernetes, HTTP, Vault and the clouds, over shared HTTP and TLS.

#![forbid(unsafe_code)]
// Each client uses its own part of what they share.
#![cfg_attr(not(feature = "all"), allow(dead_code, unused_imports))]

#[cfg(feature = "aws")]
pub mod aws;
#[cfg(feature = "azure")]
pub mod azure;
#[cfg(feature = "consul")]
pub mod consul;
#[cfg(feature = "http")]
pub mod document;
#[cfg(feature = "etcd")]
pub mod etcd;
#[cfg(feature = "gcp")]
pub mod gcp;
#[cfg(feature = "kubernetes")]
pub mod kubernetes;
#[cfg(feature = "_tls")]
pub mod net;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
pub mod sql;
#[cfg(feature = "_remote")]
pub mod url;
#[cfg(feature = "vault")]
pub mod vault;

#[cfg(feature = "_cloud")]
mod cloud;
#[cfg(all(feature = "aws", feature = "azure", feature = "gcp"))]
mod named_cloud;
mod options;

#[cfg(all(feature = "aws", feature = "azure", feature = "gcp"))]
pub use named_cloud::named_secret_source;
pub use options::Remote;
