//! AWS's credential chain and signatures. The mock's secret `who` is the id of the key that asked for it.

use std::{
    fs,
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
};

use dagstack_config::{AwsSecretSource, Config, InMemorySource, Reason::*};
use serde_json::{Value, json};

use crate::{
    machine::{Machine, read},
    mock::{Answer, Mock, Seen, answer},
};

const FUTURE: &str = "2999-01-01T00:00:00Z";
const PAST: &str = "2000-01-01T00:00:00Z";
/// The SHA-1 of `corp`.
const SSO_CACHE: &str = ".aws/sso/cache/ee0bfd2552fbd840c02cc48b6e823320543c450f.json";

fn key_id(seen: &Seen) -> &str {
    seen.header("authorization").split_once("Credential=").unwrap_or_default().1.split('/').next().unwrap()
}

fn keys(id: &str, end: &str) -> Value {
    json!({"AccessKeyId": id, "SecretAccessKey": "canary-secret", "Token": "canary/session+", "Expiration": end})
}

fn aws(seen: &Seen) -> Answer {
    let refuse = |status, name: &str| {
        answer(status, json!({"__type": name, "message": format!("{:?}", seen.headers.get("x-amz-security-token"))}))
    };
    let has_session = seen.header("x-aws-ec2-metadata-token") == "canary-imds";
    match (seen.method.as_str(), seen.path.as_str()) {
        ("PUT", "/latest/api/token") => answer(200, "canary-imds"),
        (_, "/latest/meta-data/iam/security-credentials/") if has_session => answer(200, "app"),
        (_, "/latest/meta-data/iam/security-credentials/app") if has_session => answer(200, keys("instance", FUTURE)),
        (_, "/agent") if seen.header("authorization") == "canary-pod" => answer(200, keys("container", FUTURE)),
        (_, "/token") if seen.json()["refreshToken"] == "canary-refresh" => {
            answer(200, json!({"accessToken": "canary-sso", "expiresIn": 3600, "refreshToken": "canary-next"}))
        }
        (_, "/federation/credentials") if seen.header("x-amz-sso_bearer_token") == "canary-sso" => {
            let id = format!("sso-{}-{}", seen.field("account_id"), seen.field("role_name"));
            let keys =
                json!({"accessKeyId": id, "secretAccessKey": "s", "sessionToken": "t", "expiration": 32e12 as u64});
            answer(200, json!({"roleCredentials": keys}))
        }
        _ if seen.field("RoleArn") == "forbidden" => {
            answer(403, format!("<Error><Code>AccessDenied</Code><Message>{}</Message></Error>", seen.body))
        }
        _ if seen.field("Action").starts_with("AssumeRole") => {
            let by = format!("{}{}", key_id(seen), seen.field("WebIdentityToken"));
            let id = format!("<AccessKeyId>{}({by}{})</AccessKeyId>", seen.field("RoleArn"), seen.field("ExternalId"));
            let rest = "<SecretAccessKey>canary-secret</SecretAccessKey><SessionToken>canary/session+</SessionToken>";
            answer(200, format!("<R><Credentials>{id}{rest}<Expiration>{FUTURE}</Expiration></Credentials></R>"))
        }
        _ if key_id(seen) == "expired" => refuse(400, "ExpiredTokenException"),
        _ => match seen.json()["SecretId"].as_str() {
            Some("denied") => refuse(400, "com.amazon.coral.service#AccessDeniedException"),
            Some("throttled") => refuse(400, "ThrottlingException"),
            Some("down") => refuse(500, "InternalServiceError"),
            Some("lost") => answer(404, "a gateway's own page"),
            Some(_) => answer(200, json!({"SecretString": key_id(seen)})),
            None => answer(401, json!({"message": format!("you sent {}", seen.header("authorization"))})),
        },
    }
}

fn machine() -> (Mock, Machine) {
    let mock = Mock::start(None, aws);
    let mut machine = Machine::new(&mock, "aws");
    // The metadata step leads to the mock, where a wrong fall through to it would succeed.
    machine.set(&[("AWS_EC2_METADATA_DISABLED", "")]);
    (mock, machine)
}

fn pair(id: &str) -> String {
    format!("aws_access_key_id = {id}\r\naws_secret_access_key = canary-secret\r\n")
}

#[test]
fn each_place_comes_before_those_that_botocore_puts_after_it() {
    let (mock, mut machine) = machine();
    let is = |machine: &Machine, id: &str| assert_eq!(machine.read("who").unwrap(), id);
    is(&machine, "instance");
    let (agent, token) = (format!("{}/agent", mock.url), machine.write("pod", "canary-pod\n"));
    machine.set(&[("AWS_CONTAINER_CREDENTIALS_FULL_URI", &agent), ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", &token)]);
    is(&machine, "container");
    let config = format!("\u{feff}# mine\n[default]\ns3 =\n  aws_access_key_id = nested\n{}", pair("config"));
    machine.write(".aws/config", &config);
    is(&machine, "config");
    machine.write(".aws/config", format!("{config}credential_process = echo '{}'\n", keys("process", FUTURE)));
    is(&machine, "process");
    machine.write(".aws/credentials", format!("[default]\n{}[work]\n{}", pair("file"), pair("work")));
    is(&machine, "file");
    is(machine.set(&[("AWS_PROFILE", "work")]), "work");
    let token = machine.write("jwt", "jwt\n");
    is(machine.set(&[("AWS_WEB_IDENTITY_TOKEN_FILE", &token), ("AWS_ROLE_ARN", "pod")]), "pod(jwt)");
    is(machine.set(&[("AWS_ACCESS_KEY_ID", "variable"), ("AWS_SECRET_ACCESS_KEY", "canary")]), "variable");
    assert_eq!(read(&machine.backend("profile=work"), "who").unwrap(), "work");
    assert_eq!(read(&machine.backend("access_key_id=given&secret_access_key=s"), "who").unwrap(), "given");
}

#[test]
fn a_profile_assumes_a_chain_of_roles() {
    let (_mock, mut machine) = machine();
    let own = format!("[profile own]\nrole_arn = own\nsource_profile = own\n{}", pair("key"));
    let outer = "[profile \"outer\"]\nrole_arn = outer\nsource_profile = inner\nexternal_id = +id\n";
    machine.write(
        ".aws/config",
        format!("{own}{outer}[profile inner]\nrole_arn=inner\ncredential_source=Ec2InstanceMetadata"),
    );
    assert_eq!(machine.set(&[("AWS_PROFILE", "own")]).read("who").unwrap(), "own(key)");
    assert_eq!(machine.set(&[("AWS_PROFILE", "outer")]).read("who").unwrap(), "outer(inner(instance)+id)");
}

#[test]
fn an_sso_session_is_refreshed_and_saved_for_the_other_tools() {
    let (mock, machine) = machine();
    let profile = "[default]\nsso_session = corp\nsso_account_id = 12\nsso_role_name = dev\n";
    machine.write(".aws/config", format!("{profile}[sso-session corp]\nsso_region = eu-west-1\n"));
    machine.denies("aws sso login");
    let session = json!({"accessToken": "old", "expiresAt": PAST, "clientId": "c", "clientSecret": "canary-client",
        "refreshToken": "canary-refresh", "startUrl": "kept"});
    let path = machine.write(SSO_CACHE, session);
    assert_eq!([machine.read("who").unwrap(), machine.read("who").unwrap()], ["sso-12-dev"; 2]);
    assert_eq!(mock.take().iter().filter(|seen| seen.path == "/token").count(), 1);
    let saved: Value = serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap();
    assert_eq!([&saved["refreshToken"], &saved["startUrl"]], ["canary-next", "kept"]);
}

#[test]
fn a_place_that_is_set_up_and_fails_never_leads_to_the_next() {
    let token = "web_identity_token_file = ~/jwt";
    for (config, mentions) in [
        ("role_arn = r\nsource_profile = default\nmfa_serial = m", "mfa_serial, which is not supported"),
        ("login_session = s", "login_session, which is not supported"),
        ("role_arn = r\nsource_profile = default", "leads back to itself"),
        ("role_arn = r\nsource_profile = absent", "absent does not exist"),
        ("role_arn = r", "needs either source_profile"),
        (&format!("role_arn = forbidden\n{token}"), "cannot assume the role forbidden: the server answered 403"),
        ("aws_secret_access_key = canary", "has no aws_access_key_id"),
        ("credential_process = echo canary; exit 3", "exit status: 3"),
        ("credential_process = echo canary", "no JSON with AccessKeyId"),
        ("sso_start_url = u", "has no sso_region"),
        ("canary", "config:2: expected"),
    ] {
        let (mock, machine) = machine();
        machine.write("jwt", "canary/jwt");
        machine.write(".aws/config", format!("[default]\n{config}\n"));
        machine.denies(mentions);
        assert!(mock.take().iter().all(|seen| !seen.path.starts_with("/latest")), "{config}");
    }
    for (variable, mentions) in [
        ("AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID is not set"),
        ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE names does not exist"),
    ] {
        machine().1.set(&[(variable, "canary")]).denies(mentions);
    }
    machine().1.set(&[("AWS_PROFILE", "typo")]).denies("typo does not exist");
    let (mock, mut machine) = machine();
    let agent = format!("{}/agent", mock.url);
    machine.set(&[("AWS_CONTAINER_CREDENTIALS_FULL_URI", &agent), ("AWS_CONTAINER_AUTHORIZATION_TOKEN", "canary-old")]);
    machine.denies("the container's credentials: the server answered 401: you sent [MASKED]");
}

#[test]
fn with_the_metadata_switched_off_no_request_is_made() {
    let (mock, mut machine) = machine();
    machine.set(&[("AWS_EC2_METADATA_DISABLED", "True")]).denies("no AWS credentials were found");
    assert!(mock.take().is_empty());
}

#[test]
fn new_credentials_come_from_the_same_place() {
    let (_mock, machine) = machine();
    let give = |id, end| machine.write("keys", format!("{}\n", keys(id, end)));
    machine.write(".aws/config", "[default]\ncredential_process = read -r keys < ~/keys && echo \"$keys\"");
    let backend = machine.backend("");
    give("first", PAST);
    assert_eq!(read(&backend, "who").unwrap(), "first");
    give("expired", FUTURE);
    assert_eq!(read(&backend, "who").unwrap_err().reason(), SecretPermissionDenied);
    give("second", FUTURE);
    assert_eq!(read(&backend, "who").unwrap(), "second");
    give("third", PAST);
    assert_eq!(read(&backend, "who").unwrap(), "second");

    let backend = machine.backend("");
    assert_eq!(read(&backend, "who").unwrap(), "third");
    machine.write(".aws/config", "");
    assert!(read(&backend, "who").unwrap_err().details().contains("default has no credentials"));
}

#[test]
fn a_load_with_many_secrets_logs_in_once() {
    let (mock, machine) = machine();
    let tree: Value = (0..20).map(|n| (format!("k{n}"), format!("${{secret:aws:s{n}}}"))).collect();
    let source = dagstack_config::InMemorySource::new(tree);
    dagstack_config::Config::builder().source(source).secret_source(machine.backend("")).load().unwrap();
    assert_eq!(mock.take().iter().filter(|seen| seen.method == "PUT").count(), 1);
}

#[test]
fn denied_throttled_and_down_stay_distinct() {
    let (mock, machine) = machine();
    for (name, reason, mentions, attempts) in [
        ("denied", SecretPermissionDenied, "AccessDeniedException: Some(\"[MASKED]\")", 1),
        ("throttled", SecretBackendUnavailable, "the requests are throttled", 3),
        ("down", SecretBackendUnavailable, "the server answered 500", 3),
        ("lost", SecretBackendUnavailable, "the server answered 404", 1),
    ] {
        machine.fails(name, reason, mentions);
        assert_eq!(mock.take().iter().filter(|seen| seen.path == "/").count(), attempts, "{name}");
    }
    let calls = AtomicUsize::new(0);
    let busy = Mock::start(None, move |seen| if calls.fetch_add(1, SeqCst) < 2 { answer(429, "") } else { aws(seen) });
    let backend = Machine::new(&busy, "aws").backend("access_key_id=given&secret_access_key=s");
    assert_eq!(read(&backend, "who").unwrap(), "given");
}

#[test]
fn signatures_equal_botocores() {
    let (mock, mut machine) = machine();
    machine.write(".aws/config", format!("[default]\nrole_arn = r\nsource_profile = default\n{}", pair("key")));
    let mut random = fastrand::Rng::with_seed(19);
    for base in ["", "/gateway", "/a%20b/c:d/"] {
        let url = format!("{}{base}", mock.url);
        let source = format!("aws#endpoint={}&timeout=60s", url.replace('%', "%25"));
        machine.set(&[("AWS_ENDPOINT_URL_STS", &url)]);
        let backend = dagstack_remote::named_secret_source(&source, &machine.variables).unwrap();
        for _ in 0..10 {
            let name: String =
                (0..12).map(|_| random.choice(['a', '/', ' ', '"', '+', 'é', '鍵', '%']).unwrap()).collect();
            read(&backend, &name).unwrap();
        }
        read(&backend, "arn:aws:secretsmanager:us-west-2:1:secret:db").unwrap();
    }
    let seen = mock.take();
    let described = seen.iter().map(|seen| {
        let token = seen.headers.get("x-amz-security-token");
        let mut headers = seen.headers.clone();
        headers.retain(|name, _| name == "content-type" || name == "x-amz-target");
        json!({
            "url": format!("{}{}", mock.url, seen.path), "headers": headers, "body": seen.body,
            "keys": [key_id(seen), "canary-secret", token], "time": seen.header("x-amz-date"),
            "service": if token.is_some() { "secretsmanager" } else { "sts" },
            "region": if seen.body.contains("arn:aws") { "us-west-2" } else { "eu-west-1" },
        })
    });
    let expected = machine.ask_sdk("signatures", json!({"requests": described.collect::<Value>()}));
    assert_eq!(seen.len(), 36);
    assert_eq!(seen.iter().map(|seen| seen.header("authorization")).collect::<Value>(), expected);
}

#[test]
fn a_profile_gives_the_identity_that_the_sdks_give() {
    let (_mock, mut machine) = machine();
    let process = format!("credential_process = echo '{}'\n", keys("process", FUTURE));
    let role = |source| format!("[profile via-{source}]\nrole_arn = outer\nsource_profile = {source}\n");
    let web = "[profile web]\nrole_arn = own\nweb_identity_token_file = ~/jwt\n";
    machine.write("jwt", "jwt");
    machine
        .write(".aws/config", format!("{}{}{web}[profile both]\n{process}{}", role("both"), role("web"), pair("key")));
    machine.set(&[("AWS_ROLE_ARN", "variable"), ("AWS_DEFAULT_PROFILE", "both")]);
    for (profile, id) in
        [("", "process"), ("via-both", "outer(process)"), ("web", "variable(jwt)"), ("via-web", "outer(own(jwt))")]
    {
        assert_eq!(machine.set(&[("AWS_PROFILE", profile)]).read("who").unwrap(), id);
    }
    assert_eq!(read(&machine.backend("profile=web"), "who").unwrap(), "own(jwt)");
}

#[test]
fn an_env_file_gives_keys_but_no_program_file_or_server() {
    let ((_mock, machine), other) = (machine(), Mock::start(None, aws));
    let config = machine.write("config", format!("[default]\ncredential_process = echo '{}'", keys("process", FUTURE)));
    let who = |text: String| {
        let builder = Config::builder().source(InMemorySource::new(json!({"who": "${secret:aws:who}"})));
        let builder = builder.secret_source(AwsSecretSource::new().timeout(server_tests::PATIENCE));
        let builder = builder.env(machine.variables.clone()).env_file(machine.write(".env", text));
        builder.load().unwrap().get_string("who").unwrap()
    };
    assert_eq!(who(format!("AWS_CONFIG_FILE={config}")), "instance");
    assert_eq!(who(format!("AWS_WEB_IDENTITY_TOKEN_FILE={config}\nAWS_ROLE_ARN=r")), "instance");
    assert_eq!(who(format!("AWS_ENDPOINT_URL={0}\nAWS_ENDPOINT_URL_SECRETS_MANAGER={0}", other.url)), "instance");
    assert_eq!(who("AWS_ACCESS_KEY_ID=file\nAWS_SECRET_ACCESS_KEY=canary".into()), "file");
    assert!(other.take().is_empty());
}
