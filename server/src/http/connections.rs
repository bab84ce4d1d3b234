//! Accepts connections, and bounds what each can cost.

use std::{
    io,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Router,
    http::{HeaderName, HeaderValue, header},
};
use futures_util::TryFutureExt;
use hyper::{
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::Semaphore,
    time::{sleep, timeout},
};
use tokio_io_timeout::TimeoutWriter;
use tokio_rustls::TlsAcceptor;

use super::{App, Certificate, stop_signal::StopSignal};

const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// How long a request's head may take to arrive, and so how long an idle connection stays open.
const HEAD_TIME: Duration = Duration::from_secs(30);
/// How long a peer may take no byte of a reply.
const STALL_TIME: Duration = Duration::from_secs(30);
const STOP_TIME: Duration = Duration::from_secs(10);
/// The limit of a request's head, and of what waits to be sent beside the last part of a reply.
const BUFFER_BYTES: usize = 64 * 1024;
const MOST_CONNECTIONS: u64 = 20_000;
/// Descriptors that connections leave to the store.
const SPARE_FILES: u64 = 512;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

static HEADERS: [(HeaderName, HeaderValue); 5] = [
    (header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY)),
    (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
    (header::REFERRER_POLICY, HeaderValue::from_static("no-referrer")),
    (HeaderName::from_static("cross-origin-opener-policy"), HeaderValue::from_static("same-origin")),
    (HeaderName::from_static("cross-origin-resource-policy"), HeaderValue::from_static("same-origin")),
];

pub async fn serve(
    listener: TcpListener,
    mut certificate: Option<Certificate>,
    routes: Router,
    app: &Arc<App>,
    mut stop: StopSignal,
) {
    let files = rlimit::increase_nofile_limit(MOST_CONNECTIONS + SPARE_FILES).unwrap_or(1024);
    let most = files.saturating_sub(SPARE_FILES).clamp(64, MOST_CONNECTIONS) as u32;
    let places = Arc::new(Semaphore::new(most as usize));
    let accept = async {
        while let Ok(place) = places.clone().acquire_owned().await {
            match listener.accept().await {
                Ok((socket, _)) => {
                    let tls = certificate.as_mut().map(Certificate::acceptor);
                    let (routes, app) = (routes.clone(), app.clone());
                    tokio::spawn(async move {
                        let _counted = (place, app.metrics.connections.raise());
                        greet(socket, tls, routes, &app).await;
                    });
                }
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    log::warn!("cannot accept a connection: {error}");
                    sleep(Duration::from_secs(1)).await;
                }
            }
        }
    };
    tokio::select! {
        () = accept => {}
        () = stop.wait() => {}
    }
    drop(listener);
    app.is_stopping.send_replace(true);
    tokio::select! {
        _ = timeout(STOP_TIME, places.acquire_many(most)) => {}
        () = stop.wait() => {}
    }
}

async fn greet(socket: TcpStream, tls: Option<TlsAcceptor>, routes: Router, app: &App) {
    let _ = socket.set_nodelay(true);
    let mut socket = TimeoutWriter::new(socket);
    socket.set_timeout(Some(STALL_TIME));
    let socket = Box::pin(socket);
    let Some(tls) = tls else { return answer(socket, routes, app).await };
    // Boxed, so that a plain connection does not carry room for the state of TLS.
    Box::pin(async {
        if let Ok(Ok(secured)) = timeout(HANDSHAKE_TIME, tls.accept(socket)).await {
            answer(secured, routes, app).await;
        }
    })
    .await;
}

async fn answer(stream: impl AsyncRead + AsyncWrite + Unpin, routes: Router, app: &App) {
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(|request| {
        let began = Instant::now();
        routes.call(request).map_ok(move |mut response| {
            let headers = response.headers_mut();
            headers.extend(HEADERS.iter().cloned());
            headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
            app.metrics.count(response.status(), began.elapsed());
            response
        })
    });
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEAD_TIME)
            .max_buf_size(BUFFER_BYTES)
            .serve_connection(TokioIo::new(stream), service)
    );
    let mut is_stopping = app.is_stopping.subscribe();
    tokio::select! {
        biased;
        _ = connection.as_mut() => return,
        _ = is_stopping.wait_for(|is_stopping| *is_stopping) => {}
    }
    connection.as_mut().graceful_shutdown();
    let _ = connection.await;
}
