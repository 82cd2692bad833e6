//! What the stack waits for: how many signals, from which hosts, and for how much longer.

use maud::{Markup, html};
use ros_engine::{ResourceView, ScriptId, View, WaitView};
use ros_model::text::{last_lines, short_line};
use ros_model::time::{Millis, SECOND, api_format};

use super::parts::{clock, host_links, key, link, time_left};
use crate::explain::repeated_ids;

/// With so few hosts left, there is room for the last line of each.
const FEW: usize = 6;

pub(super) fn all(stack: &View, now: Millis) -> Markup {
    html! {
        @for wait in stack.waits() { (condition(stack, &wait, now)) }
        @for resource in other_work(stack) { (work(stack, &resource, now)) }
    }
}

/// One line for each thing that the stack waits for, or has waited for.
pub fn progress(stack: &View, now: Millis) -> Markup {
    html! {
        @for wait in stack.waits() { div { (wait_line(stack, &wait, now)) } }
        @for resource in other_work(stack) { div { (work_line(stack, &resource, now)) } }
    }
}

fn other_work<'a>(stack: &'a View) -> impl Iterator<Item = ResourceView<'a>> {
    stack.resources().filter(|it| it.is_under_way && it.wait().is_none() && stack.in_progress())
}

/// The stack's own limit may come first.
fn first_deadline(stack: &View, own: Millis) -> Millis {
    stack.deadline().map_or(own, |it| it.min(own))
}

fn wait_line(stack: &View, wait: &WaitView, now: Millis) -> Markup {
    html! {
        @if !stack.identity().is_bare_wait { (wait.path) ": " }
        (wait.received) " of " (wait.count) " received"
        @if wait.is_waiting && stack.in_progress() { ", " span.left { (time_left(first_deadline(stack, wait.deadline), now)) } }
    }
}

fn work_line(stack: &View, resource: &ResourceView, now: Millis) -> Markup {
    let deadlines =
        stack.scripts().filter(|it| it.resource == resource.path).filter_map(|it| it.deadline);
    html! {
        (resource.path) ": " (resource.status_text())
        @match deadlines.max().or(resource.due) {
            Some(deadline) if deadline <= now => ", past its Timeout. A result may still come for two minutes",
            Some(deadline) => { ", " span.left { (time_left(first_deadline(stack, deadline), now)) } },
            None => {},
        }
    }
}

fn condition(stack: &View, wait: &WaitView, now: Millis) -> Markup {
    let (id, is_waiting) =
        (format!("wait-{}", key(wait.path)), wait.is_waiting && stack.in_progress());
    let stories = ros_verdict::stories::of_wait(stack, wait);
    let [silent, refused] = [false, true].map(|was_refused| {
        let unheard = stories.iter().filter(|it| it.signal.is_none() && !it.is_earlier);
        Vec::from_iter(
            unheard.filter(|it| it.refusal.is_some() == was_refused).map(|it| it.script.id),
        )
    });
    let deadline = first_deadline(stack, wait.deadline);
    html! {
        div.wait id=(id) {
            h2 { (wait_line(stack, wait, now)) }
            @if is_waiting {
                p.hint id={ (id) "-clock" } {
                    progress aria-label="Time used" max=(wait.timeout_seconds) value=(wait.timeout_seconds.saturating_sub(wait.deadline.saturating_sub(now) / SECOND)) {}
                    @if deadline < wait.deadline { " The stack's TimeoutInMinutes ends at " } @else { " Its Timeout of " (clock(wait.timeout_seconds)) " ends at " }
                    (api_format(deadline).replace('T', " ")) " UTC."
                }
                @if let Some(note) = repeated_ids(wait) { p.caution id={ (id) "-repeated" } { (note) "." } }
                @for (sender, blockers) in wait.unstarted_senders() {
                    p id={ (id) "-" (key(sender)) } { (sender) " holds the handle, and has yet to start. It waits for " (Vec::from_iter(blockers.iter().map(|it| &***it)).join(" and ")) "." }
                }
            }
            @if !refused.is_empty() && !wait.is_met {
                div id={ (id) "-refused" } { h3 { "A signal was refused from" } (host_links(stack, &format!("{id}-refused"), &refused)) }
            }
            @if !silent.is_empty() && !wait.is_met {
                div id={ (id) "-silent" } {
                    h3 { @if is_waiting { "No signal yet from" } @else { "No signal came from" } }
                    (hosts(stack, &format!("{id}-silent"), &silent, is_waiting))
                }
            }
        }
    }
}

fn work(stack: &View, resource: &ResourceView, now: Millis) -> Markup {
    let id = format!("work-{}", key(resource.path));
    let running =
        Vec::from_iter(stack.scripts().filter(|it| it.resource == resource.path && it.is_open));
    html! {
        div.wait id=(id) {
            h2 { (work_line(stack, resource, now)) }
            // The hosts of user data are named by the condition that waits for it.
            @if running.iter().any(|it| it.deadline.is_some()) {
                h3 { "No result yet from" }
                (hosts(stack, &id, &Vec::from_iter(running.iter().map(|it| it.id)), true))
            }
        }
    }
}

fn hosts(stack: &View, id: &str, scripts: &[ScriptId], is_live: bool) -> Markup {
    if !is_live || scripts.len() > FEW {
        return host_links(stack, id, scripts);
    }
    html! {
        ul.latest {
            @for script in scripts.iter().map(|&it| stack.script(it)) {
                li id={ (id) "-" (script.id.0) } {
                    (link(script.id, script.host_name)) " "
                    @match script.started {
                        None if script.is_open && script.is_on_a_real_machine => "has yet to take its command",
                        None if script.is_open => "is starting",
                        _ if script.is_open => code { (short_line(&last_lines(&script.output(), 1).concat(), 160)) },
                        _ => (short_line(&script.outcome(), 160)),
                    }
                }
            }
        }
    }
}
