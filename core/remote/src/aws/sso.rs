//! IAM Identity Center: the session that `aws sso login` leaves in its cache.

use std::{
    io::{self, Write},
    path::Path,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use dagstack_engine::source::{Credential, Failure, Outcome};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    credentials::lasting,
    profile::{Files, Profile},
    settings::{Service, Settings},
    signature::Keys,
};
use crate::{
    cloud::{Client, Grant, Refusal, during, form, hex, parse_time, read_if_present},
    net::Request,
};

const PORTAL: Service = Service { name: "portal.sso", id: "sso" };
const OIDC: Service = Service { name: "oidc", id: "sso_oidc" };
const TIME_TO_USE: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Granted {
    role_credentials: RoleCredentials,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RoleCredentials {
    access_key_id: String,
    secret_access_key: String,
    session_token: String,
    /// In milliseconds.
    expiration: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Refreshed {
    access_token: String,
    expires_in: u32,
    refresh_token: Option<String>,
}

pub fn keys(settings: &Settings, files: &Files, profile: &Profile) -> Outcome<Grant<Keys>> {
    let (cache_key, region) = match profile.get("sso_session") {
        Some(name) => {
            let region = files.section("sso-session", name).and_then(|session| session.get("sso_region"));
            (name, region.ok_or_else(|| profile.unusable("names no sso-session that has an sso_region"))?.as_str())
        }
        None => (profile.require("sso_start_url")?, profile.require("sso_region")?),
    };
    let role = [("account_id", profile.require("sso_account_id")?), ("role_name", profile.require("sso_role_name")?)];
    let step = |failure| match failure {
        Failure::Denied(why) => profile.unusable(&format!("needs `aws sso login`: {why}")),
        failure => during("IAM Identity Center", failure),
    };
    let token = access_token(settings, cache_key, region).map_err(step)?;
    let endpoint = settings.endpoint(PORTAL, region)?.at("/federation/credentials", &format!("?{}", form(&role)));
    let http = settings.client.pool(&endpoint)?;
    let request =
        Request::get(endpoint, settings.client.timeout).credential("x-amz-sso_bearer_token", "", Some(&token));
    let reply = Client::send(&http, &request).map_err(|refusal| step(refusal.of_login()))?;
    let given = reply.json::<Granted>()?.role_credentials;
    let ends_at = UNIX_EPOCH.checked_add(Duration::from_millis(given.expiration));
    Ok(Grant { ends_at, ..lasting(&given.access_key_id, &given.secret_access_key, Some(&given.session_token)) })
}

fn access_token(settings: &Settings, cache_key: &str, region: &str) -> Outcome<Credential> {
    let ended = || Failure::Denied("its session is missing or has ended".into());
    let name = hex(digest(&SHA1_FOR_LEGACY_USE_ONLY, cache_key.as_bytes()).as_ref());
    let path = settings.variables.path(&format!("~/.aws/sso/cache/{name}.json")).ok_or_else(ended)?;
    let mut cached: Map<_, _> =
        serde_json::from_str(&read_if_present(&path)?.ok_or_else(ended)?).map_err(|_| ended())?;
    let field = |name| cached.get(name).and_then(Value::as_str).map(Credential::new).ok_or_else(ended);
    if parse_time(&field("expiresAt")?.0).is_some_and(|end| end > SystemTime::now() + TIME_TO_USE) {
        return field("accessToken");
    }

    let (id, secret, refresh) = (field("clientId")?, field("clientSecret")?, field("refreshToken")?);
    let body =
        json!({"grantType": "refresh_token", "clientId": id.0, "clientSecret": secret.0, "refreshToken": refresh.0});
    let endpoint = settings.endpoint(OIDC, region)?.at("/token", "");
    let http = settings.client.pool(&endpoint)?;
    let request = Request::post(endpoint, &body, settings.client.timeout).hiding(&secret).hiding(&refresh);
    let new: Refreshed = Client::send(&http, &request).map_err(Refusal::of_login)?.json()?;
    let end = SystemTime::now() + Duration::from_secs(new.expires_in.into());
    cached.insert("expiresAt".into(), humantime::format_rfc3339_seconds(end).to_string().into());
    cached.insert("accessToken".into(), new.access_token.as_str().into());
    cached.insert("refreshToken".into(), new.refresh_token.unwrap_or(refresh.0).into());
    // The old refresh token may be spent, and the other AWS tools need the new one. A read-only cache stops nothing here.
    let _ = replace(&path, &Value::from(cached).to_string());
    Ok(Credential(new.access_token))
}

/// The new file is readable by its owner alone.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(text.as_bytes())?;
    file.persist(path).map(drop).map_err(|error| error.error)
}
