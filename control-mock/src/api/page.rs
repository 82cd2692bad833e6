//! The pages: the list of stacks and waits, and the report of each.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::header;
use axum::response::{Html, IntoResponse, Response};
use maud::{Markup, html};

use super::Api;
use crate::http::Problem;
use crate::plane::Plane;
use crate::report::{self, Context, Mask, Summary};
use crate::stack::Stack;
use crate::text::one_line;
use crate::time::api_format;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'self'; connect-src 'self'; frame-ancestors 'none'";

pub(super) fn list(plane: &Plane) -> Response {
    let stacks = plane.stacks();
    let content = html! {
        h1 { "ros-mock" }
        @for (title, bare) in [("Stacks", false), ("Waits", true)] {
            h2 { (title) }
            @let chosen: Vec<_> = stacks.iter().rev().filter(|live| live.read().stack.identity.is_bare_wait == bare).collect();
            @if chosen.is_empty() { p.hint { "None yet." } }
            table.list { @for live in chosen { (row(&live.read().stack)) } }
        }
    };
    respond("Stacks and waits", ".", &content)
}

pub(super) async fn stack(
    State(api): State<Arc<Api>>,
    Path(id): Path<String>,
) -> Result<Response, Problem> {
    let live = api.plane.stack(&id).ok_or_else(|| Problem::no_stack(&id))?;
    let run = live.read();
    let summary = Summary::of(&run.stack, &Context::of(&api.plane.simulator));
    let content = html! { a href="../" { "All stacks and waits" } (report::report(&run.stack, &summary, run.pace.now())) };
    Ok(respond(&run.stack.identity.name, "..", &content))
}

pub(super) async fn script() -> Response {
    ([(header::CONTENT_TYPE, "text/javascript")], include_str!("page.js")).into_response()
}

fn row(stack: &Stack) -> Markup {
    html! {
        tr {
            td { a href={ "stacks/" (stack.identity.id) } { (stack.identity.name) } }
            td { (report::badge(stack.status)) }
            td { (api_format(stack.created)) "Z" }
            td { @for (_, wait) in stack.waits() { div { (stack.signals(&wait.handle).counted()) " of " (wait.condition.count) " received" } } }
            td { (one_line(&Mask::of(stack).log(&stack.reason), 300)) }
        }
    }
}

/// Links are relative, so that the pages work behind a proxy that adds a path. `root` leads to `/`.
fn respond(title: &str, root: &str, content: &Markup) -> Response {
    let page = report::page(title, &html! { script defer src={ (root) "/page.js" } {} }, content);
    ([(header::CONTENT_SECURITY_POLICY, POLICY), (header::CACHE_CONTROL, "no-store")], Html(page))
        .into_response()
}
