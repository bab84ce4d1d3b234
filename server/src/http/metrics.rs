//! Figures for Prometheus.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::{extract::State, http::StatusCode, response::Response};
use dagstack_config::VERSION;
use dagstack_engine::prometheus::Page;

use super::{Shared, access::Caller, reply};

/// Upper bounds, in seconds.
const BUCKETS: [f64; 9] = [0.0001, 0.0005, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, f64::INFINITY];
const STATUSES: usize = 600;

pub struct Metrics {
    pub connections: Gauge,
    pub streams: Gauge,
    overruns: AtomicU64,
    by_status: [AtomicU64; STATUSES],
    by_time: [AtomicU64; BUCKETS.len()],
    microseconds: AtomicU64,
}

#[derive(Default)]
pub struct Gauge(Arc<()>);

/// Raises a gauge by one until it is dropped.
pub type Raised = Arc<()>;

impl Gauge {
    pub fn raise(&self) -> Raised {
        self.0.clone()
    }

    fn level(&self) -> u64 {
        Arc::strong_count(&self.0) as u64 - 1
    }
}

impl Default for Metrics {
    fn default() -> Metrics {
        let (connections, streams, overruns, by_time, microseconds) = Default::default();
        let by_status = [const { AtomicU64::new(0) }; STATUSES];
        Metrics { connections, streams, overruns, by_status, by_time, microseconds }
    }
}

impl Metrics {
    pub fn count(&self, status: StatusCode, time: Duration) {
        self.by_status[usize::from(status.as_u16())].fetch_add(1, Relaxed);
        self.by_time[BUCKETS.partition_point(|bound| *bound < time.as_secs_f64())].fetch_add(1, Relaxed);
        self.microseconds.fetch_add(time.as_micros() as u64, Relaxed);
    }

    pub fn count_overrun(&self) {
        self.overruns.fetch_add(1, Relaxed);
    }

    fn write(&self, page: &mut Page) {
        page.family("connections", "gauge", "Open connections.").sample(&[], self.connections.level());
        page.family("streams", "gauge", "Open event streams.").sample(&[], self.streams.level());
        page.family("streams_overrun_total", "counter", "Streams that were ended for falling too far behind.");
        page.sample(&[], self.overruns.load(Relaxed));
        page.family("requests_total", "counter", "Requests, by the status of the reply.");
        for (status, count) in self.by_status.iter().map(|count| count.load(Relaxed)).enumerate() {
            if count > 0 {
                page.sample(&[("status", &status.to_string())], count);
            }
        }
        page.family("request_duration_seconds", "histogram", "Time until a reply begins.");
        let mut total = 0;
        for (bound, count) in BUCKETS.iter().zip(&self.by_time) {
            total += count.load(Relaxed);
            let bound = if bound.is_finite() { bound.to_string() } else { "+Inf".into() };
            page.suffixed("_bucket", &[("le", &bound)], total);
        }
        page.suffixed("_sum", &[], self.microseconds.load(Relaxed) as f64 / 1e6).suffixed("_count", &[], total);
    }
}

pub async fn show(State(app): Shared, caller: Caller) -> Response {
    let mut page = Page::default();
    page.family("build_info", "gauge", "The server's version.").sample(&[("version", VERSION)], 1);
    // The figures would tell a limited token how busy the other entries are.
    if caller.ids.is_none() {
        app.metrics.write(&mut page);
    }
    page.family("entry_revision", "gauge", "The newest revision of each entry, deleted ones too.");
    for (id, revision) in app.feed.start(&Default::default(), &|id| caller.may_see(id)).1.revisions {
        page.sample(&[("id", &id)], revision);
    }
    reply::typed("text/plain; version=0.0.4; charset=utf-8", page.into_text())
}
