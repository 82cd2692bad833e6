//! Accepts connections, and limits what they can cost.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::long_query;

/// On one listener. Further clients wait in its backlog.
const MAX_CONNECTIONS: u32 = 1024;
/// How long a client may take over a request's head, or leave its connection idle.
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
/// How long requests under way may go on once the server has been told to stop.
const STOP_GRACE: Duration = Duration::from_secs(2);

/// Marks a response that is not to be sent: the connection closes instead.
#[derive(Clone)]
pub(super) struct HangUp;

/// Serves until `stop`, and then until the requests under way are answered.
pub async fn serve(mut listener: impl Listener, routes: Router, stop: CancellationToken) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS as usize));
    let accept = async {
        while let Ok(place) = places.clone().acquire_owned().await {
            let (stream, _) = listener.accept().await;
            let (routes, stop) = (routes.clone(), stop.clone());
            tokio::spawn(async move {
                converse(stream, routes, stop).await;
                drop(place);
            });
        }
    };
    stop.run_until_cancelled(accept).await;
    drop(listener);
    let _ = tokio::time::timeout(STOP_GRACE, places.acquire_many(MAX_CONNECTIONS)).await;
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    routes: Router,
    stop: CancellationToken,
) {
    let start =
        stop.run_until_cancelled(tokio::time::timeout(HEAD_TIMEOUT, long_query::lift(stream)));
    let Some(Ok(Ok((stream, query)))) = start.await else { return };
    let (routes, query) = (TowerToHyperService::new(routes), parking_lot::Mutex::new(query));
    let service = service_fn(move |mut request: hyper::Request<_>| {
        if let Some(query) = query.lock().take() {
            request.extensions_mut().insert(query);
        }
        let response = routes.call(request);
        async {
            let Ok(response) = response.await;
            match response.extensions().get::<HangUp>() {
                Some(HangUp) => Err(io::Error::other("hung up on purpose")),
                None => Ok(response),
            }
        }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    // A connection's errors are its client's to see.
    if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}
