//! What became of each script, and whether it is to blame.

use std::collections::{HashMap, HashSet};

use ros_engine::{Happening, ScriptId, ScriptView, SenderView, SignalView, View, WaitView};
use ros_model::text::count;
use ros_signal::Status;

/// The worst comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Standing {
    /// It failed, or owed a signal and sent none.
    WentWrong,
    /// It still runs, or it was cut short for something else's failure.
    Unfinished,
    Fine,
}

/// What is to be said of one script.
pub(crate) struct Story<'a> {
    pub script: ScriptView<'a>,
    pub text: String,
    pub standing: Standing,
    /// Its first FAILURE to the wait's handle, or else its last signal.
    pub signal: Option<SignalView<'a>>,
    /// It had ended before the latest update began.
    pub is_earlier: bool,
}

impl<'a> Story<'a> {
    fn new(stack: &View, script: ScriptView<'a>, text: String, standing: Standing) -> Self {
        let ended = script.ended.map(|(at, _)| at);
        let is_earlier = ended
            .zip(stack.updated())
            .is_some_and(|(ended, update)| ended <= update && script.queued < update);
        Self { script, text, standing, signal: None, is_earlier }
    }
}

/// Of the scripts that hold a wait's handle, or have signalled it.
pub(crate) fn of_wait<'a>(stack: &'a View, wait: &WaitView) -> Vec<Story<'a>> {
    let (sent, mut senders) = (sent_to(stack, wait), wait.senders());
    senders.extend(sent.keys());
    senders.sort_unstable();
    senders.dedup();
    let story = |id| {
        let (script, outcome) = (stack.script(id), outcome(stack, &stack.script(id)));
        let Some(&(signal, SenderView { failed, stubbed, .. })) = sent.get(&id) else {
            let is_unfinished = (script.is_open || script.is_cut_short)
                && !wait.has_timed_out
                && !wait.is_undecided;
            let standing = if is_unfinished { Standing::Unfinished } else { Standing::WentWrong };
            // It was the rollback that stopped it, after the time was up.
            let outcome = if script.is_cut_short && wait.has_timed_out {
                "was still running".into()
            } else {
                outcome
            };
            let text = format!("{outcome}; no signal came from it for {}", wait.path);
            return Story::new(stack, script, text, standing);
        };
        let after = match (script.is_on_a_vm || script.is_on_a_real_machine)
            && failed + stubbed == 0
        {
            true => String::new(),
            false => format!(" after {failed} failed and {}", count(stubbed, "stubbed command")),
        };
        let late = if signal.is_late { " too late" } else { "" };
        // Once it has signalled, a rollback says nothing about it.
        let then = if script.is_cut_short { String::new() } else { format!(", and {outcome}") };
        let has_failed = signal.status == Status::Failure || signal.is_late && wait.has_timed_out;
        let standing = if has_failed { Standing::WentWrong } else { Standing::Fine };
        let text = format!("signalled {}{late}{after}{then}", signal.status);
        Story { signal: Some(signal), ..Story::new(stack, script, text, standing) }
    };
    senders.into_iter().map(story).collect()
}

/// A script that holds no handle can still be why a stack failed, or be quietly broken.
pub(crate) fn of_others<'a>(stack: &'a View, told: &HashSet<ScriptId>) -> Vec<Story<'a>> {
    // A state in format 1 no longer has the waits of a stack that was rolled back.
    let events =
        stack.scripts().any(|it| it.is_cut_short && !told.contains(&it.id)).then(|| stack.events());
    let sent_a_failure = HashSet::<_>::from_iter(events.into_iter().flatten().filter_map(
        |event| match event.what {
            Happening::Signal { signal, sender, .. } if signal.status == Status::Failure => {
                sender?.script
            }
            _ => None,
        },
    ));
    let story = |script: ScriptView<'a>| {
        if sent_a_failure.contains(&script.id) {
            return Some(Story::new(
                stack,
                script,
                "signalled FAILURE".into(),
                Standing::WentWrong,
            ));
        }
        let resource = stack.resource(script.resource);
        let standing = match script.is_cut_short || script.is_open && stack.in_progress() {
            _ if resource.is_some_and(|it| it.has_stopped_waiting()) && !script.succeeded() => {
                Standing::WentWrong
            }
            true => Standing::Unfinished,
            false if script.failed_count > 0 || !script.succeeded() => Standing::WentWrong,
            false => Standing::Fine,
        };
        let text = match script.stubbed_count {
            _ if standing != Standing::Fine => outcome(stack, &script),
            // Where no script signals, nothing else would list what was stubbed.
            stubbed @ 1.. if told.is_empty() => {
                format!("{} after {}", script.outcome(), count(stubbed, "stubbed command"))
            }
            _ => return None,
        };
        Some(Story::new(stack, script, text, standing))
    };
    stack.scripts().filter(|script| !told.contains(&script.id)).filter_map(story).collect()
}

/// On a server, the reader sees it as it goes on.
pub(crate) fn outcome(stack: &View, script: &ScriptView) -> String {
    match script.started {
        _ if !script.is_open || stack.options().closed => script.outcome(),
        Some(_) => "is still running".into(),
        None => "has yet to start".into(),
    }
}

fn sent_to<'a>(
    stack: &'a View,
    wait: &WaitView,
) -> HashMap<ScriptId, (SignalView<'a>, SenderView<'a>)> {
    let mut sent = HashMap::<_, (SignalView, _)>::new();
    // With no scripts there may be a million signals, and none has a sender.
    let events = stack.scripts().next().map(|_| stack.events()).into_iter().flatten();
    for event in events.filter(|event| event.resource == wait.handle) {
        if let Happening::Signal { signal, sender: Some(sender), .. } = event.what
            && let Some(script) = sender.script
            && sent
                .get(&script)
                .is_none_or(|(earlier, _)| earlier.status != Status::Failure && !signal.is_late)
        {
            sent.insert(script, (signal, sender));
        }
    }
    sent
}
