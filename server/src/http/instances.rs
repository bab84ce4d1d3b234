//! The readers' reports: taking them, listing them, and telling the streams that ask when they change.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use axum::{
    body::{Body, Bytes},
    extract::State,
    http::StatusCode,
};
use dagstack_store::admin::{REPORT_BYTES, SentReport};
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use super::{
    App, Shared,
    access::{Caller, EntryReader},
    blocking,
    feed::{Filter, message},
    reply::{self, Refusal, Reply},
    request::Received,
};

/// How long a report's reply stays open. A host that dies closes no connection, so it is missed only after this.
const VISIT: Duration = Duration::from_secs(20);
const LOOK_EVERY: Duration = Duration::from_millis(250);
/// Reports that did not come through this server are looked for at every so many looks.
const LOOKS_PER_READING: usize = 4;

/// For each entry, a number that changes with the reports on it.
pub type Marks = Arc<BTreeMap<String, u64>>;

/// What one stream has been told of the reports.
pub struct Told {
    marks: watch::Receiver<Marks>,
    last: Marks,
}

pub async fn list(State(app): Shared, EntryReader { id, .. }: EntryReader) -> Reply {
    blocking(&app, move |app| Ok(reply::json(&app.store.fleet(&id)?))).await
}

/// Any token that may read an entry may report on it. The instance counts as running while the reply is open.
pub async fn report(State(app): Shared, caller: Caller, body: Body) -> Reply {
    let body = Received::at_most(REPORT_BYTES / 1024, body).await?;
    let report = SentReport::read(body.bytes(), &caller.name)
        .map_err(|error| Refusal::from(error).with_status(StatusCode::BAD_REQUEST))?;
    report.ids().try_for_each(|id| caller.require_sight_of(id))?;
    let time = if report.is_last() { Duration::ZERO } else { VISIT };
    let (visit, mut is_stopping) = (app.relay.admit(report)?, app.is_stopping.subscribe());
    let end = async move {
        if timeout(time, is_stopping.wait_for(|is_stopping| *is_stopping)).await.is_ok() {
            // It is the server that is leaving, and not the instance.
            std::mem::forget(visit);
        }
        Bytes::from_static(b"\n")
    };
    let parts = stream::iter([Bytes::from_static(b"{}\n")]).chain(stream::once(end));
    Ok(reply::streamed("application/json", parts))
}

/// Follows the reports, for as long as any stream asks for them.
pub async fn poll(app: Arc<App>) {
    let mut writes_read = None;
    for look in (0..LOOKS_PER_READING).cycle() {
        sleep(LOOK_EVERY).await;
        let writes = Some(app.relay.writes()).filter(|_| app.report_marks.receiver_count() > 0);
        if std::mem::replace(&mut writes_read, writes) == writes && look > 0 || writes.is_none() {
            continue;
        }
        if let Ok(marks) = blocking(&app, |app| Ok(Arc::new(app.store.report_marks()?))).await {
            app.report_marks.send_if_modified(|known| std::mem::replace(known, marks) != *known);
        }
    }
}

impl Told {
    pub fn new(app: &App) -> Told {
        let mut marks = app.report_marks.subscribe();
        let last = marks.borrow_and_update().clone();
        Told { marks, last }
    }

    /// Waits for a change. It never ends for a stream that has not asked.
    pub async fn changed(told: &mut Option<Told>) {
        let Some(told) = told else { return std::future::pending().await };
        // The sender lives as long as the stream's `App` does.
        let _ = told.marks.changed().await;
    }

    /// The event for what has changed since the last one, of the entries that the stream hears of.
    pub fn event(&mut self, hears: Filter<'_>) -> Option<Bytes> {
        let now = self.marks.borrow_and_update().clone();
        let last = std::mem::replace(&mut self.last, now.clone());
        let gone = last.keys().filter(|id| !now.contains_key(*id));
        let moved = now.iter().filter(|(id, mark)| last.get(*id) != Some(mark)).map(|(id, _)| id);
        let ids: Vec<_> = moved.chain(gone).filter(|id| hears(id)).collect();
        (!ids.is_empty()).then(|| message("event: instances\n", &json!({"ids": ids})))
    }
}
