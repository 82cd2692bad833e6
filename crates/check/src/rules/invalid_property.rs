use ros_model::{ErrorKind, Invalid, Kind, Spec, spec};
use ros_template::Plan;
use ros_template::inspect::{Functions, Misspelt, Node};

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::script::Script;
use crate::stack::Stack;

pub(super) const RULE: Rule = Rule {
    name: "invalid-property",
    severity: Severity::Error,
    summary: "A simulated resource has a property that ROS refuses, or a script is too large",
    test: Test::Ros(check),
};

const FAILS: &str = "ROS refuses the resource, and the stack is not created";
const SHORTEN: &str = "shorten the script, or have it download the rest";

fn check(stack: &Stack, _: &Plan, findings: &mut Findings) {
    for (index, read) in stack.specs.iter().enumerate() {
        let is_ours = super::is_wait_or_command(stack.type_name(index));
        match read {
            Ok((spec, invalid)) => {
                for invalid in invalid {
                    report(stack, index, invalid, findings);
                }
                check_spec(stack, index, spec, findings);
            }
            Err(error) if error.kind == ErrorKind::NotSimulated => {}
            Err(error) if is_ours || stack.property(index, "UserData").is_some() => {
                let position = error.position.unwrap_or(stack.plan.resources()[index].position);
                let texts = [&error.message, FAILS, "fix the function's arguments"];
                findings.add((stack.name(index), position), texts);
            }
            Err(_) => {}
        }
    }
    for script in &stack.scripts {
        check_documented_size(stack, script, findings);
    }
}

fn report(stack: &Stack, index: usize, invalid: &Invalid, findings: &mut Findings) {
    let Invalid { property, error } = invalid;
    let is_script = ["UserData", "CommandContent"].contains(property);
    if !is_script && stack.is_guessed(index, property) {
        return;
    }
    let (message, help) = match error.message.find("; wrap") {
        Some(at) => (&error.message[..at], error.message[at + 2..].to_owned()),
        None if is_script && error.message.contains("limit") => (&*error.message, SHORTEN.into()),
        None => {
            let help = respell(stack.property(index, property));
            (&*error.message, help.unwrap_or_else(|| format!("give {property} such a value")))
        }
    };
    findings.add(stack.locate_property(index, property), [message, FAILS, &help]);
}

/// Warns of a script that is within what ECS takes, but over what ROS documents.
fn check_documented_size(stack: &Stack, script: &Script, findings: &mut Findings) {
    let allowed = stack.plan.script_limit(&script.name);
    let (size, unit, [documented, limit]) =
        (allowed.measure(script.text.as_str()), allowed.unit(), allowed.bytes);
    if size > documented && size <= limit {
        let message = format!("{} of {} has {size} {unit}", script.property, script.name);
        let effect = format!(
            "ROS documents a limit of {documented} and may refuse it, though ECS takes {limit}"
        );
        let location = stack.locate_property(script.owner, script.property);
        findings.add_as(Severity::Warning, location, [&message, &effect, SHORTEN]);
    }
}

/// The help for a value that is a map only because its function is misspelt.
fn respell(value: Option<&Node>) -> Option<String> {
    let Misspelt { written, meant, .. } = value?.misspelt_functions().into_iter().next()?;
    Some(format!("{written} is not a function; did you mean {meant}?"))
}

/// What takes more than one property to judge.
fn check_spec(stack: &Stack, index: usize, spec: &Spec, findings: &mut Findings) {
    let name = stack.name(index);
    match spec {
        Spec::WaitCondition(wait) => {
            let Some(node) = stack.property(index, "Handle").filter(|_| !wait.handle.is_empty())
            else {
                return;
            };
            // Another stack's handle comes in a parameter or an output, and an undefined name has
            // a rule of its own.
            let is_own = |name: &String| {
                !matches!(
                    stack.index(name).map(|read| stack.kind(read)),
                    Some(Kind::Stack | Kind::Installer)
                )
            };
            let is_elsewhere =
                stack.ros().is_some_and(|it| !it.reads(name, node).resources.iter().any(is_own));
            let is_handle =
                stack.index(&wait.handle).is_some_and(|handle| stack.kind(handle) == Kind::Handle);
            if node.call().is_none() || !(is_handle || is_elsewhere) {
                let message = format!("Handle of {name} is not the Ref of a WaitConditionHandle");
                let help = "write `Handle: {Ref: <the handle's name>}`";
                findings.add(stack.locate_property(index, "Handle"), [&message, FAILS, help]);
            }
        }
        Spec::RunCommand(command, invocation) => {
            check_parameters(stack, index, command, invocation, findings)
        }
        Spec::Invocation(invocation) => {
            let script =
                stack.scripts.iter().find(|script| script.starters().any(|it| it == index));
            if let Some(Spec::Command(command)) = script.and_then(|script| stack.spec(script.owner))
            {
                check_parameters(stack, index, command, invocation, findings);
            }
        }
        _ => {}
    }
}

fn check_parameters(
    stack: &Stack,
    index: usize,
    command: &spec::Command,
    invocation: &spec::Invocation,
    findings: &mut Findings,
) {
    let command = command.for_host(invocation, &Default::default());
    // Only the names matter, and they are in doubt only where a function makes the whole map.
    let is_computed = stack.property(index, "Parameters").is_some_and(|node| node.call().is_some());
    if let Err(error) = command.script()
        && !(is_computed && stack.is_guessed(index, "Parameters"))
    {
        let help = "make Parameters and the script's {{names}} agree, or turn EnableParameter off";
        let location = stack.locate_property(index, "Parameters");
        findings.add(location, [&error.to_string(), FAILS, help]);
    }
}
