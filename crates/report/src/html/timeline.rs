//! Draws the lanes. That of a script opens into its output.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use maud::{Markup, html};
use ros_engine::{ScriptView, View};
use ros_model::time::{Millis, stopwatch};
use ros_verdict::{Blame, Places};

use super::lanes::{self, Axis, Bar, Lane, Shape};
use super::parts::{clean, key, text_box, text_ending};
use crate::explain::Finding;
use crate::stories;

/// Which scripts' rows a page has the insides of. With 1,000 hosts those are most of it.
pub enum Detail {
    All,
    Only(HashSet<usize>),
}

pub(super) fn draw(
    stack: &View,
    findings: &[Finding],
    causes: &[Blame],
    now: Millis,
    detail: &Detail,
) -> Markup {
    // A cause links to a line of its script, so that must be there before its row is opened.
    let linked = findings
        .iter()
        .filter_map(|it| Some((*it.scripts.first()?, causes[it.rank?].place.as_ref()?.line)));
    let (linked, mut numbers) = (HashMap::<_, _>::from_iter(linked), Numbers::default());
    let lanes = lanes::of(stack, findings, now);
    let axis = Axis::over(&lanes, stack.created());
    html! {
        h2 { "Timeline" }
        p.hint {
            "Minutes and seconds; long gaps are drawn short. Stripes are a condition's clock, and an outline is the time that it has left. "
            "A diamond is a signal, and a ring one that was refused or late. Grey was cut short or deleted. A host's row opens into its output."
        }
        div.timeline {
            div.lane.axis aria-hidden="true" {
                div {}
                div.track { @for (at, place) in axis.ticks() { span style={ "left:" (percent(place)) } { (stopwatch(at.saturating_sub(stack.created()))) } } }
            }
            @for lane in &lanes {
                @match lane.script {
                    Some(id) => details id={ "script-" (id.0) } data-script=(id.0) {
                        summary.lane { (row(lane, &axis)) }
                        @match detail {
                            Detail::Only(open) if !open.contains(&id.0) && !linked.contains_key(&id) => div.script id={ "script-" (id.0) "-body" } data-keep {},
                            _ => div.script id={ "script-" (id.0) "-body" } { (insides(stack, &stack.script(id), &mut numbers, linked.get(&id).copied())) },
                        }
                    },
                    None => div.lane id={ "lane-" (key(&lane.name)) } { (row(lane, &axis)) },
                }
            }
        }
    }
}

fn row(lane: &Lane, axis: &Axis) -> Markup {
    let shape = |bar: &Bar| {
        let (left, right) = (axis.place(bar.from), axis.place(bar.to));
        let kind = match bar.shape {
            Shape::Bar => "bar",
            Shape::Clock => "bar clock",
            Shape::TimeLeft => "bar left",
            Shape::Signal => "mark",
            Shape::Uncounted => "mark uncounted",
        };
        html! { i class={ (kind) " " (bar.tone) } title=(bar.title) style={ "left:" (percent(left)) ";width:" (percent(right - left)) } {} }
    };
    html! {
        div.name { (clean(&lane.name)) " " small { (lane.note) } }
        div.track { @for bar in lane.bars.iter().chain(&lane.marks) { (shape(bar)) } }
    }
}

/// The lines of the user's file that scripts come from. The hosts of a group share theirs.
#[derive(Default)]
struct Numbers {
    places: OnceCell<Option<Places>>,
    by_script: HashMap<(String, usize), Vec<usize>>,
}

/// `blamed` is the line of the user's file that is to be marked.
fn listing(
    stack: &View,
    script: &ScriptView,
    numbers: &mut Numbers,
    blamed: Option<usize>,
) -> Markup {
    let (text, places) =
        (script.text(), numbers.places.get_or_init(|| Places::of(stack, None).ok()));
    let lines = numbers.by_script.entry((script.resource.to_string(), text.lines().count()));
    let lines = lines
        .or_insert_with(|| places.iter().flat_map(|it| it.lines(script.resource, &text)).collect());
    let marked = blamed.and_then(|line| lines.iter().position(|it| *it >= line));
    let number = |index: usize| lines.get(index).map(|it| format!("{it:5}  ")).unwrap_or_default();
    html! {
        h3 { "Script" @if !lines.is_empty() { ", with the template's line numbers" } }
        pre.box.listing tabindex="0" role="region" aria-label="Script" {
            @for (index, line) in clean(&text).lines().enumerate() {
                @if Some(index) == marked { mark id={ "script-" (script.id.0) "-line" } { (number(index)) (line) } "\n" }
                @else { (number(index)) (line) "\n" }
            }
        }
    }
}

fn insides(
    stack: &View,
    script: &ScriptView,
    numbers: &mut Numbers,
    blamed: Option<usize>,
) -> Markup {
    let id = |part: &str| format!("script-{}-{}", script.id.0, key(part));
    let outcome = stories::outcome(stack, script);
    let place = if script.is_on_a_real_machine { "the real machine" } else { "the simulated host" };
    let (output, failed, stubbed) =
        (script.output(), script.failed().join("\n"), script.stubbed().join("\n"));
    html! {
        p { "The " (script.label) " of " (script.resource) " on " (place) " " (clean(&script.host.to_string())) " " (clean(&outcome)) "." }
        @if !output.is_empty() { div id=(id("Output")) { h3 { "Output" } (text_ending("Output", &output)) } }
        @for (title, text) in [("Failed commands", failed), ("Stubbed commands", stubbed)] {
            @if !text.is_empty() { div id=(id(title)) { h3 { (title) } (text_box(title, &text)) } }
        }
        div id=(id("Script")) { (listing(stack, script, numbers, blamed)) }
    }
}

fn percent(place: f64) -> String {
    format!("{place:.2}%")
}
