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

use maud::{Markup, html};
use ros_engine::{Operation, Phase, View};
use ros_model::text::printable;
use ros_model::time::Millis;
use ros_verdict::{Origin, Verdict};

pub use self::causes::{account_page, trouble};
pub(crate) use self::parts::closed_page;
pub use self::parts::page;
use self::parts::text_box;
pub use self::timeline::Detail;
pub use self::waiting::progress;
use crate::explain;
use crate::lines::Tone;
use crate::summary::{self, Summary};
use crate::worth::Worth;

/// All that a report shows beside the stack itself.
pub struct Run<'a> {
    pub verdict: Verdict,
    pub warnings: &'a [String],
    pub origin: Option<Origin>,
    pub now: Millis,
}

pub fn report_page(stack: &View, run: &Run) -> String {
    parts::closed_page(&stack.identity().name, &report(stack, run, &Detail::All))
}

/// In place of a report, where there is no run to show.
pub fn unstarted_page(title: &str, heading: &str, why: &str) -> String {
    let content = html! {
        h1 #title { (title) " " span.badge.caution { (heading) } }
        div #reason { pre.box { (printable(why.trim_end())) } }
    };
    parts::closed_page(title, &content)
}

pub fn report(stack: &View, run: &Run, detail: &Detail) -> Markup {
    let (stack, &Run { verdict, now, .. }) = (&stack.for_a_page(), run);
    let blamed = ros_verdict::causes(stack, verdict, run.origin.clone());
    let findings = explain::explain(stack, &blamed);
    let mut warnings = explain::warnings(stack, run.warnings);
    let outputs = Summary::outputs(stack, &mut warnings);
    let (worth, phase) =
        (Worth::of(stack), if stack.has_failed() { Phase::Failed } else { stack.status().phase });
    html! {
        h1 #title { (stack.identity().name) " " (badge(stack, verdict)) }
        div #reason.reason { (text_box("The stack's reason", &summary::status(stack, verdict).1)) }
        section #worth {
            @if let Some(text) = worth.what_did_not_run(phase) { p.warning #not-run { (parts::clean(&text)) } }
            @if let Some(text) = worth.what_ran().filter(|_| phase == Phase::Complete) { p #ran { (text) } }
        }
        section #causes { (causes::current(stack, &findings, &blamed)) }
        section #waiting { (waiting::all(stack, now)) }
        section #warnings { @for warning in explain::unnoticed_failures(stack).iter().chain(&warnings) { p.warning { (parts::clean(warning)) } } }
        section #findings { (causes::others(stack, &findings)) }
        section #timeline { (timeline::draw(stack, &findings, &blamed, now, detail)) }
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
    html! { span class={ "badge " (tone) } { (text) } }
}
