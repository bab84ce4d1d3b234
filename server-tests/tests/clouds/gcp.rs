//! Google Secret Manager. The mock's secret `who` names the token and the projects of the request.

use base64::{Engine, prelude::BASE64_STANDARD};
use dagstack_config::{GcpSecretSource, Reason::*};
use serde_json::{Value, json};
use server_tests::{
    PATIENCE,
    rotation::{resolve, revision, with_password},
    with,
};

use crate::{
    machine::Machine,
    mock::{Answer, Mock, Seen, answer},
};

/// The standard check value of CRC-32C, which is that of `123456789`.
const CHECK: u32 = 0xe306_9283;

fn google(seen: &Seen) -> Answer {
    let bearer = seen.header("authorization").strip_prefix("Bearer ").unwrap_or_default();
    let error = |code: u16, status: &str| {
        answer(code, json!({"error": {"code": code, "message": format!("you sent {bearer}"), "status": status}}))
    };
    let token = |name: &str| answer(200, json!({"access_token": format!("canary-{name}"), "expires_in": 3599}));
    let metadata = |reply: Answer| match seen.header("metadata-flavor") {
        "Google" => reply.header("Metadata-Flavor", "Google"),
        _ => answer(403, ""),
    };
    match (seen.path.as_str(), seen.field("grant_type").rsplit(':').next().unwrap()) {
        ("/computeMetadata/v1/project/project-id", _) => return metadata(answer(200, "hosting")),
        ("/computeMetadata/v1/instance/service-accounts/default/token", _) => return metadata(token("metadata")),
        ("/subject", _) => return answer(200, json!({"value": seen.header("x-key")})),
        ("/token", "jwt-bearer") => return token("account"),
        ("/token", "refresh_token") if seen.field("refresh_token") == "canary/refresh" => return token("user"),
        ("/token", "token-exchange") => return token(&seen.field("subject_token")),
        ("/token", _) => return answer(400, json!({"error": "invalid_grant", "error_description": seen.body})),
        ("/impersonate", _) => {
            return answer(
                200,
                json!({"accessToken": format!("{bearer}-as-app"), "expireTime": "2999-01-01T00:00:00Z"}),
            );
        }
        _ => {}
    }
    let Some(who) = bearer.strip_prefix("canary-") else { return error(401, "UNAUTHENTICATED") };
    let name = seen.path.strip_prefix("/v1/").and_then(|path| path.strip_suffix(":access")).unwrap();
    let secret = |data: &str, sum: Option<u32>| {
        let payload = json!({"data": BASE64_STANDARD.encode(data), "dataCrc32c": sum.map(|sum| sum.to_string())});
        answer(200, json!({"name": name.replace("latest", "7"), "payload": payload}))
    };
    match name.rsplit('/').nth(2).unwrap() {
        "who" => secret(
            format!("{who} {} {}", name.split('/').nth(1).unwrap(), seen.header("x-goog-user-project")).trim(),
            None,
        ),
        "name" => secret(name, None),
        "digits" => secret("123456789", Some(CHECK)),
        "damaged" => secret("123456780", Some(CHECK)),
        "disabled" => error(400, "FAILED_PRECONDITION"),
        "denied" => error(403, "PERMISSION_DENIED"),
        "throttled" => error(429, "RESOURCE_EXHAUSTED"),
        "down" => error(503, "UNAVAILABLE"),
        _ => error(404, "NOT_FOUND"),
    }
}

fn machine() -> (Mock, Machine) {
    let mock = Mock::start(None, google);
    let mut machine = Machine::new(&mock, "gcp");
    // The metadata step leads to the mock, where a wrong fall through to it would succeed.
    machine.set(&[("NO_GCE_CHECK", "")]);
    (mock, machine)
}

fn user(mock: &Mock, refresh_token: &str) -> Value {
    json!({"type": "authorized_user", "client_id": "c", "client_secret": "canary-client", "refresh_token": refresh_token,
        "token_uri": format!("{}/token", mock.url), "quota_project_id": "paying"})
}

fn external(mock: &Mock, source: Value) -> Value {
    json!({"type": "external_account", "audience": "pool", "subject_token_type": "jwt", "credential_source": source,
        "token_url": format!("{}/token", mock.url)})
}

fn name_file(machine: &mut Machine, file: impl ToString) -> &Machine {
    let path = machine.write("credentials.json", file);
    machine.set(&[("GOOGLE_APPLICATION_CREDENTIALS", &path)])
}

#[test]
fn we_and_googles_sdk_read_the_mock_alike() {
    let (mock, machine) = machine();
    let expected = json!({"digits": format!("123456789 7 {CHECK}"), "absent": "NotFound", "disabled": "BadRequest",
        "denied": "Forbidden", "throttled": "TooManyRequests", "down": "ServiceUnavailable"});
    let names: Vec<_> = expected.as_object().unwrap().keys().collect();
    assert_eq!(machine.ask_sdk("google", json!({"url": mock.url, "token": "canary-fixed", "names": names})), expected);
    let theirs = mock.take().into_iter().find(|seen| seen.path.contains("digits")).unwrap();

    let source = GcpSecretSource::new().endpoint(&mock.url).token("canary-fixed").project("shop").timeout(PATIENCE);
    assert_eq!(resolve(source.clone(), "gcp:digits").unwrap(), "123456789");
    let essence = |seen: &Seen| [&seen.method, &seen.path, seen.header("authorization")].map(String::from);
    assert_eq!(essence(&mock.take()[0]), essence(&theirs));
    for (reference, expected) in [
        ("absent:-default", "default"),
        ("other/name?version=3", "projects/other/secrets/name/versions/3"),
        ("projects/p/locations/l/secrets/name/versions/v", "projects/p/locations/l/secrets/name/versions/v"),
    ] {
        assert_eq!(resolve(source.clone(), &format!("gcp:{reference}")).unwrap(), expected);
    }
    assert_eq!(revision(&with_password(source.clone(), "gcp:digits").load().unwrap()), "digits=7");
    assert_eq!(machine.backend("").resolve("digits").unwrap().version.unwrap(), "7");
    assert!(resolve(source, "gcp:disabled:-default").is_err());
    machine.fails("disabled", SecretUnresolved, "FAILED_PRECONDITION");
    machine.fails("../name", SecretUnresolved, "a Google secret is");
    machine.fails("denied", SecretPermissionDenied, "you sent [MASKED]");
    machine.fails("throttled", SecretBackendUnavailable, "the requests are throttled");
    machine.fails("down", SecretBackendUnavailable, "the server answered 503");
    machine.fails("damaged", SecretBackendUnavailable, "checksum");
}

#[test]
fn credentials_are_found_in_googles_order() {
    let (mock, mut machine) = machine();
    assert_eq!(machine.read("who").unwrap(), "metadata hosting");
    machine.write(".config/gcloud/application_default_credentials.json", user(&mock, "canary/refresh"));
    machine.fails("who", SecretBackendUnavailable, "no Google project is known");
    machine.write(".config/gcloud/active_config", "work\n");
    machine.write(".config/gcloud/configurations/config_work", "[core]\naccount = a\nproject = laptop\n");
    assert_eq!(machine.read("who").unwrap(), "user laptop paying");

    let [key, _] = machine.rsa_identity();
    let account = json!({"type": "service_account", "project_id": "own", "private_key": key, "private_key_id": "k1",
        "client_email": "app@example.test", "token_uri": format!("{}/token", mock.url)});
    mock.take();
    assert_eq!(name_file(&mut machine, account).read("who").unwrap(), "account own");
    let signed = machine.ask_sdk("verified", json!({"assertion": mock.take()[0].field("assertion")}));
    assert_eq!([&signed["header"]["kid"], &signed["claims"]["iss"]], ["k1", "app@example.test"]);
    assert_eq!(machine.set(&[("GOOGLE_CLOUD_PROJECT", "named")]).read("who").unwrap(), "account named");

    let as_app = json!({"service_account_impersonation_url": format!("{}/impersonate", mock.url)});
    let from_file = external(&mock, json!({"file": machine.write("jwt", "pod\n")}));
    let format = json!({"type": "json", "subject_token_field_name": "value"});
    let from_url = json!({"url": format!("{}/subject", mock.url), "headers": {"X-Key": "runner"}, "format": format});
    let impersonated =
        json!({"type": "impersonated_service_account", "source_credentials": user(&mock, "canary/refresh")});
    for (file, who) in [
        (from_file.clone(), "pod named"),
        (with(from_file, as_app.clone()), "pod-as-app named"),
        (external(&mock, from_url), "runner named"),
        (with(impersonated, as_app), "user-as-app named"),
    ] {
        assert_eq!(name_file(&mut machine, file).read("who").unwrap(), who);
    }
}

#[test]
fn a_file_that_cannot_be_used_never_leads_to_the_metadata_server() {
    let (mock, mut machine) = machine();
    machine.set(&[("NO_GCE_CHECK", "true")]).denies("no Google credentials were found");
    machine
        .set(&[("NO_GCE_CHECK", ""), ("GOOGLE_APPLICATION_CREDENTIALS", "{\"canary\": 1}")])
        .denies("does not exist");
    let bad_key =
        json!({"type": "service_account", "client_email": "e", "private_key": "canary", "token_uri": mock.url});
    for (file, mentions) in [
        (json!("canary"), "it has no type"),
        (json!({"type": "gdch_service_account"}), "not supported"),
        (bad_key, "not an unencrypted RSA key"),
        (user(&mock, "canary/revoked"), "invalid_grant"),
        (external(&mock, json!({"executable": {"command": "true"}})), "not supported"),
        (external(&mock, json!({"environment_id": "aws1", "url": mock.url})), "not supported"),
    ] {
        name_file(&mut machine, file).denies(mentions);
    }
    assert!(mock.take().iter().all(|seen| seen.path == "/token"));
}

#[test]
fn credentials_go_in_clear_only_to_loopback() {
    let (mock, mut machine) = machine();
    // It is no loopback address, yet it leads only to the mock.
    let url = mock.url.replace("127.0.0.1", "0.0.0.0");
    let refusal = dagstack_remote::named_secret_source(&format!("gcp#endpoint={url}"), &machine.variables).unwrap_err();
    assert!(refusal.to_string().contains("endpoint must use https"), "{refusal}");
    machine.set(&[("GOOGLE_CLOUD_PROJECT", "shop")]);
    let file = user(&mock, "canary-refresh").to_string().replace(&mock.url, &url);
    let refusal = name_file(&mut machine, file).read("who").unwrap_err();
    assert!(refusal.to_string().contains("token URL must use https"), "{refusal}");
    assert!(mock.take().is_empty());
}
