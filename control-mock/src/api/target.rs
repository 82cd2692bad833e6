//! The stack that a request names: one of the server's own, or one inside it.

use std::sync::Arc;

use ros_engine::{StackView, View};
use ros_sim::http::Problem;
use ros_sim::{LiveStack, Plane};

use super::request::ApiRequest;

/// The stack in `root` with this id.
pub(super) fn named<'a>(root: &'a View<'a>, id: &str) -> Result<StackView<'a>, Problem> {
    StackView::all_in(root).find(|it| it.id == id).ok_or_else(|| Problem::no_stack(id))
}

pub(super) fn refuse_if_nested(
    StackView { name, parent_id, .. }: &StackView,
) -> Result<(), Problem> {
    if parent_id.is_none() {
        return Ok(());
    }
    let message = format!("The Stack ({name}) is nested. Call this action on the outermost stack.");
    Err(Problem::bad("NotSupported", message))
}

/// The server's stack that is, or holds, the one with this id.
pub(super) fn find(
    plane: &Plane,
    request: &ApiRequest,
    id: &str,
) -> Result<Arc<LiveStack>, Problem> {
    let live = plane.stack(id).or_else(|| plane.find(|it| named(it, id).is_ok()));
    let live = live.filter(|live| request.can_see(&live.lock().view()));
    live.ok_or_else(|| Problem::no_stack(id))
}

/// The same, for an action that a nested stack does not take.
pub(super) fn find_own(
    plane: &Plane,
    request: &ApiRequest,
    id: &str,
) -> Result<Arc<LiveStack>, Problem> {
    let live = find(plane, request, id)?;
    refuse_if_nested(&named(&live.lock().view(), id)?)?;
    Ok(live)
}
