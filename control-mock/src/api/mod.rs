//! What `serve` adds to the routes of hosts: the ROS API, waits without a template, real machines, and the pages.

mod access;
mod actions;
mod changes;
mod ecs;
mod key;
mod machines;
mod page;
mod request;
mod settings;
mod signature;
mod target;
mod templates;
mod views;
mod waits;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{Method, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Router, middleware};
use serde_json::Value;

pub(crate) use self::access::Access;
pub(crate) use self::key::AccessKey;
use self::request::ApiRequest;
use ros_engine::{Identity, Input, Options, Source, StackView};
use ros_sim::http::{self, Problem};
use ros_sim::{LiveStack, NotStored, Plane};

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
        .route("/hosts", get(machines::list))
        .route("/hosts/{id}", get(machines::status).post(machines::enrol).delete(machines::revoke))
        .route("/stacks/{id}", get(page::stack))
        .route("/page.js", get(page::script))
        .route_layer(middleware::from_fn_with_state(api.clone(), access::require_key))
        .route("/", any(root))
        .with_state(api.clone())
        .merge(http::host_routes(plane))
        .fallback(async || Problem::not_found("NotFound", "There is nothing at this path."))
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
        let mut reply = actions::dispatch(&api, &request).await?;
        reply["RequestId"] = http::request_id().into();
        Ok::<_, Problem>(http::json(&reply))
    };
    // So that the next request, too, may have a query of any length.
    ([(header::CONNECTION, "close")], answer.await).into_response()
}

impl Api {
    /// For an action that only reads. It shows nothing that a crash could take back.
    async fn read(
        &self,
        request: &ApiRequest,
        show: fn(&StackView, &ApiRequest) -> Result<Value, Problem>,
    ) -> Result<Value, Problem> {
        let id = request.required("StackId")?;
        let live = target::find(&self.plane, request, id)?;
        // First too, so that large answers do not pile up while they wait for the disk.
        self.plane.durable(&live).await?;
        let reply = show(&target::named(&live.lock().view(), id)?, request)?;
        self.plane.durable(&live).await?;
        Ok(reply)
    }

    /// For an action that changes the stack with the request's StackId.
    async fn change(
        &self,
        request: &ApiRequest,
        make: impl FnOnce(&LiveStack) -> Result<Value, Problem>,
    ) -> Result<Value, Problem> {
        let live = target::find_own(&self.plane, request, request.required("StackId")?)?;
        self.storing(&live, || make(&live)).await
    }

    /// Makes a change that cannot be taken back, unless it could not be stored.
    async fn storing<T>(
        &self,
        live: &Arc<LiveStack>,
        change: impl FnOnce() -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        self.plane.check_store().await?;
        let reply = change()?;
        let unsaved = |error: NotStored| Problem {
            message: format!("The change has been made, but a restart may lose it. {error}"),
            ..error.into()
        };
        self.plane.durable(live).await.map_err(unsaved)?;
        Ok(reply)
    }

    /// Creates a stack or a wait, within the limits. One that cannot be stored is taken back.
    async fn create(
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
        deleted.iter().rev().skip(MAX_DELETED).for_each(|live| self.plane.forget_if_gone(live));
        self.plane.make_room(source.bytes())?;
        let id = identity.id.clone();
        let live = ros_sim::create_stack(&self.plane, identity, source, options)?;
        if let Err(error) = self.plane.durable(&live).await {
            live.tell(Input::Delete);
            live.stopped().await;
            self.plane.forget(&id);
            return Err(error.into());
        }
        Ok(live)
    }
}
