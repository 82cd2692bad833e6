//! Waits without a template, at `/waits/NAME`. Each is a stack of one handle and one condition.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Api;
use super::request::{check_name, invalid};
use crate::single_wait;
use ros_engine::ids;
use ros_engine::{Identity, Input, Options, View};
use ros_model::DEFAULT_REGION;
use ros_report::ConditionSummary;
use ros_sim::LiveStack;
use ros_sim::budget::{API_REQUESTS, LONG_POLLS};
use ros_sim::http::{self, Problem, read_body};

/// Any values, since `"2"` and `2.0` are 2 here as in a template.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "PascalCase")]
struct Wanted {
    count: Value,
    /// In seconds.
    timeout: Value,
}

impl Default for Wanted {
    fn default() -> Self {
        Self { count: 1.into(), timeout: 1800.into() }
    }
}

#[derive(Deserialize)]
pub(super) struct Patience {
    wait: Option<String>,
}

pub(super) async fn create(
    State(api): State<Arc<Api>>,
    Path(name): Path<String>,
    body: Body,
) -> Result<Json<Value>, Problem> {
    let body = read_body(body, 1 << 20, &API_REQUESTS).await?.bytes;
    let body = if body.trim_ascii().is_empty() { b"{}" } else { &body[..] };
    let Wanted { count, timeout } =
        serde_json::from_slice(body).map_err(|error| Problem::bad("InvalidParameter", error))?;
    check_name("NAME", &name)?;
    let (count, timeout) = (whole("Count", &count)?, whole("Timeout", &timeout)?);
    let source = single_wait::source(count, timeout.into(), 0);
    let live = match find(&api, &name) {
        Ok(live) if waits_for(&live.lock().view(), count, timeout) => live,
        Ok(_) => {
            let message = format!(
                "The wait {name} exists with another Count or Timeout. Delete it, or use another name."
            );
            return Err(Problem::conflict("WaitExists", message));
        }
        Err(_) => {
            let (id, region) = (ids::random(), DEFAULT_REGION.into());
            let identity = Identity {
                id,
                name: name.clone(),
                region,
                is_bare_wait: true,
                ..Identity::default()
            };
            // A place in a template that the caller never saw would only confuse.
            ros_engine::validate(&source, &identity, &api.plane.environment)
                .map_err(|error| Problem::bad("InvalidParameter", error))?;
            api.create(identity, source, Options::default()).await?
        }
    };
    api.plane.durable(&live).await?;

    let locked = live.lock();
    let stack = &locked.view();
    Ok(Json(json!({
        "Name": name,
        "Count": count,
        "Timeout": timeout,
        "Handle": stack.resource(single_wait::HANDLE).map(|handle| handle.attributes()),
        "StatusUrl": format!("{}/waits/{name}", api.plane.environment.signer.base()),
    })))
}

/// 503 while pending, because that is what an HTTP client's retry loop waits on.
pub(super) async fn status(
    State(api): State<Arc<Api>>,
    Path(name): Path<String>,
    Query(patience): Query<Patience>,
) -> Result<Response, Problem> {
    let live = find(&api, &name)?;
    let patience = patience.wait.as_deref().map(ros_clock::duration::parse).transpose();
    let patience = patience.map_err(|why| invalid("wait", &format!("is wrong: {why}")))?;
    if let Some(patience) = patience.filter(|it| !it.is_zero() && live.lock().view().in_progress())
    {
        let Some(_place) = LONG_POLLS.take(1) else {
            return Ok(
                ([(header::CONNECTION, "close")], Problem::busy("long polls open")).into_response()
            );
        };
        let _ = tokio::time::timeout(patience, live.verdict()).await;
    }

    // First too, so that large answers do not pile up while they wait for the disk.
    api.plane.durable(&live).await?;
    let (pending, summary) = {
        let locked = live.lock();
        let stack = &locked.view();
        http::check_room_for_an_answer(stack.data_bytes())?;
        let condition = stack.resource(single_wait::CONDITION).ok_or_else(|| not_found(&name))?;
        (stack.in_progress(), http::json(&ConditionSummary::of(stack, &condition)))
    };
    api.plane.durable(&live).await?;
    Ok(match pending {
        true => {
            (StatusCode::SERVICE_UNAVAILABLE, [(header::RETRY_AFTER, "1")], summary).into_response()
        }
        false => summary,
    })
}

pub(super) async fn delete(
    State(api): State<Arc<Api>>,
    Path(name): Path<String>,
) -> Result<StatusCode, Problem> {
    let live = find(&api, &name)?;
    api.storing(&live, || Ok(live.apply(Input::Delete)?)).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn whole(name: &str, value: &Value) -> Result<u32, Problem> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    let whole =
        number.map(|number| number as u32).filter(|whole| number == Some(f64::from(*whole)));
    whole.ok_or_else(|| invalid(name, "must be a whole number"))
}

fn waits_for(stack: &View, count: u32, timeout: u32) -> bool {
    stack.waits().any(|wait| wait.count == count && wait.timeout_seconds == u64::from(timeout))
}

fn find(api: &Api, name: &str) -> Result<Arc<LiveStack>, Problem> {
    let found = api.plane.find(|stack| {
        stack.identity().is_bare_wait && stack.identity().name == name && !stack.is_gone()
    });
    found.ok_or_else(|| not_found(name))
}

fn not_found(name: &str) -> Problem {
    Problem::not_found("WaitNotFound", format!("There is no wait called {name}."))
}
