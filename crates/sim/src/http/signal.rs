//! The handle's URL.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use ros_engine::{Claim, Input};
use ros_model::{ResourcePath, text};
use ros_signal::{MAX_BODY, Signal};

use super::server::HangUp;
use super::{Problem, read_body, request_id};
use crate::faults::Fate;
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
    let body = read_body(body, MAX_BODY).await;
    let fate = plane.faults.draw(plane.started.elapsed() + Duration::from_millis(skipped));
    let is_injected = matches!(fate, Fate::Dropped | Fate::Error);
    let refuse = |reason: String| log_refusal(&plane, query, host, reason, is_injected);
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
        Fate::Served | Fate::ReplyLost => store(&plane, query, host, body).await,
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

async fn store(
    plane: &Plane,
    query: &str,
    host: Option<&HostRef>,
    body: Result<Vec<u8>, Problem>,
) -> Result<(), Problem> {
    let claim: Claim = serde_urlencoded::from_str(query).map_err(|error| {
        Problem::forbidden(format!(
            "The URL is not a whole handle URL ({error}). An unquoted & would cut it short."
        ))
    })?;
    if !plane.environment.signer.issued(&claim) {
        return Err(Problem::forbidden("The URL's signature does not match."));
    }
    let live = plane.stack(&claim.stackid).ok_or_else(|| Problem::no_stack(&claim.stackid))?;
    let signal = body.and_then(|body| {
        Signal::parse(&body).map_err(|error| Problem::bad("InvalidSignal", error))
    });
    if claim.expired(live.lock().now()) {
        return Err(Problem::forbidden("The handle's URL has expired."));
    }
    let from = host.filter(|host| Arc::ptr_eq(&host.stack, &live)).map(|host| host.id.clone());
    live.apply(Input::Signal { handle: ResourcePath::new(claim.resource), signal: signal?, from })?;
    Ok(plane.durable(&live).await?)
}

/// Shows a refusal in the events of the stack that the request was most likely meant for.
fn log_refusal(
    plane: &Plane,
    query: &str,
    host: Option<&HostRef>,
    reason: String,
    is_injected: bool,
) {
    let fields: HashMap<String, String> = serde_urlencoded::from_str(query).unwrap_or_default();
    let field = |name| fields.get(name).map_or("", String::as_str);
    let live = host.map(|host| host.stack.clone()).or_else(|| plane.stack(field("stackid")));
    if let Some(live) = live.or_else(|| plane.find(|it| it.identity().name == field("stackname"))) {
        let (handle, reason) = (ResourcePath::new(field("resource")), text::one_line(&reason, 500));
        live.tell(Input::Refused { handle, reason, is_injected });
    }
}
