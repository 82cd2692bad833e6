//! The report as one self-contained page. Maud escapes every value, so users' text stays text.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::lines::{Tone, row};
use crate::summary::{ScriptSummary, Summary, plain};
use crate::timeline::{Axis, Bar, Lane, lanes};
use ros_engine::{Operation, Status, View};
use ros_model::text::{one_line, printable};
use ros_model::time::{Millis, stopwatch};
use ros_sim::{Notes, Verdict};

/// How many events the page lists: the latest.
const MAX_EVENTS: usize = 2000;
/// How many characters of a condition's Data it shows.
const MAX_DATA: usize = 4000;

pub fn report_page(stack: &View, verdict: Verdict, notes: &Notes, now: Millis) -> String {
    closed_page(&stack.identity().name, &report(stack, verdict, notes, now))
}

/// A page that runs and loads nothing.
pub(crate) fn closed_page(title: &str, content: &Markup) -> String {
    let head = html! { meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'"; };
    page(title, &head, content)
}

pub fn page(title: &str, head: &Markup, content: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                (head)
                title { (title) " · ros-mock" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { main { (content) } }
        }
    };
    page.into_string()
}

pub fn report(stack: &View, verdict: Verdict, notes: &Notes, now: Millis) -> Markup {
    let stack = &stack.without_handles();
    let summary = Summary::of(stack, verdict, notes);
    let lanes = lanes(stack, now);
    let axis = Axis::over(&lanes, stack.created());
    let since = |at: Millis| stopwatch(at.saturating_sub(stack.created()));
    let events = Vec::from_iter(stack.events_from(stack.events().len().saturating_sub(MAX_EVENTS)));
    html! {
        h1 { (stack.identity().name) " " (badge(summary.status)) }
        pre.reason { (printable(&summary.status_reason)) }
        @for warning in &summary.warnings { p.warning { (warning) } }
        @for finding in &summary.explanation {
            div.finding {
                p { (finding.headline) }
                @if !finding.details.is_empty() { pre { (finding.details.join("\n")) } }
            }
        }

        h2 { "Timeline" }
        p.hint { "Minutes and seconds; long gaps are drawn short. Stripes are a condition's clock, diamonds are signals. A host's row opens into its script's output." }
        div.timeline {
            div.lane.axis {
                div {}
                div.track { @for (at, place) in axis.ticks() { span style={ "left:" (percent(place)) } { (since(at)) } } }
            }
            @for lane in &lanes {
                @match lane.script {
                    Some(id) => details id={ "script-" (id.0) } {
                        summary.lane { (draw(lane, &axis)) }
                        (script(&summary.scripts[id.0], &stack.script(id).text()))
                    },
                    None => div.lane { (draw(lane, &axis)) },
                }
            }
        }

        @for (name, condition) in &summary.wait_conditions {
            @if let Some(count) = condition.count {
                h2 { (name) ": " (condition.received) " of " (count) " received" }
                table {
                    tr { th { "Data" } td { (one_line(&condition.gathered.data, MAX_DATA)) } }
                    tr { th { "ErrorData" } td { (one_line(&condition.gathered.error_data, MAX_DATA)) } }
                }
            }
        }
        @for (title, values) in [("Outputs", &summary.outputs), ("Parameters", &summary.parameters)] {
            @if !values.is_empty() {
                h2 { (title) }
                table { @for (name, value) in values { tr { th { (name) } td { (one_line(&plain(value), MAX_DATA)) } } } }
            }
        }
        @if !summary.placeholders.is_empty() {
            h2 { "Placeholders, with made-up attributes" }
            table { @for (name, kind) in &summary.placeholders { tr { th { (name) } td { (kind) } } } }
        }

        h2 { "Events" @if events.len() < stack.events().len() { ": the last " (events.len()) " of " (stack.events().len()) } }
        table.events {
            @for event in &events {
                @let row = row(stack, event);
                tr { td { (since(event.at)) } td { (row.subject) } td class=(class(row.tone)) { (row.label) } td { (row.text) } }
            }
        }
    }
}

pub fn badge(status: Status) -> Markup {
    let undone = matches!(status.operation, Operation::Rollback | Operation::CreateRollback);
    html! { span class={ "badge " (class(if undone { Tone::Bad } else { status.phase.into() })) } { (status) } }
}

fn draw(lane: &Lane, axis: &Axis) -> Markup {
    let shape = |kind: &str, bar: &Bar| {
        let (left, right) = (axis.place(bar.from), axis.place(bar.to));
        html! { i class={ (kind) " " (class(bar.tone)) } title=(bar.title) style={ "left:" (percent(left)) ";width:" (percent(right - left)) } {} }
    };
    html! {
        div.name title=(lane.name) { (lane.name) " " small { (lane.note) } }
        div.track {
            @for bar in &lane.bars { (shape(if lane.is_clock { "bar clock" } else { "bar" }, bar)) }
            @for mark in &lane.marks { (shape("mark", mark)) }
        }
    }
}

fn script(script: &ScriptSummary, text: &str) -> Markup {
    let parts = [
        ("Output", script.output.clone()),
        ("Failed commands", script.failed.join("\n")),
        ("Stubbed commands", script.stubbed.join("\n")),
        ("Script", text.to_owned()),
    ];
    html! {
        div.script {
            p { (script.outcome) }
            @for (title, text) in parts { @if !text.is_empty() { h3 { (title) } pre { (printable(&text)) } } }
        }
    }
}

fn percent(place: f64) -> String {
    format!("{place:.2}%")
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "plain",
        Tone::Good => "good",
        Tone::Caution => "caution",
        Tone::Bad => "bad",
    }
}
