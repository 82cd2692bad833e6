use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "never-signalled",
    severity: Severity::Error,
    summary: "Nothing can send a wait condition a success",
    test: Test::Stack(check),
};

fn check(stack: &Stack, findings: &mut Findings) {
    for wait in stack.waits.iter().filter(|wait| stack.most_signals(wait, |_| true) == 0) {
        let broken_signal = stack.scripts.iter().find_map(|script| {
            let mut all = script.behaviour.broken_signals.iter();
            Some((script, all.find(|broken_signal| broken_signal.handle == wait.mark)?))
        });
        // What Windows makes of a command is only read, never run.
        findings.are_proofs = !broken_signal.is_some_and(|(_, it)| it.mistake.is_on_windows());
        if let Some((script, broken_signal)) = broken_signal {
            let (why, help) = broken_signal.mistake.explain();
            let message = format!("nothing signals {}: {why}", wait.name);
            let location = stack.locate(script, broken_signal.at);
            findings.add(location, [&message, &wait.hangs(), help]);
            continue;
        }
        let handle = stack.name(wait.handle);
        let holder = stack.holders(wait).next();
        let (why, help) = match holder {
            None => (
                format!("no script is given the CurlCli of {handle}"),
                format!("end the script with ${{{handle}.CurlCli}} under Fn::Sub, or remove the wait"),
            ),
            Some(script) if script.runs.is_empty() => {
                (format!("no Invocation runs {}", script.name), "add an ALIYUN::ECS::Invocation".into())
            }
            Some(script) if script.runs.iter().all(|run| run.most_hosts == 0) => {
                (format!("no host runs {}", script.name), "give it a host, or give the wait a Condition that needs one".into())
            }
            Some(script) if stack.sites(wait).next().is_some() => {
                (format!("{} can only send FAILURE", script.name), "send SUCCESS where the work is done".into())
            }
            Some(script) => (
                format!("{} holds the CurlCli of {handle}, but never runs it", script.name),
                "run it as a command: not in a comment, an echo or an unused function, nor after `exit`".into(),
            ),
        };
        let since = holder.map(|it| it.behaviour.since()).unwrap_or_default();
        let message = format!("nothing signals {}: {why}{since}", wait.name);
        findings.add(stack.locate_property(wait.index, "Handle"), [&message, &wait.hangs(), &help]);
    }
}
