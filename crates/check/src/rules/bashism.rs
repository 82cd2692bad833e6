use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::shell::Start;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "bashism",
    severity: Severity::Note,
    summary: "A script under #!/bin/sh needs bash",
    test: Test::Stack(check),
};

fn check(stack: &Stack, findings: &mut Findings) {
    for script in &stack.scripts {
        let (why, help) = match script.start {
            Start::Shell { posix: true, .. } => {
                ("the script asks for sh", "start it with #!/bin/bash")
            }
            Start::CloudConfig => ("cloud-init runs this with sh", "run it with `bash -c`"),
            _ => continue,
        };
        if let Some(&(at, what)) = script.behaviour.bashisms.iter().min() {
            let message = format!("{what} needs bash, but {why}");
            let effect = "it works where sh is bash, as on CentOS, and fails on Debian and Ubuntu";
            findings.add(&script.name, stack.locate(script, at), [&message, effect, help]);
        }
    }
}
