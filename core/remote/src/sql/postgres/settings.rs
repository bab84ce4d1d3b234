//! Turns libpq's parameters into the settings of our client.

use std::{net::IpAddr, path::Path};

use dagstack_engine::source::{Tls, invalid};
use dagstack_values::{Environment, Error, Result};
use tokio_postgres::{
    Config,
    config::{Host, SslMode},
};

use super::{
    files::{Passwords, complete_certificates},
    role::Role,
    url::{self, Parameters},
    variables::variable_for,
};
use crate::net::tls::Check;

pub(super) struct Settings {
    pub places: Vec<Place>,
    /// The shared settings. They name no server, as the client would wait on a silent one and never try the next.
    pub config: Config,
    pub tls: Tls,
    pub check: Check,
    pub role: Role,
    pub passwords: Option<Passwords>,
}

/// One of a URL's servers.
pub(super) struct Place {
    pub host: Host,
    pub port: u16,
    /// The URL's `hostaddr`, which is used instead of resolving the host's name.
    pub address: Option<IpAddr>,
}

impl Settings {
    pub fn new(mut parameters: Parameters, mut tls: Tls, environment: &dyn Environment) -> Result<Settings> {
        if tls.insecure {
            return Err(invalid("PostgreSQL's certificate is always verified; give its authority, or sslmode=disable"));
        }
        parameters.retain(|_, value| !value.is_empty());
        let mut take = |name: &str| parameters.remove(name);
        let places = places(take("host"), take("hostaddr"), take("port"))?;
        let passwords = Passwords::find(take("passfile"), environment);

        let (mode, mut authority) = (take("sslmode"), take("sslrootcert"));
        let trusts_system = authority.take_if(|file| file == "system").is_some();
        let files =
            [(&mut tls.ca_file, authority), (&mut tls.cert_file, take("sslcert")), (&mut tls.key_file, take("sslkey"))];
        for (file, given) in files {
            *file = given.map(Into::into).or(file.take());
        }
        let insists = trusts_system
            || take("ssl").is_some_and(|on| on != "false")
            || take("requiressl").is_some_and(|on| on != "0");
        let ssl_mode = match mode.as_deref().unwrap_or("prefer") {
            "disable" | "allow" | "prefer" if insists => SslMode::Require,
            "disable" => SslMode::Disable,
            "allow" | "prefer" if tls == Tls::default() => SslMode::Prefer,
            "allow" | "prefer" | "require" | "verify-ca" | "verify-full" => SslMode::Require,
            _ => return Err(unsupported("sslmode")),
        };
        complete_certificates(&mut tls, trusts_system, environment);
        // Anyone can get a certificate from one of the system's authorities, so there the name always counts.
        let check = match (tls.ca_file.is_some() || tls.ca_pem.is_some(), mode.as_deref()) {
            (true, Some("verify-ca")) => Check::Authority,
            (true, _) => Check::NameOrCommonName,
            (false, _) => Check::Name,
        };

        let role = match parameters.get("target_session_attrs").map(String::as_str) {
            Some("primary") => Role::Primary,
            Some("standby") => Role::Standby,
            Some("prefer-standby") => Role::PreferStandby,
            _ => Role::Any,
        };
        parameters.retain(|name, _| name != "target_session_attrs" || role == Role::Any);
        let mut config = client_config(parameters)?;
        // As in libpq, no TLS setting applies to a Unix socket.
        let has_tcp = places.iter().any(|place| matches!(place.host, Host::Tcp(_)));
        config.ssl_mode(if has_tcp { ssl_mode } else { SslMode::Disable });
        Ok(Settings { places, config, tls: tls.anchored(), check, role, passwords })
    }

    /// The password file's entry for a server, unless a password is given.
    pub fn saved_password(&self, place: &Place) -> Option<Vec<u8>> {
        let passwords = self.passwords.as_ref().filter(|_| self.config.get_password().is_none())?;
        let user = self.config.get_user().map(String::from).or_else(|| whoami::username().ok())?;
        let host = match &place.host {
            Host::Tcp(name) => name,
            #[cfg(unix)]
            Host::Unix(folder) => folder.to_str().filter(|folder| *folder != default_host()).unwrap_or("localhost"),
        };
        passwords.get([host, &place.port.to_string(), self.config.get_dbname().unwrap_or(&user), &user])
    }
}

fn client_config(mut parameters: Parameters) -> Result<Config> {
    let fallback = parameters.remove("fallback_application_name").unwrap_or("dagstack-config".into());
    parameters.entry("application_name".into()).or_insert(fallback);
    let mut kept = Parameters::new();
    for (name, value) in parameters {
        let own_name = match (&*name, &*value) {
            // Values are always read as UTF-8, and the others ask for nothing that the client does not do anyway.
            ("client_encoding" | "sslcompression" | "krbsrvname" | "gsslib" | "gssdelegation", _)
            | ("gssencmode", "disable" | "prefer")
            | ("ssl_min_protocol_version", "TLSv1" | "TLSv1.1" | "TLSv1.2")
            | ("ssl_max_protocol_version", "TLSv1.3")
            | ("min_protocol_version", "3.0")
            | ("max_protocol_version", "3.0" | "3.2" | "latest")
            | ("sslcertmode", "allow")
            | ("sslsni", "1") => continue,
            ("keepalives_count", _) => "keepalives_retries",
            (name, _) => name,
        };
        let alone = Parameters::from([(own_name.into(), value)]);
        url::write(&alone).parse::<Config>().map_err(|_| unsupported(&name))?;
        kept.extend(alone);
    }
    Ok(url::write(&kept).parse().expect("each parameter has been parsed"))
}

fn places(hosts: Option<String>, addresses: Option<String>, ports: Option<String>) -> Result<Vec<Place>> {
    let [hosts, addresses, ports] =
        [&hosts, &addresses, &ports].map(|list| list.iter().flat_map(|list| list.split(',')).collect::<Vec<_>>());
    let count = hosts.len().max(addresses.len()).max(1);
    if ![0, 1, count].contains(&ports.len())
        || [&hosts, &addresses].iter().any(|list| ![0, count].contains(&list.len()))
    {
        return Err(invalid("the URL's ports, or its values of hostaddr, are not as many as its hosts"));
    }
    let place = |at: usize| {
        let [host, address, port] = [hosts.get(at), addresses.get(at), ports.get(at).or(ports.first())]
            .map(|item| item.copied().filter(|item| !item.is_empty()));
        Ok(Place {
            host: Config::new().host(host.or(address).unwrap_or(default_host())).get_hosts()[0].clone(),
            port: port.map_or(Ok(5432), |port| port.trim().parse()).map_err(|_| unsupported("port"))?,
            address: address.map(str::parse).transpose().map_err(|_| unsupported("hostaddr"))?,
        })
    };
    (0..count).map(place).collect()
}

/// libpq's default is chosen when it is built: Linux distributions have a folder for the socket, and the rest use `/tmp`.
fn default_host() -> &'static str {
    match "/var/run/postgresql" {
        _ if cfg!(windows) => "localhost",
        folder if Path::new(folder).is_dir() => folder,
        _ => "/tmp",
    }
}

fn unsupported(name: &str) -> Error {
    let variable = variable_for(name).map(|variable| format!("; {variable} sets it if the URL does not"));
    invalid(format!(
        "the connection's parameter '{name}', or its value, is not supported{}",
        variable.unwrap_or_default()
    ))
}
