//! libpq's files: services, passwords and certificates.

use std::{
    fs,
    path::{Path, PathBuf},
};

use dagstack_engine::source::{Tls, invalid};
use dagstack_values::{Environment, Result};

use super::url::Parameters;
use crate::net::{TlsVariables, home, variable};

/// A file of the user's, by its path below the home folder and its name on Windows.
fn own_file(unix: &str, windows: &str, environment: &dyn Environment) -> Option<PathBuf> {
    if cfg!(windows) {
        Some(Path::new(&variable(environment, "APPDATA")?).join("postgresql").join(windows))
    } else {
        Some(home(environment)?.join(unix))
    }
}

/// The parameters of a section of the user's service file, or else of the system's.
pub(super) fn service(name: &str, environment: &dyn Environment) -> Result<Parameters> {
    let own = variable(environment, "PGSERVICEFILE").map(PathBuf::from);
    let own = own.or_else(|| own_file(".pg_service.conf", ".pg_service.conf", environment));
    let shared = variable(environment, "PGSYSCONFDIR").map(|folder| Path::new(&folder).join("pg_service.conf"));
    let heading = format!("[{name}]");
    for path in own.into_iter().chain(shared) {
        let text = fs::read_to_string(&path).unwrap_or_default();
        let mut lines =
            (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        if !lines.any(|(_, line)| line.starts_with(&heading)) {
            continue;
        }
        let mut parameters = Parameters::new();
        for (number, line) in lines.take_while(|(_, line)| !line.starts_with('[')) {
            let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
            let pair = line.split_once('=').filter(|(name, _)| is_name(name));
            let (name, value) =
                pair.ok_or_else(|| invalid(format!("{}:{number} is not name=value", path.display())))?;
            parameters.entry(name.into()).or_insert(value.into());
        }
        return Ok(parameters);
    }
    Err(invalid(format!("no service file defines the service '{}'", name.escape_debug())))
}

/// Gives `tls` the certificates that it lacks, from the variables or else from `~/.postgresql`.
pub(super) fn complete_certificates(tls: &mut Tls, trusts_system: bool, environment: &dyn Environment) {
    let named = TlsVariables::POSTGRES.tls(environment);
    let usual = |name| own_file(&format!(".postgresql/{name}"), name, environment).filter(|path| path.is_file());
    let trusts_system = trusts_system || variable(environment, "PGSSLROOTCERT").is_some_and(|file| file == "system");
    if tls.ca_file.is_none() && tls.ca_pem.is_none() && !trusts_system {
        tls.ca_file = named.ca_file.or_else(|| usual("root.crt"));
    }
    if tls.cert_file.is_none() {
        tls.cert_file = named.cert_file.or_else(|| usual("postgresql.crt"));
        if tls.cert_file.is_some() && tls.key_file.is_none() {
            tls.key_file = named.key_file.or_else(|| usual("postgresql.key"));
        }
    }
}

/// A file of lines `host:port:database:user:password`. It is read for each connection, so a password may rotate.
pub(super) struct Passwords(PathBuf);

impl Passwords {
    pub fn find(given: Option<String>, environment: &dyn Environment) -> Option<Passwords> {
        let path = given.map(PathBuf::from).or_else(|| own_file(".pgpass", "pgpass.conf", environment))?;
        Some(Passwords(std::path::absolute(&path).unwrap_or(path)))
    }

    /// The password of the first line for this host, port, database and user.
    pub fn get(&self, wanted: [&str; 4]) -> Option<Vec<u8>> {
        if !self.0.is_file() || self.why_ignored().is_some() {
            return None;
        }
        let bytes = fs::read(&self.0).ok()?;
        let mut lines = bytes.split(|byte| *byte == b'\n').filter(|line| !line.starts_with(b"#"));
        let password = lines.find_map(|line| {
            let mut rest = line.strip_suffix(b"\r").unwrap_or(line);
            for wanted in wanted {
                let (field, after) = first_field(rest);
                (field == wanted.as_bytes() || rest.starts_with(b"*:")).then_some(())?;
                rest = after?;
            }
            Some(first_field(rest).0)
        });
        password.filter(|password| !password.is_empty())
    }

    pub fn why_ignored(&self) -> Option<String> {
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&fs::metadata(&self.0).ok()?) & 0o077 != 0 {
            return Some(format!("{} is ignored, as others have access to it; give it mode 0600", self.0.display()));
        }
        None
    }
}

/// The text up to the first colon that no backslash escapes, and what follows that colon.
fn first_field(line: &[u8]) -> (Vec<u8>, Option<&[u8]>) {
    let (mut field, mut bytes) = (Vec::new(), line.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b':' => return (field, Some(bytes.as_slice())),
            b'\\' => field.push(*bytes.next().unwrap_or(byte)),
            _ => field.push(*byte),
        }
    }
    (field, None)
}
