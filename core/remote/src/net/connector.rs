//! Opens HTTP connections with our own TLS settings, as ureq's take neither a verifier nor a server's name.

use std::{
    fmt,
    io::{Read, Write},
    net::IpAddr,
    sync::Arc,
};

use rustls::{ClientConfig, ClientConnection, StreamOwned, pki_types::ServerName};
use ureq::{
    Agent, Error,
    config::Config,
    http::Uri,
    unversioned::{
        resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver},
        transport::{
            Buffers, ConnectProxyConnector, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout,
            TcpConnector, Transport, TransportAdapter,
            time::{Duration, Instant},
        },
    },
};

use super::tls;

/// `tls` may be absent if neither the server nor the proxy speaks TLS.
pub(super) fn agent(config: Config, tls: Option<ClientConfig>, server_name: Option<ServerName<'static>>) -> Agent {
    let secure = TlsConnector { config: tls.map(Arc::new), server_name, has_proxy: config.proxy().is_some() };
    let connector = ().chain(ConnectProxyConnector::default()).chain(TcpConnector::default()).chain(secure);
    Agent::with_parts(config, connector, HostResolver)
}

/// ureq starts a thread for each look-up that has a time limit. An IP address needs neither.
#[derive(Debug)]
struct HostResolver;

impl Resolver for HostResolver {
    fn resolve(&self, uri: &Uri, config: &Config, mut timeout: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
        if uri.host().is_some_and(|host| host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()) {
            timeout.after = Duration::NotHappening;
        }
        DefaultResolver::default().resolve(uri, config, timeout)
    }
}

#[derive(Debug)]
struct TlsConnector {
    config: Option<Arc<ClientConfig>>,
    server_name: Option<ServerName<'static>>,
    has_proxy: bool,
}

impl<In: Transport> Connector<In> for TlsConnector {
    type Out = Either<In, Encrypted>;

    fn connect(&self, details: &ConnectionDetails, plain: Option<In>) -> Result<Option<Self::Out>, Error> {
        let Some(plain) = plain else { return Ok(None) };
        if !details.needs_tls() {
            return Ok(Some(Either::A(plain)));
        }
        // ureq connects to a proxy through this same chain, with settings that name no proxy.
        let leads_to_proxy = self.has_proxy && details.config.proxy().is_none();
        let own_name = || tls::server_name(details.uri.host()?).ok();
        let name = self.server_name.clone().filter(|_| !leads_to_proxy).or_else(own_name);
        let name = name.ok_or(Error::Tls("no certificate can have the host's name"))?;
        let mut connection = ClientConnection::new(self.config.clone().ok_or(Error::TlsRequired)?, name)?;
        let mut socket = TransportAdapter::new(plain.boxed(), details.current_time.clone());
        socket.set_timeout(time_left(details));
        connection.complete_io(&mut socket)?;
        let buffers = LazyBuffers::new(details.config.input_buffer_size(), details.config.output_buffer_size());
        Ok(Some(Either::B(Encrypted { stream: StreamOwned::new(connection, socket), buffers })))
    }
}

/// The handshake gets what the connection has left of its time.
fn time_left(details: &ConnectionDetails) -> NextTimeout {
    let mut timeout = details.timeout;
    if let (Duration::Exact(limit), Instant::Exact(began)) = (timeout.after, details.now) {
        timeout.after = Duration::Exact(limit.saturating_sub(began.elapsed()));
    }
    timeout
}

struct Encrypted {
    stream: StreamOwned<ClientConnection, TransportAdapter>,
    buffers: LazyBuffers,
}

impl fmt::Debug for Encrypted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Encrypted")
    }
}

impl Transport for Encrypted {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.stream.sock.set_timeout(timeout);
        self.stream.write_all(&self.buffers.output()[..amount])?;
        // rustls reports a failed write only at the next call.
        Ok(self.stream.flush()?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.stream.sock.set_timeout(timeout);
        let length = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(length);
        Ok(length > 0)
    }

    fn is_open(&mut self) -> bool {
        self.stream.sock.get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ip_address_is_resolved_with_no_time_to_wait_for_a_thread() {
        let timeout = NextTimeout {
            after: Duration::from_secs(0),
            reason: ureq::Timeout::Resolve,
            per_read: None,
            per_write: None,
        };
        for address in ["127.0.0.1:81", "[::1]:81"] {
            let uri = format!("http://{address}/").parse().unwrap();
            assert_eq!(HostResolver.resolve(&uri, &Config::default(), timeout).unwrap()[0].to_string(), address);
        }
    }
}
