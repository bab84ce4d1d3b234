//! The `gcp` scheme.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use dagstack_engine::source::{Backend, Failure, Stored};
use dagstack_values::secret::{
    Address, Miss,
    cloud::{self, GcpName},
};
use serde::Deserialize;

use super::credentials::{Credentials, Identity};
use crate::{
    cloud::{Client, Login, Refusal, address, contents_of, oauth},
    net::{Endpoint, Reply, Request, escape, malformed},
};

const NO_PROJECT: &str =
    "no Google project is known; write project/name, give the option project, or set GOOGLE_CLOUD_PROJECT";

pub struct Secrets {
    pub login: Login<Credentials>,
    pub project: Option<String>,
    pub endpoint: Option<Endpoint>,
    pub poll_interval: Duration,
}

#[derive(Deserialize)]
struct Accessed {
    name: String,
    payload: Payload,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Payload {
    #[serde(default)]
    data: String,
    data_crc32c: Option<String>,
}

impl Secrets {
    fn access(&self, name: &GcpName<'_>, identity: &Identity) -> Result<Reply, Refusal> {
        let GcpName { project, location, secret, version } = name;
        let project = project.or(self.project.as_deref()).or(identity.project.as_deref());
        let project = escape(project.ok_or_else(|| Failure::Refused(NO_PROJECT.into()))?);
        let (host, place) = match location {
            Some(location) => {
                (format!("secretmanager.{location}.rep.googleapis.com"), format!("/locations/{location}"))
            }
            None => ("secretmanager.googleapis.com".into(), String::new()),
        };
        let base = self.endpoint.clone().map_or_else(|| address(&host, "the location"), Ok)?;
        let path = format!("/v1/projects/{project}{place}/secrets/{secret}/versions/{version}:access");
        let client = &self.login.chain.client;
        let request = Request::get(base.at(&path, ""), client.timeout);
        let mut request = request.credential("Authorization", "Bearer ", Some(&identity.token));
        if let Some(project) = &identity.quota_project {
            request = request.header("X-Goog-User-Project", project);
        }
        Client::send(&*client.pool(&base)?, &request)
    }
}

impl Backend for Secrets {
    fn scheme(&self) -> &'static str {
        "gcp"
    }

    fn id(&self) -> String {
        let place = self.endpoint.as_ref().map(Endpoint::base).or(self.project.clone());
        place.map_or("gcp".into(), |place| format!("gcp:{place}"))
    }

    fn poll_interval(&self) -> Option<Duration> {
        Some(self.poll_interval)
    }

    fn read(&self, address: &Address) -> Result<Stored, Miss> {
        let name = cloud::gcp_name(address)?;
        let reply = self.login.with(oauth::is_spent, |identity| self.access(&name, identity));
        let reply = reply.map_err(|refusal| match refusal.code.as_str() {
            "NOT_FOUND" => Miss::Absent(format!("Secret Manager has no {}", cloud::named(address))),
            // The first is a disabled or destroyed version. Someone has withdrawn it, so no default stands in.
            "FAILED_PRECONDITION" | "INVALID_ARGUMENT" => Miss::misused(refusal.failure.into_message()),
            _ => refusal.failure.into(),
        })?;
        let Accessed { name, payload } = reply.json()?;
        let bytes = BASE64_STANDARD.decode(payload.data).map_err(|_| malformed())?;
        if payload.data_crc32c.is_some_and(|sum| sum != crc32c(&bytes).to_string()) {
            return Err(Miss::unavailable("the secret does not match its checksum"));
        }
        Ok(Stored { contents: contents_of(bytes)?, version: name.rsplit('/').next().map(Into::into), expires_at: None })
    }
}

/// A secret has at most 64 KiB, so this needs no table.
fn crc32c(bytes: &[u8]) -> u32 {
    const POLYNOMIAL: u32 = 0x82f6_3b78;
    let shift = |sum: u32, _| (sum >> 1) ^ (POLYNOMIAL * (sum & 1));
    !bytes.iter().fold(!0, |sum, byte| (0..8).fold(sum ^ u32::from(*byte), shift))
}
