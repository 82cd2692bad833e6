//! The report as one self-contained page. Maud escapes every value, so users' text stays text.
//!
//! The server's pages are the same, and are patched in place while someone reads them. So each part
//! that can come, go or move has an id that stays with it.

mod causes;
mod lanes;
mod parts;
mod tables;
mod timeline;
mod waiting;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use ros_engine::{Operation, Phase, View};
use ros_model::time::Millis;
use ros_sim::Notes;
use ros_verdict::Verdict;

use self::parts::{class, text_ending};
pub use self::timeline::Detail;
pub use self::waiting::progress;
use crate::explain;
use crate::lines::Tone;
use crate::summary::{self, Summary};

pub fn report_page(stack: &View, verdict: Verdict, notes: &Notes, now: Millis) -> String {
    closed_page(&stack.identity().name, &report(stack, verdict, notes, now, &Detail::All))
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

pub fn report(
    stack: &View,
    verdict: Verdict,
    notes: &Notes,
    now: Millis,
    detail: &Detail,
) -> Markup {
    let stack = &stack.for_a_page();
    let findings = explain::explain(stack);
    let mut warnings = explain::warnings(stack, notes);
    let outputs = Summary::outputs(stack, &mut warnings);
    html! {
        h1 #title { (stack.identity().name) " " (badge(stack, verdict)) }
        div #reason.reason { (text_ending("The stack's reason", &summary::status(stack, verdict).1)) }
        section #causes { (causes::current(stack, &findings)) }
        section #waiting { (waiting::all(stack, now)) }
        section #warnings { @for warning in explain::unnoticed_failures(stack).iter().chain(&warnings) { p.warning { (parts::clean(warning)) } } }
        section #findings { (causes::others(stack, &findings)) }
        section #timeline { (timeline::draw(stack, &findings, now, detail)) }
        section #signals { (tables::signals(stack)) }
        section #values { (tables::values(stack, &outputs)) }
        section #events { (tables::events(stack)) }
    }
}

pub fn badge(stack: &View, verdict: Verdict) -> Markup {
    let status = match verdict {
        Verdict::FailedStrictly(_) => stack.status().operation.at(Phase::Failed),
        _ => stack.status(),
    };
    let (text, tone) = match verdict {
        Verdict::None | Verdict::CompleteInDoubt if !stack.in_progress() => {
            ("NO VERDICT".into(), Tone::Caution)
        }
        _ if stack.has_failed() => (status.to_string(), Tone::Bad),
        _ if status.operation == Operation::Delete => (status.to_string(), Tone::Faint),
        _ => (status.to_string(), status.phase.into()),
    };
    html! { span class={ "badge " (class(tone)) } { (text) } }
}
