//! What a remote source implements. It says how to read everything and how to wait for a change; retries, health
//! and the offline cache are the same for all of them.

use std::{fmt, sync::Arc, time::Duration};

use dagstack_values::{
    Environment, Error, ProcessEnvironment, Reason, Result, Text, layer::Origin, limits, secret::Miss,
};

use crate::{
    source::{Observer, Options, Part, Payload, SecretBackend, Served, Verdicts},
    task::{Interrupt, Signal, Worker},
};

/// Why a server gave no content. No message holds a credential or a value.
#[derive(Clone, Debug)]
pub enum Failure {
    /// No answer, or one that asks to come back later. Only this lets a load use the offline cache.
    Unreachable(String),
    /// The server does not accept the credentials, or they do not allow the read.
    Denied(String),
    /// Any other answer that is not the content.
    Refused(String),
    TooLarge,
}

pub type Outcome<T> = Result<T, Failure>;

/// The options of a source that is read through a client. It is all that a load knows of one.
pub trait RemoteSource: fmt::Debug + Send + Sync + 'static {
    /// Checks the options, and completes them from the variables. It makes no request.
    fn link(&self, environment: &dyn Environment) -> Result<Link>;

    /// Checks the options before there is a load.
    fn check(&self) -> Result<()> {
        self.link(&ProcessEnvironment).map(drop)
    }
}

/// A server, and what to read from it.
pub trait Server: Send + Sync + 'static {
    /// Names the source in errors and in the status, so it must hold no credential.
    fn id(&self) -> String;

    /// Tells this source's offline cache from another's.
    fn cache_id(&self) -> String {
        self.id()
    }

    /// A session need not touch the network before its first read.
    fn session(self: Arc<Self>, options: &Options) -> Outcome<Box<dyn Session>>;

    /// Something that keeps a login alive. It is held for as long as the configuration is open.
    fn lease(&self) -> Option<Worker> {
        None
    }

    /// The secret sources that only this source's content may name, each with the scheme that it has there.
    fn secret_sources(&self) -> Vec<(Text, SecretBackend)> {
        Vec::new()
    }

    /// What a part held before, for a reader that cannot use what it holds now.
    fn earlier(&self, _: &Part) -> Option<Part> {
        None
    }

    /// Is called when a process starts to follow the source.
    fn observe(&self, _: Box<dyn Verdicts>) -> Option<Observer> {
        None
    }

    /// Whether frozen keys are written through [`Session::create`].
    fn persists_frozen(&self) -> bool {
        false
    }
}

/// One conversation with a server. After a failure it is dropped, and a new one reads everything again.
pub trait Session: Send {
    /// Reads everything. No later [`wait`](Self::wait) gives older content than this.
    fn read(&mut self) -> Outcome<Payload>;

    /// Blocks until the content may have changed since the last answer. `None` says that it has not.
    fn wait(&mut self, signal: &Signal) -> Outcome<Option<Payload>>;

    /// The server's own revision of the content in the last answer, if it has one.
    fn revision(&self) -> Option<String> {
        None
    }

    /// Ends a blocked call from another thread.
    fn interrupt(&self) -> Interrupt;

    /// Writes all of the keys if none of their rivals exists, and otherwise nothing.
    fn create(&mut self, _: &[NewKey]) -> Outcome<()> {
        Err(read_only())
    }

    /// Makes all of the changes or none, and says which. With `basis`, it makes none if any key has been written
    /// since the last [`read`](Self::read), or if one of the keys in `basis` has been deleted.
    fn change(&mut self, _: &[KeyChange], _basis: Option<&[String]>) -> Outcome<bool> {
        Err(read_only())
    }
}

impl dyn Session {
    /// Its last answer, with the revision.
    pub fn served(&self, payload: Payload) -> Served {
        Served { payload, revision: self.revision().map(Text::from) }
    }

    pub fn read_served(&mut self) -> Outcome<Served> {
        self.read().map(|payload| self.served(payload))
    }
}

fn read_only() -> Failure {
    Failure::Refused("this source cannot be written".into())
}

/// A key below the prefix, with its new value. `None` deletes it.
pub type KeyChange = (String, Option<String>);

/// A key below the prefix.
pub struct NewKey {
    pub name: String,
    pub value: String,
    /// The keys that could hold the same value, this one included.
    pub rivals: [String; 2],
}

/// A server with the options that every source has.
#[derive(Clone)]
pub struct Link {
    pub origin: Origin,
    pub server: Arc<dyn Server>,
    pub options: Options,
}

impl Link {
    pub fn new(server: impl Server, options: &Options) -> Result<Link> {
        let origin = Origin::named(&server.id());
        let mut options = options.clone();
        check_times(options.timeout, options.poll_interval).map_err(|error| error.with_source_id(&origin.id))?;
        // A later change of working directory must not matter.
        options.cache = options.cache.map(|path| std::path::absolute(&path).unwrap_or(path));
        options.tls = options.tls.anchored();
        Ok(Link { origin, server: Arc::new(server), options })
    }

    /// A new session, and its first answer.
    pub fn open(&self) -> Outcome<(Box<dyn Session>, Payload)> {
        let mut session = self.server.clone().session(&self.options)?;
        let payload = session.read()?;
        Ok((session, payload))
    }

    pub fn error(&self, failure: Failure) -> Error {
        let reason = if matches!(failure, Failure::TooLarge) { Reason::ParseError } else { Reason::SourceUnavailable };
        self.origin.fault(reason, failure.into_message())
    }
}

const SILENCE: &str = "the server did not answer in time";

impl Failure {
    /// A time limit has run out.
    pub fn silence() -> Failure {
        Failure::Unreachable(SILENCE.into())
    }

    /// Whether it is a [`silence`](Self::silence), also once a source has put the server's name before it.
    pub fn is_silence(&self) -> bool {
        matches!(self, Failure::Unreachable(message) | Failure::Refused(message) if message.ends_with(SILENCE))
    }

    pub fn into_message(self) -> String {
        match self {
            Failure::Unreachable(message) | Failure::Denied(message) | Failure::Refused(message) => message,
            Failure::TooLarge => limits::too_large(),
        }
    }
}

impl Options {
    /// How long a watch may be silent before the server must show that it is still there.
    pub fn idle_time(&self) -> Duration {
        self.timeout * 3
    }
}

/// A mistake in a source's options.
pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(Reason::ValidationFailed, "", message)
}

pub fn check_times(timeout: Duration, poll_interval: Option<Duration>) -> Result<()> {
    const DAY: Duration = Duration::from_secs(24 * 60 * 60);
    for (name, time) in [("timeout", Some(timeout)), ("poll interval", poll_interval)] {
        if time.is_some_and(|time| time.is_zero() || time > DAY) {
            return Err(invalid(format!("the {name} must be above zero and at most a day")));
        }
    }
    Ok(())
}

impl From<Failure> for Miss {
    fn from(failure: Failure) -> Miss {
        let is_denied = matches!(failure, Failure::Denied(_));
        let reason = if is_denied { Reason::SecretPermissionDenied } else { Reason::SecretBackendUnavailable };
        Miss::Failed(reason, failure.into_message())
    }
}
