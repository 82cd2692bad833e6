//! The verdict's causes, and further down what else there is to say of each script.

use maud::{Markup, html};
use ros_engine::View;
use ros_model::text::{count, short_line};
use ros_verdict::stories::Standing;
use ros_verdict::{Blame, Excerpt, Place};

use super::parts::{clean, closed_page, host_links, key, link, text_box, text_ending};
use crate::explain::{Evidence, Finding};

/// More would push what the stack waits for off the first screen.
const UNFOLDED: usize = 4;

pub(super) fn current(stack: &View, findings: &[Finding], causes: &[Blame]) -> Markup {
    let of_scripts =
        findings.iter().filter_map(|it| Some(draw(stack, it, Some(&causes[it.rank?]))));
    let of_resources = causes.iter().filter(|it| it.script.is_none() && it.error.is_some());
    folded(&Vec::from_iter(of_scripts.chain(of_resources.map(alone))))
}

fn folded(causes: &[Markup]) -> Markup {
    let (first, rest) = causes.split_at(causes.len().min(UNFOLDED));
    html! {
        @for cause in first { (cause) }
        @if !rest.is_empty() {
            details #more-causes {
                summary { (count(rest.len(), "more cause")) }
                @for cause in rest { (cause) }
            }
        }
    }
}

pub(super) fn others(stack: &View, findings: &[Finding]) -> Markup {
    // While the stack is under way, the part on what it waits for has the scripts that still run.
    let is_shown = |it: &&Finding| {
        it.rank.is_none() && (it.standing != Standing::Unfinished || !stack.in_progress())
    };
    let (earlier, now): (Vec<_>, Vec<_>) =
        findings.iter().filter(is_shown).partition(|it| it.is_earlier);
    html! {
        @for finding in now { (draw(stack, finding, None)) }
        @if !earlier.is_empty() {
            h2 #earlier { "Earlier, before the latest update" }
            @for finding in earlier { (draw(stack, finding, None)) }
        }
    }
}

/// For a stack that is under way: the first of its scripts that has gone wrong.
pub fn trouble(stack: &View) -> Markup {
    let suspects = if stack.in_progress() { ros_verdict::suspects(stack) } else { Vec::new() };
    html! {
        @if let [(first, refusal), rest @ ..] = &suspects[..] {
            p.bad {
                (first.resource) " on " (clean(&first.host_name.to_string())) " " (short_line(&first.outcome(), 160))
                @if refusal.is_some() { ", and its signal was refused" }
                @if !rest.is_empty() { "; " (rest.len()) " more went wrong" }
            }
        }
    }
}

fn draw(stack: &View, finding: &Finding, blame: Option<&Blame>) -> Markup {
    let Finding { subject, text, evidence, scripts, .. } = finding;
    let id = format!(
        "finding-{}",
        scripts.first().map_or_else(|| key(subject), |it| format!("{}-{}", it.0, finding.wait))
    );
    let Evidence { stubbed, failed, output, notes, .. } = evidence;
    let step = blame.and_then(|it| Some((it.script?, it.place.as_ref()?, it.written_command()?)));
    // A cause's row has the rest. Here that would bury the error.
    let commands = match blame {
        Some(_) if step.is_some() => String::new(),
        Some(_) => failed.first().cloned().unwrap_or_default(),
        None => [&stubbed[..], failed].concat().join("\n"),
    };
    let is_suspect = finding.has_a_failed_command || finding.standing == Standing::WentWrong;
    html! {
        div.finding.cause[blame.is_some()].suspect[blame.is_none() && is_suspect] id=(id) {
            p {
                @match scripts.first() { Some(&first) => (link(first, subject)), None => (subject) }
                " " (text)
            }
            @if scripts.len() > 1 && finding.standing == Standing::WentWrong { (host_links(stack, &id, scripts)) }
            @if let Some((script, place, command)) = step {
                pre.commands { a href={ "#script-" (script.0) "-line" } { (place) } ": " (short_line(command, 300)) }
            }
            @if !commands.is_empty() { pre.commands { (commands) } }
            @if !output.is_empty() { (text_ending(&format!("{subject} the end of the output"), &output.join("\n"))) }
            @for note in notes { p.hint[!scripts.is_empty()] { (note) } }
        }
    }
}

/// A cause of which no run has more to say.
fn alone(blame: &Blame) -> Markup {
    html! {
        div.finding.cause {
            p { (clean(&blame.headline())) }
            @if let Some(place) = &blame.place { (excerpt(place)) }
            @if let Some(output) = blame.output.as_ref().filter(|it| !it.is_empty()) { (text_ending("The end of the output", output)) }
        }
    }
}

fn excerpt(place: &Place) -> Markup {
    let Excerpt { above, before, from_column, below } = &place.excerpt;
    let numbered = |line: usize, text: &str| clean(&format!("{line:5}  {text}"));
    html! {
        h3 { (place) }
        pre.box.listing tabindex="0" role="region" aria-label=(place) {
            @for (line, text) in (place.line - above.len()..).zip(above) { (numbered(line, text)) "\n" }
            mark { (numbered(place.line, &format!("{before}{from_column}"))) } "\n"
            @for (line, text) in (place.line + 1..).zip(below) { (numbered(line, text)) "\n" }
        }
    }
}

/// What `explain` has found.
pub fn account_page(
    title: &str,
    reason: &str,
    causes: &[Blame],
    notes: &[String],
    case: Option<&str>,
) -> String {
    let content = html! {
        h1 #title { (clean(title)) }
        div #reason.reason { (text_box("The stack's reason", reason)) }
        section #causes { (folded(&Vec::from_iter(causes.iter().map(alone)))) }
        section #warnings { @for note in notes { p.warning { (clean(note)) } } }
        @if let Some(case) = case { h2 { "A test case that reproduces it" } (text_box("The test case", case)) }
    };
    closed_page(title, &content)
}
