use std::{env, path::PathBuf, process::Command};

use serde_json::json;
use server_tests::{
    Access, Language, Mode, Program, Store, in_each_language,
    service::{Service, load_request},
    vault::Vault,
    with,
};

in_each_language!(a_reference_and_a_layer_load_and_rotate);

fn a_reference_and_a_layer_load_and_rotate(language: Language) {
    let vault = Vault::start(Mode::Locked);
    vault.write("app/db", json!({"password": "first-password"}));
    vault.write("app/who", json!({"user": "first-user"}));
    let (role_id, secret_id) = vault.new_approle("apps", json!({"secret_id_num_uses": 1}));
    let auth = json!({"kind": "approle", "role_id": role_id, "secret_id": secret_id, "mount_point": "apps"});
    let reference = "${secret:vault:secret/app/db#password:-fallback-password}";
    let impostor = vault.spec(Access { port: vault.port(), is_impostor: true });
    let mut program = Program::start(language);
    assert_eq!(program.refused(load_request(reference, &[], impostor)).0, "secret_permission_denied");

    let layer = json!({"kind": "vault", "path": "secret/app/who", "at": "db"});
    let load = load_request(reference, &[layer], with(vault.direct(), json!({"auth": auth})));
    let mut service = Service::start(program, load, ["first-user", "first-password"]);
    vault.write("app/db", json!({"password": "second-password"}));
    service.has_heard(&[["first-user", "second-password"]]);
    vault.write("app/who", json!({"user": "second-user"}));
    service.has_heard(&[["first-user", "second-password"], ["second-user", "second-password"]]);
    service.hides(&["second-user", "second-password", &secret_id]);
    assert_eq!(vault.logins("apps"), 1);
}

#[test]
#[ignore = "needs the public test data; `make test-servers` runs it if CORPUS exists"]
fn the_specifications_fixtures_pass_in_every_language() {
    let corpus = PathBuf::from(env::var_os("CORPUS").expect("CORPUS names the public test data"));
    let vault = Vault::start(Mode::Open);
    for (name, fields) in [
        ("openai", json!({"value": "sk-conformance-fixed"})),
        ("db", json!({"username": "conformance-user", "password": "conformance-pw"})),
        ("multi", json!({"alpha": "a", "beta": "b"})),
        ("versioned", json!({"value": "v1"})),
        ("versioned", json!({"value": "v2"})),
    ] {
        vault.write(&format!("dagstack/conformance/{name}"), fields);
    }
    let run = Command::new(env::current_exe().unwrap().parent().unwrap().with_file_name("conformance"))
        .args(["--sets", "dagstack-spec", "--filter", "vault_", "--corpus"])
        .arg(corpus)
        .env("DAGSTACK_CONFORMANCE_VAULT_ADDR", vault.address())
        .env("DAGSTACK_CONFORMANCE_VAULT_TOKEN", &vault.root_token)
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&[run.stdout, run.stderr].concat()).into_owned();
    assert!(run.status.success() && report.contains("\n4 passed, 0 failed"), "{report}");
}
