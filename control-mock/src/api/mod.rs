//! What `serve` adds to the routes of hosts: the ROS API, waits without a template, and the page.

mod access;
mod changes;
mod key;
mod page;
mod request;
mod signature;
mod views;
mod waits;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Json, Router, middleware};
use serde_json::Value;

pub(crate) use self::access::Access;
pub(crate) use self::key::AccessKey;
use self::request::ApiRequest;
use ros_engine::{Identity, Options, Source};
use ros_sim::http::{self, Problem};
use ros_sim::{LiveStack, Plane};

/// How many stacks and waits may exist at once.
const MAX_STACKS: usize = 1000;
/// How many deleted ones stay readable.
const MAX_DELETED: usize = 100;

struct Api {
    plane: Arc<Plane>,
    access: Access,
}

pub(crate) fn routes(plane: Arc<Plane>, access: Access) -> Router {
    let api = Arc::new(Api { plane: plane.clone(), access });
    Router::new()
        .route("/waits/{name}", get(waits::status).post(waits::create).delete(waits::delete))
        .route("/stacks/{id}", get(page::stack))
        .route("/page.js", get(page::script))
        .route_layer(middleware::from_fn_with_state(api.clone(), access::require_key))
        .route("/", any(root))
        .with_state(api.clone())
        .merge(http::host_routes(plane))
        .fallback(async || {
            Problem::new(StatusCode::NOT_FOUND, "NotFound", "There is nothing at this path.")
        })
        .layer(middleware::from_fn_with_state(api, access::refuse_foreign))
}

/// The API and the page share `/`. A GET that names no action is for the page.
async fn root(State(api): State<Arc<Api>>, request: Request) -> Response {
    let answer = async {
        let request = ApiRequest::read(request).await?;
        if request.action().is_none() && request.head.method == Method::GET {
            return Ok(api
                .access
                .challenge(&request.head.headers)
                .unwrap_or_else(|| page::list(&api.plane)));
        }
        api.access.check_call(&request)?;
        let mut reply = api.dispatch(&request).await?;
        reply["RequestId"] = http::request_id().into();
        Ok::<_, Problem>(Json(reply).into_response())
    };
    // So that the next request, too, may have a query of any length.
    ([(header::CONNECTION, "close")], answer.await).into_response()
}

impl Api {
    async fn dispatch(&self, request: &ApiRequest) -> Result<Value, Problem> {
        let action = request.action().ok_or_else(|| request::missing("Action"))?;
        request.check_version_and_format()?;
        let on_stack = match action {
            "ListStacks" => return views::list_stacks(&self.plane, request),
            "ValidateTemplate" => return views::validate_template(&self.plane, request),
            "CreateStack" => {
                let (live, reply) = changes::create_stack(self, request)?;
                self.plane.durable(&live).await?;
                return Ok(reply);
            }
            "UpdateStack" => changes::update_stack,
            "DeleteStack" => changes::delete_stack,
            "SignalResource" => changes::signal_resource,
            "GetStack" => views::get_stack,
            "GetStackResource" => views::get_stack_resource,
            "GetTemplate" => views::get_template,
            "ListStackEvents" => views::list_stack_events,
            "ListStackResources" => views::list_stack_resources,
            other => {
                return Err(Problem::bad(
                    "NotSupported",
                    format!("ros-mock does not implement the action {other}."),
                ));
            }
        };
        let id = request.required("StackId")?;
        let live = self.plane.stack(id).filter(|live| request.can_see(&live.lock().view()));
        let live = live.ok_or_else(|| Problem::no_stack(id))?;
        let reply = on_stack(&live, request)?;
        self.plane.durable(&live).await?;
        Ok(reply)
    }

    /// Creates a stack or a wait, within the limits.
    fn create(
        &self,
        identity: Identity,
        source: Source,
        options: Options,
    ) -> Result<Arc<LiveStack>, Problem> {
        let (deleted, present): (Vec<_>, Vec<_>) =
            self.plane.stacks().into_iter().partition(|it| it.lock().view().is_gone());
        if present.len() >= MAX_STACKS {
            return Err(Problem::bad(
                "LimitExceeded",
                format!("ros-mock holds at most {MAX_STACKS} stacks and waits. Delete some."),
            ));
        }
        for live in
            deleted.iter().rev().skip(MAX_DELETED).filter(|live| !live.lock().has_running_hosts())
        {
            let id = live.lock().view().identity().id.clone();
            self.plane.forget(&id);
        }
        Ok(ros_sim::create_stack(&self.plane, identity, source, options)?)
    }
}
