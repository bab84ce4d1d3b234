//! Assumes a role.

use std::time::UNIX_EPOCH;

use dagstack_engine::source::Outcome;

use super::{
    credentials::lasting,
    settings::{Service, Settings},
    signature::{Keys, Signed},
};
use crate::{
    cloud::{Client, Grant, Refusal, during, element, form, parse_time},
    net::{Endpoint, Request, malformed},
};

const STS: Service = Service { name: "sts", id: "sts" };

#[derive(Default)]
pub struct Role<'a> {
    pub arn: &'a str,
    pub session_name: Option<&'a str>,
    pub external_id: Option<&'a str>,
    pub seconds: Option<&'a str>,
}

pub fn assume(settings: &Settings, role: &Role<'_>, keys: &Keys) -> Outcome<Grant<Keys>> {
    call(settings, role, "AssumeRole", |endpoint, region, fields| {
        let external_id = role.external_id.map(|id| ("ExternalId", id));
        let body = &form(&[fields, external_id.as_slice()].concat());
        let content_type = "application/x-www-form-urlencoded";
        Signed { endpoint, region, service: STS.name, content_type, target: None, body }
            .request(keys, settings.client.timeout)
    })
}

pub fn assume_with_token(settings: &Settings, role: &Role<'_>, token: &str) -> Outcome<Grant<Keys>> {
    call(settings, role, "AssumeRoleWithWebIdentity", |endpoint, _, fields| {
        Request::form(endpoint.clone(), fields, &[("WebIdentityToken", token.trim())], settings.client.timeout)
    })
}

fn call(
    settings: &Settings,
    role: &Role<'_>,
    action: &str,
    request: impl FnOnce(&Endpoint, &str, &[(&str, &str)]) -> Request,
) -> Outcome<Grant<Keys>> {
    let region = settings.region().unwrap_or("us-east-1");
    let endpoint = settings.endpoint(STS, region)?;
    let own_name = format!("dagstack-config-{}", UNIX_EPOCH.elapsed().unwrap_or_default().as_secs());
    let name = role.session_name.unwrap_or(&own_name);
    let mut fields =
        vec![("Action", action), ("Version", "2011-06-15"), ("RoleArn", role.arn), ("RoleSessionName", name)];
    fields.extend(role.seconds.map(|seconds| ("DurationSeconds", seconds)));
    let http = settings.client.pool(&endpoint)?;
    let reply = Client::send(&http, &request(&endpoint, region, &fields)).map_err(Refusal::of_login);
    let keys = reply.and_then(|reply| keys_in(&String::from_utf8_lossy(&reply.bytes()?)).ok_or_else(malformed));
    keys.map_err(|failure| during(&format!("cannot assume the role {}", role.arn), failure))
}

fn keys_in(xml: &str) -> Option<Grant<Keys>> {
    let credentials = element(xml, "Credentials")?;
    let field = |name| element(credentials, name);
    let ends_at = Some(parse_time(field("Expiration")?)?);
    Some(Grant { ends_at, ..lasting(field("AccessKeyId")?, field("SecretAccessKey")?, field("SessionToken")) })
}
