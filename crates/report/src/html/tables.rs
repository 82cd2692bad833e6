//! The tables at the end of a page: signals, values and events.

use indexmap::IndexMap;
use maud::{Markup, html};
use ros_engine::{ResourceView, View, WaitView};
use ros_model::text::{count, short_line, shortened};
use ros_model::time::stopwatch;
use ros_signal::Status;
use serde_json::Value;

use super::parts::{clean, key, text_box, text_ending};
use crate::lines::row;
use crate::summary::plain;

/// How many events, and signals of one condition, a page lists.
const MAX_ROWS: usize = 2000;
/// How many bytes of data one table holds.
const MAX_DATA: usize = 2 << 20;
/// A longer text of an event is folded away, and only this much of it is kept.
const EVENT_LINE: usize = 240;
const MAX_EVENT_TEXT: usize = 8000;

pub(super) fn signals(stack: &View) -> Markup {
    html! {
        @for wait in stack.waits() {
            (gathered(&wait, "ErrorData", |status| status == Status::Failure))
            (gathered(&wait, "Data", |status| status != Status::Failure))
        }
    }
}

fn gathered(wait: &WaitView, title: &str, belongs: fn(Status) -> bool) -> Markup {
    let (mut signals, mut rows, mut bytes) =
        (wait.signals().filter(|it| belongs(it.status)), Vec::new(), 0);
    while rows.len() < MAX_ROWS
        && bytes < MAX_DATA
        && let Some(signal) = signals.next()
    {
        let (id, data) = (signal.id.to_string(), signal.data());
        bytes += id.len() + data.len();
        rows.push((id, signal.is_late, data));
    }
    let (id, left_out) = (format!("{title}-{}", key(wait.path)), signals.count());
    html! {
        @if !rows.is_empty() {
            div id=(id) {
                h2 { (title) " of " (wait.path) }
                div.box.rows tabindex="0" role="region" aria-label={ (title) " of " (wait.path) } {
                    table.pairs {
                        @for (name, is_late, data) in &rows {
                            tr {
                                th scope="row" { (clean(name)) @if *is_late { " " span.caution { "(late)" } } }
                                td { (value(name, data, title == "ErrorData")) }
                            }
                        }
                    }
                }
                @if left_out > 0 { p.hint { "The API and --json also have the other " (count(left_out, "signal")) "." } }
            }
        }
    }
}

/// Only one that may have to scroll is a stop for the keyboard.
fn value(name: &str, text: &str, is_an_error: bool) -> Markup {
    match text.len() > 400 || text.lines().nth(10).is_some() {
        true if is_an_error => text_ending(name, text),
        true => text_box(name, text),
        false if text.is_empty() => html! { span.faint { "(empty)" } },
        false => html! { pre { (clean(text)) } },
    }
}

pub(super) fn values(stack: &View, outputs: &IndexMap<String, Value>) -> Markup {
    let outputs = outputs.iter().map(|(name, value)| (name.clone(), plain(value)));
    let parameters = stack.parameters().into_iter().map(|it| (it.name, plain(&it.value)));
    let placeholders = stack.resources().filter(ResourceView::is_placeholder);
    let placeholders = placeholders.map(|it| (it.path.to_string(), it.r#type.to_owned()));
    let tables: [(_, Vec<_>); 3] = [
        ("Outputs", outputs.collect()),
        ("Parameters", parameters.collect()),
        ("Placeholders, with made-up attributes", placeholders.collect()),
    ];
    html! {
        @for (title, rows) in tables.iter().filter(|(_, rows)| !rows.is_empty()) {
            div id=(key(title)) {
                h2 { (title) }
                table.pairs { @for (name, text) in rows {
                    tr id={ (key(title)) "-" (key(name)) } { th scope="row" { (clean(name)) } td { (value(name, text, false)) } }
                } }
            }
        }
    }
}

pub(super) fn events(stack: &View) -> Markup {
    let all = stack.events().len();
    let first = all.saturating_sub(MAX_ROWS);
    html! {
        h2 { "Events" @if first > 0 { ": the last " (MAX_ROWS) " of " (all) } }
        table.events.stacked {
            thead { tr { @for title in ["Time", "Resource", "Event", "Details"] { th scope="col" { (title) } } } }
            tbody { @for (number, event) in (first..).zip(stack.events_from(first)) {
                @let row = row(stack, &event);
                tr id={ "event-" (number) } {
                    td { (stopwatch(event.at.saturating_sub(stack.created()))) }
                    td { (row.subject) }
                    td class=(row.tone) { (row.label) }
                    td {
                        @let text = shortened(row.text.trim(), MAX_EVENT_TEXT);
                        @if text.len() <= EVENT_LINE { (clean(&text)) } @else {
                            details { summary { (short_line(&text, EVENT_LINE)) } (text_ending("The whole text", &text)) }
                        }
                    }
                }
            } }
        }
    }
}
