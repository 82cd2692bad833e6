use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use ros_model::{Error, ErrorKind, Position};
use ros_template::Template;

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
            ErrorKind::InvalidTemplateReference => "define it, or fix the name",
            _ => "write it more simply",
        };
        let position = error.position.unwrap_or(Position { line: 1, column: 1 });
        findings.add((owner, position), [message, super::REFUSED, help]);
        if let Some(name) = shell_variable(template, owner, &error, position) {
            findings.add_correction(position, &format!("${{{name}}}"), &format!("${{!{name}}}"));
        }
    }
}

/// The name in the `${...}` at `position`, if it is surely the shell's: nothing of the template's
/// is like it, and it is one that every shell has or that the resource assigns.
fn shell_variable<'a>(
    template: &'a Template,
    owner: &str,
    error: &Error,
    position: Position,
) -> Option<&'a str> {
    let line = template.source().line(position.line);
    let (at, _) = line.char_indices().nth(position.column - 1)?;
    let (name, _) = line[at..].strip_prefix("${")?.split_once('}')?;
    let bare = name.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next()?;
    let resource = template.declared("Resources", owner)?.to_json().to_string();
    let is_set = ["HOME", "PATH", "USER", "PWD", "HOSTNAME", "RANDOM"].contains(&bare)
        || [format!("{bare}="), format!("for {bare} in")].iter().any(|it| resource.contains(it));
    let has_a_lookalike = error.message.contains("did you mean");
    (is_set && !bare.is_empty() && !has_a_lookalike && !name.contains('.')).then_some(name)
}
