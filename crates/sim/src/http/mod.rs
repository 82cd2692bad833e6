//! The routes that hosts use, and the server that carries all routes.

mod agent;
mod body;
mod connections;
mod long_query;
mod machine;
mod reply;
mod server;
mod signal;

use std::sync::Arc;

use axum::routing::{any, get, post};
use axum::{Extension, Router};
use ros_hosts::HostListener;
use tokio_util::sync::CancellationToken;

pub use self::body::{Buffered, read_body};
pub use self::long_query::LongQuery;
pub use self::reply::{Problem, check_room_for_an_answer, json, request_id};
pub use self::server::serve;
use crate::plane::{HostRef, Plane};
use ros_engine::{SENDER_PATH, SIGNAL_PATH};

/// The routes that need only a handle's URL or an agent's token.
pub fn host_routes(plane: Arc<Plane>) -> Router {
    Router::new()
        .route(SIGNAL_PATH, any(signal::receive))
        .route(&format!("{SENDER_PATH}{{machine}}{SIGNAL_PATH}"), any(signal::receive))
        .route(ros_protocol::OUTPUT_PATH, post(agent::output))
        .route(ros_protocol::TASKS_PATH, get(agent::tasks))
        .route(ros_protocol::RESULTS_PATH, post(agent::result))
        .with_state(plane)
}

/// Serves one simulated host on its own socket, so that we know whose each request is.
pub(crate) async fn serve_host(listener: HostListener, plane: Arc<Plane>, host: HostRef) {
    serve(listener, host_routes(plane).layer(Extension(host)), CancellationToken::new()).await;
}
