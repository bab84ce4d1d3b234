//! Reads a URL into libpq's parameters, as libpq does.

use std::collections::BTreeMap;

use dagstack_engine::source::invalid;
use dagstack_values::{Error, Result};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

/// Values by libpq's names for them. Several hosts or ports are one value with commas.
pub(super) type Parameters = BTreeMap<String, String>;

pub(super) fn parse(url: &str) -> Result<Parameters> {
    let (_, rest) = url.split_once("://").ok_or_else(malformed)?;
    let login_end = rest.find(['@', '/']).filter(|at| rest[*at..].starts_with('@'));
    let (login, rest) = login_end.map_or(("", rest), |at| (&rest[..at], &rest[at + 1..]));
    let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
    // An unescaped `@` or `/` would put a part of the password in the source's id, which is shown.
    if place.contains('@') {
        return Err(malformed());
    }
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (servers, database) = place.split_once('/').unwrap_or((place, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).collect::<Result<_>>()?;
    let parts = [
        ("user", user),
        ("password", password),
        ("host", &hosts.join(",")),
        ("port", &ports.join(",")),
        ("dbname", database),
    ];
    let given = parts.into_iter().filter(|(_, value)| !value.is_empty());
    let mut parameters =
        given.map(|(name, value)| Ok((name.into(), decode(value)?))).collect::<Result<Parameters>>()?;
    parameters.extend(parse_query(query)?);
    Ok(parameters)
}

/// A URL that [`parse`] reads as `parameters`.
pub(super) fn write(parameters: &Parameters) -> String {
    let pair = |(name, value): (&String, &String)| format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC));
    format!("postgresql:///?{}", parameters.iter().map(pair).collect::<Vec<_>>().join("&"))
}

fn host_and_port(server: &str) -> Result<(&str, &str)> {
    let (host, port) = match server.strip_prefix('[').map(|rest| rest.split_once(']')) {
        Some(Some((host, ""))) => (host, ""),
        Some(Some((host, rest))) => (host, rest.strip_prefix(':').ok_or_else(malformed)?),
        Some(None) => return Err(malformed()),
        None => server.split_once(':').unwrap_or((server, "")),
    };
    if port.is_empty() || port.parse::<u16>().is_ok() { Ok((host, port)) } else { Err(malformed()) }
}

fn parse_query(query: &str) -> Result<Parameters> {
    let mut parameters = Parameters::new();
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        let (name, value) = parameter.split_once('=').ok_or_else(malformed)?;
        let (name, mut value) = (decode(name)?, decode(value)?);
        // Errors quote a name, so it must not be the rest of a password that had a `/` and a `?` in it.
        let is_name = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        let may_hold_at = ["user", "password", "dbname", "host", "options", "application_name", "passfile", "service"];
        if !is_name || (parameter.contains('@') && !may_hold_at.contains(&&*name) && !name.starts_with("ssl")) {
            return Err(malformed());
        }
        match parameters.get(&name) {
            // A URL may repeat these three to name more servers. Repeating another would hide its first value.
            Some(earlier) if matches!(&*name, "host" | "hostaddr" | "port") => value = format!("{earlier},{value}"),
            Some(_) if query.contains('@') => return Err(malformed()),
            Some(_) => return Err(invalid(format!("the URL gives '{name}' twice"))),
            None => {}
        }
        parameters.insert(name, value);
    }
    Ok(parameters)
}

fn decode(text: &str) -> Result<String> {
    percent_decode_str(text).decode_utf8().map(String::from).map_err(|_| malformed())
}

fn malformed() -> Error {
    invalid(
        "the URL is not postgresql://user:password@host:port/database?parameters, with special characters percent-encoded",
    )
}
