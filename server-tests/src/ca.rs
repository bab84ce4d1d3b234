//! A certificate authority for one test.

use std::path::PathBuf;

use tempfile::TempDir;

use crate::{command, output};

const NEW_KEY: &str = "req -x509 -config /dev/null -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";

/// Its files are removed when it is dropped.
pub struct Ca {
    /// Its certificate, as PEM.
    pub file: PathBuf,
    home: TempDir,
}

/// A certificate and its key, as PEM files.
pub struct Identity {
    /// The certificate.
    pub cert_file: PathBuf,
    /// Its key.
    pub key_file: PathBuf,
}

impl Ca {
    /// Makes a new authority.
    pub fn generate() -> Ca {
        let home = TempDir::new().expect("a scratch folder");
        let ca = Ca { file: home.path().join("ca.crt"), home };
        ca.certify(
            "ca",
            "/CN=Test authority",
            "-addext basicConstraints=critical,CA:TRUE -addext keyUsage=keyCertSign",
        );
        ca
    }

    /// A certificate for a server or client at 127.0.0.1, with no common name.
    pub fn issue(&self, name: &str) -> Identity {
        self.issue_to(name, "/O=Test", "IP:127.0.0.1")
    }

    /// `subject` and `alt_name` are as OpenSSL writes them: `/CN=app` and `DNS:localhost`. The second may be empty.
    pub fn issue_to(&self, name: &str, subject: &str, alt_name: &str) -> Identity {
        let usage = "-addext basicConstraints=CA:FALSE -addext extendedKeyUsage=serverAuth,clientAuth";
        let alt_name = if alt_name.is_empty() { String::new() } else { format!(" -addext subjectAltName={alt_name}") };
        self.certify(name, subject, &format!("-CA ca.crt -CAkey ca.key {usage}{alt_name}"))
    }

    fn certify(&self, name: &str, subject: &str, arguments: &str) -> Identity {
        let home = self.home.path();
        let arguments = format!("{NEW_KEY} -keyout {name}.key -out {name}.crt {arguments}");
        output(command("openssl", home).args(arguments.split(' ')).args(["-subj", subject]));
        Identity { cert_file: home.join(format!("{name}.crt")), key_file: home.join(format!("{name}.key")) }
    }
}
