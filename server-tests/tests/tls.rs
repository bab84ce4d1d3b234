//! Certificates as people make them with `openssl`.

use std::{fs, path::PathBuf};

use dagstack_config::{Config, HttpSource, Reason::SourceUnavailable, Result, Tls};
use serde_json::json;
use server_tests::{
    Ca, Mode, Port, Store, command, etcd::Etcd, http::url, nginx::Nginx, output, postgres::Postgres,
    rotation::assert_fails, suite::builder, vault::Vault,
};
use tempfile::TempDir;

const P256: &str = "-nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";
const P521: &str = "-nodes -newkey ec -pkeyopt ec_paramgen_curve:P-521";

struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        Folder(TempDir::new().unwrap())
    }

    fn openssl(&self, arguments: &str) {
        output(command("openssl", self.0.path()).args(arguments.split_whitespace()));
    }

    /// Writes `NAME.crt` and `NAME.key`. OpenSSL's own settings mark the certificate as an authority's.
    fn certify(&self, name: &str, arguments: &str) {
        self.openssl(&format!("req -x509 -keyout {name}.key -out {name}.crt {arguments}"));
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn trusting(&self, name: &str) -> Tls {
        Tls::new().ca_file(self.path(&format!("{name}.crt")))
    }

    /// Loads from a server that presents the certificate `name`.
    fn load(&self, name: &str, directives: &str, tls: Tls) -> Result<Config> {
        let (port, base) = (Port::free(), self.path(name).display().to_string());
        let listen =
            format!("listen 127.0.0.1:{port} ssl; ssl_certificate {base}.crt; ssl_certificate_key {base}.key;");
        let _nginx = Nginx::with(Mode::Open, &format!("{listen} {directives}"));
        Config::builder().source(HttpSource::new(url(true, port.number) + "/app.json").tls(tls)).watch(false).load()
    }
}

#[test]
fn a_self_signed_certificate_is_its_own_authority() {
    let folder = Folder::new();
    let named = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1";
    folder.certify("own", &format!("-nodes -newkey rsa:2048 {named}"));
    folder.certify("twin", &format!("{P256} {named}"));
    folder.certify("bare", &format!("{P256} -subj /CN=127.0.0.1"));
    folder.certify("elsewhere", &format!("{P256} -subj /CN=127.0.0.1 -addext subjectAltName=DNS:other.test"));
    folder.certify("old", &format!("{P256} {named} -not_before 20200101000000Z -not_after 20210101000000Z"));
    for protocol in ["ssl_protocols TLSv1.2;", "ssl_protocols TLSv1.3;"] {
        folder.load("own", protocol, folder.trusting("own")).unwrap();
    }
    folder.load("bare", "", folder.trusting("bare")).unwrap();
    for (name, tls, mentions) in [
        ("own", folder.trusting("twin"), "self-signed"),
        ("own", Tls::new(), "self-signed"),
        ("bare", folder.trusting("bare").server_name("other.test"), "not valid for name"),
        ("elsewhere", folder.trusting("elsewhere"), "not valid for name"),
        ("old", folder.trusting("old"), "expired"),
    ] {
        assert_fails(folder.load(name, "", tls), SourceUnavailable, mentions);
    }
}

#[test]
fn a_version_1_certificate_serves_a_client_and_is_named_in_a_server() {
    let folder = Folder::new();
    folder.certify("own", &format!("{P256} -subj /CN=127.0.0.1"));
    folder.certify("first", &format!("{P256} -x509v1 -config /dev/null -subj /CN=app -CA own.crt -CAkey own.key"));
    let asks = format!("ssl_verify_client on; ssl_client_certificate {};", folder.path("own.crt").display());
    let presenting = |key| folder.trusting("own").identity(folder.path("first.crt"), folder.path(key));
    folder.load("own", &asks, presenting("first.key")).unwrap();
    assert_fails(folder.load("own", &asks, folder.trusting("own")), SourceUnavailable, "400");
    assert_fails(folder.load("own", &asks, presenting("own.key")), SourceUnavailable, "does not go with");
    assert_fails(folder.load("first", "", folder.trusting("own")), SourceUnavailable, "X.509 version 1");
}

#[test]
fn a_p521_key_is_named_as_the_cause() {
    let folder = Folder::new();
    folder.certify("ca", &format!("{P521} -subj /CN=127.0.0.1"));
    for hash in ["-sha256", "-sha512"] {
        let leaf = "-subj /CN=leaf -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
        folder.certify("leaf", &format!("{P256} {hash} {leaf} -CA ca.crt -CAkey ca.key"));
        assert_fails(folder.load("leaf", "", folder.trusting("ca")), SourceUnavailable, "authority has a P-521 key");
    }
    assert_fails(folder.load("ca", "", folder.trusting("ca")), SourceUnavailable, "P-521");
    let client = folder.trusting("leaf").identity(folder.path("ca.crt"), folder.path("ca.key"));
    assert_fails(folder.load("leaf", "", client), SourceUnavailable, "a key that cannot be used");
}

#[test]
fn the_server_name_is_sent_and_verified() {
    let (folder, ca) = (Folder::new(), Ca::generate());
    let identity = ca.issue_to("named", "/O=Test", "DNS:config.test");
    fs::copy(identity.cert_file, folder.path("named.crt")).unwrap();
    fs::copy(identity.key_file, folder.path("named.key")).unwrap();
    let (echo, tls) = (r#"location / { return 200 '{"name": "$ssl_server_name"}'; }"#, Tls::new().ca_file(&ca.file));
    assert_fails(folder.load("named", echo, tls.clone()), SourceUnavailable, "not valid for name");
    let config = folder.load("named", echo, tls.server_name("config.test")).unwrap();
    assert_eq!(config.get_string("name").unwrap(), "config.test");
}

#[test]
fn each_client_verifies_the_server_name_in_place_of_the_host() {
    fn check<S: Store>() {
        let store = S::start(Mode::Locked);
        let load = |name| {
            let mut spec: serde_json::Value = store.direct();
            spec["tls"]["server_name"] = json!(name);
            builder::<S>(spec).watch(false).load()
        };
        load("127.0.0.1").unwrap();
        assert_fails(load("other.test"), SourceUnavailable, "other.test");
    }
    check::<Etcd>();
    check::<Postgres>();
    check::<Vault>();
}
