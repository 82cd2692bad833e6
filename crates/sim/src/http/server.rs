//! Accepts connections, and limits what they can cost.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes, HttpBody};
use axum::response::{IntoResponse, Response};
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;

use super::connections::{Activity, Connections};
use super::long_query;
use super::reply::Problem;
use crate::budget::{self, Share};

/// How long a client may take over a request's head, or leave its connection idle.
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a client may leave an answer unread.
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);
/// What hyper may hold of one connection. It has room for a head with the longest URL that hyper takes.
const MAX_BUFFER: usize = 80 * 1024;
/// How long requests under way may go on once the server has been told to stop.
const STOP_GRACE: Duration = Duration::from_secs(2);

/// Marks a response that is not to be sent: the connection closes instead.
#[derive(Clone)]
pub(super) struct HangUp;

/// Serves until `stop`, and then until the requests under way are answered.
pub async fn serve(mut listener: impl Listener, routes: Router, stop: CancellationToken) {
    let mut connections = Connections::default();
    let accept = async {
        loop {
            let (stream, _) = listener.accept().await;
            connections
                .add(|activity| converse(stream, routes.clone(), activity, stop.clone()))
                .await;
        }
    };
    stop.run_until_cancelled(accept).await;
    drop(listener);
    let _ = tokio::time::timeout(STOP_GRACE, connections.ended()).await;
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    routes: Router,
    activity: Arc<Activity>,
    stop: CancellationToken,
) {
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(WRITE_TIMEOUT));
    let start = stop.run_until_cancelled(tokio::time::timeout(
        HEAD_TIMEOUT,
        long_query::lift(Box::pin(stream)),
    ));
    let Some(Ok(Ok((stream, query)))) = start.await else { return };
    let (routes, query) = (TowerToHyperService::new(routes), parking_lot::Mutex::new(query));
    let service = service_fn(move |mut request: hyper::Request<_>| {
        if let Some(query) = query.lock().take() {
            request.extensions_mut().insert(query);
        }
        activity.set(true);
        let (response, activity) = (routes.call(request), activity.clone());
        async move {
            let Ok(response) = response.await;
            activity.set(false);
            match response.extensions().get::<HangUp>() {
                Some(HangUp) => Err(io::Error::other("hung up on purpose")),
                None => Ok(within_budget(response).await),
            }
        }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(MAX_BUFFER);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    // A connection's errors are its client's to see.
    if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

/// An answer's bytes, which keep their share until the last of them is sent.
#[derive(derive_more::AsRef)]
struct Answer {
    #[as_ref([u8])]
    bytes: Bytes,
    _memory: Share,
}

async fn within_budget(response: Response) -> Response {
    let size = response.body().size_hint().lower().try_into().unwrap_or(usize::MAX);
    match budget::for_an_answer(size) {
        None => Problem::too_many_large_answers().into_response(),
        Some(share) if share.size() == 0 => response,
        Some(share) => {
            let (head, body) = response.into_parts();
            let bytes =
                axum::body::to_bytes(body, size).await.expect("each of our answers is made whole");
            Response::from_parts(
                head,
                Body::from(Bytes::from_owner(Answer { bytes, _memory: share })),
            )
        }
    }
}
