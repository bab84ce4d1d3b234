//! Azure Key Vault. The mock's secret `who` names the token of the request.

use std::{os::unix::fs::PermissionsExt, process::Command};

use dagstack_config::{AzureSecretSource, Config, InMemorySource, Reason::*, Tls};
use serde_json::json;
use server_tests::{Ca, PATIENCE, rotation::resolve};

use crate::{
    machine::Machine,
    mock::{Answer, Mock, Seen, answer},
};

const RESOURCE: &str = "https://vault.azure.net";

fn azure(seen: &Seen) -> Answer {
    let token =
        |name: &str| answer(200, json!({"access_token": format!("canary-{name}"), "expires_on": "32000000000"}));
    let refused = |error: &str| answer(400, json!({"error": error, "error_description": seen.body}));
    let is_for_vaults = seen.field("resource") == RESOURCE || seen.field("scope") == format!("{RESOURCE}/.default");
    match seen.path.as_str() {
        "/tenant/oauth2/v2.0/token" if is_for_vaults => match seen.field("client_assertion").as_str() {
            _ if seen.field("client_secret") == "canary~right/" => token("secret"),
            "canary-jwt" => token("workload"),
            signed if signed.contains('.') => token("certificate"),
            _ => refused("invalid_client"),
        },
        "/msi" if is_for_vaults && seen.header("x-identity-header") == "canary-header" => token("app-service"),
        "/metadata/identity/oauth2/token" if is_for_vaults && seen.header("metadata") == "true" => {
            if seen.field("client_id") == "absent" { refused("invalid_request") } else { token("instance") }
        }
        path if path.starts_with("/secrets/") => vault(seen),
        _ => refused("invalid_request"),
    }
}

fn vault(seen: &Seen) -> Answer {
    let bearer = seen.header("authorization");
    let error = |status, code: &str, inner: Option<&str>| {
        let error = json!({"code": code, "message": format!("you sent {bearer}"), "innererror": inner.map(|code| json!({"code": code}))});
        answer(status, json!({"error": error}))
    };
    let Some(who) = bearer.strip_prefix("Bearer canary-") else {
        let challenge =
            format!("Bearer authorization=\"https://{}/tenant\", resource=\"{RESOURCE}\"", seen.header("host"));
        return error(401, "Unauthorized", None).header("WWW-Authenticate", &challenge);
    };
    let mut parts = seen.path.split('/').skip(2);
    let (name, version) = (parts.next().unwrap(), parts.next().filter(|it| !it.is_empty()).unwrap_or("a1"));
    match name {
        _ if seen.field("api-version").is_empty() => error(400, "BadParameter", None),
        "who" => {
            let id = format!("https://{}/secrets/who/{version}", seen.header("host"));
            answer(200, json!({"value": who, "id": id, "attributes": {"enabled": true, "exp": 1}}))
        }
        "disabled" => error(403, "Forbidden", Some("SecretDisabled")),
        "denied" => error(403, "Forbidden", Some("ForbiddenByRbac")),
        "throttled" => error(429, "Throttled", None).header("Retry-After", "30"),
        "down" => error(503, "ServiceUnavailable", None),
        _ => error(404, "SecretNotFound", None),
    }
}

/// The metadata step leads to the mock, and `az` is a script, so a wrong fall through to either would succeed.
fn machine(handler: fn(&Seen) -> Answer) -> (Mock, Machine) {
    let mock = Mock::start(None, handler);
    let machine = Machine::new(&mock, "azure");
    let printed = json!({"accessToken": "canary-cli", "expires_on": 32e9 as u64});
    let script = format!(
        "#!/bin/sh\n[ \"$2 $6\" = 'get-access-token {RESOURCE}' ] && [ \"$PWD\" = / ] && [ ! -e ~/logged-out ] && echo '{printed}'"
    );
    // A child makes the copy, since a file cannot be run while another test's child still holds it open for writing.
    let (source, program) = (machine.write("az.sh", script), machine.home().join("az"));
    server_tests::output(Command::new("cp").arg(source).arg(&program));
    std::fs::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
    (mock, machine)
}

#[test]
fn we_and_azures_sdk_read_the_mock_alike() {
    let (ca, (plain, mut machine)) = (Ca::generate(), machine(azure));
    let mock = Mock::start(Some(&ca), azure);
    let expected = json!({"who": "fixed a1", "absent": "ResourceNotFoundError", "disabled": "HttpResponseError",
        "denied": "HttpResponseError", "throttled": "HttpResponseError", "down": "HttpResponseError"});
    let names: Vec<_> = expected.as_object().unwrap().keys().collect();
    let arguments = json!({"url": mock.url, "token": "canary-fixed", "ca_file": ca.file, "names": names});
    assert_eq!(machine.ask_sdk("azure", arguments), expected);
    let theirs = mock.take().into_iter().rfind(|seen| seen.path.contains("who")).unwrap();

    let source = AzureSecretSource::new().vault(&mock.url).token("canary-fixed").timeout(PATIENCE);
    let source = source.tls(Tls::new().ca_file(&ca.file));
    assert_eq!(resolve(source.clone(), "azure:who").unwrap(), "fixed");
    let essence = |seen: &Seen| [&seen.method, &seen.path, seen.header("authorization")].map(String::from);
    assert_eq!(essence(&mock.take()[0]), essence(&theirs));
    assert_eq!(resolve(source.clone(), "azure:absent:-default").unwrap(), "default");
    assert!(resolve(source, "azure:disabled:-default").is_err());

    machine.set(&[("AZURE_TOKEN_CREDENTIALS", "dev")]);
    assert_eq!(machine.backend("").resolve("who?version=b2").unwrap().version.unwrap(), "b2");
    machine.fails("disabled", SecretUnresolved, "SecretDisabled");
    machine.fails("db_password", SecretUnresolved, "a Key Vault secret is");
    machine.fails("denied", SecretPermissionDenied, "ForbiddenByRbac: you sent Bearer [MASKED]");
    machine.fails("down", SecretBackendUnavailable, "the server answered 503");
    plain.take();
    machine.fails("throttled", SecretBackendUnavailable, "the requests are throttled");
    assert_eq!(plain.take().len(), 1, "it must not come back before Retry-After");
}

#[test]
fn credentials_are_found_in_azures_order() {
    let (mock, mut machine) = machine(azure);
    let is = |machine: &Machine, who: &str| assert_eq!(machine.read("who").unwrap(), who);
    is(machine.set(&[("AZURE_TOKEN_CREDENTIALS", "dev")]), "cli");
    is(machine.set(&[("AZURE_TOKEN_CREDENTIALS", "ManagedIdentityCredential")]), "instance");
    let endpoint = format!("{}/msi", mock.url);
    machine.set(&[("AZURE_TOKEN_CREDENTIALS", ""), ("AZURE_TENANT_ID", "tenant"), ("AZURE_CLIENT_ID", "app")]);
    is(machine.set(&[("IDENTITY_ENDPOINT", &endpoint), ("IDENTITY_HEADER", "canary-header")]), "app-service");
    let token = machine.write("jwt", "canary-jwt\n");
    is(machine.set(&[("AZURE_FEDERATED_TOKEN_FILE", &token)]), "workload");

    let both = machine.write("both.pem", machine.rsa_identity().concat());
    mock.take();
    is(machine.set(&[("AZURE_CLIENT_CERTIFICATE_PATH", &both)]), "certificate");
    let signed = machine.ask_sdk("verified", json!({"assertion": mock.take()[0].field("client_assertion")}));
    assert_eq!(signed["header"]["x5t"], signed["thumbprint"]);
    assert_eq!(signed["claims"]["aud"], format!("{}/tenant/oauth2/v2.0/token", mock.url));
    is(machine.set(&[("AZURE_CLIENT_SECRET", "canary~right/")]), "secret");
}

#[test]
fn a_machine_with_no_identity_uses_az() {
    let (_mock, mut machine) = machine(|seen| match seen.path.starts_with("/metadata") {
        true => answer(400, json!({"error": "invalid_request", "error_description": "Identity not found"})),
        false => azure(seen),
    });
    assert_eq!(machine.read("who").unwrap(), "cli");
    machine.write("logged-out", "");
    machine.denies("try `az login`");
    machine.set(&[("AZURE_TOKEN_CREDENTIALS", "prod")]).denies("no Azure credentials were found");
}

#[test]
fn a_place_that_is_set_up_and_fails_never_leads_to_the_next() {
    let app = [("AZURE_TENANT_ID", "tenant"), ("AZURE_CLIENT_ID", "app")];
    for (variable, mentions) in [
        ("AZURE_CLIENT_SECRET", "invalid_client"),
        ("AZURE_CLIENT_CERTIFICATE_PATH", "does not exist"),
        ("AZURE_FEDERATED_TOKEN_FILE", "does not exist"),
        ("AZURE_PASSWORD", "not supported"),
        ("MSI_ENDPOINT", "not supported"),
        ("AZURE_TOKEN_CREDENTIALS", "not supported"),
    ] {
        machine(azure).1.set(&app).set(&[(variable, "canary/wrong")]).denies(mentions);
    }
    machine(azure).1.set(&[("AZURE_CLIENT_SECRET", "canary")]).denies("AZURE_TENANT_ID is not set");
    machine(azure).1.set(&[("AZURE_CLIENT_ID", "absent")]).denies("the managed identity");
    machine(|_| answer(503, "")).1.fails("who", SecretBackendUnavailable, "the managed identity");
}

#[test]
fn a_metadata_service_that_should_be_there_and_is_silent_does_not_lead_to_az() {
    let (_mock, mut machine) = machine(azure);
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    machine.set(&[("AZURE_POD_IDENTITY_AUTHORITY_HOST", &format!("http://{}", silent.local_addr().unwrap()))]);
    let source = "azure#vault=http://127.0.0.1:1&timeout=200ms";
    let backend = dagstack_remote::named_secret_source(source, &machine.variables).unwrap();
    server_tests::rotation::assert_fails(backend.resolve("who"), SecretBackendUnavailable, "the managed identity");
}

#[test]
fn a_source_finds_its_credentials_in_the_variables_of_the_load() {
    let (mock, mut machine) = machine(azure);
    machine.set(&[("AZURE_TENANT_ID", "tenant"), ("AZURE_CLIENT_ID", "app")]);
    let file = machine.write(".env", "AZURE_CLIENT_SECRET=canary~right/");
    let builder = Config::builder().source(InMemorySource::new(json!({"who": "${secret:azure:who}"})));
    let builder = builder.secret_source(AzureSecretSource::new().vault(&mock.url).timeout(PATIENCE));
    let config = builder.env(machine.variables.clone()).env_file(file).load().unwrap();
    assert_eq!(config.get_string("who").unwrap(), "secret");
}

#[test]
fn credentials_go_in_clear_only_to_loopback() {
    let (mock, mut machine) = machine(azure);
    // It is no loopback address, yet it leads only to the mock.
    let url = mock.url.replace("127.0.0.1", "0.0.0.0");
    let refusal = dagstack_remote::named_secret_source(&format!("azure#vault={url}"), &machine.variables).unwrap_err();
    assert!(refusal.to_string().contains("vault must use https"), "{refusal}");
    machine.set(&[("AZURE_TENANT_ID", "tenant"), ("AZURE_CLIENT_ID", "app"), ("AZURE_CLIENT_SECRET", "canary~right/")]);
    let refusal = machine.set(&[("AZURE_AUTHORITY_HOST", &url)]).read("who").unwrap_err();
    assert!(refusal.to_string().contains("AZURE_AUTHORITY_HOST must use https"), "{refusal}");
    assert!(mock.take().is_empty());
}
