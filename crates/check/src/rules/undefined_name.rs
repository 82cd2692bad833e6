use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use ros_template::{ErrorKind, Position, Template};

pub(super) const RULE: Rule = Rule {
    name: "undefined-name",
    severity: Severity::Error,
    summary: "A Ref, Fn::GetAtt, Fn::FindInMap, DependsOn, Condition or Fn::Sub variable names nothing",
    test: Test::Text(check),
};

fn check(template: &Template, findings: &mut Findings) {
    for (owner, error) in template.name_errors() {
        // That kind is over-limit's.
        if error.kind == ErrorKind::InvalidSchema {
            continue;
        }
        let (message, hint) = error.message.split_once("; ").unwrap_or((&error.message, ""));
        let help = match error.kind {
            _ if !hint.is_empty() => hint,
            ErrorKind::InvalidTemplateReference => "define it, or mend the name",
            _ => "write it more simply",
        };
        let position = error.position.unwrap_or(Position { line: 1, column: 1 });
        findings.add(owner, position, [message, super::REFUSED, help]);
    }
}
