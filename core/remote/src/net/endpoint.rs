//! A server's address, with any credentials taken out of it.

use std::{net::IpAddr, path::PathBuf};

use dagstack_engine::source::{Credential, Tls, invalid};
use dagstack_values::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use ureq::http::Uri;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    pub is_secure: bool,
    pub(super) host: String,
    pub(super) port: u16,
    /// The scheme, host and port.
    pub origin: String,
    pub path: String,
    /// The query string, including its `?`. It is never shown, as it may hold a token.
    pub query: Credential,
    pub login: Option<(String, Credential)>,
    /// A Unix socket that stands in for the host and the port.
    pub(super) socket: Option<PathBuf>,
}

impl Endpoint {
    /// Parses the address of a server's API. With no scheme it is `https` if there are TLS settings, and else `http`.
    /// Errors never quote the address, as it may hold a password.
    pub fn parse(address: &str, tls: &Tls) -> Result<Endpoint> {
        let endpoint = Endpoint::parse_with_query(address, tls)?;
        if endpoint.query.0.len() > 1 {
            return Err(invalid("a server's address takes no query after '?'; give each setting as an option"));
        }
        Ok(endpoint)
    }

    /// As [`parse`](Self::parse), for a server that may also listen at `unix://PATH`.
    pub fn parse_with_socket(address: &str, tls: &Tls) -> Result<Endpoint> {
        let Some(path) = address.trim().strip_prefix("unix://") else { return Endpoint::parse(address, tls) };
        let socket = std::path::absolute(path).map_err(|_| invalid("a socket's address is written unix:///path"))?;
        Ok(Endpoint { socket: Some(socket), ..Endpoint::parse("http://localhost", tls)? })
    }

    /// Parses the URL of a document, which may have a query string.
    pub fn parse_with_query(address: &str, tls: &Tls) -> Result<Endpoint> {
        let address = address.trim();
        if address.split_once('#').is_some_and(|(_, fragment)| !fragment.is_empty()) {
            return Err(invalid(
                "an address takes nothing after '#'; give each setting as an option, and write a password's '#' as %23",
            ));
        }
        let default_scheme = if *tls == Tls::default() { "http://" } else { "https://" };
        let url = if address.contains("://") { address.into() } else { format!("{default_scheme}{address}") };
        Endpoint::of_url(&url).ok_or_else(|| {
            invalid("an address is written http://host:port or https://host:port, with a password's special characters percent-encoded")
        })
    }

    fn of_url(url: &str) -> Option<Endpoint> {
        let uri: Uri = url.parse().ok()?;
        let scheme = uri.scheme_str().filter(|scheme| matches!(*scheme, "http" | "https"))?;
        let authority = uri.authority()?.as_str();
        let (user_info, address) =
            authority.rsplit_once('@').map_or((None, authority), |(user, address)| (Some(user), address));
        let host = uri.host().filter(|host| !host.is_empty())?;
        // In `http://user:pass/word@host`, what looks like a port is a part of a password.
        let ends_a_password = user_info.is_none() && uri.path().contains('@') && !uri.path().contains("/@");
        if address != host && (uri.port().is_none() || ends_a_password) {
            return None;
        }
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let login = user_info.map(|info| info.split_once(':').unwrap_or((info, "")));
        Some(Endpoint {
            is_secure: scheme == "https",
            host: host.trim_matches(['[', ']']).to_ascii_lowercase(),
            port: uri.port_u16().unwrap_or(if scheme == "https" { 443 } else { 80 }),
            origin: format!("{scheme}://{}", address.to_ascii_lowercase()),
            path: uri.path().into(),
            query: Credential::new(uri.query().map(|query| format!("?{query}")).unwrap_or_default()),
            login: login.map(|(user, password)| (decode(user), Credential::new(decode(password)))),
            socket: None,
        })
    }

    /// The address without its credentials and query string, for messages.
    pub fn base(&self) -> String {
        match &self.socket {
            Some(socket) => format!("unix://{}", socket.display()),
            None => format!("{}{}", self.origin, self.path.trim_end_matches('/')),
        }
    }

    /// A path of the server's API, below any that the address has.
    pub fn at(&self, path: &str, query: &str) -> Endpoint {
        let path = format!("{}{path}", self.path.trim_end_matches('/'));
        Endpoint { path, query: Credential::new(query), ..self.clone() }
    }

    pub fn url(&self) -> String {
        format!("{}{}{}", self.origin, self.path, self.query.0)
    }

    /// Resolves the `Location` of a redirect against this address.
    pub fn join(&self, location: &str) -> Option<Endpoint> {
        let scheme = if self.is_secure { "https:" } else { "http:" };
        let folder = &self.path[..self.path.rfind('/').map_or(0, |slash| slash + 1)];
        Endpoint::of_url(&match location.as_bytes() {
            _ if location.starts_with("http://") || location.starts_with("https://") => location.into(),
            [b'/', b'/', ..] => format!("{scheme}{location}"),
            [b'/', ..] => format!("{}{location}", self.origin),
            [b'?', ..] => format!("{}{}{location}", self.origin, self.path),
            _ => format!("{}{folder}{location}", self.origin),
        })
    }

    pub fn is_loopback(&self) -> bool {
        self.host == "localhost"
            || self.host.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback())
            || is_short_loopback(&self.host)
    }
}

/// The system's resolver reads `127.1` and `127.0.1` as `127.0.0.1`.
fn is_short_loopback(host: &str) -> bool {
    let mut parts = host.split('.');
    let is_byte = |part: &str| part.parse::<u8>().is_ok_and(|byte| byte.to_string() == part);
    parts.next() == Some("127") && matches!(parts.clone().count(), 1 | 2) && parts.all(is_byte)
}

/// One segment of a path, or one value of a query.
pub fn escape(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// `None` if a segment is `.` or `..`, which would lead to another part of the server's API.
pub(crate) fn escape_path(path: &str) -> Option<String> {
    let segments = path.split('/').map(|segment| (!matches!(segment, "." | "..")).then(|| escape(segment)));
    Some(segments.collect::<Option<Vec<_>>>()?.join("/"))
}
