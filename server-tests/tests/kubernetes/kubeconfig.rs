use std::{collections::BTreeMap, fs, path::PathBuf};

use dagstack_config::{Config, KubernetesSecretSource, KubernetesSource, Reason::*, Result};
use serde_json::{Value, json};
use server_tests::{
    Port,
    etcd::encode,
    http::url,
    kubernetes::{ADMIN_TOKEN, NAME, Namespace},
    rotation::{assert_fails, resolve},
    with,
};
use tempfile::TempDir;

/// A home folder, and a namespace whose ConfigMap and Secret say `found`.
struct Laptop {
    namespace: Namespace,
    home: TempDir,
}

impl Laptop {
    fn new() -> Laptop {
        let laptop = Laptop { namespace: crate::namespace(), home: TempDir::new().unwrap() };
        laptop.namespace.put_config_map(json!({"name": "found"}));
        laptop.namespace.put_secret(&[("password", b"found")]);
        laptop.write(".kube/ca.crt", fs::read_to_string(&laptop.namespace.cluster.ca.file).unwrap());
        laptop
    }

    fn write(&self, name: &str, text: impl ToString) -> PathBuf {
        let path = self.home.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, text.to_string())).unwrap();
        path
    }

    fn kubeconfig(&self, cluster: Value, user: Value) -> Value {
        let cluster =
            with(json!({"server": self.namespace.cluster.address(), "certificate-authority": "ca.crt"}), cluster);
        json!({
            "current-context": "shop",
            "contexts": [{"name": "shop", "context": {"cluster": "c", "user": "u", "namespace": self.namespace.name}}],
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": user}],
        })
    }

    fn read(&self, source: KubernetesSource, variables: &[(&str, &str)]) -> Result<String> {
        let home = [("HOME", self.home.path().to_str().unwrap())];
        let variables: BTreeMap<String, String> =
            variables.iter().chain(&home).map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let read = Config::builder()
            .source(source)
            .env(variables)
            .watch(false)
            .load()
            .and_then(|config| config.get_string("name"));
        assert!(!format!("{read:?}").contains("canary"), "{read:?}");
        read
    }

    fn read_as(&self, cluster: Value, user: Value) -> Result<String> {
        self.write(".kube/config", self.kubeconfig(cluster, user));
        self.read(source(), &[])
    }
}

fn source() -> KubernetesSource {
    KubernetesSource::new("", NAME)
}

#[test]
fn each_kind_of_user_logs_in() {
    let laptop = Laptop::new();
    let Namespace { cluster, token, name } = &laptop.namespace;
    laptop.write(".kube/token", format!("{token}\n"));
    let identity = cluster.ca.issue_to(name, "/O=system:masters/CN=laptop", "");
    let [certificate, key, authority] =
        [&identity.cert_file, &identity.key_file, &cluster.ca.file].map(|path| encode(fs::read(path).unwrap()));
    for user in [
        json!({"token": token}),
        json!({"tokenFile": "token", "token": "canary"}),
        json!({"client-certificate": identity.cert_file, "client-key": identity.key_file}),
        json!({"client-certificate-data": certificate, "client-key-data": key}),
        json!({"token": ADMIN_TOKEN, "as": format!("system:serviceaccount:{name}:app")}),
    ] {
        assert_eq!(laptop.read_as(json!({}), user).unwrap(), "found");
    }
    for trust in [json!({"certificate-authority-data": authority}), json!({"insecure-skip-tls-verify": true})] {
        let cluster = with(json!({"certificate-authority": null}), trust);
        assert_eq!(laptop.read_as(cluster, json!({"token": token})).unwrap(), "found");
    }
    let secrets = KubernetesSecretSource::new().kubeconfig(laptop.home.path().join(".kube/config"));
    assert_eq!(resolve(secrets, &format!("k8ssecret:{NAME}")).unwrap(), "found");

    for (cluster, user, reason, mentions) in [
        (json!({}), json!({"token": "canary"}), SourceUnavailable, "401"),
        (json!({}), json!({"token": ADMIN_TOKEN, "as": "nobody"}), SourceUnavailable, "forbidden"),
        (json!({"tls-server-name": "other.test"}), json!({}), SourceUnavailable, "other.test"),
        (
            json!({}),
            json!({"client-certificate-data": certificate, "client-key-data": "canary!"}),
            ValidationFailed,
            "base64",
        ),
        (json!({}), json!({"auth-provider": {"config": {"id-token": "canary"}}}), ValidationFailed, "auth-provider"),
        (json!({}), json!({"token": "canary", "username": "u", "password": "canary"}), ValidationFailed, "only one"),
    ] {
        assert_fails(laptop.read_as(cluster, user), reason, mentions);
    }
    laptop.write(".kube/config", "users: [{token: \"canary\n");
    assert_fails(laptop.read(source(), &[]), ValidationFailed, "not valid YAML");
}

#[test]
fn the_first_file_wins_and_a_context_can_be_chosen() {
    let (laptop, closed) = (Laptop::new(), Port::free());
    let token = &laptop.namespace.token;
    let main = laptop.write(".kube/main", laptop.kubeconfig(json!({}), json!({"token": token})));
    let other = json!({
        "current-context": "down",
        "contexts": [{"name": "down", "context": {"cluster": "down"}}],
        "clusters": [{"name": "down", "cluster": {"server": url(true, closed.number)}}],
        "users": null,
    });
    let [main, other] = [main, laptop.write("other", other)].map(|path| path.display().to_string());
    let (main_first, other_first) = (format!("{main}.absent:{main}:{other}"), format!("{other}:{main}"));
    assert_eq!(laptop.read(source(), &[("KUBECONFIG", &main_first)]).unwrap(), "found");
    let variables = [("KUBECONFIG", &*other_first)];
    assert_fails(laptop.read(source(), &variables), SourceUnavailable, "cannot reach");
    assert_eq!(laptop.read(source().context("shop"), &variables).unwrap(), "found");
    assert_eq!(laptop.read(source().kubeconfig(&main), &variables).unwrap(), "found");
    assert_fails(laptop.read(source().context("absent"), &variables), ValidationFailed, "no context 'absent'");
    assert_fails(laptop.read(source().kubeconfig(format!("{main}.absent")), &[]), ValidationFailed, "cannot read");

    let port = closed.to_string();
    let in_a_pod =
        [("KUBECONFIG", &*main), ("KUBERNETES_SERVICE_HOST", "127.0.0.1"), ("KUBERNETES_SERVICE_PORT", &port)];
    assert_eq!(laptop.read(source(), &in_a_pod).unwrap(), "found");
    let tls = dagstack_config::Tls::new().ca_file(&laptop.namespace.cluster.ca.file);
    let with_its_own_token = KubernetesSource::new(&laptop.namespace.name, NAME).token(token).tls(tls);
    assert_fails(laptop.read(with_its_own_token, &in_a_pod), SourceUnavailable, "cannot reach");
}

#[test]
fn a_plugin_runs_again_when_its_credentials_expire_or_are_refused() {
    let laptop = Laptop::new();
    let script =
        laptop.write(".kube/plugin", "echo \"$KUBERNETES_EXEC_INFO\" >> \"$FOLDER/runs\"; cat \"$FOLDER/answer\"");
    let exec = json!({
        "apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": [script],
        "env": [{"name": "FOLDER", "value": laptop.home.path()}], "provideClusterInfo": true,
    });
    let path = laptop.write(".kube/config", laptop.kubeconfig(json!({}), json!({"exec": exec})));
    let backend = dagstack_config::SecretBackend::try_from(KubernetesSecretSource::new().kubeconfig(path)).unwrap();
    let runs = || fs::read_to_string(laptop.home.path().join("runs")).unwrap();
    let read = |status: Value| {
        laptop.write("answer", json!({"kind": "ExecCredential", "status": status}));
        let read = backend.resolve(NAME).map(drop);
        assert!(!format!("{read:?}").contains("canary"), "{read:?}");
        read
    };
    assert_fails(backend.resolve(NAME), SecretBackendUnavailable, "plugin sh failed");
    let call: Value = serde_json::from_str(&runs()).unwrap();
    assert_eq!(call["spec"]["cluster"]["server"], laptop.namespace.cluster.address());
    assert_fails(read(json!({"tokn": "canary"})), SecretBackendUnavailable, "printed no ExecCredential");
    assert_fails(read(json!({"token": "canary"})), SecretPermissionDenied, "401");
    read(json!({"token": laptop.namespace.token, "expirationTimestamp": "2020-01-01T00:00:00Z"})).unwrap();

    let identity = laptop.namespace.cluster.ca.issue_to(&laptop.namespace.name, "/O=system:masters/CN=laptop", "");
    let [certificate, key] = [identity.cert_file, identity.key_file].map(|path| fs::read_to_string(path).unwrap());
    let before = runs().lines().count();
    read(json!({"clientCertificateData": certificate, "clientKeyData": key})).unwrap();
    read(json!({"token": "canary"})).unwrap();
    assert_eq!(runs().lines().count(), before + 1);
}
