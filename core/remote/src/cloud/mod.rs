//! What the clients of AWS, Google Cloud and Azure share.

mod client;
mod login;
#[cfg(any(feature = "azure", feature = "gcp"))]
pub(crate) mod oauth;
#[cfg(any(feature = "aws", feature = "azure"))]
pub(crate) mod program;
mod variables;

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    time::{Duration, SystemTime},
};

use dagstack_engine::source::{Contents, Failure, Outcome, Tls};
use dagstack_values::secret::Miss;

pub(crate) use self::{
    client::{Client, Refusal, element, form},
    login::{Chain, Grant, Login},
    variables::Variables,
};
use crate::net::Endpoint;

pub(crate) const TIMEOUT: Duration = Duration::from_secs(5);
/// The clouds charge for each read.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_secs(60);
const CREDENTIAL_FILE_BYTES: u64 = 4 * 1024 * 1024;

pub(crate) fn optional_seconds<'de, D: serde::Deserializer<'de>>(given: D) -> Result<Option<Duration>, D::Error> {
    dagstack_engine::source::seconds(given).map(Some)
}

/// The address of a service. `setting` says in an error where it came from.
pub(crate) fn address(url: &str, setting: &str) -> Outcome<Endpoint> {
    let url = if url.contains("://") { url.into() } else { format!("https://{url}") };
    Endpoint::parse_with_query(&url, &Tls::default())
        .map_err(|error| Failure::Refused(format!("{setting} is wrong: {}", error.details())))
}

/// An address that gets a password or a bearer token, which anyone on the way could use.
#[cfg(any(feature = "azure", feature = "gcp"))]
pub(crate) fn secure_address(url: &str, setting: &str) -> Outcome<Endpoint> {
    Some(address(url, setting)?).filter(|endpoint| endpoint.is_secure || endpoint.is_loopback()).ok_or_else(|| {
        Failure::Refused(format!("{setting} must use https unless it is on loopback, since credentials are sent to it"))
    })
}

/// `None` if there is no such file. A file that exists and cannot be read must not pass for an absent one.
pub(crate) fn read_if_present(path: &Path) -> Outcome<Option<String>> {
    let mut text = String::new();
    match File::open(path).and_then(|file| file.take(CREDENTIAL_FILE_BYTES + 1).read_to_string(&mut text)) {
        Ok(length) if length as u64 > CREDENTIAL_FILE_BYTES => {
            Err(Failure::Denied(format!("{} is too large to hold credentials", path.display())))
        }
        Ok(_) => Ok(Some(text.trim_start_matches('\u{feff}').into())),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(Failure::Denied(format!("cannot read {}: {error}", path.display()))),
    }
}

/// The file that `setting` names. An error does not quote the name, since people put the credential itself there.
pub(crate) fn read_named(path: impl AsRef<Path>, setting: &str) -> Outcome<String> {
    let unread = |why: &str| Failure::Denied(format!("the file that {setting} names {why}"));
    read_if_present(path.as_ref()).map_err(|_| unread("cannot be read"))?.ok_or_else(|| unread("does not exist"))
}

/// Says which step failed, and keeps the kind of failure.
pub(crate) fn during(step: &str, failure: Failure) -> Failure {
    match failure {
        Failure::Unreachable(message) => Failure::Unreachable(format!("{step}: {message}")),
        Failure::Denied(message) => Failure::Denied(format!("{step}: {message}")),
        Failure::Refused(message) => Failure::Refused(format!("{step}: {message}")),
        Failure::TooLarge => Failure::TooLarge,
    }
}

/// Reads an RFC 3339 time, with any offset.
pub(crate) fn parse_time(text: &str) -> Option<SystemTime> {
    let Some(at) = text.rfind(['+', '-']).filter(|at| *at > "2000-01-01".len()) else {
        return humantime::parse_rfc3339_weak(text.trim_end_matches("UTC")).ok();
    };
    let local = humantime::parse_rfc3339_weak(&text[..at]).ok()?;
    let offset = u64::from(text[at + 1..].replace(':', "").parse::<u16>().ok()?);
    let offset = Duration::from_secs(offset / 100 * 3600 + offset % 100 * 60);
    if text[at..].starts_with('+') { local.checked_sub(offset) } else { local.checked_add(offset) }
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Whether `text` can be one label of a host's name, so that it cannot lead a credential to another host.
pub(crate) fn is_label(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

pub(crate) fn contents_of(bytes: Vec<u8>) -> Result<Contents, Miss> {
    let text = String::from_utf8(bytes).map_err(|_| Miss::misused("the secret is not UTF-8 text"))?;
    Ok(Contents::Json(text.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_may_have_any_offset() {
        let noon = Some(SystemTime::UNIX_EPOCH + Duration::from_secs(946_728_000));
        for text in ["12:00:00Z", "12:00:00.000Z", "12:00:00UTC", "12:00:00+00:00", "17:30:00+05:30", "05:00:00-0700"] {
            assert_eq!(parse_time(&format!("2000-01-01T{text}")), noon, "{text}");
        }
        assert_eq!([parse_time(""), parse_time("2000-01-01T12:00:00+")], [None, None]);
    }
}
