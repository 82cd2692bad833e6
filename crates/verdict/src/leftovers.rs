//! What went wrong, or was left out, although nothing in the stack failed for it.

use std::collections::HashSet;

use ros_engine::View;
use ros_model::{Doubt, Line, Mistake, ResourcePath};

use crate::script::excuses;

pub enum Leftover<'a> {
    /// No script means to make it, so it is wrong whatever became of the stack.
    Mistake(&'a Mistake),
    /// A script ended badly, and nothing waited for it. With no doubts, it would on any server.
    Failure(ros_engine::ScriptView<'a>, Vec<Doubt>),
    /// A command needs what nothing has installed. This says what.
    Uninstalled(&'a Line, &'a str),
    /// A script did not end, and nothing waited for it.
    Unfinished(ros_engine::ScriptView<'a>),
    /// Why it was not run, to follow "which".
    NotRun(String),
}

impl Leftover<'_> {
    /// Whether it would go wrong on any server.
    pub fn is_a_fault(&self) -> bool {
        match self {
            Self::Mistake(_) => true,
            Self::Failure(_, doubts) => doubts.is_empty(),
            Self::Uninstalled(..) | Self::Unfinished(_) | Self::NotRun(_) => false,
        }
    }
}

/// The hosts of a group have theirs once.
pub fn leftovers<'a>(stack: &'a View) -> Vec<(&'a ResourcePath, Leftover<'a>)> {
    let told = HashSet::<_>::from_iter(stack.waits().flat_map(|wait| wait.senders()));
    let is_current = |queued| stack.updated().is_none_or(|update| queued >= update);
    let (mut all, mut ended, mut mistakes) = (Vec::new(), HashSet::new(), Vec::new());
    let mut lacking = HashSet::new();
    for script in stack.scripts() {
        for mistake in &stack.facts().fleet[script.id].seen.mistakes {
            if !mistakes.contains(&(script.resource, mistake)) {
                mistakes.push((script.resource, mistake));
                all.push((script.resource, Leftover::Mistake(mistake)));
            }
        }
        let mut needs = stack.facts().fleet[script.id].seen.needs.iter();
        let first =
            needs.find_map(|it| Some(Leftover::Uninstalled(&it.at, it.uninstalled.as_ref()?)));
        all.extend(
            first.filter(|_| lacking.insert(script.resource)).map(|it| (script.resource, it)),
        );
        let leftover = match () {
            () if told.contains(&script.id) || !is_current(script.queued) => continue,
            () if script.is_open && stack.options().closed => Leftover::Unfinished(script),
            () if script.has_ended_badly() => Leftover::Failure(script, excuses(stack, &script)),
            () => continue,
        };
        all.extend(ended.insert(script.resource).then_some((script.resource, leftover)));
    }
    all.extend(stack.not_run().into_iter().map(|(path, why)| (path, Leftover::NotRun(why))));
    all
}
