//! HTTP over a Unix socket, on which Vault Agent may listen.

use std::{
    io::{self, ErrorKind, Read, Write},
    net::Shutdown,
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    sync::Arc,
};

use ureq::{
    Agent, Error,
    config::Config,
    http::Uri,
    unversioned::{
        resolver::{ResolvedSocketAddrs, Resolver},
        transport::{Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, ShutdownHandle, Transport},
    },
};

/// Every request goes to `path`, whichever host it names.
pub(super) fn agent(config: Config, path: &Path) -> Agent {
    Agent::with_parts(config, SocketConnector(path.into()), NoNames)
}

#[derive(Debug)]
struct NoNames;

impl Resolver for NoNames {
    fn resolve(&self, _: &Uri, _: &Config, _: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
        Ok(self.empty())
    }
}

#[derive(Debug)]
struct SocketConnector(PathBuf);

impl Connector for SocketConnector {
    type Out = Connection;

    fn connect(&self, details: &ConnectionDetails, _: Option<()>) -> Result<Option<Connection>, Error> {
        let socket = Arc::new(Socket(UnixStream::connect(&self.0)?));
        (details.register_shutdown)(Arc::<Socket>::downgrade(&socket))?;
        let buffers = LazyBuffers::new(details.config.input_buffer_size(), details.config.output_buffer_size());
        Ok(Some(Connection { socket, buffers }))
    }
}

struct Socket(UnixStream);

impl ShutdownHandle for Socket {
    fn shutdown(&self) {
        // It fails only if the socket is closed already.
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

struct Connection {
    socket: Arc<Socket>,
    buffers: LazyBuffers,
}

impl std::fmt::Debug for Connection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Connection")
    }
}

fn failure(error: io::Error, timeout: NextTimeout) -> Error {
    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) {
        Error::Timeout(timeout.reason)
    } else {
        error.into()
    }
}

impl Transport for Connection {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let (mut stream, timeout) = (&self.socket.0, timeout.for_write());
        stream.set_write_timeout(timeout.not_zero().map(|time| *time))?;
        stream.write_all(&self.buffers.output()[..amount]).map_err(|error| failure(error, timeout))
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        let (mut stream, timeout) = (&self.socket.0, timeout.for_read());
        stream.set_read_timeout(timeout.not_zero().map(|time| *time))?;
        let length = loop {
            match stream.read(self.buffers.input_append_buf()) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                outcome => break outcome.map_err(|error| failure(error, timeout))?,
            }
        };
        self.buffers.input_appended(length);
        Ok(length > 0)
    }

    /// An idle connection that is still open has nothing to read.
    fn is_open(&mut self) -> bool {
        let mut stream = &self.socket.0;
        let read = stream.set_nonblocking(true).and_then(|()| stream.read(&mut [0]));
        read.is_err_and(|error| error.kind() == ErrorKind::WouldBlock) && stream.set_nonblocking(false).is_ok()
    }
}
