//! `--source` and secret references, against a small HTTP server of the test's own.

mod support;

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
    sync::{Arc, Mutex},
};

use support::{Folder, finish, serve};

#[test]
fn sources_lie_above_the_files_and_the_variables() {
    let address = serve(|head| (200, if head.contains("/top") { "c: top\nd: top" } else { "b: low\nc: low" }.into()));
    let sources = format!("--source http://{address}/low.yaml --source http://{address}/top.yaml");
    let folder = Folder::with(&[("app-config.yaml", "a: file\nb: file\n")]);
    let run = finish(
        folder
            .command(&format!("dump --json --env-prefix APP_ {sources}"))
            .envs([("APP_A", "variable"), ("APP_B", "variable")]),
    );
    assert_eq!(run.out, "{\"a\":\"variable\",\"b\":\"low\",\"c\":\"top\",\"d\":\"top\"}\n");
    assert_eq!(Folder::with(&[]).run(&format!("get c {sources}")).out, "top\n");
    assert_eq!(folder.run("get a --source ftp://127.0.0.1").status, 2);
}

#[test]
fn no_credential_of_a_source_is_printed() {
    let address = serve(|head| if head.contains("/good") { (200, "a: 1".into()) } else { (403, String::new()) });
    let folder = Folder::with(&[("app-config.yaml", "a: 0\n")]);
    for url in [
        format!("http://user:hunter2@{address}/good.yaml?key=hunter2"),
        format!("http://user:hunter2@{address}/denied.yaml?key=hunter2"),
        format!("etcd://user:hunter2@{address}/app"),
        format!("consul://{address}/app#token=hunter2"),
        format!("consul://{address}/app#tokn=hunter2"),
        format!("consul://{address}/app#timeout=hunter2"),
        format!("unknown://user:hunter2@{address}"),
    ] {
        for command in ["get a", "dump --origins", "explain a --json", "check", "vars", "flags list"] {
            let run = folder.run(&format!("{command} --source {url}"));
            assert!(
                (run.status == 0) == url.contains("good") && !format!("{run:?}").contains("hunter2"),
                "{url}: {run:?}"
            );
        }
    }
}

#[test]
fn watch_follows_a_source() {
    let document = Arc::new(Mutex::new("a: 1"));
    let served = document.clone();
    let address = serve(move |_| (200, served.lock().unwrap().to_string()));
    let folder = Folder::with(&[]);
    let mut command = folder.command(&format!("watch --json --source http://{address}/a.yaml#poll_interval=100ms"));
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let heard = ["a: 2", "a: [", "a: ["].map(|next| {
        let line = lines.next().unwrap_or_default();
        *document.lock().unwrap() = next;
        line
    });
    child.kill().and_then(|()| child.wait()).unwrap();
    for (line, event) in heard.iter().zip(["watching", "accepted", "rejected"]) {
        assert!(line.contains(&format!("\"event\":\"{event}\"")), "{heard:?}");
    }
}

#[test]
fn secrets_come_from_files_and_vault_and_stay_masked() {
    let address = serve(|head| match head {
        _ if !head.contains("x-vault-token: hunter-login") => (403, r#"{"errors":["permission denied"]}"#.into()),
        _ if head.contains("/v1/kv/data/db") => {
            (200, r#"{"data":{"data":{"pw":"hunter3"},"metadata":{"version":1}}}"#.into())
        }
        _ => (200, r#"{"data":{"ttl":0,"renewable":false}}"#.into()),
    });
    let config = "a: ${secret:file:mounted}\nb: ${secret:vault:kv/db#pw}\n";
    let folder = Folder::with(&[("app-config.yaml", config), ("mounted", "hunter2\n"), ("plain.yaml", "a: 1")]);
    let run = |arguments: &str, token: &str| {
        let mut command = folder.command(&format!("{arguments} --secrets-dir ."));
        finish(command.env("VAULT_ADDR", format!("http://{address}")).env("VAULT_TOKEN", token))
    };
    assert_eq!(run("dump --json --reveal", "hunter-login").out, "{\"a\":\"hunter2\",\"b\":\"hunter3\"}\n");
    for token in ["hunter-login", "hunter-wrong"] {
        for command in ["dump --origins", "explain b", "get a", "vars", "check"] {
            assert!(!format!("{:?}", run(command, token)).contains("hunter"), "{command}");
        }
    }
    assert!(run("dump", "hunter-wrong").err.contains("secret_permission_denied"));
    assert_eq!(run("get a -c plain.yaml", "").out, "1\n");
}

#[test]
fn a_command_fills_the_cache_that_it_reads_in_an_outage() {
    let reply = Arc::new(Mutex::new((200, "a: kept".to_owned())));
    let served = reply.clone();
    let get =
        format!("get a --source http://{}/app.yaml#cache=app.cache", serve(move |_| served.lock().unwrap().clone()));
    let folder = Folder::with(&[]);
    assert_eq!(folder.run(&get).out, "kept\n");
    *reply.lock().unwrap() = (503, String::new());
    assert_eq!(folder.run(&get).out, "kept\n");
}

#[test]
fn a_store_is_not_chosen_by_the_options_of_a_configuration() {
    let folder = Folder::with(&[]);
    for command in ["store list --store .", "token list --store .", "serve --store . --listen 127.0.0.1:0"] {
        for option in ["--env production", "--config a.yaml", "--source etcd://127.0.0.1:1/a", "--env-prefix A_"] {
            let run = folder.run(&format!("{command} {option}"));
            assert!(run.status == 2 && run.err.contains("has no effect on a store"), "{}", run.err);
        }
    }
}

#[test]
fn the_saved_logins_of_vault_and_kubectl_are_used() {
    let address = serve(|head| match head {
        _ if head.contains("/namespaces/shop/secrets/db") => {
            (200, r#"{"metadata":{"resourceVersion":"1"},"data":{"pw":"azhz"}}"#.into())
        }
        _ if head.contains("x-vault-token: saved") => (200, r#"{"data":{"data":{"pw":"vault"}}}"#.into()),
        _ => (403, String::new()),
    });
    let kubeconfig = format!(
        "current-context: a\ncontexts: [{{name: a, context: {{cluster: a, namespace: shop}}}}]\n\
         clusters: [{{name: a, cluster: {{server: 'http://{address}'}}}}]"
    );
    let config = "a: ${secret:k8ssecret:db}\nb: ${secret:vault:kv/db}\n";
    let folder = Folder::with(&[("app-config.yaml", config), (".vault-token", "saved"), ("kubeconfig", &kubeconfig)]);
    let mut command = folder.command("dump --json --reveal");
    command.env("VAULT_ADDR", format!("http://{address}")).env("HOME", folder.path()).env("KUBECONFIG", "kubeconfig");
    assert_eq!(finish(&mut command).out, "{\"a\":\"k8s\",\"b\":\"vault\"}\n");
}
