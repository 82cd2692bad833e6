//! The findings: first what has gone wrong, and further down the rest.

use maud::{Markup, html};
use ros_engine::View;
use ros_model::text::count;
use ros_verdict::stories::Standing;

use super::parts::{host_links, key, link, text_ending};
use crate::explain::{Evidence, Finding};

/// More would push what the stack waits for off the first screen.
const UNFOLDED: usize = 4;
const LAST_FAILED: usize = 3;

fn is_current_cause(finding: &Finding) -> bool {
    finding.standing == Standing::WentWrong && !finding.is_earlier
}

pub(super) fn current(stack: &View, findings: &[Finding]) -> Markup {
    let causes = Vec::from_iter(findings.iter().filter(|it| is_current_cause(it)));
    let (first, rest) = causes.split_at(causes.len().min(UNFOLDED));
    html! {
        @for finding in first { (draw(stack, finding)) }
        @if !rest.is_empty() {
            details #more-causes {
                summary { (count(rest.len(), "more cause")) }
                @for finding in rest { (draw(stack, finding)) }
            }
        }
    }
}

pub(super) fn others(stack: &View, findings: &[Finding]) -> Markup {
    // While the stack is under way, the part on what it waits for has the scripts that still run.
    let is_shown = |it: &&Finding| {
        !is_current_cause(it) && (it.standing != Standing::Unfinished || !stack.in_progress())
    };
    let (earlier, now): (Vec<_>, Vec<_>) =
        findings.iter().filter(is_shown).partition(|it| it.is_earlier);
    html! {
        @for finding in now { (draw(stack, finding)) }
        @if !earlier.is_empty() {
            h2 #earlier { "Earlier, before the latest update" }
            @for finding in earlier { (draw(stack, finding)) }
        }
    }
}

fn draw(stack: &View, finding: &Finding) -> Markup {
    let Finding { subject, text, evidence, scripts, .. } = finding;
    let id = format!(
        "finding-{}",
        scripts.first().map_or_else(|| key(subject), |it| format!("{}-{}", it.0, finding.wait))
    );
    let Evidence { stubbed, failed, output, notes } = evidence;
    // A cause's row has the rest. Here that would bury the error.
    let commands = match is_current_cause(finding) {
        true => failed[failed.len().saturating_sub(LAST_FAILED)..].join("\n"),
        false => [&stubbed[..], failed].concat().join("\n"),
    };
    html! {
        div.finding.cause[is_current_cause(finding)] id=(id) {
            p {
                @match scripts.first() { Some(&first) => (link(first, subject)), None => (subject) }
                " " (text)
            }
            @if scripts.len() > 1 && finding.standing == Standing::WentWrong { (host_links(stack, &id, scripts)) }
            @if !commands.is_empty() { pre.commands { (commands) } }
            @if !output.is_empty() { (text_ending(&format!("{subject} the end of the output"), &output.join("\n"))) }
            @for note in notes { p.hint[!scripts.is_empty()] { (note) } }
        }
    }
}
