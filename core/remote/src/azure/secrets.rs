//! The `azure` scheme.

use std::time::Duration;

use dagstack_engine::source::{Backend, Contents, Stored};
use dagstack_values::secret::{
    Address, Miss,
    cloud::{self, AzureName},
};
use serde::Deserialize;

use super::credentials::Credentials;
use crate::{
    cloud::{Client, Login, address, oauth},
    net::{Endpoint, Request},
};

pub struct Secrets {
    pub login: Login<Credentials>,
    pub vault: Option<Endpoint>,
    pub poll_interval: Duration,
}

#[derive(Deserialize)]
struct Bundle {
    id: String,
    value: String,
}

impl Secrets {
    fn vault(&self, name: Option<&str>) -> Result<Endpoint, Miss> {
        let domain = self.login.chain.cloud.vault_domain;
        match (name, &self.vault) {
            (None, Some(vault)) => Ok(vault.clone()),
            (None, None) => Err(Miss::misused("no vault is known; write vault/name, or give the option vault")),
            // A token for an emulator or a gateway must not go to Azure itself.
            (Some(_), Some(own)) if !own.origin.ends_with(domain) => Err(Miss::misused(
                "the option vault is an address outside Azure, so a reference can name no other vault",
            )),
            (Some(name), _) => Ok(address(&format!("{name}.{domain}"), "the vault's name")?),
        }
    }
}

impl Backend for Secrets {
    fn scheme(&self) -> &'static str {
        "azure"
    }

    fn id(&self) -> String {
        self.vault.as_ref().map_or("azure".into(), |vault| format!("azure:{}", vault.base()))
    }

    fn poll_interval(&self) -> Option<Duration> {
        Some(self.poll_interval)
    }

    fn read(&self, address: &Address) -> Result<Stored, Miss> {
        let AzureName { vault, secret, version } = cloud::azure_name(address)?;
        let path = format!("/secrets/{secret}/{}", version.unwrap_or_default());
        let (endpoint, client) = (self.vault(vault)?.at(&path, "?api-version=7.5"), &self.login.chain.client);
        let (http, request) = (client.pool(&endpoint)?, Request::get(endpoint, client.timeout));
        let reply = self.login.with(oauth::is_spent, |token| {
            Client::send(&http, &request.clone().credential("Authorization", "Bearer ", Some(token)))
        });
        let reply = reply.map_err(|refusal| match refusal.code.as_str() {
            "SecretNotFound" => Miss::Absent(format!("Key Vault has no {}", cloud::named(address))),
            // It comes as a 403, but no permission would help. Someone has withdrawn it, so no default stands in.
            "SecretDisabled" | "BadParameter" => Miss::misused(refusal.failure.into_message()),
            _ => refusal.failure.into(),
        })?;
        // Key Vault serves a secret past its expiry date, so that date does not say when to read it again.
        let Bundle { id, value } = reply.json()?;
        let version = id.rsplit('/').next().map(Into::into);
        Ok(Stored { contents: Contents::Json(value.into()), version, expires_at: None })
    }
}
