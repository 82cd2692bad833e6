use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::shell::{Cause, Status};
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "silent-path",
    severity: Severity::Warning,
    summary: "A branch, an `exit`, a reboot or `set -e` can end the script with no signal",
    test: Test::Stack(check),
};

const ENDS_HERE: &str = "the script can end here with no signal";

fn check(stack: &Stack, findings: &mut Findings) {
    for script in stack.scripts.iter().filter(|script| !script.behaviour.wraps_itself) {
        let behaviour = &script.behaviour;
        for wait in stack.waits_of(script) {
            if let Some(&at) = behaviour.early_ends.first() {
                let help =
                    "catch the error and send FAILURE, or run the script under `ros-notify run`";
                findings.add(
                    stack.locate(script, at),
                    ["by this, PowerShell can end the script with no signal", &wait.hangs(), help],
                );
            }
            let sites = behaviour.sites_of(wait.mark);
            let Some(site) = sites.max_by_key(|site| site.may_succeed) else { continue };
            let effect = format!("{}, with no cause given", wait.hangs());
            let mut report = |at, message: &str, help: &str| {
                findings.add(stack.locate(script, at), [message, &effect, help]);
            };
            for broken_signal in behaviour.broken_signals.iter().filter(|it| it.handle == wait.mark)
            {
                let (why, help) = broken_signal.mistake.explain();
                report(broken_signal.at, &format!("this sends no signal: {why}"), help);
            }
            let silent = behaviour.endings.iter().filter(|it| !it.signalled.contains(&wait.mark));
            if let Some(guard) = script.shell_guard() {
                for ending in
                    silent.filter(|it| guard.header.is_exit_0_fine && it.status == Status::Zero)
                {
                    if let Cause::Exit(at) = ending.cause {
                        let help = "send a signal first: the guard takes exit code 0 for a good ending here";
                        report(at, ENDS_HERE, help);
                    }
                }
                continue;
            }
            for ending in silent {
                if matches!(ending.cause, Cause::AwaitsCloudInit(_)) && !script.is_user_data {
                    continue;
                }
                let Some((at, message, mut help)) = explain(ending.cause, site.at) else {
                    continue;
                };
                if matches!(ending.cause, Cause::ErrExit(_))
                    && has_an_uninherited_trap(script.text.as_str())
                {
                    help = "add `set -E`, without which the ERR trap does not run inside functions";
                }
                report(at, message, help);
            }
        }
    }
}

/// The place to show, what is wrong and how to fix it. `signal` is where the script does signal.
fn explain(cause: Cause, signal: usize) -> Option<(usize, &'static str, &'static str)> {
    Some(match cause {
        Cause::Exit(at) => {
            (at, ENDS_HERE, "send a signal first, or let `ros-mock fix` guard the script")
        }
        Cause::ErrExit(at) => (
            at,
            "under `set -e`, a command that fails ends the script with no signal",
            "let `ros-mock fix` guard the script, or run it under `ros-notify run`",
        ),
        Cause::Shutdown(at) => (
            at,
            "the host goes down here, before the script has signalled",
            "signal first, or from something that runs at the next boot",
        ),
        // That has a rule of its own.
        Cause::Blocks(_) => return None,
        Cause::AwaitsCloudInit(at) => (
            at,
            "this waits for cloud-init, which is waiting for this script",
            "remove it, or move the work to a RunCommand",
        ),
        Cause::LastLine => (
            signal,
            "this signal is sent on some paths only, and the others send nothing",
            "send FAILURE on the other paths, or let `ros-mock fix` guard the script",
        ),
    })
}

fn has_an_uninherited_trap(text: &str) -> bool {
    let lines =
        |start: &'static str| text.lines().map(str::trim).filter(move |it| it.starts_with(start));
    lines("trap ").any(|it| it.contains(" ERR"))
        && !lines("set ").any(|it| it.contains('E') || it.contains("errtrace"))
}
