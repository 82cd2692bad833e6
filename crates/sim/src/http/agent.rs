//! The agents' side of the control plane; the `ros-protocol` crate describes it.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, header};
use ros_engine::Input;
use ros_model::HostEvent;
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
    let waiting = host.stack.change(|state, _| {
        state.clock.mark_active(&host.id);
        state.clock.hosts.get(&host.id).map(|it| it.tasks_waiting.clone()).unwrap_or_default()
    });
    host.stack.tell(Input::Host(host.id.clone(), HostEvent::TasksTaken(after)));
    let some_tasks = async {
        loop {
            let offered = waiting.notified();
            let tasks = host.stack.state().stack.tasks(&host.id, after);
            if !tasks.is_empty() {
                return tasks;
            }
            offered.await;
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
    host.stack.state().clock.mark_active(&host.id);
    Ok(host.stack.apply(Input::Host(host.id, HostEvent::Ended(result)))?)
}

fn authenticate(plane: &Plane, headers: &HeaderMap) -> Result<HostRef, Problem> {
    let token = headers
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    token
        .and_then(|token| plane.host(token))
        .ok_or_else(|| Problem::forbidden("The token is not that of a host."))
}
