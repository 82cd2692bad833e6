//! The tasks of an enrolled machine, which may come from any stack.

use ros_engine::{Input, Rejection};
use ros_model::{HostEvent, HostId};
use ros_protocol::{POLL_HOLD, Task};
use tokio::time::Instant;

use super::Problem;
use crate::budget::LONG_POLLS;
use crate::machines::{Link, Visit};
use crate::plane::{HostRef, Plane};

pub(super) fn authenticate(plane: &Plane, token: &str) -> Result<(HostId, Visit), Problem> {
    let machine = plane.machines.recognise(token, plane.store.as_ref());
    machine.ok_or_else(|| Problem::forbidden("The token is not that of a host."))
}

/// One long poll. With no room to hold it, it ends at once, and the agent asks again.
pub(super) async fn tasks(plane: &Plane, token: &str, after: u64) -> Result<Vec<Task>, Problem> {
    let (place, end) = (LONG_POLLS.take(1), Instant::now() + POLL_HOLD);
    loop {
        // Each time, since it may have been revoked.
        let (id, Visit(link)) = &authenticate(plane, token)?;
        let changed = link.changed.notified();
        let tasks = offer(plane, id, link, after).await?;
        if !tasks.is_empty()
            || place.is_none()
            || tokio::time::timeout_at(end, changed).await.is_err()
        {
            return Ok(tasks);
        }
    }
}

/// Notes the tasks that the agent has taken, and gives the others.
async fn offer(plane: &Plane, id: &HostId, link: &Link, after: u64) -> Result<Vec<Task>, Problem> {
    let mut open = Vec::new();
    for live in plane.stacks() {
        let tasks = live.state().stack.machine_tasks(id);
        open.extend(tasks.into_iter().map(|task| (live.clone(), task)));
    }
    let numbers = link.number(open.iter().map(|(_, task)| task.id.as_str()), after);
    let mut offered = Vec::new();
    for ((live, task), seq) in open.into_iter().zip(numbers) {
        if seq <= after {
            live.tell(Input::Host(id.clone(), HostEvent::TasksTaken(task.seq)));
        } else {
            // A machine must not run what a restart would know nothing of.
            plane.durable(&live).await?;
            offered.push(Task { seq, ..task });
        }
    }
    offered.sort_by_key(|task| task.seq);
    Ok(offered)
}

/// The machine, in the stack that gave it this task.
pub(super) fn owner(plane: &Plane, id: HostId, task: &str) -> Result<HostRef, Rejection> {
    let stack = plane.stacks().into_iter().rfind(|live| live.state().stack.has_given(&id, task));
    Ok(HostRef { stack: stack.ok_or(Rejection::NoTask)?, id })
}
