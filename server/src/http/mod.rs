//! The store's HTTP server. It expands no template, so nothing that is stored can read this machine.

mod access;
mod assets;
mod connections;
mod cors;
mod editor;
mod entries;
mod events;
mod feed;
mod file_version;
mod flag_entries;
mod hidden;
mod instances;
mod metrics;
mod ofrep;
mod outline;
mod reads;
mod reply;
mod request;
mod rollouts;
mod stop_signal;
mod tls;

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use axum::{
    Router,
    body::Bytes,
    extract::State,
    http::StatusCode,
    response::Response,
    routing::{get, post, put},
};
use dagstack_config::store::{Result, StoreError, StoreErrorCode};
use dagstack_store::admin::{AdminStore, Relay, RolloutControl};
use serde_json::json;
use tokio::{
    net::{TcpListener, TcpSocket},
    runtime::{self, Runtime},
    sync::watch,
};

use self::{
    access::{Authenticator, Caller},
    feed::Feed,
    flag_entries::FlagEntry,
    metrics::Metrics,
    reads::Reads,
    reply::{Refusal, Reply},
    stop_signal::StopSignal,
};
use crate::tokens::TokenStore;

pub use cors::Origin;
pub use tls::Certificate;

/// Calls to the store that run at once; more wait their turn.
const STORE_CALLS: usize = 64;
/// Connections that may wait to be accepted. It has room for a fleet that reconnects all at once.
const BACKLOG: u32 = 4096;

pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    certificate: Option<Certificate>,
    stop: StopSignal,
    app: Arc<App>,
    runtime: Runtime,
    /// Takes rollouts from stage to stage until it is dropped.
    conductor: Box<dyn Send>,
}

/// What the requests share.
struct App {
    store: AdminStore,
    authenticator: Authenticator,
    /// Those whose pages may evaluate flags.
    origins: Vec<Origin>,
    reads: Reads<Bytes>,
    flag_entries: Reads<Option<Arc<FlagEntry>>>,
    feed: Feed,
    relay: Relay,
    report_marks: watch::Sender<instances::Marks>,
    metrics: Metrics,
    is_stopping: watch::Sender<bool>,
}

type Shared = State<Arc<App>>;

impl Server {
    /// Opens the socket. Connections wait there until [`run`](Self::run) is called.
    pub fn bind(
        address: SocketAddr,
        certificate: Option<Certificate>,
        store: AdminStore,
        token_store: TokenStore,
        origins: Vec<Origin>,
    ) -> Result<Server> {
        let failure =
            |error| StoreError::new(StoreErrorCode::AdapterError, format!("cannot listen on {address}: {error}"));
        let runtime = runtime::Builder::new_multi_thread().max_blocking_threads(STORE_CALLS).enable_all().build();
        let runtime = runtime.map_err(failure)?;
        let _entered = runtime.enter();
        let listener = listen(address).map_err(failure)?;
        let (address, stop) = (listener.local_addr().map_err(failure)?, StopSignal::new().map_err(failure)?);
        let (reads, flag_entries, metrics, is_stopping) = Default::default();
        let conductor = store.conduct_rollouts()?;
        let app = App {
            feed: Feed::open(&store)?,
            relay: store.relay()?,
            report_marks: Default::default(),
            authenticator: Authenticator::new(token_store)?,
            store,
            origins,
            reads,
            flag_entries,
            metrics,
            is_stopping,
        };
        Ok(Server { listener, address, certificate, stop, app: Arc::new(app), runtime, conductor })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn token_store(&self) -> &TokenStore {
        self.app.authenticator.token_store()
    }

    /// Serves until it is told to stop, and then answers the requests that are under way.
    pub fn run(self) {
        let Server { listener, certificate, stop, app, runtime, conductor, .. } = self;
        let (pumped, polled) = (app.clone(), app.clone());
        runtime.spawn_blocking(move || pumped.feed.pump(|| pumped.authenticator.refresh()));
        runtime.spawn(async move { polled.authenticator.poll(&polled).await });
        runtime.spawn(instances::poll(app.clone()));
        runtime.block_on(connections::serve(listener, certificate, routes(app.clone()), &app, stop));
        app.relay.close();
        drop(conductor);
        app.store.close();
        runtime.shutdown_timeout(Duration::from_secs(1));
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // A restart must not wait for the last run's connections to time out.
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// A handler that takes a [`Caller`] runs only for a valid token, and never for one that only evaluates.
fn routes(app: Arc<App>) -> Router {
    let ofrep = || post(ofrep::evaluate).options(cors::preflight);
    Router::new()
        .route("/healthz", get(health))
        .route("/metrics", get(metrics::show))
        .route("/openapi.json", get(description))
        .route("/v1/session", get(editor::session))
        .route("/v1/entries", get(entries::list))
        .route("/v1/entries/{id}", get(entries::get).put(entries::register).delete(entries::delete))
        .route("/v1/entries/{id}/value", put(entries::set))
        .route("/v1/entries/{id}/check", post(entries::check))
        .route("/v1/entries/{id}/mask", post(hidden::mask))
        .route("/v1/entries/{id}/compare", get(hidden::compare))
        .route("/v1/entries/{id}/history", get(entries::history))
        .route("/v1/entries/{id}/rollback", post(entries::rollback))
        .route("/v1/entries/{id}/instances", get(instances::list))
        .route("/v1/entries/{id}/rollout", get(rollouts::progress).post(rollouts::start))
        .route("/v1/entries/{id}/rollout/pause", rollouts::control(RolloutControl::Pause))
        .route("/v1/entries/{id}/rollout/resume", rollouts::control(RolloutControl::Resume))
        .route("/v1/entries/{id}/rollout/promote", rollouts::control(RolloutControl::Promote))
        .route("/v1/entries/{id}/rollout/abort", rollouts::control(RolloutControl::Abort))
        .route("/v1/entries/{id}/flags", get(editor::flags))
        .route("/v1/entries/{id}/flags/evaluate", post(editor::evaluate))
        .route("/v1/entries/{id}/ofrep/v1/evaluate/flags", ofrep())
        .route("/v1/entries/{id}/ofrep/v1/evaluate/flags/{*key}", ofrep())
        .route("/ofrep/v1/evaluate/flags", ofrep())
        .route("/ofrep/v1/evaluate/flags/{*key}", ofrep())
        .route("/v1/events", get(events::stream).post(events::stream_of))
        .route("/v1/instances", post(instances::report))
        .route("/v1/yaml/parse", post(editor::parse))
        .route("/v1/yaml/format", post(editor::format))
        .method_not_allowed_fallback(async || {
            Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "the path has no such method")
        })
        .fallback(assets::file)
        .with_state(app)
}

async fn health(State(app): Shared) -> Reply {
    if app.authenticator.is_readable() {
        Ok(reply::json(&json!({"status": "ok"})))
    } else {
        Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "the tokens cannot be read; see the server's log"))
    }
}

async fn description(_: Caller) -> Response {
    reply::json_text(include_str!("../../openapi.json").into())
}

/// Runs a call that may block, or take long, off the reactor.
async fn blocking<T: Send + 'static>(
    app: &Arc<App>,
    call: impl FnOnce(&App) -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    let app = app.clone();
    let panicked = |_| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "the server failed; see its log");
    tokio::task::spawn_blocking(move || call(&app)).await.map_err(panicked)?
}

/// No lock here guards anything that a panic could leave half changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
