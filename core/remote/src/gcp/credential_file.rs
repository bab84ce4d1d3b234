//! Trades each type of credentials file for an access token.

use dagstack_engine::source::{Credential, Failure, Outcome};
use serde_json::{Value, json};

use crate::{
    cloud::{
        Client, Grant, Refusal, address,
        oauth::{self, Token},
        parse_time, read_named, secure_address,
    },
    net::{Request, malformed},
};

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const TOKEN_URL: &str = "https://oauth2.googleapis.com/token";
const IMPERSONATION_URL: &str = "service_account_impersonation_url";

pub fn token(client: &Client, file: &Value) -> Outcome<Token> {
    if file["universe_domain"].as_str().is_some_and(|domain| domain != "googleapis.com") {
        return Err(unsupported("a universe_domain other than googleapis.com"));
    }
    let token_url = file["token_uri"].as_str().unwrap_or(TOKEN_URL);
    match field(file, "type")? {
        "service_account" => {
            let header = file["private_key_id"].as_str().map_or(json!({}), |id| json!({"kid": id}));
            let claims = json!({"iss": field(file, "client_email")?, "scope": SCOPE, "aud": TOKEN_URL});
            let assertion = oauth::assertion(header, claims, field(file, "private_key")?)?;
            let grant = [("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer")];
            post(client, token_url, &grant, &[("assertion", &assertion)])
        }
        "authorized_user" => {
            let grant = [("grant_type", "refresh_token"), ("client_id", field(file, "client_id")?)];
            let secrets =
                [("client_secret", field(file, "client_secret")?), ("refresh_token", field(file, "refresh_token")?)];
            post(client, token_url, &grant, &secrets)
        }
        "impersonated_service_account" => impersonate(client, file, &token(client, &file["source_credentials"])?),
        "external_account" if file[IMPERSONATION_URL].is_string() => {
            impersonate(client, file, &exchange(client, file)?)
        }
        "external_account" => exchange(client, file),
        _ => Err(unsupported(
            "a type other than service_account, authorized_user, impersonated_service_account and external_account",
        )),
    }
}

fn field<'a>(file: &'a Value, name: &str) -> Outcome<&'a str> {
    file[name].as_str().ok_or_else(|| Failure::Denied(format!("it has no {name}")))
}

fn unsupported(what: &str) -> Failure {
    Failure::Denied(format!("it has {what}, which is not supported"))
}

fn post(client: &Client, url: &str, fields: &[(&str, &str)], secrets: &[(&str, &str)]) -> Outcome<Token> {
    let endpoint = secure_address(url, "its token URL")?;
    oauth::request_token(&*client.pool(&endpoint)?, &Request::form(endpoint, fields, secrets, client.timeout))
}

fn impersonate(client: &Client, file: &Value, own: &Token) -> Outcome<Token> {
    let endpoint = secure_address(field(file, IMPERSONATION_URL)?, IMPERSONATION_URL)?;
    let (http, body) = (client.pool(&endpoint)?, json!({"scope": [SCOPE], "delegates": file["delegates"]}));
    let request =
        Request::post(endpoint, &body, client.timeout).credential("Authorization", "Bearer ", Some(&own.credentials));
    let reply: Value = Client::send(&http, &request).map_err(Refusal::of_login)?.json()?;
    let ends_at = Some(reply["expireTime"].as_str().and_then(parse_time).ok_or_else(malformed)?);
    Ok(Grant { ends_at, ..oauth::token_in(&reply, "accessToken")? })
}

/// Workload identity federation.
fn exchange(client: &Client, file: &Value) -> Outcome<Token> {
    if !file["client_id"].is_null() {
        return Err(unsupported("a client_id for the token exchange"));
    }
    let mut fields = vec![
        ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
        ("requested_token_type", "urn:ietf:params:oauth:token-type:access_token"),
        ("scope", SCOPE),
        ("audience", field(file, "audience")?),
        ("subject_token_type", field(file, "subject_token_type")?),
    ];
    let options = file["workforce_pool_user_project"].as_str().map(|it| json!({"userProject": it}).to_string());
    fields.extend(options.as_deref().map(|options| ("options", options)));
    let subject = subject_token(client, &file["credential_source"])?;
    post(client, field(file, "token_url")?, &fields, &[("subject_token", subject.trim())])
}

fn subject_token(client: &Client, source: &Value) -> Outcome<String> {
    let text = match (source["file"].as_str(), source["url"].as_str()) {
        (Some(path), _) => read_named(path, "credential_source")?,
        // With an `environment_id`, the URL leads to AWS credentials and not to a token.
        (None, Some(url)) if source["environment_id"].is_null() => {
            let endpoint = address(url, "credential_source")?;
            let http = if endpoint.is_secure { client.own_pool(&endpoint) } else { client.direct(&endpoint) }?;
            let mut request = Request::get(endpoint, client.timeout);
            for (name, value) in source["headers"].as_object().into_iter().flatten() {
                request = request.credential(name, "", value.as_str().map(Credential::new).as_ref());
            }
            String::from_utf8_lossy(&Client::send(&http, &request).map_err(Refusal::of_login)?.bytes()?).into()
        }
        _ => return Err(unsupported("a credential_source other than a file or a URL")),
    };
    if source["format"]["type"] != "json" {
        return Ok(text);
    }
    let name = field(&source["format"], "subject_token_field_name")?;
    let token = serde_json::from_str::<Value>(&text).ok().and_then(|json| Some(json[name].as_str()?.into()));
    token.ok_or_else(|| Failure::Denied(format!("its credential_source gave no JSON with {name}")))
}
