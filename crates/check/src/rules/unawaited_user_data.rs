use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::script::Script;
use crate::shell::Start;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "unawaited-user-data",
    severity: Severity::Warning,
    summary: "Nothing waits for user data, in a dialect that has no wait conditions",
    test: Test::Stack(check),
};

fn check(stack: &Stack, findings: &mut Findings) {
    // Whoever writes ROS has chosen to do without a wait condition.
    if stack.ros().is_some() {
        return;
    }
    let waiters =
        stack.scripts.iter().filter(|it| it.waits_by_itself() && stack.sync_runner(it).is_some());
    let watched = Vec::from_iter(waiters.flat_map(Script::hosts));
    let is_unwatched = |script: &Script| script.hosts().any(|host| !watched.contains(&host));
    for script in stack.scripts.iter().filter(|it| it.is_user_data && is_unwatched(it)) {
        // One that calls ros-notify has a server of its own to tell.
        if matches!(script.start, Start::Broken(_)) || !script.behaviour.calls.is_empty() {
            continue;
        }
        let texts = [
            &format!(
                "nothing waits for the user data of {}",
                crate::finding::declared_name(&script.name)
            ),
            "the server counts as created once it runs, even if its user data fails or hangs",
            "run `cloud-init status --wait` in a command on that server, and wait for the command",
        ];
        findings.add(stack.locate_property(script.owner, script.property), texts);
    }
}
