//! Whose doing it is that one script went wrong.

use ros_engine::{ScriptView, View};
use ros_model::{Cause, Doubt, Gap, Lack, Mistake};

use crate::doubts::{self, Symptom};

pub enum Note<'a> {
    Mistake(&'a Mistake),
    /// It follows from the user's stand-in for this command line.
    Injected(&'a str),
    Doubt(Doubt),
}

/// What may explain each of its failed commands, and its exit code. Empty if one failure is its own.
pub fn excuses(stack: &View, view: &ScriptView) -> Vec<Doubt> {
    let script = &stack.facts().fleet[view.id];
    if !script.seen.mistakes.is_empty() {
        return Vec::new();
    }
    let mut symptoms =
        Vec::from_iter(script.seen.worst_command.iter().map(|(_, it)| Symptom::Failure(it, "")));
    if view.has_ended_badly() {
        symptoms.push(Symptom::Exit);
    }
    doubts::of_all(symptoms.into_iter().map(|it| doubts::of_script(stack.facts(), script, it)))
}

/// Where a host had not the programs of its image, or that was not built, so that even a stack that completes has no verdict.
pub fn of_the_hosts(stack: &View) -> Vec<Doubt> {
    let (fleet, mut doubts) = (&stack.facts().fleet, Vec::new());
    for script in &fleet.scripts {
        let (path, image) = (&script.resource, fleet.hosts[&script.host].server.known_image());
        let lacks =
            script.seen.not_on_this_machine.iter().map(|it| Lack::OnThisMachine(it.clone()));
        let unfetched = script.unfetched.iter().filter(|_| image.is_some_and(|it| it.is_plain));
        let own = (lacks.map(|lack| Doubt::Gap(path.clone(), Gap { at: None, lack })))
            .chain(unfetched.map(|it| Doubt::Unfetched(path.clone(), it.clone())));
        let own = own.chain(doubts::of_a_build(stack.facts(), script));
        // The hosts of a group have the same ones.
        let new = Vec::from_iter(own.filter(|it| !doubts.contains(it)));
        doubts.extend(new);
    }
    doubts
}

/// `None` where there is nothing to add to the verdict.
pub fn note<'a>(stack: &View<'a>, view: &ScriptView) -> Option<Note<'a>> {
    let (record, script) = (stack.facts(), &stack.facts().fleet[view.id]);
    let symptom = match script.seen.failures.first() {
        Some(sent) => Symptom::of_failure(sent),
        None if script.succeeded() || script.is_open() => Symptom::Silence,
        None => Symptom::Exit,
    };
    match symptom.cause(script) {
        Cause::Template(mistake) => Some(Note::Mistake(mistake)),
        Cause::Injected(line) => Some(Note::Injected(line)),
        _ if !record.not_simulated.is_empty() => None,
        _ => doubts::of_script(record, script, symptom).into_iter().next().map(Note::Doubt),
    }
}
