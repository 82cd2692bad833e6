//! The agents' side of the control plane; the `ros-protocol` crate describes it.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, header};
use ros_engine::Input;
use ros_model::HostEvent;
use ros_protocol::{POLL_HOLD, Task, TaskOutput, TaskResult, Tasks};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Problem, machine, read_body};
use crate::budget::FROM_HOSTS;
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
    let token = token(&headers);
    let (tasks, wants_output) = match plane.host(token) {
        // A virtual machine has another way to send its output.
        Some(host) => (
            simulated_tasks(&host, after).await,
            plane.is_watched && !plane.hosts.settings().uses_vms(),
        ),
        None => (machine::tasks(&plane, token, after).await?, true),
    };
    Ok(Json(Tasks { tasks, wants_output }))
}

async fn simulated_tasks(host: &HostRef, after: u64) -> Vec<Task> {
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
    tokio::time::timeout(POLL_HOLD, some_tasks).await.unwrap_or_default()
}

pub(super) async fn result(
    State(plane): State<Arc<Plane>>,
    headers: HeaderMap,
    body: Body,
) -> Result<(), Problem> {
    let (host, result) = read(&plane, &headers, body, |it: &TaskResult| &it.invoke_id).await?;
    host.stack.state().clock.mark_active(&host.id);
    host.stack.apply(Input::Host(host.id, HostEvent::Ended(result)))?;
    // The agent tries until it is told that the result is safe, and a second one changes nothing.
    Ok(plane.durable(&host.stack).await?)
}

pub(super) async fn output(
    State(plane): State<Arc<Plane>>,
    headers: HeaderMap,
    body: Body,
) -> Result<(), Problem> {
    let (host, output) = read(&plane, &headers, body, |it: &TaskOutput| &it.invoke_id).await?;
    Ok(host.stack.apply(Input::Host(host.id, HostEvent::Output(output)))?)
}

/// What an agent says about one task, and the host in that task's stack.
async fn read<T: DeserializeOwned>(
    plane: &Plane,
    headers: &HeaderMap,
    body: Body,
    task: fn(&T) -> &String,
) -> Result<(HostRef, T), Problem> {
    let report = async {
        let body = read_body(body, 1 << 20, &FROM_HOSTS).await?;
        serde_json::from_slice::<T>(&body.bytes).map_err(|error| Problem::bad("InvalidBody", error))
    };
    if let Some(host) = plane.host(token(headers)) {
        return Ok((host, report.await?));
    }
    let (id, _) = machine::authenticate(plane, token(headers))?;
    let report = report.await?;
    Ok((machine::owner(plane, id, task(&report))?, report))
}

fn token(headers: &HeaderMap) -> &str {
    let value = headers.get(header::AUTHORIZATION);
    value.and_then(|value| value.to_str().ok()?.strip_prefix("Bearer ")).unwrap_or_default()
}
