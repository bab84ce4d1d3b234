//! Who is calling, and what they may do.

use std::{
    ops::Deref,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use axum::{
    extract::{FromRequestParts, Path},
    http::{HeaderMap, HeaderValue, StatusCode, header, request::Parts},
};
use dagstack_config::store::Result;
use dagstack_store::admin::check_id;
use tokio::{sync::watch, time::sleep};

use super::{App, blocking, file_version::FileVersion, lock, reply::Refusal};
use crate::tokens::{Presented, Token, TokenStore};

const POLL: Duration = Duration::from_millis(500);

pub type Tokens = Vec<Arc<Token>>;

/// Knows the tokens in force, and finds the one that a request presents.
pub struct Authenticator {
    token_store: TokenStore,
    tokens: watch::Sender<Tokens>,
    /// Held while the token store is read, so that an older reading never replaces a newer one.
    reading: Mutex<()>,
    /// The version of the tokens' file, taken just before it was last read.
    file_version: Mutex<Option<FileVersion>>,
    /// When the last reading for a request began.
    asked: tokio::sync::Mutex<Instant>,
    is_readable: AtomicBool,
}

/// A request's valid token.
pub struct Caller(pub Arc<Token>);

/// A caller, and the id in the request's path, which they may see.
pub struct EntryReader {
    pub caller: Caller,
    pub id: String,
}

/// An [`EntryReader`] who may also change the entry.
pub struct EntryWriter(pub EntryReader);

impl Authenticator {
    pub fn new(token_store: TokenStore) -> Result<Authenticator> {
        let tokens = watch::Sender::new(token_store.read()?.into_iter().map(Arc::new).collect());
        let (reading, file_version) = Default::default();
        Ok(Authenticator {
            token_store,
            tokens,
            reading,
            file_version,
            asked: Instant::now().into(),
            is_readable: true.into(),
        })
    }

    pub fn token_store(&self) -> &TokenStore {
        &self.token_store
    }

    pub fn watch(&self) -> watch::Receiver<Tokens> {
        self.tokens.subscribe()
    }

    /// Whether the tokens could be read the last time. With etcd, this is also whether the store answers.
    pub fn is_readable(&self) -> bool {
        self.is_readable.load(Relaxed)
    }

    pub async fn poll(&self, app: &Arc<App>) {
        loop {
            sleep(POLL).await;
            let _ = refresh(app).await;
        }
    }

    /// Reads the token store again. It blocks.
    pub fn refresh(&self) {
        let _reading = lock(&self.reading);
        let file_version = self.current_file_version();
        let read = self.token_store.read();
        if let (true, Err(error)) = (self.is_readable.swap(read.is_ok(), Relaxed), &read) {
            log::error!("{}", error.message);
        }
        // A damaged file may have been meant to revoke a token. An outage of etcd revokes none.
        if read.is_ok() || matches!(self.token_store, TokenStore::File(_)) {
            let read: Tokens = read.unwrap_or_default().into_iter().map(Arc::new).collect();
            self.tokens.send_if_modified(|tokens| std::mem::replace(tokens, read) != *tokens);
        }
        *lock(&self.file_version) = file_version;
    }

    fn current_file_version(&self) -> Option<FileVersion> {
        match &self.token_store {
            TokenStore::File(path) => FileVersion::of(path),
            TokenStore::Etcd(_) => None,
        }
    }

    fn find(&self, presented: &Presented) -> Option<Arc<Token>> {
        self.tokens.borrow().iter().find(|token| token.matches(presented)).cloned()
    }

    async fn admit(&self, app: &Arc<App>, presented: &Presented) -> Result<Option<Arc<Token>>, Refusal> {
        let found = match self.token_store {
            TokenStore::File(_) if self.current_file_version() == *lock(&self.file_version) => {
                return Ok(self.find(presented));
            }
            TokenStore::File(_) => None,
            TokenStore::Etcd(_) => self.find(presented),
        };
        if found.is_some() {
            return Ok(found);
        }
        // However many wrong tokens arrive, they share one reading at a time.
        let arrived = Instant::now();
        let mut asked = self.asked.lock().await;
        if *asked <= arrived {
            let began = Instant::now();
            refresh(app).await?;
            *asked = began;
        }
        Ok(self.find(presented))
    }
}

async fn refresh(app: &Arc<App>) -> Result<(), Refusal> {
    blocking(app, |app| {
        app.authenticator.refresh();
        Ok(())
    })
    .await
}

fn bearer(headers: &HeaderMap) -> Option<&[u8]> {
    let (scheme, secret) = headers.get(header::AUTHORIZATION)?.as_bytes().split_at_checked("Bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then_some(secret)
}

impl Caller {
    /// The caller of a route that only evaluates flags, which any token may use. OFREP has a second header for it.
    pub async fn evaluating(headers: &HeaderMap, app: &Arc<App>) -> Result<Caller, Refusal> {
        Caller::presenting(bearer(headers).or(headers.get("x-api-key").map(HeaderValue::as_bytes)), app).await
    }

    async fn presenting(secret: Option<&[u8]>, app: &Arc<App>) -> Result<Caller, Refusal> {
        let refused = |why| Refusal::new(StatusCode::UNAUTHORIZED, why);
        let secret =
            secret.ok_or_else(|| refused("the server needs a token, sent as 'Authorization: Bearer TOKEN'"))?;
        let token = app.authenticator.admit(app, &Presented::new(secret.trim_ascii())).await?;
        token.map(Caller).ok_or_else(|| refused("the token is unknown, or has been revoked"))
    }

    pub fn require_sight_of(&self, id: &str) -> Result<(), Refusal> {
        check_id(id)?;
        if self.may_see(id) { Ok(()) } else { Err(self.forbidden(&format!("has no access to '{id}'"))) }
    }

    fn forbidden(&self, why: &str) -> Refusal {
        Refusal::new(StatusCode::FORBIDDEN, format!("the token '{}' {why}", self.name))
    }
}

impl Deref for Caller {
    type Target = Token;

    fn deref(&self) -> &Token {
        &self.0
    }
}

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Caller, Refusal> {
        let caller = Caller::presenting(bearer(&parts.headers), app).await?;
        if caller.only_evaluates() { Err(caller.forbidden("can only evaluate flags")) } else { Ok(caller) }
    }
}

impl FromRequestParts<Arc<App>> for EntryReader {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<EntryReader, Refusal> {
        let caller = Caller::from_request_parts(parts, app).await?;
        // The path fails only if it is not UTF-8, and then it is no id either.
        let id =
            Path::from_request_parts(parts, app).await.map_or_else(|_| "\u{FFFD}".into(), |Path(id): Path<String>| id);
        caller.require_sight_of(&id)?;
        Ok(EntryReader { caller, id })
    }
}

impl FromRequestParts<Arc<App>> for EntryWriter {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<EntryWriter, Refusal> {
        let reader = EntryReader::from_request_parts(parts, app).await?;
        if reader.caller.read_only { Err(reader.caller.forbidden("is read-only")) } else { Ok(EntryWriter(reader)) }
    }
}
