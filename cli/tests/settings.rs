//! The commands load with a schema and a prefix as the libraries do, and `check` finds what would stop such a load.

mod support;

use support::{Folder, finish};

const SCHEMA: &str = r#"{
  "type": "object", "required": ["name", "pin"],
  "properties": {
    "name": {"type": "string"}, "names": {"type": "array", "items": {"type": "string"}},
    "pin": {"type": "string", "writeOnly": true},
    "port": {"type": "integer", "default": 8080}, "ports": {"type": "integer"}
  }
}"#;

fn project(files: &[(&str, &str)]) -> Folder {
    let common = [("dagstack.toml", "schema = 'schema.json'\nenv_prefix = 'APP_'"), ("schema.json", SCHEMA)];
    Folder::with(&[&common, files].concat())
}

#[test]
fn defaults_are_a_layer_variables_find_fields_and_secret_fields_are_masked() {
    let folder = project(&[]);
    let variables = [("APP_NAME", "shop"), ("APP_PIN", "hunter2"), ("APP_NAMES", "a,b")];
    let run = |arguments| finish(folder.command(arguments).envs(variables));
    for arguments in ["dump --json", "dump --json --allow-unset"] {
        assert_eq!(
            run(arguments).out,
            "{\"name\":\"shop\",\"names\":[\"a\",\"b\"],\"pin\":\"[MASKED]\",\"port\":8080}\n"
        );
    }
    assert!(run("explain port").out.contains("defaults"));
    assert_eq!(run("exec /usr/bin/printenv PIN PORT").out, "hunter2\n8080\n");
    assert_eq!(run("check --strict --all-envs").status, 0);

    let refused = folder.run("exec /bin/echo ran");
    assert!(refused.status == 1 && refused.out.is_empty() && refused.err.contains("set APP_PIN"), "{refused:?}");
    assert_eq!(folder.run("get port --schema db=schema.json").status, 2);
}

#[test]
fn a_required_field_is_a_variable_that_is_not_set_only_if_there_is_a_prefix() {
    let folder =
        project(&[("app-config.yaml", "name: shop-${ref:pin}\nports: 1\n"), ("app-config.prod.yaml", "port: 1")]);
    let run = folder.run("check --all-envs --strict --allow-unset");
    assert_eq!(run.status, 0, "{run:?}");
    let run = folder.run("check");
    assert!(
        run.out.contains("[env_unresolved]") && run.out.contains("set APP_PIN") && run.out.contains("1 error"),
        "{run:?}"
    );
    assert_eq!(folder.run("check --allow-unset --no-project --schema schema.json").status, 1);
}

#[test]
fn each_fault_is_reported_once_with_its_place() {
    for (text, code, words) in [
        ("pin: ${secret:valut:kv/x:-devpw}", "secret_unresolved", "did you mean 'vault'?"),
        ("pin: ${secret:fiel:x}", "secret_unresolved", "did you mean 'file'?"),
        ("pin: ${secret:keyring:x:-devpw}", "unknown_scheme", "the default would be used everywhere"),
        ("pin: ${secret:vault:kv/x?versoin=1}", "secret_unresolved", "?version=N"),
        ("pin: ${secret:vault:x}", "secret_unresolved", "mount/key"),
        ("pin: ${secret:env:X#y}", "secret_unresolved", "no '#field'"),
        ("pin: ${secret:file:../x}", "secret_permission_denied", "leads out"),
        ("pin: devpw", "literal_secret", "written in the file"),
        ("name: ${ref:nmae}", "missing", "nmae"),
        ("port: tcp://${HOST}", "validation_failed", "expected an integer"),
        ("prot: 1", "unknown_key", "did you mean 'port'?"),
    ] {
        let run = project(&[("app-config.yaml", text)]).run("check --all-envs --strict --allow-unset --json");
        let report = run.json();
        let [finding] = &report["findings"].as_array().unwrap()[..] else { panic!("{text}: {run:?}") };
        assert_eq!(
            (run.status, &finding["code"], &finding["source"]),
            (1, &code.into(), &"app-config.yaml".into()),
            "{text}"
        );
        assert!(run.out.contains(words) && !run.out.contains("devpw"), "{run:?}");
    }
    let own = project(&[("app-config.yaml", "pin: ${secret:keyring:x}\nname: ${secret:vault:anything?goes=1}")]);
    assert_eq!(own.run("check --strict --secret-scheme keyring,vault").status, 0);
}

#[test]
fn in_a_section_only_a_tag_makes_a_list_of_a_variable() {
    let check = |names: &str| {
        let folder = project(&[("app-config.yaml", &format!("app:\n  name: a\n  pin: ${{PIN}}\n  names: {names}"))]);
        folder.run("check --no-project --allow-unset --schema app=schema.json")
    };
    assert!(check("${NAMES}").out.contains("put !!seq before it"));
    assert_eq!(["${NAMES:-a,b}", "!!seq ${NAMES}"].map(|names| check(names).status), [1, 0]);
}
