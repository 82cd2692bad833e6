use super::Test;
use crate::finding::{Findings, Rule, Severity};
use crate::shell::Cause;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "silent-path",
    severity: Severity::Warning,
    summary: "A branch, an `exit`, a reboot or `set -e` can end the script with no signal",
    test: Test::Stack(check),
};

fn check(stack: &Stack, findings: &mut Findings) {
    for script in stack.scripts.iter().filter(|script| !script.behaviour.wraps_itself) {
        for wait in stack.waits_of(script) {
            let sites = script.behaviour.sites.iter().filter(|site| site.handle == Some(wait.mark));
            let Some(site) = sites.max_by_key(|site| site.may_succeed) else { continue };
            let silent = script
                .behaviour
                .endings
                .iter()
                .filter(|ending| !ending.signalled.contains(&wait.mark));
            let effect = format!("{}, with no cause given", wait.hangs());
            for ending in silent {
                let (at, message, help) = match ending.cause {
                    Cause::Exit(at) => {
                        (at, "the script can end here with no signal", "send a signal first")
                    }
                    Cause::ErrExit(at) => (
                        at,
                        "under `set -e`, a command that fails ends the script with no signal",
                        "send FAILURE from `trap ... EXIT`",
                    ),
                    Cause::Shutdown(at) => {
                        let message = "the host goes down here, before the script has signalled";
                        let help = "signal first, or from something that runs at the next boot";
                        let position = stack.locate(script, at);
                        findings.add(&script.name, position, [message, &effect, help]);
                        continue;
                    }
                    Cause::LastLine => (
                        site.at,
                        "this signal is sent on some paths only, and the others send nothing",
                        "send FAILURE on the other paths",
                    ),
                };
                let help = format!("{help}, or run the script under `ros-notify run`");
                findings.add(&script.name, stack.locate(script, at), [message, &effect, &help]);
            }
        }
    }
}
