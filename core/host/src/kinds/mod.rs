//! The one list of built-in kinds. Nothing below this module names a client.
//!
//! A line in the list makes a kind public in Rust, and readable from its options and from a URL.
//! `make generate` reads the list too, and writes a typed constructor for each binding.

mod secret_sources;
mod table;
#[cfg(feature = "_remote")]
mod url;

use dagstack_engine::source::SourceSpec;
pub use secret_sources::SecretKind;
pub use secret_sources::{AnySecretSource, SecretSource};
use serde_json::Value;
use table::kinds;
#[cfg(feature = "_remote")]
pub use url::source_from_url;

kinds! {
    sources {
        #[cfg(feature = "etcd")] "etcd" => dagstack_remote::etcd::{EtcdSource},
        #[cfg(feature = "consul")] "consul" => dagstack_remote::consul::{ConsulSource},
        #[cfg(any(feature = "postgres", feature = "sqlite"))] "sql" => dagstack_remote::sql::{SqlSource},
        #[cfg(feature = "kubernetes")] "kubernetes" => dagstack_remote::kubernetes::{KubernetesSource},
        #[cfg(feature = "http")] "http" => dagstack_remote::document::{HttpSource},
        #[cfg(feature = "aws")] "aws_parameter" => dagstack_remote::aws::{AwsParameterSource},
        #[cfg(feature = "_remote")] "url" => crate::kinds::url::{UrlSource},
    }
    // Each is also a variant of `SecretSpec`.
    secret_sources {
        "file" => dagstack_engine::source::{FileSecretSource} as File,
        #[cfg(feature = "vault")] "vault" => dagstack_remote::vault::{VaultSource} as Vault,
        #[cfg(feature = "kubernetes")]
        "kubernetes" => dagstack_remote::kubernetes::{KubernetesSecretSource} as Kubernetes,
        #[cfg(feature = "aws")] "aws" => dagstack_remote::aws::{AwsSecretSource} as Aws,
        #[cfg(feature = "aws")] "aws_parameter" => dagstack_remote::aws::{AwsParameterSecretSource} as AwsParameter,
        #[cfg(feature = "gcp")] "gcp" => dagstack_remote::gcp::{GcpSecretSource} as Gcp,
        #[cfg(feature = "azure")] "azure" => dagstack_remote::azure::{AzureSecretSource} as Azure,
    }
    // The secret sources that a URL names as a layer.
    secret_layers {
        #[cfg(feature = "vault")] VaultSource,
    }
}

/// The source that `{"kind": …, …options}` describes. An error may quote an option's value.
pub fn source_from_options(described: Value) -> serde_json::Result<SourceSpec> {
    link_all();
    crate::clients::source(described)
}

#[cfg(feature = "vault")]
impl SecretSpec {
    /// Vault as the variables describe it, if `VAULT_ADDR` is set. The login is `VAULT_TOKEN`, or `VAULT_ROLE_ID` and
    /// `VAULT_SECRET_ID`, or `~/.vault-token`. The namespace and the certificates come from Vault's own variables too.
    pub fn vault_from(environment: &dyn dagstack_values::Environment) -> dagstack_values::Result<Option<SecretSpec>> {
        Ok(types::VaultSource::from_variables(environment)?.map(SecretSpec::Vault))
    }
}
