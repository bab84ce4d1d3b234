//! Vault as its own tool's variables describe it, and a layer of it as a URL.

use dagstack_engine::source::{SourceSpec, invalid};
use dagstack_values::{Environment, Result};
use serde_json::json;

use super::VaultSource;
use crate::{
    net::{TlsVariables, variable},
    url::{FromUrl, SourceUrl},
};

impl FromUrl for VaultSource {
    const SCHEMES: &[&str] = &["vault"];

    fn from_url(mut url: SourceUrl<'_>) -> Result<SourceSpec> {
        url.refuse_query()?;
        let at = url.options.remove("at").unwrap_or_default();
        let path = format!("{}{}", url.authority, url.path);
        let vault = completed(url)?.ok_or_else(|| invalid("a vault:// source needs the variable VAULT_ADDR"))?;
        Ok(vault.backend()?.layer(path).at(at.as_str().unwrap_or_default()).into())
    }
}

impl VaultSource {
    /// `None` if `VAULT_ADDR` is not set.
    #[doc(hidden)]
    pub fn from_variables(environment: &dyn Environment) -> Result<Option<VaultSource>> {
        completed(SourceUrl::parse("vault:", environment)?)
    }
}

fn completed(mut url: SourceUrl<'_>) -> Result<Option<VaultSource>> {
    let environment = url.environment;
    let variable = |name| variable(environment, name);
    let Some(addr) = variable("VAULT_ADDR") else { return Ok(None) };
    let auth = match (variable("VAULT_TOKEN"), variable("VAULT_ROLE_ID"), variable("VAULT_SECRET_ID")) {
        (Some(token), ..) => json!({"kind": "token", "token": token}),
        (None, Some(role_id), Some(secret_id)) => {
            json!({"kind": "approle", "role_id": role_id, "secret_id": secret_id})
        }
        _ => return Err(invalid("Vault needs the variable VAULT_TOKEN, or VAULT_ROLE_ID and VAULT_SECRET_ID")),
    };
    url.default("namespace", variable("VAULT_NAMESPACE"));
    url.default_tls(&TlsVariables::VAULT);
    let is_secure = !addr.contains("://") && TlsVariables::VAULT.is_switched_on(environment);
    let addr = if is_secure { format!("https://{addr}") } else { addr };
    url.finish(json!({"addr": addr, "auth": auth})).map(Some)
}
