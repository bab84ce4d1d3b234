//! What a source's URL takes from the variables that libpq reads.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{
    net::{TlsVariables, variable},
    url::SourceUrl,
};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-');

/// Adds the password and the certificates to the options, and gives the database's URL with its `sslmode`.
pub(crate) fn completed_from_variables(url: &mut SourceUrl<'_>) -> String {
    let SourceUrl { environment, location, authority, .. } = *url;
    let has_password = authority.rsplit_once('@').is_some_and(|(login, _)| login.contains(':'));
    url.default("password", variable(environment, "PGPASSWORD").filter(|_| !has_password));
    url.default_tls(&TlsVariables::POSTGRES);
    let wants_system = url.options.get("ca_file").is_some_and(|file| file == "system");
    if wants_system {
        url.options.remove("ca_file");
    }
    let wants_tls = wants_system || TlsVariables::POSTGRES.is_switched_on(environment);
    let mode = variable(environment, "PGSSLMODE");
    let mode = if wants_tls && mode.as_deref().is_none_or(|mode| mode == "prefer" || mode == "allow") {
        Some("verify-full".into())
    } else {
        mode
    };
    let Some(mode) = mode.filter(|_| !location.contains("sslmode=")) else { return location.to_owned() };
    let separator = if location.contains('?') { '&' } else { '?' };
    format!("{location}{separator}sslmode={}", utf8_percent_encode(&mode, ESCAPED))
}
