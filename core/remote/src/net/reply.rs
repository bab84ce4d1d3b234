//! Reads a reply within the size limit, and words what went wrong.

use std::{
    io::{self, BufRead, BufReader, Read},
    time::{Duration, SystemTime},
};

use dagstack_engine::source::{Failure, Outcome};
use dagstack_values::{MASKED_PLACEHOLDER, limits};
use serde::de::DeserializeOwned;
use ureq::{Body, BodyReader, ResponseExt, http::Response};

use super::{tls, too_slow};

/// How much of an error reply is read, and how much of its message is shown.
const COMPLAINT_BYTES: u64 = 16 * 1024;
const COMPLAINT_CHARACTERS: usize = 200;

pub struct Reply {
    response: Response<Body>,
    hidden: Vec<String>,
}

/// A reply that is not the content.
pub struct Complaint {
    pub status: u16,
    /// The body, or null if it is not JSON.
    pub json: serde_json::Value,
    message: String,
}

/// A reply that is read line by line.
pub struct Lines {
    reader: BufReader<BodyReader<'static>>,
    line: Vec<u8>,
}

pub enum Line<T> {
    Value(T),
    /// Nothing came for the request's idle time.
    Silence,
    End,
}

impl Reply {
    pub(super) fn new(response: Response<Body>, hidden: Vec<String>) -> Reply {
        Reply { response, hidden }
    }

    pub fn status(&self) -> u16 {
        self.response.status().as_u16()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.response.headers().get(name)?.to_str().ok()
    }

    pub fn date(&self, name: &str) -> Option<SystemTime> {
        httpdate::parse_http_date(self.header(name)?).ok()
    }

    /// How long a busy server asks to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        let seconds = self.header("Retry-After")?.parse().ok().map(Duration::from_secs);
        seconds.or_else(|| self.date("Retry-After")?.duration_since(self.date("Date")?).ok())
    }

    /// The URL at which the redirects ended. It may hold a token.
    pub fn url(&self) -> String {
        self.response.get_uri().to_string()
    }

    /// The reply if its status is 200.
    pub fn successful(self) -> Outcome<Reply> {
        if self.status() == 200 { Ok(self) } else { Err(self.complaint().into()) }
    }

    pub fn bytes(self) -> Outcome<Vec<u8>> {
        let limit = limits::SOURCE_BYTES as u64;
        if self.response.body().content_length().is_some_and(|length| length > limit) {
            return Err(Failure::TooLarge);
        }
        let mut bytes = Vec::new();
        self.response
            .into_body()
            .into_reader()
            .take(limit + 1)
            .read_to_end(&mut bytes)
            .map_err(|error| failure(error.into()))?;
        if bytes.len() > limits::SOURCE_BYTES { Err(Failure::TooLarge) } else { Ok(bytes) }
    }

    pub fn json<T: DeserializeOwned>(self) -> Outcome<T> {
        parse(&self.successful()?.bytes()?)
    }

    /// As [`json`](Self::json), for a reply with configuration values, whose numbers keep their text.
    #[cfg(any(feature = "vault", feature = "etcd"))]
    pub fn exact_json<T: DeserializeOwned>(self) -> Outcome<T> {
        dagstack_values::json::exact::from_slice(&self.successful()?.bytes()?).map_err(|_| malformed())
    }

    pub fn lines(self) -> Outcome<Lines> {
        Ok(Lines { reader: BufReader::new(self.successful()?.response.into_body().into_reader()), line: Vec::new() })
    }

    pub fn complaint(self) -> Complaint {
        let is_plain = self.response.body().mime_type().is_none_or(|mime| mime == "text/plain");
        self.complaint_in(|json, body| {
            let plain = (is_plain && json.is_null()).then_some(body);
            json["message"].as_str().or(json["errors"][0].as_str()).or(plain).unwrap_or_default().into()
        })
    }

    /// `words` finds the server's message in the body, which it gets both as JSON and as text.
    pub fn complaint_in(self, words: impl FnOnce(&serde_json::Value, &str) -> String) -> Complaint {
        let status = self.status();
        let mut bytes = Vec::new();
        let _ = self.response.into_body().into_reader().take(COMPLAINT_BYTES).read_to_end(&mut bytes);
        let json: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let text = words(&json, &String::from_utf8_lossy(&bytes));
        Complaint { status, message: fit_to_show(&text, self.hidden.iter().map(String::as_str)), json }
    }
}

/// A server's own words, on one short line and without what is `hidden`.
pub(super) fn fit_to_show<'a>(text: &str, hidden: impl IntoIterator<Item = &'a str>) -> String {
    let hidden = hidden.into_iter().filter(|secret| !secret.is_empty());
    let text = hidden.fold(text.to_owned(), |text, secret| text.replace(secret, MASKED_PLACEHOLDER));
    let words: Vec<&str> =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()).collect();
    words.join(" ").chars().take(COMPLAINT_CHARACTERS).collect()
}

impl Complaint {
    /// A complaint with only a status, for a server whose body must not be shown.
    pub fn of_status(status: u16) -> Complaint {
        Complaint { status, json: serde_json::Value::Null, message: String::new() }
    }
}

impl From<Complaint> for Failure {
    fn from(Complaint { status, message, .. }: Complaint) -> Failure {
        let message = format!("the server answered {status}{}{message}", if message.is_empty() { "" } else { ": " });
        match status {
            401 | 403 => Failure::Denied(message),
            408 | 429 | 500.. => Failure::Unreachable(message),
            _ => Failure::Refused(message),
        }
    }
}

impl Lines {
    pub fn next_json<T: DeserializeOwned>(&mut self) -> Outcome<Line<T>> {
        Ok(match self.next_bytes()? {
            Line::Value(bytes) => Line::Value(parse(bytes)?),
            Line::Silence => Line::Silence,
            Line::End => Line::End,
        })
    }

    pub fn next_bytes(&mut self) -> Outcome<Line<&[u8]>> {
        self.line.clear();
        let read = (&mut self.reader).take(limits::SOURCE_BYTES as u64 + 1).read_until(b'\n', &mut self.line);
        match read.map_err(ureq::Error::from) {
            Ok(0) => Ok(Line::End),
            Ok(length) if length > limits::SOURCE_BYTES => Err(Failure::TooLarge),
            Ok(_) => Ok(Line::Value(&self.line)),
            Err(ureq::Error::Timeout(_)) if self.line.is_empty() => Ok(Line::Silence),
            Err(error) => Err(failure(error)),
        }
    }
}

/// serde's message could quote a value.
fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Outcome<T> {
    serde_json::from_slice(bytes).map_err(|_| malformed())
}

pub fn malformed() -> Failure {
    Failure::Refused("the reply is malformed, or is another kind of server's".into())
}

/// ureq's message could quote a URL with its query.
pub(super) fn failure(error: ureq::Error) -> Failure {
    use ureq::Error::*;
    match error {
        Io(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            Failure::Unreachable("the server closed the connection".into())
        }
        Io(error) => {
            tls::failure(&error).unwrap_or_else(|| Failure::Unreachable(format!("cannot reach the server: {error}")))
        }
        Timeout(_) => too_slow(),
        HostNotFound => Failure::Unreachable("the host's name is not known".into()),
        ConnectionFailed | ConnectProxyFailed(_) => Failure::Unreachable("cannot reach the server".into()),
        Rustls(error) => Failure::Refused(format!("TLS failed: {error}")),
        Tls(message) => Failure::Refused(format!("TLS failed: {message}")),
        Http(_) | BadUri(_) => {
            Failure::Refused("a header, a credential or the address has a character that HTTP does not allow".into())
        }
        _ => Failure::Refused("the reply is not HTTP; should the address start with https?".into()),
    }
}
