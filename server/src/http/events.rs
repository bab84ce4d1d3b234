//! The stream of server-sent events.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use axum::{
    body::Bytes,
    extract::State,
    http::{HeaderMap, Uri},
};
use futures_util::{StreamExt, stream};
use tokio::{
    sync::watch,
    time::{Instant, sleep_until},
};

use super::{
    App, Shared,
    access::{Caller, Tokens},
    blocking,
    feed::{Cursor, Lease, Overrun, message},
    instances::Told,
    metrics::Raised,
    reply::{self, Reply},
    request::{Kind, Received, query},
};

const HEARTBEAT: Duration = Duration::from_secs(5);
const COMMENT: Bytes = Bytes::from_static(b":\n\n");

struct Subscriber {
    app: Arc<App>,
    selection: Selection,
    cursor: Cursor,
    is_masked: bool,
    /// Present if it has asked to hear of the readers' reports.
    reports: Option<Told>,
    next_heartbeat: Instant,
    published: watch::Receiver<()>,
    tokens: watch::Receiver<Tokens>,
    is_stopping: watch::Receiver<bool>,
    _held: (Option<Arc<Lease>>, Raised),
}

struct Selection {
    caller: Caller,
    /// Empty for every entry that the caller may see.
    only: BTreeSet<String>,
}

pub async fn stream(State(app): Shared, caller: Caller, uri: Uri, headers: HeaderMap) -> Reply {
    let [only, is_masked, instances] = query(&uri, ["id", "masked", "instances"])?;
    let only = only.text.map(String::from).into_iter().collect();
    open(app, Selection { caller, only }, is_masked.flag()?, instances.flag()?, &headers).await
}

/// The same stream with the ids in the body, for more entries than a URL could name.
pub async fn stream_of(State(app): Shared, caller: Caller, uri: Uri, headers: HeaderMap, body: Received) -> Reply {
    const IDS: Kind<BTreeSet<String>> = Kind("a list of at least one id", |value| {
        value.as_list().filter(|ids| !ids.is_empty())?.iter().map(|id| id.as_str().map(String::from)).collect()
    });
    let [is_masked, instances] = query(&uri, ["masked", "instances"])?;
    let only = body.fields(&["ids"])?.required("ids", IDS)?;
    open(app, Selection { caller, only }, is_masked.flag()?, instances.flag()?, &headers).await
}

async fn open(app: Arc<App>, selection: Selection, is_masked: bool, hears_reports: bool, headers: &HeaderMap) -> Reply {
    selection.only.iter().try_for_each(|id| selection.caller.require_sight_of(id))?;
    let mut lease = None;
    if !selection.only.is_empty() {
        let ids = selection.only.iter().cloned().collect();
        lease = Some(blocking(&app, move |app| Ok(app.feed.lease(&app.store, ids)?)).await?);
    }
    let hears = |id: &str| selection.hears(id);
    let (cursor, first) = match headers.get("last-event-id").and_then(|name| app.feed.resume(name.as_bytes(), &hears)) {
        Some(cursor) => (cursor, COMMENT),
        None => {
            let (cursor, revisions) = app.feed.start(&selection.only, &hears);
            (cursor, message("event: sync\n", &revisions))
        }
    };
    let mut tokens = app.authenticator.watch();
    // The token may have been revoked since it was checked.
    tokens.mark_changed();
    let subscriber = Subscriber {
        selection,
        cursor,
        is_masked,
        reports: hears_reports.then(|| Told::new(&app)),
        next_heartbeat: Instant::now() + HEARTBEAT,
        published: app.feed.watch(),
        tokens,
        is_stopping: app.is_stopping.subscribe(),
        _held: (lease, app.metrics.streams.raise()),
        app,
    };
    let rest = stream::unfold(subscriber, async |mut subscriber| Some((subscriber.next().await?, subscriber)));
    Ok(reply::streamed("text/event-stream", stream::iter([first]).chain(rest)))
}

impl Selection {
    fn hears(&self, id: &str) -> bool {
        if self.only.is_empty() { self.caller.may_see(id) } else { self.only.contains(id) }
    }
}

impl Subscriber {
    /// A refused edit makes no revision and so no event. Layers learn of it here, and other clients skip a comment.
    fn heartbeat(&self) -> Bytes {
        let mut ids = self.app.store.refused_edits();
        ids.retain(|id| self.selection.hears(id));
        if ids.is_empty() { COMMENT } else { format!(": refused {}\n\n", ids.join(" ")).into() }
    }

    /// `None` ends the stream. A client then connects again, and catches up from a `sync`.
    async fn next(&mut self) -> Option<Bytes> {
        loop {
            self.published.mark_unchanged();
            let frame = self.app.feed.next(&mut self.cursor, &|id| self.selection.hears(id), self.is_masked);
            let frame =
                frame.map(|frame| frame.or_else(|| self.reports.as_mut()?.event(&|id| self.selection.hears(id))));
            // The token is checked after the event is taken, so one that was revoked before the event never gets it.
            let is_revoked =
                self.tokens.has_changed().ok()? && !self.tokens.borrow_and_update().contains(&self.selection.caller.0);
            match frame {
                _ if is_revoked || *self.is_stopping.borrow() => return None,
                Ok(Some(frame)) => return Some(frame),
                Ok(None) => {}
                Err(Overrun) => {
                    self.app.metrics.count_overrun();
                    return None;
                }
            }
            tokio::select! {
                _ = self.published.changed() => {}
                () = Told::changed(&mut self.reports) => {}
                _ = self.tokens.changed() => self.tokens.mark_changed(),
                _ = self.is_stopping.changed() => {}
                () = sleep_until(self.next_heartbeat) => {
                    self.next_heartbeat = Instant::now() + HEARTBEAT;
                    return Some(self.heartbeat());
                }
            }
        }
    }
}
