//! Real machines as hosts, at `/hosts/INSTANCE-ID`.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use ros_model::HostId;
use ros_model::time::api_format;
use ros_sim::http::Problem;
use ros_sim::{Machine, Refusal};
use serde_json::{Value, json};

use super::Api;
use super::request::check_name;

pub(super) async fn enrol(
    State(api): State<Arc<Api>>,
    Path(id): Path<String>,
) -> Result<Json<Value>, Problem> {
    // It goes into handles' URLs, and so into shells.
    let id = HostId::new(check_name("INSTANCE-ID", &id)?);
    let (token, url) = (api.plane.enrol(&id).await?, api.plane.environment.signer.base());
    tracing::info!("{id} is enrolled");
    let config = format!("[control]\nurl = \"{url}\"\ntoken = \"{token}\"\n");
    Ok(Json(json!({"InstanceId": id, "Url": url, "Token": token, "Config": config})))
}

pub(super) async fn revoke(
    State(api): State<Arc<Api>>,
    Path(id): Path<String>,
) -> Result<StatusCode, Problem> {
    api.plane.revoke(&HostId::new(&id)).await?;
    tracing::info!("{id} is revoked");
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn status(
    State(api): State<Arc<Api>>,
    Path(id): Path<String>,
) -> Result<Json<Value>, Problem> {
    let machine = api.plane.machines.all().into_iter().find(|it| *it.id == id);
    Ok(Json(fields(&machine.ok_or_else(|| Refusal::NotEnrolled(HostId::new(id)))?)))
}

pub(super) async fn list(State(api): State<Arc<Api>>) -> Json<Value> {
    Json(json!({"Hosts": Value::from_iter(api.plane.machines.all().iter().map(fields))}))
}

fn fields(machine: &Machine) -> Value {
    json!({
        "InstanceId": machine.id,
        "Connected": machine.is_connected,
        "EnrolTime": api_format(machine.enrolled),
        "LastSeenTime": machine.last_seen.map(api_format),
    })
}
