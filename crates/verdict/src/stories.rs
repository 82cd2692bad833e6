//! What became of each script, and whether it is to blame.

use std::collections::{HashMap, HashSet};

use ros_engine::{Happening, Masked, ScriptId, ScriptView, SenderView, SignalView, View, WaitView};
use ros_signal::Status;

/// The worst comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Standing {
    /// It failed, or owed a signal and sent none.
    WentWrong,
    /// It still runs, or it was cut short for something else's failure.
    Unfinished,
    Fine,
}

/// What is to be said of one script.
pub struct Story<'a> {
    pub script: ScriptView<'a>,
    pub standing: Standing,
    /// Its first FAILURE to the wait's handle, or else its last signal.
    pub signal: Option<(SignalView<'a>, SenderView<'a>)>,
    /// Why the handle turned its latest request away, if it has taken none.
    pub refusal: Option<Masked<'a>>,
    /// It had ended before the latest update began.
    pub is_earlier: bool,
}

impl<'a> Story<'a> {
    fn new(stack: &View, script: ScriptView<'a>, standing: Standing) -> Self {
        let ended = script.ended.map(|(at, _)| at);
        let is_earlier = ended
            .zip(stack.updated())
            .is_some_and(|(ended, update)| ended <= update && script.queued < update);
        Self { script, standing, signal: None, refusal: None, is_earlier }
    }
}

/// Of the scripts that hold a wait's handle, or have signalled it.
pub fn of_wait<'a>(stack: &'a View, wait: &WaitView) -> Vec<Story<'a>> {
    let (sent, mut senders) = (sent_to(stack, wait), wait.senders());
    let refusals = HashMap::<_, _>::from_iter(events(stack, wait).filter_map(|it| match it {
        Happening::Refused(why, script) => Some((script?, why)),
        _ => None,
    }));
    senders.extend(sent.keys().chain(refusals.keys()));
    senders.sort_unstable();
    senders.dedup();
    let story = |id| {
        let (script, signal) = (stack.script(id), sent.get(&id).copied());
        let is_unfinished = script.is_open || script.is_cut_short;
        let standing = match signal {
            Some((it, _)) if it.status == Status::Failure => Standing::WentWrong,
            Some((it, _)) if it.is_late && wait.has_timed_out => Standing::WentWrong,
            Some(_) => Standing::Fine,
            None if is_unfinished && !wait.has_timed_out && !wait.is_undecided => {
                Standing::Unfinished
            }
            None => Standing::WentWrong,
        };
        let refusal = refusals.get(&id).copied().filter(|_| signal.is_none());
        Story { signal, refusal, ..Story::new(stack, script, standing) }
    };
    senders.into_iter().map(story).collect()
}

/// A script that holds no handle can still be why a stack failed, or be quietly broken.
pub fn of_others<'a>(stack: &'a View, told: &HashSet<ScriptId>) -> Vec<Story<'a>> {
    // A state in format 1 no longer has the waits of a stack that was rolled back.
    let is_cut_short = stack.scripts().any(|it| it.is_cut_short && !told.contains(&it.id));
    let events = is_cut_short.then(|| stack.events()).into_iter().flatten();
    let failures = HashMap::<_, _>::from_iter(events.filter_map(|event| match event.what {
        Happening::Signal { signal, sender, .. } if signal.status == Status::Failure => {
            Some((sender?.script?, (signal, sender?)))
        }
        _ => None,
    }));
    let story = |script: ScriptView<'a>| {
        let signal = failures.get(&script.id).copied();
        let is_abandoned =
            stack.resource(script.resource).is_some_and(|it| it.has_stopped_waiting());
        let standing = if signal.is_some() || is_abandoned && !script.succeeded() {
            Standing::WentWrong
        } else if script.is_cut_short || script.is_open && stack.in_progress() {
            Standing::Unfinished
        } else if script.failed_count > 0 || !script.succeeded() {
            Standing::WentWrong
        } else {
            Standing::Fine
        };
        Story { signal, ..Story::new(stack, script, standing) }
    };
    stack.scripts().filter(|script| !told.contains(&script.id)).map(story).collect()
}

/// Those of the wait's handle.
fn events<'a>(stack: &'a View, wait: &WaitView) -> impl Iterator<Item = Happening<'a>> {
    // With no scripts there may be a million signals, and none has a sender.
    let events = stack.scripts().next().map(|_| stack.events()).into_iter().flatten();
    events.filter(|event| event.resource == wait.handle).map(|event| event.what)
}

fn sent_to<'a>(
    stack: &'a View,
    wait: &WaitView,
) -> HashMap<ScriptId, (SignalView<'a>, SenderView<'a>)> {
    let mut sent = HashMap::<_, (SignalView, _)>::new();
    for event in events(stack, wait) {
        if let Happening::Signal { signal, sender: Some(sender), .. } = event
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
