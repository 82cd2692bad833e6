//! The handle's URL.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use ros_engine::{Arrival, Claim, Input, SENDER_PATH, SIGNAL_PATH};
use ros_model::{HostId, ResourcePath, text};
use ros_signal::{MAX_BODY, Signal};

use super::server::HangUp;
use super::{Buffered, Problem, read_body, request_id};
use crate::budget::FROM_HOSTS;
use crate::faults::Fate;
use crate::live::LiveStack;
use crate::plane::{HostRef, Plane};

pub(super) async fn receive(State(plane): State<Arc<Plane>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let (query, host) = (head.uri.query().unwrap_or_default(), head.extensions.get::<HostRef>());
    let skipped = host.map_or(0, |host| {
        host.stack.change(|state, _| {
            state.clock.mark_active(&host.id);
            state.clock.skipped()
        })
    });
    let claim = plane.claims.check(query, &plane.environment.signer).map_err(Problem::forbidden);
    // A stranger's body is read only to be thrown away.
    let body = read_body(body, if claim.is_ok() { MAX_BODY } else { 0 }, &FROM_HOSTS).await;
    let fate = plane.faults.draw(plane.started.elapsed() + Duration::from_millis(skipped));
    let is_injected = matches!(fate, Fate::Dropped | Fate::Error);
    let refuse =
        |reason: String| log_refusal(&plane, query, (host, head.uri.path()), reason, is_injected);
    let outcome = match fate {
        Fate::Dropped => {
            refuse("--fault dropped the request".into());
            return Extension(HangUp).into_response();
        }
        Fate::Error => Err(Problem::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "ServiceUnavailable",
            "--fault made this request fail.",
        )),
        _ if head.method != Method::POST => Err(Problem::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "MethodNotAllowed",
            format!("A signal is a POST, not a {}.", head.method),
        )),
        Fate::Served | Fate::ReplyLost => {
            async { store(&plane, claim?, (host, head.uri.path()), body).await }.await
        }
    };
    if let Err(problem) = &outcome {
        refuse(format!("{} {}: {}", problem.status.as_u16(), problem.code, problem.message));
    }
    // After the signal is stored, so that a client that gives up first meets a lost reply.
    if let Some(delay) = plane.faults.delay() {
        tokio::time::sleep(delay).await;
    }
    match outcome {
        _ if fate == Fate::ReplyLost => Extension(HangUp).into_response(),
        Ok(()) => (
            [(header::CONTENT_TYPE, "application/json")],
            format!("{{\"RequestId\":\"{}\"}}\n", request_id()),
        )
            .into_response(),
        Err(problem) => problem.into_response(),
    }
}

/// The simulated host whose socket a request came by, and the request's path.
type Way<'a> = (Option<&'a HostRef>, &'a str);

/// A simulated host is known by its socket, and an enrolled machine by the path that it was given.
fn sender(live: &Arc<LiveStack>, (host, path): Way) -> Option<HostId> {
    let machine = || Some(HostId::new(path.strip_prefix(SENDER_PATH)?.strip_suffix(SIGNAL_PATH)?));
    host.filter(|host| Arc::ptr_eq(&host.stack, live)).map(|host| host.id.clone()).or_else(machine)
}

async fn store(
    plane: &Plane,
    claim: Arc<Claim>,
    way: Way<'_>,
    body: Result<Buffered, Problem>,
) -> Result<(), Problem> {
    let live = plane.stack(&claim.stackid).ok_or_else(|| Problem::no_stack(&claim.stackid))?;
    if claim.expired(live.lock().now()) {
        return Err(Problem::forbidden("The handle's URL has expired."));
    }
    let Buffered { bytes, memory } = body?;
    let signal = Signal::parse(&bytes).map_err(|error| Problem::bad("InvalidSignal", error))?;
    drop(bytes);
    let signal = Arrival::new(claim.resource.clone(), signal, sender(&live, way));
    Ok(plane.signal(&live, signal, Some(memory)).await?)
}

/// Shows a refusal in the events of the stack that the request was most likely meant for.
fn log_refusal(plane: &Plane, query: &str, way: Way, reason: String, is_injected: bool) {
    let fields: HashMap<String, String> = serde_urlencoded::from_str(query).unwrap_or_default();
    let field = |name| fields.get(name).map_or("", String::as_str);
    let live = way.0.map(|host| host.stack.clone()).or_else(|| plane.stack(field("stackid")));
    if let Some(live) = live.or_else(|| plane.find(|it| it.identity().name == field("stackname"))) {
        let (handle, reason) = (ResourcePath::new(field("resource")), text::one_line(&reason, 500));
        live.note(Input::Refused { handle, reason, from: sender(&live, way), is_injected });
    }
}
