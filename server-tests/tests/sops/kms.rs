//! A key in AWS KMS, which moto plays on loopback.

use dagstack_config::Reason::*;
use serde_json::json;
use server_tests::{Language, Port, Program, moto::Moto, rotation::assert_fails};

use crate::Project;

/// A file with `count` KMS keys, and variables that lead AWS to a closed port.
fn unreachable(project: &Project, count: usize, closed: &Port) -> Vec<(&'static str, String)> {
    let keys = vec![json!({"arn": "arn:aws:kms:eu-west-1:1:key/k", "enc": "AAAA"}); count];
    project.encrypt("app.json", r#"{"word": "canary"}"#);
    let mut file: serde_json::Value = serde_json::from_str(&project.text("app.json")).unwrap();
    (file["sops"]["age"], file["sops"]["kms"]) = (json!([]), keys.into());
    project.write("app.json", &file.to_string());
    vec![
        ("HOME", project.path("").display().to_string()),
        ("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{closed}")),
        ("AWS_EC2_METADATA_DISABLED", "true".into()),
    ]
}

#[test]
fn an_env_file_cannot_make_kms_run_a_program() {
    let (project, closed) = (Project::new(), Port::free());
    let variables = unreachable(&project, 1, &closed);
    project.write("config", &format!("[default]\ncredential_process = touch {}\n", project.path("ran").display()));
    project.write(".env", &format!("AWS_CONFIG_FILE={}\n", project.path("config").display()));
    let loaded = project.builder(&variables).env_file(project.path(".env")).paths([project.path("app.json")]).load();
    assert_fails(loaded, SecretPermissionDenied, "no AWS credentials");
    assert!(!project.path("ran").exists());
}

#[test]
fn only_so_many_kms_keys_are_tried() {
    let (project, closed) = (Project::new(), Port::free());
    let variables = unreachable(&project, 200, &closed);
    project.write(".aws/config", "[default]\ncredential_process = echo >> ~/tries\n");
    let loaded = project.builder(&variables).paths([project.path("app.json")]).load();
    assert_fails(loaded, SecretPermissionDenied, "no more than 10");
    assert_eq!(project.text("tries").lines().count(), 10);
}

#[test]
fn kms_opens_a_file_that_no_age_key_does() {
    let (project, moto) = (Project::new(), Moto::start());
    let key = moto.call("kms", "TrentService.CreateKey", json!({}));
    let (arn, aws) = (key["KeyMetadata"]["Arn"].as_str().unwrap(), moto.variables());
    for (name, plain) in [("app.yaml", "word: canary\n"), ("app.env", "APP__OTHER=finch\n")] {
        let mut sops = project.sops();
        sops.envs(aws.clone()).args(["--kms", arn, "--age", &project.recipients[0]]);
        // In a `.env` file, sops 3.13.1 writes a context that it cannot use itself.
        if name == "app.yaml" {
            sops.args(["--encryption-context", "team:shop"]);
        }
        project.encrypt_with(&mut sops, name, plain);
    }
    let load = |more: &[(&str, String)]| {
        let variables = aws.iter().map(|(name, value)| (name.as_str(), value.clone())).chain(more.iter().cloned());
        let builder = project.builder(&variables.collect::<Vec<_>>()).paths([project.path("app.yaml")]);
        builder.env_file(project.path("app.env")).env_prefix("APP_").load().map(|it| json!(it.get("").unwrap()))
    };
    let expected = json!({"word": "canary", "other": "finch"});
    assert_eq!(load(&[]).unwrap(), expected);
    for language in [Language::Rust, Language::Python, Language::Node, Language::Go] {
        let (mut program, env) = (Program::start(language), aws.iter().cloned().collect::<serde_json::Value>());
        program.load(json!({"paths": [project.path("app.yaml")], "env": env}));
        assert_eq!(program.string("word"), "canary");
    }

    let closed = Port::free();
    let down = ("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{closed}"));
    assert_fails(load(std::slice::from_ref(&down)), SecretBackendUnavailable, arn);
    assert_eq!(load(&[down, ("SOPS_AGE_KEY", project.text("key0"))]).unwrap(), expected);

    project.write("app.yaml", &project.text("app.yaml").replace("team: shop", "team: other"));
    assert_fails(load(&[]), SecretPermissionDenied, arn);
}
