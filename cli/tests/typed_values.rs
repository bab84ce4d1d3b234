//! With a schema, `dump` and `exec` give the values that the application gets.

mod support;

use serde_json::json;
use support::{Folder, finish, serve};

fn project(config: &str, properties: serde_json::Value) -> Folder {
    let schema = json!({"properties": properties}).to_string();
    Folder::with(&[("app-config.yaml", config), ("schema.json", &schema), ("dagstack.toml", "schema = 'schema.json'")])
}

#[test]
fn every_format_has_the_types_and_defaults_of_the_schema() {
    let folder = project(
        "port: ${PORT:-8000}\ndebug: ${DEBUG:-no}\nports: ${PORTS:-1,2}\nnodes: [{a: 0x1F}]\nwait: ${WAIT:-90s}\n\
         limit: 1KiB\nversion: ${VERSION:-1.10}\nflags: {beta: {percentage: 5}}\n",
        json!({
            "port": {"type": "integer"}, "debug": {"type": "boolean"}, "version": {"type": "string"},
            "ports": {"type": "array", "items": {"type": "integer"}},
            "nodes": {"type": "array", "items": {"properties": {"a": {"type": "integer"}, "w": {"default": 3}}}},
            "wait": {"type": "string", "format": "duration"}, "limit": {"type": "integer", "format": "byte-size"},
        }),
    );
    let expected = json!({
        "port": 8000, "debug": false, "ports": [1, 2], "nodes": [{"a": 31, "w": 3}], "wait": "90s", "limit": 1024,
        "version": "1.10", "flags": {"beta": {"percentage": 5}},
    });
    assert_eq!(folder.run("dump --json").json(), expected);
    assert_eq!(folder.run("dump --json --allow-unset").json(), expected);
    assert_eq!(folder.run("dump --json --path nodes[0].w").json(), json!(3));
    assert!(folder.run("dump --origins").out.contains("port: 8000  # app-config.yaml:1:7 (variable PORT)"));
    for format in ["yaml", "toml", "json"] {
        folder.write(&format!("again.{format}"), &folder.run(&format!("dump --format {format}")).out);
        for schema in ["", " --no-project"] {
            assert_eq!(folder.run(&format!("dump --json -c again.{format}{schema}")).json(), expected, "{format}");
        }
    }
    let variables = "DEBUG=false\nFLAGS_BETA_PERCENTAGE=5\nLIMIT=1024\nNODES=[{\"a\":31,\"w\":3}]\nPORT=8000\nPORTS=[1,2]\n\
                     VERSION=1.10\nWAIT=90s\n";
    assert_eq!(folder.run("exec /usr/bin/env").out, variables);
    assert!(folder.run("dump --format shell").out.contains("export PORTS='[1,2]'\n"));
}

#[test]
fn a_converted_secret_stays_masked() {
    let integers = json!({"type": "array", "items": {"type": "integer"}});
    let folder = project(
        "a: ${secret:env:N}\nb: ${secret:env:NS}\nc: ${C}\nd: ${API_TOKEN}\ne: ${ref:a}\nf: ${secret:env:M}\n\
         g: [{}]\nkey: ${N}\ntoken: ${N}\nh: ${ref:b}\n",
        json!({
            "a": {"type": "integer"}, "b": integers, "c": {"type": "integer", "writeOnly": true}, "d": {"type": "integer"},
            "e": {"type": "integer"}, "f": {"type": "object"}, "key": {"type": "integer"}, "token": {"type": "integer"}, "h": integers,
            "g": {"type": "array", "items": {"properties": {"pin": {"writeOnly": true, "default": 4711}}}},
        }),
    );
    let variables = [("N", "4711"), ("C", "4711"), ("NS", "4711,4711"), ("API_TOKEN", "4711"), ("M", r#"{"n": 4711}"#)];
    let run = |arguments: &str| finish(folder.command(arguments).envs(variables));
    let (plain, typed) = (run("dump --json --no-project").json(), run("dump --json").json());
    for (key, value) in typed.as_object().unwrap() {
        let is_secret = ["c", "g"].contains(&key.as_str()) || plain[key] == "[MASKED]";
        assert_eq!(value.to_string().contains("4711"), !is_secret, "{key}: {typed}");
    }
    assert_eq!(typed["b"], json!(["[MASKED]", "[MASKED]"]));
    assert_eq!(run("dump --format env --path f").status, 1);
    assert_eq!(run("dump --json --reveal --path b").json(), json!([4711, 4711]));
}

#[test]
fn a_default_makes_no_variable_of_a_key_that_a_remote_source_chose() {
    let address = serve(|_| (200, "pools: {ld: {}}".into()));
    let pool = json!({"type": "object", "properties": {"size": {"default": 3}}});
    let folder = project("pools: {own: {}}", json!({"pools": {"type": "object", "additionalProperties": pool}}));
    let run = folder.run(&format!("exec --source http://{address}/app.yaml /usr/bin/env"));
    assert_eq!(run.out, "POOLS_OWN_SIZE=3\n", "{run:?}");
}

#[test]
fn a_secret_from_a_server_chooses_no_variable() {
    let secret = json!({"data": {"data": {"all": r#"{"host": "h", "preload": "evil"}"#}, "metadata": {"version": 1}}});
    let address = serve(move |_| (200, secret.to_string()));
    let section = json!({"type": "object", "properties": {"host": {"type": "string"}}, "additionalProperties": true});
    let folder = project("ld: ${secret:vault:secret/app#all}", json!({"ld": section}));
    let vault = [("VAULT_ADDR", format!("http://{address}")), ("VAULT_TOKEN", "t".into())];
    let run = finish(folder.command("exec /usr/bin/env").envs(vault));
    assert!(run.out.contains("LD_HOST=h\n") && !run.out.contains("LD_PRELOAD"), "{run:?}");
    assert!(run.err.contains("'ld.preload'"), "{run:?}");
}
