//! The pages: the list of stacks and waits, and the report of each.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::header;
use axum::response::{Html, IntoResponse, Response};
use maud::{Markup, html};

use super::Api;
use ros_engine::View;
use ros_model::text::one_line;
use ros_model::time::api_format;
use ros_sim::Plane;
use ros_sim::http::Problem;
use ros_sim::{Notes, Verdict};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'self'; connect-src 'self'; frame-ancestors 'none'";

pub(super) fn list(plane: &Plane) -> Response {
    let stacks = plane.stacks();
    let content = html! {
        h1 { "ros-mock" }
        @for (title, bare) in [("Stacks", false), ("Waits", true)] {
            h2 { (title) }
            @let chosen: Vec<_> = stacks.iter().rev().filter(|live| live.lock().view().identity().is_bare_wait == bare).collect();
            @if chosen.is_empty() { p.hint { "None yet." } }
            table.list { @for live in chosen { (row(&live.lock().view())) } }
        }
    };
    respond("Stacks and waits", ".", &content)
}

pub(super) async fn stack(
    State(api): State<Arc<Api>>,
    Path(id): Path<String>,
) -> Result<Response, Problem> {
    let live = api.plane.stack(&id).ok_or_else(|| Problem::no_stack(&id))?;
    let locked = live.lock();
    let stack = &locked.view();
    let report = ros_report::report(
        stack,
        Verdict::of(stack, false),
        &Notes::of(stack, &*api.plane.hosts),
        locked.now(),
    );
    let content = html! { a href="../" { "All stacks and waits" } (report) };
    Ok(respond(&stack.identity().name, "..", &content))
}

pub(super) async fn script() -> Response {
    ([(header::CONTENT_TYPE, "text/javascript")], include_str!("page.js")).into_response()
}

fn row(stack: &View) -> Markup {
    html! {
        tr {
            td { a href={ "stacks/" (stack.identity().id) } { (stack.identity().name) } }
            td { (ros_report::badge(stack.status())) }
            td { (api_format(stack.created())) "Z" }
            td { @for wait in stack.waits() { div { (wait.received) " of " (wait.count) " received" } } }
            td { (one_line(&stack.reason(), 300)) }
        }
    }
}

/// Links are relative, so that the pages work behind a proxy that adds a path. `root` leads to `/`.
fn respond(title: &str, root: &str, content: &Markup) -> Response {
    let page =
        ros_report::page(title, &html! { script defer src={ (root) "/page.js" } {} }, content);
    ([(header::CONTENT_SECURITY_POLICY, POLICY), (header::CACHE_CONTROL, "no-store")], Html(page))
        .into_response()
}
