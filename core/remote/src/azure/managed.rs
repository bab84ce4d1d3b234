//! A managed identity, on App Service, Functions and Container Apps, or through the instance's metadata.

use dagstack_engine::source::{Credential, Failure, Outcome};

use super::credentials::Credentials;
use crate::{
    cloud::{
        Client, address, during, form,
        oauth::{self, Token},
    },
    net::Request,
};

/// Azure gives each of its virtual machines this asset tag, which Linux shows in containers too.
const ASSET_TAG: &str = "7783-7084-3265-9085-8269-3286-77";

fn is_azure_machine() -> bool {
    std::fs::read_to_string("/sys/class/dmi/id/chassis_asset_tag").is_ok_and(|tag| tag.trim() == ASSET_TAG)
}

/// While the chain `is_searching`, `None` says that this machine has no managed identity.
pub fn token(credentials: &Credentials, is_searching: bool) -> Outcome<Option<Token>> {
    ask(credentials, is_searching).map_err(|failure| during("the managed identity", failure))
}

fn ask(credentials: &Credentials, is_searching: bool) -> Outcome<Option<Token>> {
    let (Credentials { variables, client, .. }, resource) = (credentials, credentials.resource());
    let client_id = variables.get("AZURE_CLIENT_ID").map(|id| ("client_id", id));
    let query = |version| {
        let fields = [("api-version", version), ("resource", resource.as_str())];
        format!("?{}", form(&[&fields[..], client_id.as_slice()].concat()))
    };
    let is_service_fabric = variables.get("IDENTITY_SERVER_THUMBPRINT").is_some();
    match (variables.get("IDENTITY_ENDPOINT"), variables.get("IDENTITY_HEADER")) {
        (Some(url), Some(header)) if !is_service_fabric => {
            let mut endpoint = address(url, "IDENTITY_ENDPOINT")?;
            endpoint.query = Credential(query("2019-08-01"));
            let (http, header) = (client.direct(&endpoint)?, Credential::new(header));
            let request = Request::get(endpoint, client.timeout).credential("X-IDENTITY-HEADER", "", Some(&header));
            return oauth::request_token(&http, &request).map(Some);
        }
        (None, _) if variables.get("MSI_ENDPOINT").is_none() => {}
        _ => {
            let kinds = "those of Azure Arc, Service Fabric, Machine Learning and Cloud Shell are not supported";
            return Err(Failure::Denied(format!("{kinds}; AZURE_TOKEN_CREDENTIALS=dev uses az")));
        }
    }

    let host = variables.get("AZURE_POD_IDENTITY_AUTHORITY_HOST").unwrap_or("http://169.254.169.254");
    let base = address(host, "AZURE_POD_IDENTITY_AUTHORITY_HOST")?;
    let (endpoint, http) = (base.at("/metadata/identity/oauth2/token", &query("2018-02-01")), client.direct(&base)?);
    // Where the service is known to be, its silence is an outage, and no reason to become the user of `az`.
    let may_be_absent = || variables.get("AZURE_POD_IDENTITY_AUTHORITY_HOST").is_none() && !is_azure_machine();
    // The service refuses a request with no `Metadata` header at once, though a token may take it seconds.
    if is_searching && may_be_absent() && http.send(Request::get(endpoint.clone(), client.probe_timeout(None))).is_err()
    {
        return Ok(None);
    }
    match Client::send(&http, &Request::get(endpoint, client.timeout).header("Metadata", "true")) {
        Ok(reply) => oauth::token_in(&reply.json()?, "access_token").map(Some),
        // A named identity that the machine lacks is a mistake, and no reason to become someone else.
        Err(refusal) if is_searching && refusal.status == 400 && client_id.is_none() => Ok(None),
        // Docker Desktop, or another cloud's service, answers at this address with no error of Azure's.
        Err(refusal) if is_searching && matches!(refusal.status, 401..=405) && refusal.code.is_empty() => Ok(None),
        Err(refusal) => Err(refusal.of_login()),
    }
}
