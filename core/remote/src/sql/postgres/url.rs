//! Reads a URL as libpq does, where the client's own parser differs.

use std::net::IpAddr;

use dagstack_engine::source::{Tls, invalid};
use dagstack_values::{Error, Result};
use percent_encoding::percent_decode_str;
use tokio_postgres::{Config, config::Host};

/// One of a URL's servers.
pub(super) struct Place {
    pub host: Host,
    pub port: u16,
    /// The URL's `hostaddr`, which is used instead of resolving the host's name.
    pub address: Option<IpAddr>,
}

/// The servers, and the settings that they share. The URL's certificate files go into `tls`.
pub(super) fn parse(url: &str, tls: &mut Tls) -> Result<(Vec<Place>, Config)> {
    let (scheme, rest) = url.split_once("://").ok_or_else(malformed)?;
    let login_end = rest.find(['@', '/']).filter(|at| rest[*at..].starts_with('@')).map_or(0, |at| at + 1);
    let (login, rest) = rest.split_at(login_end);
    let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
    // An unescaped `@` or `/` would put a part of the password in the source's id, which is shown.
    if place.contains('@') {
        return Err(malformed());
    }
    let address = format!("{scheme}://{login}{place}");
    let has_host = !address.parse::<Config>().map_err(|_| malformed())?.get_hosts().is_empty();
    let (mut kept, mut given) = (Vec::new(), Vec::new());
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        let path = |value| Some(percent_decode_str(value).decode_utf8_lossy().into_owned().into());
        let (name, value) = parameter.split_once('=').ok_or_else(malformed)?;
        let decoded = percent_decode_str(name).decode_utf8_lossy();
        // A URL may repeat these three to name more servers. Repeating another parameter would hide its first value.
        if given.contains(&decoded) && !matches!(name, "host" | "hostaddr" | "port") {
            return Err(if query.contains('@') {
                malformed()
            } else {
                invalid(format!("the URL gives '{name}' twice"))
            });
        }
        given.push(decoded);
        match (name, value) {
            // Certificates are verified in every mode.
            ("sslrootcert", "system") | ("sslmode", "verify-ca" | "verify-full") => kept.push("sslmode=require".into()),
            ("sslmode", "allow") => kept.push("sslmode=prefer".into()),
            ("sslrootcert", value) => tls.ca_file = path(value),
            ("sslcert", value) => tls.cert_file = path(value),
            ("sslkey", value) => tls.key_file = path(value),
            // In libpq these replace the URL's host, but our client would add them and try the URL's host first.
            ("host" | "port", _) if has_host => {
                return Err(invalid("give the host and its port before the path or as parameters, not both"));
            }
            (name, _) => {
                // Our client reads everything before an `@` as the login, so a parameter's `@` must be escaped.
                let parameter = parameter.replace('@', "%40");
                if format!("{scheme}://?{parameter}").parse::<Config>().is_err() {
                    let is_name = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
                    let unsupported =
                        || invalid(format!("the URL's parameter '{name}', or its value, is not supported"));
                    return Err(if is_name && !query.contains('@') { unsupported() } else { malformed() });
                }
                kept.push(parameter);
            }
        }
    }
    if kept.iter().any(|it| it == "sslmode=require") {
        // `sslrootcert=system` asks for TLS, wherever it stands beside a weaker mode.
        kept.push("sslmode=require".into());
    }
    let config = |address: &str, parameters: &[String]| {
        format!("{address}?{}", parameters.join("&")).parse::<Config>().map_err(|_| malformed())
    };
    let places = places(&config(&address, &kept)?)?;
    kept.retain(|parameter| !matches!(parameter.split_once('='), Some(("host" | "hostaddr" | "port", _))));
    let path = place.find('/').map_or("", |at| &place[at..]);
    Ok((places, config(&format!("{scheme}://{login}{path}"), &kept)?))
}

fn places(config: &Config) -> Result<Vec<Place>> {
    let (hosts, ports, addresses) = (config.get_hosts(), config.get_ports(), config.get_hostaddrs());
    if hosts.is_empty() {
        return Err(malformed());
    }
    if ![0, 1, hosts.len()].contains(&ports.len()) || ![0, hosts.len()].contains(&addresses.len()) {
        return Err(invalid("the URL's ports, or its values of hostaddr, are not as many as its hosts"));
    }
    let port = |at| ports.get(at).or(ports.first()).copied().unwrap_or(5432);
    let place =
        |(at, host): (usize, &Host)| Place { host: host.clone(), port: port(at), address: addresses.get(at).copied() };
    Ok(hosts.iter().enumerate().map(place).collect())
}

fn malformed() -> Error {
    invalid(
        "the URL is not postgresql://user:password@host:port/database?parameters, with special characters percent-encoded",
    )
}
