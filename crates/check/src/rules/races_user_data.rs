use ros_model::Role;

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::script::{Script, ScriptRun};
use crate::shell::Start;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "races-user-data",
    severity: Severity::Warning,
    summary: "A command can start before its host's user data has ended",
    test: Test::Stack(check),
};

fn check(stack: &Stack, findings: &mut Findings) {
    let (boots, commands): (Vec<_>, Vec<_>) =
        stack.scripts.iter().partition(|script| script.is_user_data);
    let does_work = |boot: &&&Script| match boot.start {
        Start::Shell { .. } => boot.behaviour.ignores_a_failure || boot.behaviour.endings.len() > 1,
        Start::Broken(_) => false,
        _ => true,
    };
    for command in commands.iter().filter(|command| !command.waits_by_itself()) {
        for run in &command.runs {
            let races = |boot: &&&Script| {
                boot.runs.iter().any(|other| share_a_host(run, other))
                    && !follows_a_signal(stack, run, boot)
                    && !commands.iter().any(|earlier| follows_a_command(stack, run, earlier))
            };
            let Some(boot) = boots.iter().filter(does_work).find(races) else { continue };
            let name = stack.name(run.starter);
            let texts = [
                &format!("{name} can start before the user data of {} has ended", boot.name),
                "a host is complete once it runs, so the command may miss what user data sets up",
                "start it with `cloud-init status --wait`, or make it depend on a wait that user data signals",
            ];
            findings.add(
                stack.locate_property(run.starter, stack.key(run.starter, Role::Hosts)),
                texts,
            );
        }
    }
}

fn share_a_host(a: &ScriptRun, b: &ScriptRun) -> bool {
    a.hosts.iter().any(|host| b.hosts.contains(host))
}

/// Whether the run follows a wait that the user data, or a command that waits for it, signals.
fn follows_a_signal(stack: &Stack, run: &ScriptRun, boot: &Script) -> bool {
    let waiters = stack.scripts.iter().filter(|script| script.waits_by_itself());
    let mut waits = waiters.chain([boot]).flat_map(|script| stack.waits_of(script));
    waits.any(|wait| stack.follows(run.starter, wait.index))
}

/// Whether the run follows a Sync command on its hosts, which has waited or has the finding.
fn follows_a_command(stack: &Stack, run: &ScriptRun, earlier: &Script) -> bool {
    earlier.runs.iter().any(|other| {
        stack.invocation(other.starter).is_some_and(|it| it.sync)
            && stack.follows(run.starter, other.starter)
            && share_a_host(run, other)
    })
}
