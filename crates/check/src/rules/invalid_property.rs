use ros_template::inspect::{Misspelt, Node};
use ros_template::spec::{
    self, DOCUMENTED_COMMAND_BYTES, DOCUMENTED_USER_DATA_BYTES, MAX_COMMAND_BYTES,
    MAX_USER_DATA_BYTES,
};
use ros_template::{ErrorKind, Spec};

use super::Test;
use crate::finding::{Findings, Rule, Severity};
use crate::stack::Stack;
use crate::stand_in::HANDLE;

pub(super) const RULE: Rule = Rule {
    name: "invalid-property",
    severity: Severity::Error,
    summary: "A wait or command resource has a property that ROS refuses, or a script is too large",
    test: Test::Stack(check),
};

const FAILS: &str = "ROS refuses the resource, and the stack is not created";
const SHORTEN: &str = "shorten the script, or have it download the rest";

fn check(stack: &Stack, findings: &mut Findings) {
    for (index, read) in stack.specs.iter().enumerate() {
        let name = stack.name(index);
        let is_ours = super::properties_of(stack.kind(index)).is_some();
        match read {
            Ok((spec, invalid)) => {
                for invalid in
                    invalid.iter().filter(|invalid| is_ours || invalid.property == "UserData")
                {
                    let is_script = ["UserData", "CommandContent"].contains(&invalid.property);
                    if is_script || !stack.is_guessed(index, invalid.property) {
                        let whole = &invalid.error.message;
                        let (message, hint) = whole
                            .split_once("; wrap")
                            .map_or((&**whole, None), |(m, h)| (m, Some(h)));
                        let help = match hint {
                            Some(hint) => format!("wrap{hint}"),
                            None if is_script && whole.contains("limit") => SHORTEN.into(),
                            None => respell(stack.property(index, invalid.property))
                                .unwrap_or_else(|| {
                                    format!("give {} such a value", invalid.property)
                                }),
                        };
                        findings.add(
                            name,
                            stack.property_position(index, invalid.property),
                            [message, FAILS, &help],
                        );
                    }
                }
                check_spec(stack, index, spec, findings);
            }
            Err(error)
                if error.kind != ErrorKind::NotSimulated
                    && (is_ours || stack.property(index, "UserData").is_some()) =>
            {
                let position = error.position.unwrap_or(stack.plan.resources()[index].position);
                findings.add(
                    name,
                    position,
                    [&error.message, FAILS, "mend the function's arguments"],
                );
            }
            Err(_) => {}
        }
    }
    for script in &stack.scripts {
        let length = script.text.as_str().len();
        let (size, unit, documented, limit) = match script.property {
            "UserData" => (length, "bytes", DOCUMENTED_USER_DATA_BYTES, MAX_USER_DATA_BYTES),
            _ => (
                length.div_ceil(3) * 4,
                "bytes in Base64",
                DOCUMENTED_COMMAND_BYTES,
                MAX_COMMAND_BYTES,
            ),
        };
        if size > documented && size <= limit {
            let message = format!("{} of {} has {size} {unit}", script.property, script.name);
            let effect = format!(
                "ROS documents a limit of {documented} and may refuse it, though ECS takes {limit}"
            );
            let position = stack.property_position(script.owner, script.property);
            findings.add_as(
                Severity::Warning,
                &script.name,
                position,
                [&message, &effect, SHORTEN],
            );
        }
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
            // A parameter may carry another stack's handle, and an undefined name has its own rule.
            let named = node.get("Ref").and_then(|name| name.as_str());
            let is_elsewhere = named.is_some_and(|name| stack.index(name).is_none());
            let is_literal = node.call().is_none();
            let is_handle =
                stack.index(&wait.handle).is_some_and(|handle| stack.kind(handle) == HANDLE);
            if is_literal || !(is_handle || is_elsewhere) {
                let message = format!("Handle of {name} is not the Ref of a WaitConditionHandle");
                let help = "write `Handle: {Ref: <the handle's name>}`";
                findings.add(
                    name,
                    stack.property_position(index, "Handle"),
                    [&message, FAILS, help],
                );
            }
        }
        Spec::RunCommand(command, invocation) => {
            check_parameters(stack, index, command, invocation, findings)
        }
        Spec::Invocation(invocation) => {
            let script = stack
                .scripts
                .iter()
                .find(|script| script.runs.iter().any(|run| run.starter == index));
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
    let built_in = ["RegionId", "AccountId", "InstanceId", "InstanceName", "InvokeId", "CommandId"];
    let built_in = built_in.map(|name| (format!("ACS::{name}"), String::new()));
    let command = ros_protocol::Command {
        r#type: command.r#type.clone(),
        command_content: command.content.clone(),
        timeout: command.timeout.into(),
        working_dir: None,
        username: None,
        enable_parameter: command.enable_parameter,
        parameters: invocation.parameters.clone().into_iter().chain(built_in).collect(),
    };
    if let (Err(error), false) = (command.script(), stack.is_guessed(index, "Parameters")) {
        let help = "make Parameters and the script's {{names}} agree, or turn EnableParameter off";
        let position = stack.property_position(index, "Parameters");
        findings.add(stack.name(index), position, [&error.to_string(), FAILS, help]);
    }
}
