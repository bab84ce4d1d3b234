//! What servers answer. The input is a client's name, and then the replies that a mock on loopback gives it.

#![no_main]

use std::{sync::LazyLock, time::Duration};

use dagstack_config::{
    Config, ConsulSource, Error, EtcdSource, HttpSource, KubernetesSecretSource, KubernetesSource, MASKED_PLACEHOLDER,
    Reason, SecretBackend, SecretSpec, Value, VaultAuth, VaultSource,
    fuzzing::follow,
    host::SourceSpec,
    store::{Registration, Store},
};
use dagstack_config_fuzz::{CANARY, assert_hidden, is_small, mock::Mock};

const AT_ONCE: Duration = Duration::from_nanos(1);
/// Even on a busy machine, no request is to time out.
const PATIENCE: Duration = Duration::from_secs(60);

static HTTP: LazyLock<Mock> = LazyLock::new(Mock::http);
static GRPC: LazyLock<Mock> = LazyLock::new(Mock::grpc);

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((client, replies)) = input.split_once('¦').filter(|_| !input.contains(CANARY)) else { return };
    let (client, call) = client.split_once(' ').unwrap_or((client, ""));
    let mock = if client.starts_with("etcd") { &*GRPC } else { &*HTTP };
    let (url, play) = (&*mock.url, || mock.play(replies.split('¦').take(8)));
    let vault = |auth| VaultSource::new(url, auth).backend().unwrap();
    play();
    match (client, call) {
        ("consul", _) => source(SourceSpec::from(ConsulSource::new(url, "app").token(CANARY).timeout(PATIENCE)), play),
        ("http", _) => {
            source(SourceSpec::from(HttpSource::new(url).token(CANARY).poll_interval(AT_ONCE).timeout(PATIENCE)), play)
        }
        ("configmap", _) => {
            let config_map = KubernetesSource::new("ns", "app").api_server(url).token(CANARY).timeout(PATIENCE);
            source(SourceSpec::from(config_map), play);
        }
        ("k8ssecret", _) => {
            let secrets = KubernetesSecretSource::new().api_server(url).token(CANARY);
            secret(&SecretBackend::new(SecretSpec::Kubernetes(secrets)).unwrap(), "ns/db");
        }
        ("vault", "login") => vault(VaultAuth::approle("role", CANARY)).log_in().err().iter().for_each(is_fit_to_log),
        ("vault", "layer") => vault_layer(&vault(VaultAuth::approle("role", "id"))),
        ("vault", _) => secret(&vault(VaultAuth::token(CANARY)), "secret/db"),
        ("etcd", "login") => {
            mock.play(replies.split('¦').take(1).chain(["0\n1{3=1}"]));
            let etcd = EtcdSource::new([url], "app").login("user", CANARY);
            follow(&SourceSpec::from(etcd), 0, drop).err().iter().for_each(is_fit_to_log);
        }
        ("etcd", _) => {
            // Only the credential that a request carries is hidden in its refusal, and here there is none.
            let replies = replies.replace('^', "");
            let play = || mock.play(replies.split('¦').take(8));
            play();
            source(SourceSpec::from(EtcdSource::new([url], "app").timeout(PATIENCE)), play);
        }
        // A write that the script always lets lose is tried again for half a minute.
        ("etcd-store", "get" | "list" | "history" | "listen") => store(&format!("etcd+{url}/s"), call),
        ("store", _) => store(url, call),
        _ => {}
    }
});

fn is_fit_to_log(error: &Error) {
    assert!(error.source_id().is_some(), "{error}");
    assert_hidden(error);
}

/// A load and a follower take the same first reply the same way.
fn source(spec: SourceSpec, replay: impl Fn()) {
    let mut readings = Vec::new();
    let failure = follow(&spec, 2, |reading| readings.push(reading)).err();
    for error in readings.iter().filter_map(|reading| reading.as_ref().err()).chain(&failure) {
        assert!(matches!(error.reason(), Reason::ParseError | Reason::SourceUnavailable), "{error}");
        is_fit_to_log(error);
    }
    let is_document = spec.id().starts_with("http");
    replay();
    match (Config::builder().source(spec).watch(false).load(), readings.first()) {
        (Ok(config), Some(Ok(first))) => {
            assert!(!is_document || !is_small(first) || config.get("") == Ok(first.clone()))
        }
        (Ok(_), _) => panic!("a load took what a follower refused"),
        (Err(error), _) => is_fit_to_log(&error),
    }
}

fn secret(backend: &SecretBackend, path: &str) {
    let [only, named] = [path, &format!("{path}#password")].map(|path| backend.resolve(path));
    for error in [only, named].iter().filter_map(|outcome| outcome.as_ref().err()) {
        assert!(error.reason().as_str().starts_with("secret_"), "{error}");
        is_fit_to_log(error);
    }
}

fn vault_layer(vault: &SecretBackend) {
    fn is_masked(value: &Value) -> bool {
        match value {
            Value::List(list) => list.iter().all(is_masked),
            Value::Map(map) => map.iter().all(|(_, field)| is_masked(field)),
            scalar => scalar.as_str() == Some(MASKED_PLACEHOLDER),
        }
    }
    match Config::builder().source(vault.layer("secret/db").at("db")).watch(false).load() {
        Ok(config) => assert!(is_masked(&config.snapshot().unwrap())),
        Err(error) => assert!(error.source_id().is_some(), "{error}"),
    }
}

fn store(url: &str, call: &str) {
    let Ok(store) = Store::options().location(url).open_with([("A", CANARY)]) else { return };
    match call {
        // The reader has allowed no variable.
        "get" => assert!(!store.get("app").is_ok_and(|value| format!("{value:?}").contains(CANARY))),
        "list" => drop(store.list()),
        "register" => drop(store.register("app", Registration::new(true, "App", ""))),
        "history" => {
            let history = store.history("app", false).unwrap_or_default();
            assert!(history.is_sorted_by(|earlier, later| earlier.revision < later.revision));
        }
        "listen" => {
            let Ok(listening) = store.listen(&[], &[]) else { return };
            while listening.queue().wait(Some(Duration::from_millis(5))) {
                let Some(event) = listening.take(&[("A", CANARY)]) else { break };
                assert_hidden(&(event.old_value, event.new_value));
            }
        }
        _ => {}
    }
}
