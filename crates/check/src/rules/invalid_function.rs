use ros_model::{Blueprint, Error, ErrorKind};
use ros_template::Plan;

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "invalid-function",
    severity: Severity::Error,
    summary: "A function is given arguments that it never takes",
    test: Test::Ros(check),
};

fn check(stack: &Stack, plan: &Plan, findings: &mut Findings) {
    // Those of a script, a wait or a command are invalid-property's.
    let is_other = |&index: &usize| {
        !super::is_wait_or_command(stack.type_name(index))
            && stack.property(index, "UserData").is_none()
    };
    let resources = (0..stack.specs.len()).filter(is_other).filter_map(|index| {
        Some((
            stack.name(index),
            stack.specs[index].as_ref().err()?.clone(),
            "ROS refuses the resource, and the stack is not created",
        ))
    });
    let outputs = plan.outputs().iter().filter_map(|it| {
        Some((
            it.name.as_str(),
            plan.output(&it.name, &stack.stand_in).err()?,
            "ROS refuses the template, or the output has no value",
        ))
    });
    for (name, Error { kind, message, position }, effect) in resources.chain(outputs) {
        // Any other failure may come from a value that only a real stack has.
        let is_misused =
            kind == ErrorKind::StackValidationFailed && message.split(' ').nth(1) == Some("takes");
        if let Some(position) = position.filter(|_| is_misused) {
            findings.add((name, position), [&message, effect, "fix the function's arguments"]);
        }
    }
}
