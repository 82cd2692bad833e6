//! Words what became of each script.

use ros_engine::{ScriptView, SenderView, View, WaitView};
use ros_model::text::count;
use ros_verdict::stories::{Standing, Story};

/// For a script that holds the handle of `wait`, or has signalled it.
pub(crate) fn of_sender(stack: &View, story: &Story, wait: &WaitView) -> String {
    let (script, outcome) = (&story.script, outcome(stack, &story.script));
    let Some((signal, SenderView { failed, stubbed, .. })) = story.signal else {
        // It was the rollback that stopped it, after the time was up.
        let was_running = script.is_cut_short && wait.has_timed_out;
        let outcome = if was_running { "was still running" } else { &outcome };
        return match story.refusal {
            Some(why) => format!("{outcome}; its signal for {} was refused: {why}", wait.path),
            None => format!("{outcome}; no signal came from it for {}", wait.path),
        };
    };
    let mut text = format!("signalled {}", signal.status);
    if signal.is_late {
        text += " too late";
    }
    if !script.is_on_a_vm && !script.is_on_a_real_machine || failed + stubbed > 0 {
        text += &format!(" after {failed} failed and {}", count(stubbed, "stubbed command"));
    }
    // Once it has signalled, a rollback says nothing about it.
    if !script.is_cut_short {
        text += &format!(", and {outcome}");
    }
    text
}

/// For any other script. Where no script signals, nothing else would list what was stubbed.
pub(crate) fn of_other(stack: &View, story: &Story, has_senders: bool) -> Option<String> {
    let script = &story.script;
    match script.stubbed_count {
        _ if story.signal.is_some() => Some("signalled FAILURE".into()),
        _ if story.standing != Standing::Fine => Some(outcome(stack, script)),
        stubbed @ 1.. if !has_senders => {
            Some(format!("{} after {}", script.outcome(), count(stubbed, "stubbed command")))
        }
        _ => None,
    }
}

/// On a server, the reader sees it as it goes on.
pub(crate) fn outcome(stack: &View, script: &ScriptView) -> String {
    match script.started {
        _ if !script.is_open || stack.options().closed => script.outcome(),
        Some(_) => "is still running".into(),
        None => "has yet to start".into(),
    }
}
