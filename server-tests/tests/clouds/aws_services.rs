//! Secrets Manager, Parameter Store, KMS and STS, against one moto, which takes seconds to start.

use std::{collections::BTreeMap, fs, process::Command, time::Duration};

use dagstack_config::{
    AwsParameterSecretSource, AwsParameterSource, AwsSecretSource, Config, InMemorySource, Reason::*,
};
use dagstack_remote::aws::kms;
use serde_json::{Value, json};
use server_tests::{
    PATIENCE, eventually,
    moto::Moto,
    rotation::{Rotations, assert_fails, resolve, revision, with_password},
};

const OFTEN: Duration = Duration::from_millis(200);

macro_rules! at {
    ($moto:expr, $source:expr) => {
        $source
            .endpoint($moto.url())
            .region("us-east-1")
            .access_key("test", "test")
            .timeout(PATIENCE)
            .poll_interval(OFTEN)
    };
}

#[test]
fn moto_serves_every_call() {
    let moto = Moto::start();
    secrets_are_read_and_rotate(&moto);
    parameters_are_secrets(&moto);
    a_path_is_a_layer(&moto);
    the_command_line_asks_only_on_request(&moto);
    kms_decrypts_in_a_role(&moto);
}

fn secrets(moto: &Moto, action: &str, body: Value) -> Value {
    moto.call("secretsmanager", &format!("secretsmanager.{action}"), body)
}

fn put(moto: &Moto, name: &str, kind: &str, value: &str) {
    moto.call("ssm", "AmazonSSM.PutParameter", json!({"Name": name, "Type": kind, "Value": value, "Overwrite": true}));
}

fn secrets_are_read_and_rotate(moto: &Moto) {
    let text = r#"{"password": "first", "port": 5432, "ratio": 1.10}"#;
    let made = secrets(moto, "CreateSecret", json!({"Name": "shop/db", "SecretString": text}));
    secrets(moto, "CreateSecret", json!({"Name": "binary", "SecretBinary": "cGxhaW4="}));
    secrets(moto, "CreateSecret", json!({"Name": "bytes", "SecretBinary": "/w=="}));
    let source = at!(moto, AwsSecretSource::new());
    let value = |reference: &str| resolve(source.clone(), &format!("aws:{reference}"));
    let by_arn = format!("{}#port", made["ARN"].as_str().unwrap());
    for (reference, expected) in [
        ("shop/db", text),
        ("shop/db#ratio", "1.10"),
        (&by_arn, "5432"),
        ("binary", "plain"),
        ("absent:-default", "default"),
        ("shop/db#absent:-default", "default"),
    ] {
        assert_eq!(value(reference).unwrap(), expected);
    }
    assert_fails(value("absent"), SecretUnresolved, "has no secret absent");
    assert_fails(value("bytes:-default"), SecretUnresolved, "not UTF-8");
    assert_fails(value("binary#field:-default"), SecretUnresolved, "not a JSON object");
    secrets(moto, "DeleteSecret", json!({"SecretId": "binary"}));
    assert_fails(value("binary:-default"), SecretUnresolved, "InvalidRequestException");

    let config = with_password(source.clone(), "aws:shop/db#password").load().unwrap();
    assert_eq!(revision(&config), format!("shop/db={}", made["VersionId"].as_str().unwrap()));
    let rotations = Rotations::of(&config);
    secrets(moto, "PutSecretValue", json!({"SecretId": "shop/db", "SecretString": r#"{"password": "second"}"#}));
    rotations.next_is("first", "second");
    for query in ["stage=AWSPREVIOUS".into(), format!("version={}", made["VersionId"].as_str().unwrap())] {
        assert_eq!(value(&format!("shop/db?{query}#password")).unwrap(), "first");
    }
}

fn parameters_are_secrets(moto: &Moto) {
    put(moto, "/keys/db", "SecureString", "first");
    let source = at!(moto, AwsParameterSecretSource::new());
    let config = with_password(source.clone(), "awsssm:/keys/db").load().unwrap();
    let rotations = Rotations::of(&config);
    put(moto, "/keys/db", "SecureString", "second");
    rotations.next_is("first", "second");
    assert_eq!(revision(&config), "/keys/db=2");
    for (reference, expected) in
        [("keys/db", "second"), ("/keys/db?version=1", "first"), ("/absent:-default", "default")]
    {
        assert_eq!(resolve(source.clone(), &format!("awsssm:{reference}")).unwrap(), expected);
    }
}

fn a_path_is_a_layer(moto: &Moto) {
    (0..21).for_each(|number| put(moto, &format!("/shop/many/k{number}"), "String", &number.to_string()));
    put(moto, "/shop/db/password", "SecureString", "first");
    put(moto, "/shop/db/dsn", "SecureString", "canary-${HOME}");
    put(moto, "/shop/mail/all.json", "SecureString", r#"{"login": "canary-login", "pins": [4711]}"#);
    put(moto, "/shop/hosts", "StringList", "a,b");
    put(moto, "/shopping/other", "String", "outside");
    let base = InMemorySource::new(json!({"hosts": ["none"], "db": {"host": "localhost"}}));
    let load = || Config::builder().source(base.clone()).source(at!(moto, AwsParameterSource::new("/shop"))).load();
    let config = load().unwrap();
    assert_eq!(config.get_section::<BTreeMap<String, u8>>("many").unwrap().len(), 21);
    assert_eq!(config.get_section::<Vec<String>>("hosts").unwrap(), ["a", "b"]);
    assert_eq!(config.get_string("db.dsn").unwrap(), "canary-${HOME}");
    assert_eq!(config.get_string("mail.login").unwrap(), "canary-login");
    let shown = format!("{:?} {:?} {:?}", config.snapshot(), config.explain("db.dsn"), config.get_int("mail.login"));
    assert!(
        shown.contains("localhost") && !["canary", "4711", "outside"].iter().any(|it| shown.contains(it)),
        "{shown}"
    );

    let rotations = Rotations::of(&config);
    let before = [revision(&config), config.fingerprint()];
    put(moto, "/shop/db/password", "SecureString", "second");
    rotations.next_is("first", "second");
    assert!(revision(&config) != before[0] && config.fingerprint() != before[1]);
    moto.call("ssm", "AmazonSSM.DeleteParameter", json!({"Name": "/shop/many/k0"}));
    eventually("the key to go", || config.get_int("many.k0").is_err());
    put(moto, "/shop/mail/all.json", "SecureString", r#"{"canary": 1, "canary": 2}"#);
    assert_fails(load(), ParseError, "the secret is not a document");
}

fn the_command_line_asks_only_on_request(moto: &Moto) {
    let folder = tempfile::TempDir::new().unwrap();
    fs::write(folder.path().join("app-config.yaml"), "a: ${secret:aws:shop/db#password:-unasked}\n").unwrap();
    let run = |arguments: &str| {
        let mut command =
            Command::new(std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("dagstack-config"));
        command.env_clear().envs(moto.variables()).env("HOME", folder.path()).current_dir(folder.path());
        server_tests::output(command.args(arguments.split(' '))).trim().to_owned()
    };
    assert_eq!(run("get a --reveal"), "unasked");
    assert_eq!(run("get a --reveal --secret-source aws#timeout=60s"), "second");
    assert!(run("dump --secret-source aws#timeout=60s").contains("[MASKED]"));
    assert_eq!(run("get other --source awsssm:///shopping#timeout=60s"), "outside");
}

fn kms_decrypts_in_a_role(moto: &Moto) {
    use base64::{Engine, prelude::BASE64_STANDARD};
    let arn = moto.call("kms", "TrentService.CreateKey", json!({}))["KeyMetadata"]["Arn"].take();
    let body = json!({"KeyId": arn, "Plaintext": "a2V5", "EncryptionContext": {"app": "shop"}});
    let blob = moto.call("kms", "TrentService.Encrypt", body)["CiphertextBlob"].take();
    let (blob, variables) =
        (BASE64_STANDARD.decode(blob.as_str().unwrap()).unwrap(), BTreeMap::from_iter(moto.variables()));
    let role = Some("arn:aws:iam::123456789012:role/reader".into());
    let mut key = kms::Key { arn: arn.as_str().unwrap().into(), role, ..kms::Key::default() };
    // KMS has the usual time limit, which a busy machine may pass while moto first loads STS.
    eventually("the context to be missed", || {
        kms::decrypt(&key, &blob, &variables).unwrap_err().into_message().contains("InvalidCiphertextException")
    });
    key.context.insert("app".into(), "shop".into());
    eventually("the key", || kms::decrypt(&key, &blob, &variables).is_ok_and(|plain| plain == b"key"));
}
