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
    http::{StatusCode, header, request::Parts},
};
use dagstack_config::store::{Result, check_id};
use tokio::{sync::watch, time::sleep};

use super::{App, blocking, lock, reply::Refusal, stamp::Stamp};
use crate::tokens::{Book, Presented, Token};

const POLL: Duration = Duration::from_millis(500);

pub type Tokens = Vec<Arc<Token>>;

/// The tokens in force.
pub struct Gate {
    book: Book,
    tokens: watch::Sender<Tokens>,
    /// Held while the book is read, so that an older reading never replaces a newer one.
    reading: Mutex<()>,
    /// The file's, from before it was last read.
    stamp: Mutex<Option<Stamp>>,
    /// When the last reading for a request began.
    asked: tokio::sync::Mutex<Instant>,
    is_in_touch: AtomicBool,
}

/// A request's valid token.
pub struct Caller(pub Arc<Token>);

/// A caller, and the id in the request's path, which they may see.
pub struct Reader {
    pub caller: Caller,
    pub id: String,
}

/// A [`Reader`] who may also change the entry.
pub struct Writer(pub Reader);

impl Gate {
    pub fn new(book: Book) -> Result<Gate> {
        let tokens = watch::Sender::new(book.read()?.into_iter().map(Arc::new).collect());
        let (reading, stamp) = Default::default();
        Ok(Gate { book, tokens, reading, stamp, asked: Instant::now().into(), is_in_touch: true.into() })
    }

    pub fn book(&self) -> &Book {
        &self.book
    }

    pub fn watch(&self) -> watch::Receiver<Tokens> {
        self.tokens.subscribe()
    }

    /// With etcd, this is also whether the store answers.
    pub fn is_in_touch(&self) -> bool {
        self.is_in_touch.load(Relaxed)
    }

    pub async fn poll(&self, app: &Arc<App>) {
        loop {
            sleep(POLL).await;
            let _ = refresh(app).await;
        }
    }

    /// Reads the book again. It blocks.
    pub fn refresh(&self) {
        let _reading = lock(&self.reading);
        let stamp = self.file_stamp();
        let read = self.book.read();
        if let (true, Err(error)) = (self.is_in_touch.swap(read.is_ok(), Relaxed), &read) {
            log::error!("{}", error.message);
        }
        // A damaged file may have been meant to revoke a token. An outage of etcd revokes none.
        if read.is_ok() || matches!(self.book, Book::File(_)) {
            let read: Tokens = read.unwrap_or_default().into_iter().map(Arc::new).collect();
            self.tokens.send_if_modified(|tokens| std::mem::replace(tokens, read) != *tokens);
        }
        *lock(&self.stamp) = stamp;
    }

    fn file_stamp(&self) -> Option<Stamp> {
        match &self.book {
            Book::File(path) => Stamp::of(path),
            Book::Etcd(_) => None,
        }
    }

    fn find(&self, presented: &Presented) -> Option<Arc<Token>> {
        self.tokens.borrow().iter().find(|token| token.matches(presented)).cloned()
    }

    async fn admit(&self, app: &Arc<App>, presented: &Presented) -> Result<Option<Arc<Token>>, Refusal> {
        let found = match self.book {
            Book::File(_) if self.file_stamp() == *lock(&self.stamp) => return Ok(self.find(presented)),
            Book::File(_) => None,
            Book::Etcd(_) => self.find(presented),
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
        app.gate.refresh();
        Ok(())
    })
    .await
}

impl Caller {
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
        let refused = |why| Refusal::new(StatusCode::UNAUTHORIZED, why);
        let (_, secret) = (parts.headers.get(header::AUTHORIZATION))
            .and_then(|value| value.as_bytes().split_at_checked("Bearer ".len()))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"Bearer "))
            .ok_or_else(|| refused("the server needs a token, sent as 'Authorization: Bearer TOKEN'"))?;
        let token = app.gate.admit(app, &Presented::new(secret.trim_ascii())).await?;
        token.map(Caller).ok_or_else(|| refused("the token is unknown, or has been revoked"))
    }
}

impl FromRequestParts<Arc<App>> for Reader {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Reader, Refusal> {
        let caller = Caller::from_request_parts(parts, app).await?;
        // The path fails only if it is not UTF-8, and then it is no id either.
        let id =
            Path::from_request_parts(parts, app).await.map_or_else(|_| "\u{FFFD}".into(), |Path(id): Path<String>| id);
        caller.require_sight_of(&id)?;
        Ok(Reader { caller, id })
    }
}

impl FromRequestParts<Arc<App>> for Writer {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Writer, Refusal> {
        let reader = Reader::from_request_parts(parts, app).await?;
        if reader.caller.read_only { Err(reader.caller.forbidden("is read-only")) } else { Ok(Writer(reader)) }
    }
}
