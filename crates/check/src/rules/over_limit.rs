use ros_model::{ErrorKind, Position};
use ros_template::Template;

use super::{Rule, Test};
use crate::finding::{Findings, Severity};

pub(super) const RULE: Rule = Rule {
    name: "over-limit",
    severity: Severity::Error,
    summary: "Functions or locals nest deeper than ROS allows",
    test: Test::Text(check),
};

fn check(template: &Template, findings: &mut Findings) {
    for (owner, error) in template.name_errors() {
        if error.kind == ErrorKind::InvalidSchema {
            let position = error.position.unwrap_or(Position { line: 1, column: 1 });
            let help = "nest less: one Fn::Sub can do the work of many Fn::Join and Fn::Replace";
            findings.add((owner, position), [&error.message, super::REFUSED, help]);
        }
    }
}
