//! What `serve` adds to the routes of hosts: the ROS API, waits without a template, and the page.

mod access;
mod call;
mod changes;
mod page;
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

pub(crate) use self::access::{Access, AccessKey};
use self::call::Call;
use crate::http::{self, Problem};
use crate::ids;
use crate::plane::{Live, Plane};
use crate::sim::Pace;
use crate::stack::{Identity, Options, Source, Stack};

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
        let call = Call::read(request).await?;
        if call.action().is_none() && call.head.method == Method::GET {
            return Ok(api
                .access
                .challenge(&call.head.headers)
                .unwrap_or_else(|| page::list(&api.plane)));
        }
        api.access.check_call(&call)?;
        let mut reply = api.dispatch(&call).await?;
        reply["RequestId"] = ids::request().into();
        Ok::<_, Problem>(Json(reply).into_response())
    };
    // So that the next request, too, may have a query of any length.
    ([(header::CONNECTION, "close")], answer.await).into_response()
}

impl Api {
    async fn dispatch(&self, call: &Call) -> Result<Value, Problem> {
        let action = call.action().ok_or_else(|| call::missing("Action"))?;
        call.check_version_and_format()?;
        let on_stack = match action {
            "ListStacks" => return views::list_stacks(&self.plane, call),
            "ValidateTemplate" => return views::validate_template(call),
            "CreateStack" => {
                let (live, reply) = changes::create_stack(self, call)?;
                return self.plane.durable(&live).await.map(|()| reply);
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
        let id = call.required("StackId")?;
        let live = self.plane.stack(id).filter(|live| call.can_see(&live.read().stack));
        let live = live.ok_or_else(|| Problem::no_stack(id))?;
        let reply = on_stack(&live, call)?;
        self.plane.durable(&live).await.map(|()| reply)
    }

    /// Creates a stack or a wait, within the limits.
    fn create(
        &self,
        identity: Identity,
        source: Source,
        options: Options,
    ) -> Result<Arc<Live>, Problem> {
        let (deleted, present): (Vec<_>, Vec<_>) =
            self.plane.stacks().into_iter().partition(|it| it.read().stack.is_gone());
        if present.len() >= MAX_STACKS {
            return Err(Problem::bad(
                "LimitExceeded",
                format!("ros-mock holds at most {MAX_STACKS} stacks and waits. Delete some."),
            ));
        }
        for live in deleted
            .iter()
            .rev()
            .skip(MAX_DELETED)
            .filter(|live| live.read().pace.machines.is_empty())
        {
            let id = live.read().stack.identity.id.clone();
            self.plane.forget(&id);
        }
        let (pace, signer) = (Pace::new(), self.plane.signer_for(&source));
        let stack = Stack::create(identity, source, options, signer, pace.now())?;
        Ok(self.plane.add(stack, pace))
    }
}

impl From<ros_template::Error> for Problem {
    fn from(error: ros_template::Error) -> Self {
        let place = error.position.map(|at| format!(" (line {}, column {})", at.line, at.column));
        Self::bad(error.kind.code(), format!("{error}{}", place.unwrap_or_default()))
    }
}
