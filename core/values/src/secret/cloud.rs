//! What a reference to a cloud's secret may look like.

use super::{Address, Miss};

/// The query that chooses a version, if the reference has one.
pub fn selector(address: &Address) -> Result<Option<(&str, &str)>, Miss> {
    // A store's entry has a scheme of its own, which starts with the usual one.
    let (names, rule): (&[&str], _) = match address.scheme.split('@').next() {
        Some("aws") => (&["version", "stage"], "?version=ID or ?stage=LABEL"),
        Some("awsssm") => (&["version", "label"], "?version=N or ?label=LABEL"),
        _ => (&["version"], "?version=VERSION"),
    };
    match address.query.as_slice() {
        [] => Ok(None),
        [(name, value)] if names.contains(&name.as_str()) && !matches!(value.as_str(), "" | "." | "..") => {
            Ok(Some((name, value)))
        }
        _ => Err(Miss::misused(format!("the only query that this scheme takes is {rule}"))),
    }
}

/// The secret and its version, for a message.
pub fn named(address: &Address) -> String {
    crate::mask::mask_text(&format!("secret {}", address.whole().resolver_path())).into_owned()
}

pub struct GcpName<'a> {
    pub project: Option<&'a str>,
    pub location: Option<&'a str>,
    pub secret: &'a str,
    pub version: &'a str,
}

pub fn gcp_name(address: &Address) -> Result<GcpName<'_>, Miss> {
    let misused = || {
        Miss::misused("a Google secret is name, project/name, or projects/P[/locations/L]/secrets/name[/versions/V]")
    };
    let parts: Vec<&str> = address.path.split('/').collect();
    let (parts, version) = match (parts.as_slice(), selector(address)?) {
        ([name @ .., "versions", version], None) if name.len() > 2 => (name, *version),
        (name, query) => (name, query.map_or("latest", |(_, version)| version)),
    };
    let (project, location, secret) = match *parts {
        [secret] => (None, None, secret),
        [project, secret] | ["projects", project, "secrets", secret] => (Some(project), None, secret),
        ["projects", project, "locations", location, "secrets", secret] => (Some(project), Some(location), secret),
        _ => return Err(misused()),
    };
    // A project that belongs to a domain is example.com:name.
    let is_project = |project: &str| is_word(project, "-.:") && !project.starts_with('.');
    let is_valid = project.is_none_or(is_project)
        && location.is_none_or(|location| is_word(location, "-"))
        && [secret, version].iter().all(|part| is_word(part, "-_"));
    if is_valid { Ok(GcpName { project, location, secret, version }) } else { Err(misused()) }
}

pub struct AzureName<'a> {
    pub vault: Option<&'a str>,
    pub secret: &'a str,
    pub version: Option<&'a str>,
}

pub fn azure_name(address: &Address) -> Result<AzureName<'_>, Miss> {
    let path = address.path.as_str();
    let (vault, secret) = path.split_once('/').map_or((None, path), |(vault, secret)| (Some(vault), secret));
    let version = selector(address)?.map(|(_, version)| version);
    if [vault, Some(secret), version].into_iter().flatten().all(|part| is_word(part, "-")) {
        return Ok(AzureName { vault, secret, version });
    }
    Err(Miss::misused("a Key Vault secret is name or vault/name, in letters, digits and '-'"))
}

fn is_word(text: &str, marks: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}
