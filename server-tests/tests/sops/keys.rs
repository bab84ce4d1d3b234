//! Where the keys are found.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use dagstack_config::{Reason::*, Result};
use server_tests::{command, eventually, output, rotation::assert_fails};

use crate::Project;

const PLAIN: &str = "word: canary\n";

fn word(project: &Project, variables: &[(&str, String)]) -> Result<String> {
    project.builder(variables).paths([project.path("app.yaml")]).load()?.get_string("word")
}

#[test]
fn in_each_place_where_sops_looks() {
    let project = Project::new();
    project.encrypt("app.yaml", PLAIN);
    let (key, path) = (project.text("key0"), |name| project.path(name).display().to_string());
    project.write("home/.config/sops/age/keys.txt", &[project.text("key1"), key.clone()].concat());
    project.write("saved on windows", &format!("\u{FEFF}{}", key.replace('\n', "\r\n")));
    let asks = format!("sh -c 'test $SOPS_AGE_RECIPIENT = {} && cat {}'", project.recipients[0], path("key0"));
    for variables in [
        vec![("SOPS_AGE_KEY", key.clone())],
        vec![("SOPS_AGE_KEY_FILE", path("saved on windows"))],
        vec![("SOPS_AGE_KEY_CMD", asks)],
        vec![("HOME", path("home"))],
        vec![("XDG_CONFIG_HOME", path("home/.config"))],
        vec![("SOPS_AGE_KEY", project.text("key2")), ("SOPS_AGE_KEY_FILE", path("absent")), ("HOME", path("home"))],
    ] {
        assert_eq!(word(&project, &variables).unwrap(), "canary", "{variables:?}");
    }
    assert_fails(word(&project, &[("SOPS_AGE_KEY_CMD", "false".into())]), SecretPermissionDenied, "CMD failed with");
}

#[test]
fn an_env_file_may_name_the_key_but_no_command() {
    let project = Project::new();
    project.encrypt("app.yaml", PLAIN);
    let load = || project.builder(&[]).env_file(project.path(".env")).paths([project.path("app.yaml")]).load();
    project.write(".env", &format!("SOPS_AGE_KEY_FILE={}\n", project.path("key0").display()));
    assert_eq!(load().unwrap().get_string("word").unwrap(), "canary");
    project.write(".env", &format!("SOPS_AGE_KEY_CMD=touch {}\n", project.path("ran").display()));
    assert_fails(load(), SecretPermissionDenied, "no age key");
    assert!(!project.path("ran").exists());
}

#[test]
fn a_reload_finds_a_key_that_came_after_the_file() {
    let project = Project::new();
    project.write("app.yaml", "word: plain\n");
    let config =
        project.builder(&project.key_file("late")).layered(project.path("app.yaml")).watch(true).load().unwrap();
    project.encrypt("app.local.yaml", PLAIN);
    eventually("the refusal", || config.status().iter().any(|status| !status.healthy));
    assert_eq!(config.reload().unwrap_err().cause().unwrap().reason(), SecretPermissionDenied);
    fs::copy(project.path("key0"), project.path("late")).unwrap();
    config.reload().unwrap();
    assert_eq!(config.get_string("word").unwrap(), "canary");
    assert!(config.status().iter().all(|status| status.healthy));
}

#[test]
fn an_ssh_key() {
    let project = Project::new();
    let openssl =
        |arguments: &str| command("openssl", project.home.path()).args(arguments.split(' ')).output().unwrap();
    openssl("genpkey -algorithm ed25519 -out ed25519.pem");
    let [seed, point] = ["", " -pubout"].map(|half| {
        let der = openssl(&format!("pkey -in ed25519.pem -outform DER{half}")).stdout;
        der[der.len() - 32..].to_vec()
    });
    let fields = |fields: &[&[u8]]| -> Vec<u8> {
        fields.iter().flat_map(|field| [&(field.len() as u32).to_be_bytes()[..], field].concat()).collect()
    };
    let public = fields(&[b"ssh-ed25519", &point]);
    let private = [&[7; 8][..], &public, &fields(&[&[seed, point].concat(), b"notes"])].concat();
    let head = [&b"openssh-key-v1\0"[..], &fields(&[b"none", b"none", b""]), &[0, 0, 0, 1]].concat();
    let body = BASE64_STANDARD.encode([head, fields(&[&public, &private])].concat());
    let label = "OPENSSH PRIVATE KEY";
    project.write(".ssh/id_ed25519", &format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n"));

    let recipient = format!("ssh-ed25519 {}", BASE64_STANDARD.encode(public));
    project.encrypt_with(project.sops().args(["--age", &recipient]), "app.yaml", PLAIN);
    assert_eq!(output(project.sops().args(["--decrypt", "app.yaml"])), PLAIN);
    for (name, path) in [("HOME", ""), ("SOPS_AGE_SSH_PRIVATE_KEY_FILE", ".ssh/id_ed25519")] {
        assert_eq!(word(&project, &[(name, project.path(path).display().to_string())]).unwrap(), "canary");
    }
}

#[test]
fn two_of_three_key_groups() {
    let project = Project::new();
    let groups = project.recipients.clone().map(|recipient| format!("{{age: [{recipient}]}}")).join(", ");
    project.write(".sops.yaml", &format!("creation_rules: [{{shamir_threshold: 2, key_groups: [{groups}]}}]"));
    project.encrypt_with(&mut project.sops(), "app.yaml", PLAIN);
    project.encrypt_with(&mut project.sops(), "app.env", "APP__OTHER=finch\n");
    for pair in [["key0", "key1"], ["key0", "key2"], ["key2", "key1"]] {
        let builder = project.builder(&[("SOPS_AGE_KEY", pair.map(|name| project.text(name)).concat())]);
        let config = builder.paths([project.path("app.yaml")]).env_file(project.path("app.env")).env_prefix("APP_");
        let config = config.load().unwrap();
        assert_eq!(["word", "other"].map(|path| config.get_string(path).unwrap()), ["canary", "finch"]);
    }
    assert_fails(word(&project, &project.key_file("key1")), SecretPermissionDenied, "needs 2 of its key groups, and 1");
}

/// A search upward from each item would take ten billion steps.
#[test]
fn many_comments_above_many_values_are_read_once() {
    let project = Project::new();
    project.encrypt("app.yaml", PLAIN);
    let text = project.text("app.yaml").replace("unencrypted_suffix: _unencrypted", "unencrypted_comment_regex: plain");
    project.write("app.yaml", &format!("{}list: [{}1]\n{text}", "#\n".repeat(100_000), "1,".repeat(100_000)));
    assert_fails(word(&project, &project.key_file("key0")), ParseError, "the MAC does not match");
}

#[test]
fn a_command_is_run_for_only_so_many_recipients() {
    let project = Project::new();
    project.encrypt("app.json", r#"{"word": "canary"}"#);
    let mut file: serde_json::Value = serde_json::from_str(&project.text("app.json")).unwrap();
    file["sops"]["age"] = vec![file["sops"]["age"][0].clone(); 150].into();
    project.write("app.json", &file.to_string());
    let line = format!("/bin/sh -c 'echo >> {}'", project.path("runs").display());
    let loaded = project.builder(&[("SOPS_AGE_KEY_CMD", line)]).paths([project.path("app.json")]).load();
    assert_fails(loaded, SecretPermissionDenied, "no age key");
    assert_eq!(project.text("runs").lines().count(), 100);
}
