//! What a server's own tools read about TLS from the environment.

use std::path::PathBuf;

use dagstack_engine::source::Tls;
use dagstack_values::Environment;

/// A variable's name, and whether a value of it asks for TLS.
type Switch = (&'static str, fn(&str) -> bool);

pub struct TlsVariables {
    /// The first that is set names a file or a directory of authorities.
    authorities: &'static [&'static str],
    cert_file: &'static str,
    key_file: &'static str,
    server_name: Option<&'static str>,
    switches: &'static [Switch],
}

impl TlsVariables {
    pub const CONSUL: Self = TlsVariables {
        authorities: &["CONSUL_CACERT", "CONSUL_CAPATH"],
        cert_file: "CONSUL_CLIENT_CERT",
        key_file: "CONSUL_CLIENT_KEY",
        server_name: Some("CONSUL_TLS_SERVER_NAME"),
        switches: &[("CONSUL_HTTP_SSL", is_on), ("CONSUL_HTTP_ADDR", has_https), ("CONSUL_TLS_SERVER_NAME", |_| true)],
    };

    pub const ETCD: Self = TlsVariables {
        authorities: &["ETCDCTL_CACERT"],
        cert_file: "ETCDCTL_CERT",
        key_file: "ETCDCTL_KEY",
        server_name: None,
        switches: &[
            ("ETCDCTL_ENDPOINTS", has_https),
            ("ETCDCTL_INSECURE_TRANSPORT", |value| !is_on(value)),
            ("ETCDCTL_INSECURE_SKIP_TLS_VERIFY", is_on),
        ],
    };

    pub const POSTGRES: Self = TlsVariables {
        authorities: &["PGSSLROOTCERT"],
        cert_file: "PGSSLCERT",
        key_file: "PGSSLKEY",
        server_name: None,
        switches: &[
            ("PGSSLMODE", |mode| !matches!(mode, "disable" | "allow" | "prefer")),
            ("PGREQUIRESSL", is_on),
            ("PGSSLROOTCERT", |file| file == "system"),
            ("PGSSLNEGOTIATION", |negotiation| negotiation == "direct"),
            ("PGCHANNELBINDING", |binding| binding == "require"),
        ],
    };

    pub const VAULT: Self = TlsVariables {
        authorities: &["VAULT_CACERT", "VAULT_CAPATH"],
        cert_file: "VAULT_CLIENT_CERT",
        key_file: "VAULT_CLIENT_KEY",
        server_name: Some("VAULT_TLS_SERVER_NAME"),
        switches: &[("VAULT_SKIP_VERIFY", is_on), ("VAULT_TLS_SERVER_NAME", |_| true)],
    };

    /// The certificates and the server's name that the variables give. No variable switches verification off.
    pub fn tls(&self, environment: &dyn Environment) -> Tls {
        let path = |name: &str| variable(environment, name).map(PathBuf::from);
        Tls {
            // This is libpq's word for the system's authorities.
            ca_file: self.authorities.iter().find_map(|name| path(name)).filter(|file| file.as_os_str() != "system"),
            cert_file: path(self.cert_file),
            key_file: path(self.key_file),
            server_name: self.server_name.and_then(|name| variable(environment, name)),
            ..Tls::default()
        }
    }

    /// The options that the program gave, or else those of the variables.
    pub fn tls_unless_given(&self, given: &Tls, environment: &dyn Environment) -> Tls {
        if *given == Tls::default() { self.tls(environment) } else { given.clone() }
    }

    /// Whether a variable asks for TLS other than through [`tls`](Self::tls). A `.env` file may ask, even by naming a
    /// certificate that is then not used, since ignoring it would send a credential in clear.
    pub fn is_switched_on(&self, environment: &dyn Environment) -> bool {
        let mut files = self.authorities.iter().chain([&self.cert_file, &self.key_file]);
        files.any(|name| !environment.is_for_clients(name) && text(environment, name).is_some())
            || self.switches.iter().any(|(name, asks)| text(environment, name).is_some_and(|value| asks(value.trim())))
    }

    /// If the variables ask for TLS, makes an address that has no scheme `https`, with their certificates.
    pub fn secure(&self, address: &mut String, tls: &mut Tls, environment: &dyn Environment) {
        if !address.contains("://") && (self.is_switched_on(environment) || self.tls(environment) != Tls::default()) {
            *address = format!("https://{}", address.trim());
            *tls = self.tls_unless_given(tls, environment);
        }
    }
}

/// An empty variable counts as unset, and so does one that a `.env` file may not give to a client.
pub fn variable(environment: &dyn Environment, name: &str) -> Option<String> {
    text(environment, name).filter(|_| environment.is_for_clients(name))
}

fn text(environment: &dyn Environment, name: &str) -> Option<String> {
    String::from_utf8(environment.get(name)?).ok().filter(|value| !value.is_empty())
}

/// The user's folder, where the servers' own tools keep their files.
pub(crate) fn home(environment: &dyn Environment) -> Option<PathBuf> {
    variable(environment, "HOME").or_else(|| variable(environment, "USERPROFILE")).map(PathBuf::from)
}

/// A value that is not understood must not leave a credential in clear, so only Go's words for false are off.
fn is_on(value: &str) -> bool {
    !matches!(value.to_ascii_lowercase().as_str(), "0" | "f" | "false")
}

pub(crate) fn has_https(addresses: &str) -> bool {
    addresses.to_ascii_lowercase().contains("https://")
}

#[cfg(test)]
mod tests {
    use dagstack_values::{
        layer::Origin,
        local::env_file::{EnvFile, EnvFiles},
    };

    use super::*;

    #[test]
    fn an_env_file_may_ask_for_tls_but_names_no_certificate() {
        let process: [(&str, &str); 0] = [];
        for text in ["CONSUL_HTTP_SSL=true", "CONSUL_CACERT=ca.pem"] {
            let file = EnvFile::parse(&Origin::named(".env"), text, &EnvFiles::default(), &process);
            let (mut address, mut tls) = ("consul.test".to_owned(), Tls::default());
            TlsVariables::CONSUL.secure(&mut address, &mut tls, &EnvFiles(vec![file.into()]).below(&process));
            assert!(address == "https://consul.test" && tls == Tls::default(), "{text}");
        }
    }
}
