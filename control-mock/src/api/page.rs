//! The pages: the list of stacks, waits and machines, and the report of each stack.

use std::collections::HashSet;
use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use maud::{Markup, html};
use ros_engine::View;
use ros_model::text::{printable, short_line, shortened};
use ros_model::time::{Millis, api_format};
use ros_report::{Detail, Run};
use ros_sim::http::Problem;
use ros_sim::{Machine, Plane, time_of_day};
use ros_verdict::Verdict;
use serde::Deserialize;

use super::Api;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'self'; connect-src 'self'; frame-ancestors 'none'";

/// More rows of one table would push the next table far down.
const UNFOLDED: usize = 12;

#[derive(Deserialize)]
pub(super) struct Refresh {
    /// The numbers of the scripts whose rows are open, with dots between them.
    open: Option<String>,
}

pub(super) fn list(plane: &Plane) -> Response {
    let (stacks, machines) = (plane.stacks(), plane.machines.all());
    let content = html! {
        h1 #title { "ros-mock" }
        @for (title, bare) in [("Stacks", false), ("Waits", true)] {
            @let chosen = stacks.iter().rev().map(|live| live.lock()).filter(|it| it.view().identity().is_bare_wait == bare);
            (table(title, &["Name", "Status", "Created (UTC)", "Signals and reason"], chosen.map(|it| stack_row(&it.view(), it.now())).collect()))
        }
        (table("Machines", &["Instance id", "State", "Enrolled (UTC)", "Last seen (UTC)"], machines.iter().map(machine_row).collect()))
    };
    respond("Stacks, waits and machines", Some("."), &content)
}

pub(super) async fn stack(
    State(api): State<Arc<Api>>,
    Path(id): Path<String>,
    Query(Refresh { open }): Query<Refresh>,
    headers: HeaderMap,
) -> Response {
    let back = html! { nav #back { a href="../" { "All stacks and waits" } } };
    let Some(live) = api.plane.stack(&id) else {
        if headers.get(header::ACCEPT).is_some_and(|it| it == "application/json") {
            return Problem::no_stack(&id).into_response();
        }
        let content = html! {
            (back)
            h1 #title { "No such stack" }
            p { "This server has no stack with the id " code { (short_line(&id, 100)) } ". It may have been deleted, or the server restarted without --state." }
        };
        return (StatusCode::NOT_FOUND, respond("No such stack", None, &content)).into_response();
    };
    let detail =
        open.map_or(Detail::All, |it| Detail::Only(it.split('.').flat_map(str::parse).collect()));
    let (machines, locked) = (api.plane.machines.all(), live.lock());
    let stack = &locked.view();
    let mut warnings = ros_sim::warnings(stack, &*api.plane.hosts);
    warnings.extend(absences(stack, &machines));
    let verdict = Verdict::of(stack, false);
    let run = Run { verdict, warnings: &warnings, origin: None, now: locked.now() };
    let report = ros_report::report(stack, &run, &detail);
    respond(
        &format!("{} {}", stack.identity().name, stack.status()),
        Some(".."),
        &html! { (back) (report) },
    )
}

pub(super) async fn script() -> Response {
    ([(header::CONTENT_TYPE, "text/javascript")], include_str!("page.js")).into_response()
}

/// Of the machines that owe the stack a result.
fn absences(stack: &View, machines: &[Machine]) -> Vec<String> {
    let awaited = stack.scripts().filter(|it| it.is_open && it.is_on_a_real_machine);
    let awaited = HashSet::<_>::from_iter(awaited.map(|it| it.host.to_string()));
    let absent = machines.iter().filter(|it| !it.is_connected && awaited.contains(&*it.id));
    let seen = |it: &Machine| {
        it.last_seen.map_or("has never been seen".into(), |at| format!("was last seen {}", ago(at)))
    };
    absent.map(|it| format!("The machine {} is not connected, and {}", it.id, seen(it))).collect()
}

fn table(title: &str, columns: &[&str], rows: Vec<Markup>) -> Markup {
    let (first, rest) = rows.split_at(rows.len().min(UNFOLDED));
    let part = |rows: &[Markup]| {
        html! {
            table.list.stacked {
                thead { tr { @for column in columns { th scope="col" { (column) } } } }
                tbody { @for row in rows { (row) } }
            }
        }
    };
    html! {
        section id=(title) {
            h2 { (title) }
            @if rows.is_empty() { p.hint { "None yet." } } @else { (part(first)) }
            @if !rest.is_empty() { details { summary { (rest.len()) " more" } (part(rest)) } }
        }
    }
}

fn stack_row(stack: &View, now: Millis) -> Markup {
    let (stack, identity) = (&stack.for_a_page(), stack.identity());
    html! {
        tr id=(identity.id) {
            td { a href={ "stacks/" (identity.id) } { (identity.name) } }
            td { (ros_report::badge(stack, Verdict::of(stack, false))) }
            td { (moment(stack.created())) }
            td {
                (ros_report::progress(stack, now))
                (ros_report::trouble(stack))
                @if stack.has_failed() { p.bad { (printable(&shortened(stack.reason().trim(), 300))) } }
            }
        }
    }
}

fn machine_row(machine: &Machine) -> Markup {
    let (state, tone) = match machine.last_seen {
        _ if machine.is_connected => ("connected", "good"),
        Some(_) => ("not connected", "caution"),
        None => ("never seen", "faint"),
    };
    html! {
        tr id={ "machine-" (machine.id) } {
            td { (machine.id) }
            td { span class={ "badge " (tone) } { (state) } }
            td { (moment(machine.enrolled)) }
            td { @match machine.last_seen {
                _ if machine.is_connected => "now",
                Some(at) => { (moment(at)) ", " (ago(at)) },
                None => "never",
            } }
        }
    }
}

fn moment(at: Millis) -> String {
    api_format(at).replace('T', " ")
}

fn ago(at: Millis) -> String {
    match time_of_day().saturating_sub(at) / 1000 {
        seconds @ ..120 => format!("{seconds} s ago"),
        seconds @ ..7200 => format!("{} min ago", seconds / 60),
        seconds => format!("{} h ago", seconds / 3600),
    }
}

/// Links are relative, so that the pages work behind a proxy that adds a path. `root` leads to `/`, for a page that is live.
fn respond(title: &str, root: Option<&str>, content: &Markup) -> Response {
    let head = html! { @if let Some(root) = root { script defer src={ (root) "/page.js" } {} } };
    let page = ros_report::page(title, &head, content).into_boxed_str();
    (
        [(header::CONTENT_SECURITY_POLICY, POLICY), (header::CACHE_CONTROL, "no-store")],
        Html(page.into_string()),
    )
        .into_response()
}
