//! Vault as its own tool's variables describe it, and a layer of it as a URL.

use dagstack_engine::source::{SourceSpec, invalid};
use dagstack_values::{Environment, Result};
use serde_json::json;

use super::VaultSource;
use crate::{
    net::{TlsVariables, home, variable},
    url::{FromUrl, SourceUrl},
};

const NO_LOGIN: &str = "Vault needs the variable VAULT_TOKEN, or VAULT_ROLE_ID and VAULT_SECRET_ID, or the ~/.vault-token of `vault login`";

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
    /// `None` if neither `VAULT_AGENT_ADDR` nor `VAULT_ADDR` is set.
    #[doc(hidden)]
    pub fn from_variables(environment: &dyn Environment) -> Result<Option<VaultSource>> {
        completed(SourceUrl::parse("vault:", environment)?)
    }
}

fn completed(mut url: SourceUrl<'_>) -> Result<Option<VaultSource>> {
    let environment = url.environment;
    let variable = |name| variable(environment, name);
    let agent = variable("VAULT_AGENT_ADDR");
    let Some(addr) = agent.clone().or_else(|| variable("VAULT_ADDR")) else { return Ok(None) };
    let is_agent = agent.is_some() || addr.starts_with("unix://");
    let auth = match (variable("VAULT_TOKEN"), variable("VAULT_ROLE_ID"), variable("VAULT_SECRET_ID")) {
        (Some(token), ..) => json!({"kind": "token", "token": token}),
        (None, Some(role_id), Some(secret_id)) => {
            json!({"kind": "approle", "role_id": role_id, "secret_id": secret_id})
        }
        // Half of an AppRole login is a mistake, which must not lead to reading as another user.
        (None, None, None) => match saved_token(environment)? {
            Some(token) => json!({"kind": "token", "token": token}),
            None if is_agent => json!({"kind": "agent"}),
            None => return Err(invalid(NO_LOGIN)),
        },
        _ => return Err(invalid(NO_LOGIN)),
    };
    url.default("namespace", variable("VAULT_NAMESPACE"));
    url.default_tls(&TlsVariables::VAULT);
    url.default("ca_pem", variable("VAULT_CACERT_BYTES").filter(|_| variable("VAULT_CACERT").is_none()));
    let is_secure = !addr.contains("://") && TlsVariables::VAULT.is_switched_on(environment);
    let addr = if is_secure { format!("https://{addr}") } else { addr };
    url.finish(json!({"addr": addr, "auth": auth})).map(Some)
}

/// The token that `vault login` has saved.
fn saved_token(environment: &dyn Environment) -> Result<Option<String>> {
    let Some(path) = home(environment).map(|home| home.join(".vault-token")) else { return Ok(None) };
    match std::fs::read_to_string(&path) {
        Ok(token) if !token.trim().is_empty() => Ok(Some(token)),
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            Err(invalid(format!("cannot read {}: {error}", path.display())))
        }
        _ => Ok(None),
    }
}
