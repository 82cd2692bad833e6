//! The agents' side of the control plane; the `ros-protocol` crate describes it.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use ros_protocol::{POLL_HOLD, Tasks};
use serde::Deserialize;

use super::{Problem, read_body};
use crate::plane::{HostRef, Plane};

#[derive(Deserialize)]
pub(super) struct Poll {
    #[serde(default)]
    after: u64,
}

pub(super) async fn tasks(
    State(plane): State<Arc<Plane>>,
    Query(Poll { after }): Query<Poll>,
    headers: HeaderMap,
) -> Result<Json<Tasks>, Problem> {
    let host = authenticate(&plane, &headers)?;
    let waiting = host.live.change(|run, now| {
        run.stack.tasks_started(&host.id, after, now);
        run.rouse(&host.id);
        run.pace
            .machines
            .get(&host.id)
            .map(|machine| machine.tasks_waiting.clone())
            .unwrap_or_default()
    });
    let some_tasks = async {
        loop {
            let tasks = host.live.read().stack.tasks(&host.id, after);
            if !tasks.is_empty() {
                return tasks;
            }
            waiting.notified().await;
        }
    };
    Ok(Json(Tasks { tasks: tokio::time::timeout(POLL_HOLD, some_tasks).await.unwrap_or_default() }))
}

pub(super) async fn result(
    State(plane): State<Arc<Plane>>,
    headers: HeaderMap,
    body: Body,
) -> Result<(), Problem> {
    let host = authenticate(&plane, &headers)?;
    let body = read_body(body, 1 << 20).await?;
    let result =
        serde_json::from_slice(&body).map_err(|error| Problem::bad("InvalidBody", error))?;
    let known = host.live.change(|run, now| {
        run.rouse(&host.id);
        run.stack.task_ended(&host.id, result, now)
    });
    known.then_some(()).ok_or_else(|| {
        Problem::new(StatusCode::NOT_FOUND, "InvocationNotFound", "This host has no such task.")
    })
}

fn authenticate(plane: &Plane, headers: &HeaderMap) -> Result<HostRef, Problem> {
    let token = headers
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    token
        .and_then(|token| plane.host(token))
        .ok_or_else(|| Problem::forbidden("The token is not that of a host."))
}
