use ros_model::spelling::closest;
use ros_template::Template;
use ros_template::inspect::{AttributeRead, Node, Schema, inline_body, type_of};

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::spelling::{Nearest, judge};

pub(super) const RULE: Rule = Rule {
    name: "unknown-attribute",
    severity: Severity::Error,
    summary: "Fn::GetAtt or Fn::Sub reads an attribute that the type is not known to have; an error where it is a near miss",
    test: Test::Text(check),
};

const MAX_LISTED: usize = 12;

fn check(template: &Template, findings: &mut Findings) {
    for (owner, AttributeRead { resource, attribute, at }) in template.attribute_reads() {
        let declared = |section| template.declared(section, &resource);
        let Some(declaration) = declared("Resources").or(declared("Locals")) else { continue };
        let found = match type_of(declaration) {
            "ALIYUN::ROS::Stack" => unknown_output(declaration, &attribute),
            kind => unknown_attribute(kind, &attribute),
        };
        let Some((severity, help)) = found else { continue };
        let message = format!("{resource} has no known attribute {attribute}");
        let effect = format!("{}; a simulation makes a value up", super::refused(severity));
        let position = template.source().position(at);
        findings.add_as(severity, (owner, position), [&message, &effect, &help]);
        let known = Schema::of(type_of(declaration)).and_then(|it| it.attributes());
        if let Some(meant) = known.and_then(|known| Nearest::among(&attribute, known.all())) {
            findings.add_correction(position, &attribute, meant.name);
        }
    }
}

fn unknown_attribute(kind: &str, attribute: &str) -> Option<(Severity, String)> {
    let known = Schema::of(kind)?.attributes().filter(|known| !known.has(attribute))?;
    let nearest = Nearest::among(attribute, known.all());
    let (severity, help) = judge(nearest.as_ref());
    let all = Vec::from_iter(known.all());
    Some(match nearest {
        None if (1..=MAX_LISTED).contains(&all.len()) => {
            (severity, format!("those of {kind} are {}", all.join(", ")))
        }
        _ => (severity, help),
    })
}

/// What ROS does with the name of an output that a nested stack lacks is not known.
fn unknown_output(stack: &Node, attribute: &str) -> Option<(Severity, String)> {
    let Some(output) = attribute.strip_prefix("Outputs.") else {
        return Some((Severity::Warning, "write Outputs.NAME, with the name of an output".into()));
    };
    let outputs = inline_body(stack)?.get("Outputs").into_iter().flat_map(Node::entries);
    let names = Vec::from_iter(outputs.map(|(name, _)| name));
    let help = match closest(output, names.iter().copied()) {
        _ if names.contains(&output) => return None,
        Some(near) => format!("did you mean Outputs.{near}?"),
        None => format!("add {output} to the Outputs of its TemplateBody"),
    };
    Some((Severity::Warning, help))
}
