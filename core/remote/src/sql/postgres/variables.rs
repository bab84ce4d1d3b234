//! What a URL leaves out comes from the service file and the variables, as in libpq.

use dagstack_values::{Environment, Result};

use super::{
    files,
    url::{self, Parameters},
};
use crate::{
    net::{TlsVariables, variable},
    url::SourceUrl,
};

/// Those that restrict a connection are here even if the client lacks them, so that they are refused and not ignored.
const VARIABLES: [(&str, &str); 25] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("gssencmode", "PGGSSENCMODE"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("require_auth", "PGREQUIREAUTH"),
    ("requirepeer", "PGREQUIREPEER"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslcertmode", "PGSSLCERTMODE"),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("sslsni", "PGSSLSNI"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"),
    ("min_protocol_version", "PGMINPROTOCOLVERSION"),
    ("max_protocol_version", "PGMAXPROTOCOLVERSION"),
];

/// The variable that may have given a parameter.
pub(super) fn variable_for(parameter: &str) -> Option<&'static str> {
    VARIABLES.iter().find(|(name, _)| *name == parameter).map(|(_, variable)| *variable)
}

/// The parameters of `url`, completed. With `insists_on_tls`, no variable switches TLS off.
pub(super) fn completed(url: &str, insists_on_tls: bool, environment: &dyn Environment) -> Result<Parameters> {
    let mut parameters = url::parse(url)?;
    let service = parameters.remove("service").or_else(|| variable(environment, "PGSERVICE"));
    if let Some(service) = service.filter(|service| !service.is_empty()) {
        for (name, value) in files::service(&service, environment)? {
            parameters.entry(name).or_insert(value);
        }
    }
    for (name, value) in VARIABLES.iter().filter_map(|(name, from)| Some((*name, variable(environment, from)?))) {
        parameters.entry(name.into()).or_insert(value);
    }
    let names_certificate = ["sslrootcert", "sslcert", "sslkey"].iter().any(|name| parameters.contains_key(*name));
    let mode = match variable(environment, "PGSSLMODE").filter(|mode| mode != "prefer" && mode != "allow") {
        Some(mode) if mode == "disable" && (insists_on_tls || names_certificate) => None,
        None if TlsVariables::POSTGRES.is_switched_on(environment) => Some("verify-full".into()),
        mode => mode,
    };
    if let Some(mode) = mode {
        parameters.entry("sslmode".into()).or_insert(mode);
    }
    Ok(parameters)
}

/// Adds the variables' certificates to the options, and gives the database's URL with all that the variables add to it.
pub(crate) fn completed_from_variables(source: &mut SourceUrl<'_>) -> Result<String> {
    let insists_on_tls = ["ca_file", "ca_pem", "cert_file"].iter().any(|name| source.options.contains_key(*name));
    let mut parameters = completed(source.location, insists_on_tls, source.environment)?;
    source.default_tls(&TlsVariables::POSTGRES);
    if source.options.get("ca_file").is_some_and(|file| file == "system") {
        source.options.remove("ca_file");
        parameters.entry("sslmode".into()).or_insert("verify-full".into());
    }
    // The load must not apply a service a second time.
    parameters.insert("service".into(), String::new());
    Ok(url::write(&parameters))
}
