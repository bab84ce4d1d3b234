//! The credentials that ECS, EKS Pod Identity and EC2 serve on the local link.

use dagstack_engine::source::{Credential, Failure, Outcome};

use super::{credentials::keys_in, settings::Settings, signature::Keys};
use crate::{
    cloud::{Client, Grant, Refusal, Variables, address, during, read_named},
    net::{Endpoint, Reply, Request, escape},
};

const RELATIVE_URI: &str = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI";
const FULL_URI: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
const TOKEN_FILE: &str = "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE";
/// The agents of ECS and of EKS.
const AGENTS: [&str; 3] = ["http://169.254.170.2", "http://169.254.170.23", "http://[fd00:ec2::23]"];
const ROLES: &str = "/latest/meta-data/iam/security-credentials/";

pub enum Lack {
    /// This is no instance, or it has no role.
    Absent(String),
    Failed(Failure),
}

pub fn is_in_container(variables: &Variables) -> bool {
    variables.get(RELATIVE_URI).or(variables.get(FULL_URI)).is_some()
}

pub fn container(Settings { variables, client, .. }: &Settings) -> Outcome<Grant<Keys>> {
    let endpoint = container_endpoint(variables)?;
    let token = match variables.get(TOKEN_FILE) {
        Some(path) => Some(Credential(read_named(path, TOKEN_FILE)?)),
        None => variables.get("AWS_CONTAINER_AUTHORIZATION_TOKEN").map(Credential::new),
    };
    let http = client.direct(&endpoint)?;
    let request = Request::get(endpoint, client.timeout).credential("Authorization", "", token.as_ref());
    keys_in(&Client::send(&http, &request).map_err(Refusal::of_login)?.bytes()?)
}

fn container_endpoint(variables: &Variables) -> Outcome<Endpoint> {
    let endpoint = match (variables.get(RELATIVE_URI), variables.get(FULL_URI)) {
        (Some(path), _) => address(&format!("{}/{}", AGENTS[0], path.trim_start_matches('/')), RELATIVE_URI)?,
        (None, Some(url)) => address(url, FULL_URI)?,
        (None, None) => return Err(Failure::Denied(format!("neither {RELATIVE_URI} nor {FULL_URI} is set"))),
    };
    let is_agent = AGENTS.contains(&endpoint.origin.strip_suffix(":80").unwrap_or(&endpoint.origin));
    if endpoint.is_secure || endpoint.is_loopback() || is_agent {
        return Ok(endpoint);
    }
    Err(Failure::Denied(format!("{FULL_URI} must be https, or name this machine or the agent of ECS or EKS")))
}

pub fn instance(settings: &Settings) -> Result<Grant<Keys>, Lack> {
    if settings.variables.is_true("AWS_EC2_METADATA_DISABLED") {
        return Err(Lack::Absent("AWS_EC2_METADATA_DISABLED switches the instance's metadata off".into()));
    }
    let failed = |failure| Lack::Failed(during("the instance's metadata", failure));
    let is_ipv6 = settings.get("ec2_metadata_service_endpoint_mode").is_some_and(|it| it.eq_ignore_ascii_case("ipv6"));
    let usual = if is_ipv6 { "http://[fd00:ec2::254]" } else { "http://169.254.169.254" };
    let base =
        address(settings.get("ec2_metadata_service_endpoint").unwrap_or(usual), "its endpoint").map_err(failed)?;
    let http = settings.client.direct(&base).map_err(failed)?;
    let text = |reply: Reply| Ok(String::from_utf8_lossy(&reply.bytes().map_err(failed)?).trim().to_owned());
    let lack = |refusal: Refusal| match refusal.status {
        0 => Lack::Absent("the instance's metadata service did not answer".into()),
        404 => Lack::Absent("the instance has no role".into()),
        _ => failed(refusal.of_login()),
    };

    let probe_timeout = settings.client.probe_timeout(settings.get("ec2_metadata_service_endpoint"));
    let session = Request::get(base.at("/latest/api/token", ""), probe_timeout).method("PUT");
    let session = session.body("text/plain", String::new()).header("X-aws-ec2-metadata-token-ttl-seconds", "300");
    // The first version of the service needs no token, and a container may be one hop too far to get one.
    let allows_v1 = !settings.is_on("ec2_metadata_v1_disabled");
    let token = match Client::send(&http, &session) {
        Ok(reply) => Some(Credential(text(reply)?)),
        Err(refusal) if allows_v1 && (matches!(refusal.status, 403..=405) || refusal.failure.is_silence()) => None,
        Err(refusal) => return Err(lack(refusal)),
    };
    let timeout = if token.is_some() { settings.client.timeout } else { probe_timeout };
    let get = |path: &str| {
        let request =
            Request::get(base.at(path, ""), timeout).credential("X-aws-ec2-metadata-token", "", token.as_ref());
        text(Client::send(&http, &request).map_err(lack)?)
    };
    let role = get(ROLES)?;
    keys_in(get(&format!("{ROLES}{}", escape(&role)))?.as_bytes()).map_err(failed)
}

#[cfg(test)]
mod tests {
    use super::{super::settings::VARIABLES, *};

    #[test]
    fn a_containers_token_travels_in_clear_only_on_this_machine_or_to_an_agent() {
        let origin =
            |name, value| container_endpoint(&Variables::copy(VARIABLES, &[(name, value)])).map(|it| it.origin);
        for url in ["https://a.test/x", "http://127.0.0.1:1/x", "http://169.254.170.23/v1/credentials"] {
            assert!(origin(FULL_URI, url).is_ok(), "{url}");
        }
        assert!(origin(FULL_URI, "http://a.test/x").is_err());
        assert_eq!(origin(RELATIVE_URI, ".a.test/x").unwrap(), AGENTS[0]);
    }
}
