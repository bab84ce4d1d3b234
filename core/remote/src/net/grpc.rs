//! gRPC calls that send one message, over one HTTP/2 connection.

use std::{
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::{Buf, Bytes, BytesMut};
use dagstack_engine::{
    source::{Credential, Failure, Outcome, Tls},
    task::Interrupt,
};
use dagstack_values::limits;
use h2::{RecvStream, SendStream, client::SendRequest};
use percent_encoding::percent_decode;
use prost::Message;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tokio_rustls::TlsConnector;
use ureq::http::{self, HeaderMap, HeaderValue};

use super::{Complaint, Driver, Endpoint, VERSION, addresses_of, first_success, malformed, reply, tls, too_slow};

/// The window for flow control. It is large enough that a usual reply never waits for an acknowledgement.
const WINDOW_BYTES: u32 = 4 << 20;
/// The size of a message's prefix, which holds a flag for compression and the length.
const PREFIX_BYTES: usize = 5;
/// How long to wait for one address of a host before the next is tried too.
const HEAD_START: Duration = Duration::from_millis(250);

pub mod code {
    pub const UNKNOWN: u32 = 2;
    pub const INVALID_ARGUMENT: u32 = 3;
    pub const NOT_FOUND: u32 = 5;
    pub const PERMISSION_DENIED: u32 = 7;
    pub const FAILED_PRECONDITION: u32 = 9;
    pub const OUT_OF_RANGE: u32 = 11;
    pub const UNIMPLEMENTED: u32 = 12;
    pub const UNAUTHENTICATED: u32 = 16;
}

/// The status of a call that failed.
pub(crate) struct Status {
    pub code: u32,
    pub message: String,
}

impl Status {
    /// The status that a server has put into a reply as text, which loses its code.
    pub fn of_text(text: &str, hidden: Option<&Credential>) -> Status {
        let text = text.split_once(" desc = ").map_or(text, |(_, description)| description);
        Status { code: code::UNKNOWN, message: reply::fit_to_show(text, hidden.map(|secret| secret.0.as_str())) }
    }
}

pub(crate) type Answer<T> = Result<T, Status>;

/// A connection that is made on demand. It must not be used, or dropped, on both sides of a fork.
pub(crate) struct Channel {
    tls: Option<TlsConnector>,
    server_name: Option<String>,
    /// The open connection, and the origin that it leads to.
    connection: Option<(String, SendRequest<Bytes>)>,
    connections: u64,
    driver: Driver,
}

pub(crate) struct Call<'a> {
    /// The server, with a path that names the method.
    pub target: Endpoint,
    pub metadata: Vec<(&'static str, &'a str)>,
    pub message: Bytes,
    /// A credential to remove from the server's messages, which might quote it.
    pub hidden: Option<&'a Credential>,
    /// How long the server may take to begin its answer.
    pub time_to_answer: Duration,
}

/// The answer to a call, still to be read. Dropping it cancels the call.
pub(crate) struct Replies {
    body: RecvStream,
    unread: BytesMut,
    hidden: Option<Credential>,
    _request: SendStream<Bytes>,
}

pub(crate) fn frame(message: &impl Message) -> Bytes {
    let length = message.encoded_len() as u32;
    [&[0], &length.to_be_bytes()[..], &message.encode_to_vec()].concat().into()
}

impl Channel {
    pub fn new(tls: &Tls, endpoints: &[Endpoint]) -> Outcome<Channel> {
        let connector = || {
            let mut config = tls::client_config(tls, tls::identity(tls)?, tls::Check::Name)?;
            config.alpn_protocols = vec![b"h2".into()];
            Outcome::Ok(TlsConnector::from(Arc::new(config)))
        };
        let server_name = tls.server_name.clone();
        let tls = endpoints.iter().any(|endpoint| endpoint.is_secure).then(connector).transpose()?;
        Ok(Channel { tls, server_name, connection: None, connections: 0, driver: Driver::new()? })
    }

    pub fn interrupt(&self) -> Interrupt {
        self.driver.interrupt()
    }

    /// How many connections it has made. Each may lead to another server than the last.
    pub fn connections(&self) -> u64 {
        self.connections
    }

    /// A method with one reply, all of which must come within `timeout`.
    pub fn unary<T: Message + Default>(&mut self, call: &Call, timeout: Duration) -> Outcome<Answer<T>> {
        let began = Instant::now();
        let mut replies = match self.start(call, true)? {
            Ok(replies) => replies,
            Err(status) => return Ok(Err(status)),
        };
        let whole = async {
            let reply = replies.next().await?;
            match (replies.status().await?, reply) {
                (Some(status), _) => Ok(Err(status)),
                (None, reply) => reply.map(Ok).ok_or_else(malformed),
            }
        };
        let outcome = self.driver.run(timeout.saturating_sub(began.elapsed()), whole);
        self.forget_if_failed(outcome.unwrap_or_else(|| Err(too_slow())))
    }

    /// A method whose requests and replies are streams. Ours stays open, as a proxy takes its end for the call's.
    pub fn stream(&mut self, call: &Call) -> Outcome<Answer<Replies>> {
        self.start(call, false)
    }

    /// `None` if nothing came for `idle_time`. The end of the replies is a failure.
    pub fn next<T: Message + Default>(&mut self, replies: &mut Replies, idle_time: Duration) -> Outcome<Option<T>> {
        loop {
            let had = replies.unread.len();
            let next = async {
                match replies.next().await? {
                    Some(reply) => Ok(reply),
                    None => Err(replies.status().await?.map_or_else(closed, Failure::from)),
                }
            };
            match self.driver.run(idle_time, next) {
                Some(outcome) => return self.forget_if_failed(outcome).map(Some),
                None if replies.unread.len() == had => return Ok(None),
                None => {}
            }
        }
    }

    fn start(&mut self, call: &Call, is_unary: bool) -> Outcome<Answer<Replies>> {
        let kept = self.connection.take().filter(|(origin, _)| *origin == call.target.origin);
        let tls = self.tls.as_ref().filter(|_| call.target.is_secure);
        let name = self.server_name.as_deref().unwrap_or(&call.target.host);
        let start = async {
            // Nothing reads a connection between calls, so only a call finds that the server has closed it.
            if let Some((_, mut sender)) = kept {
                match send(&mut sender, call, is_unary).await {
                    Err(Failure::Unreachable(_)) => {}
                    outcome => return Ok((outcome?, sender)),
                }
            }
            let mut sender = connect(&call.target, tls, name).await?;
            self.connections += 1;
            Outcome::Ok((send(&mut sender, call, is_unary).await?, sender))
        };
        let (answer, sender) = self.driver.run(call.time_to_answer, start).ok_or_else(too_slow)??;
        self.connection = Some((call.target.origin.clone(), sender));
        Ok(answer)
    }

    fn forget_if_failed<T>(&mut self, outcome: Outcome<T>) -> Outcome<T> {
        outcome.inspect_err(|_| self.connection = None)
    }
}

async fn connect(target: &Endpoint, tls: Option<&TlsConnector>, name: &str) -> Outcome<SendRequest<Bytes>> {
    let reach = |address| async move { TcpStream::connect(address).await.map_err(broken) };
    let attempts = addresses_of(&target.host, target.port).await?.into_iter().map(reach).collect();
    let socket = first_success(attempts, HEAD_START).await?;
    socket.set_nodelay(true).map_err(broken)?;
    let Some(tls) = tls else { return greet(socket).await };
    greet(tls.connect(tls::server_name(name)?, socket).await.map_err(broken)?).await
}

async fn greet(socket: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> Outcome<SendRequest<Bytes>> {
    let mut settings = h2::client::Builder::new();
    settings.initial_window_size(WINDOW_BYTES).initial_connection_window_size(WINDOW_BYTES).enable_push(false);
    let (sender, connection) = settings.handshake(socket).await.map_err(h2_failure)?;
    tokio::spawn(connection);
    Ok(sender)
}

async fn send(sender: &mut SendRequest<Bytes>, call: &Call<'_>, is_unary: bool) -> Outcome<Answer<Replies>> {
    let mut request = http::Request::post(call.target.url())
        .header("content-type", "application/grpc")
        .header("te", "trailers")
        .header("user-agent", format!("dagstack-config/{VERSION}"));
    for (name, value) in &call.metadata {
        request = request.header(*name, *value);
    }
    let request = request.body(()).map_err(|error| reply::failure(error.into()))?;
    std::future::poll_fn(|context| sender.poll_ready(context)).await.map_err(h2_failure)?;
    let (response, mut request) = sender.send_request(request, false).map_err(h2_failure)?;
    // The answer says why, if the server has ended the call already.
    let _ = request.send_data(call.message.clone(), is_unary);
    let (head, body) = response.await.map_err(h2_failure)?.into_parts();
    if let Some(status) = status_in(&head.headers, call.hidden) {
        return status.err().map(Err).ok_or_else(malformed);
    }
    if head.status != 200 {
        return Err(Complaint::of_status(head.status.as_u16()).into());
    }
    let is_grpc = |kind: &HeaderValue| kind.as_bytes().starts_with(b"application/grpc");
    if !head.headers.get("content-type").is_some_and(is_grpc) {
        return Err(malformed());
    }
    Ok(Ok(Replies { body, unread: BytesMut::new(), hidden: call.hidden.cloned(), _request: request }))
}

fn status_in(headers: &HeaderMap, hidden: Option<&Credential>) -> Option<Answer<()>> {
    let code = headers.get("grpc-status")?.to_str().ok().and_then(|code| code.parse().ok()).unwrap_or(code::UNKNOWN);
    let text = percent_decode(headers.get("grpc-message").map_or(&[], HeaderValue::as_bytes)).decode_utf8_lossy();
    let message = reply::fit_to_show(&text, hidden.map(|secret| secret.0.as_str()));
    Some(if code == 0 { Ok(()) } else { Err(Status { code, message }) })
}

impl Replies {
    /// Reads the next reply. Nothing is lost if this is cancelled.
    async fn next<T: Message + Default>(&mut self) -> Outcome<Option<T>> {
        loop {
            if let Some([is_compressed, length @ ..]) = self.unread.first_chunk::<PREFIX_BYTES>() {
                let length = u32::from_be_bytes(*length) as usize;
                if *is_compressed != 0 {
                    return Err(malformed());
                }
                if length > limits::SOURCE_BYTES {
                    return Err(Failure::TooLarge);
                }
                if self.unread.len() >= PREFIX_BYTES + length {
                    self.unread.advance(PREFIX_BYTES);
                    let message = self.unread.split_to(length).freeze();
                    // A watch would otherwise hold the room of its largest reply for good.
                    self.unread = BytesMut::from(&self.unread[..]);
                    return T::decode(message).map(Some).map_err(|_| malformed());
                }
                self.unread.reserve(PREFIX_BYTES + length - self.unread.len());
            }
            let Some(chunk) = self.body.data().await.transpose().map_err(h2_failure)? else {
                return if self.unread.is_empty() { Ok(None) } else { Err(malformed()) };
            };
            self.body.flow_control().release_capacity(chunk.len()).map_err(h2_failure)?;
            self.unread.extend_from_slice(&chunk);
        }
    }

    /// Reads the status that follows the last reply. `None` if the call succeeded.
    async fn status(&mut self) -> Outcome<Option<Status>> {
        if self.next::<()>().await?.is_some() {
            return Err(malformed());
        }
        let trailers = self.body.trailers().await.map_err(h2_failure)?.unwrap_or_default();
        Ok(status_in(&trailers, self.hidden.as_ref()).ok_or_else(malformed)?.err())
    }
}

impl From<Status> for Failure {
    fn from(Status { code, message }: Status) -> Failure {
        use code::*;
        let message = format!("the server answered: {message} (gRPC status {code})");
        match code {
            PERMISSION_DENIED | UNAUTHENTICATED => Failure::Denied(message),
            INVALID_ARGUMENT | NOT_FOUND | FAILED_PRECONDITION | OUT_OF_RANGE | UNIMPLEMENTED => {
                Failure::Refused(message)
            }
            _ => Failure::Unreachable(message),
        }
    }
}

fn h2_failure(error: h2::Error) -> Failure {
    match error.get_io() {
        // h2 keeps only the kind and the text of what TLS reports.
        Some(cause) if cause.kind() == io::ErrorKind::InvalidData => Failure::Refused(format!("TLS failed: {cause}")),
        None if error.is_library() => Failure::Refused("the reply is not gRPC, or is malformed".into()),
        _ => closed(),
    }
}

fn closed() -> Failure {
    Failure::Unreachable("the server closed the connection".into())
}

fn broken(error: io::Error) -> Failure {
    reply::failure(ureq::Error::Io(error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_hides_the_credential_that_it_quotes() {
        let mut headers = HeaderMap::new();
        headers.insert("grpc-status", HeaderValue::from_static("16"));
        headers.insert("grpc-message", HeaderValue::from_static("bad%0Apassword p%C3%A4ss"));
        let Some(Err(status)) = status_in(&headers, Some(&Credential::new("päss"))) else { panic!("no failure") };
        assert_eq!((status.code, status.message.as_str()), (code::UNAUTHENTICATED, "bad password [MASKED]"));
    }
}
