use ros_template::Template;
use ros_template::inspect::{Entry, Functions, Node, inline_body, type_of};

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::validator::{Place, complaint};

pub(super) const RULE: Rule = Rule {
    name: "validator-refuses",
    severity: Severity::Warning,
    summary: "Alibaba's validator refuses a form that ros-mock takes, or reads it otherwise",
    test: Test::Text(check),
};

const EFFECT: &str = "ROS may do the same; the validator is Alibaba's model of it";

fn check(template: &Template, findings: &mut Findings) {
    let mut walk = |owner, node, place| check_node(template, owner, node, place, findings);
    for (name, Entry { value, .. }) in template.section("Conditions") {
        walk(name, value, Place::ConditionRoot);
    }
    for (name, Entry { value, .. }) in template.section("Rules") {
        walk(name, value, Place::Condition);
    }
    for (name, Entry { value, .. }) in template.section("Outputs") {
        value.get("Value").into_iter().for_each(|node| walk(name, node, Place::Value));
    }
    for (name, Entry { value, .. }) in template.section("Resources") {
        value.get("Count").into_iter().for_each(|node| walk(name, node, Place::Count));
        // A nested template is checked by itself, and OOS has functions of its own.
        let is_own = |key: &str| match key {
            "TemplateBody" => inline_body(value).is_none(),
            "Content" => !type_of(value).contains("::OOS::"),
            _ => true,
        };
        let properties = value.get("Properties").into_iter().flat_map(Node::entries);
        for (_, entry) in properties.filter(|(key, _)| is_own(key)) {
            walk(name, &entry.value, Place::Value);
        }
    }
    for (name, Entry { value, .. }) in template.section("Resources") {
        if let Some(policy) = value.get("DeletionPolicy")
            && policy.as_str().is_some_and(|it| !["Delete", "Retain"].contains(&it))
        {
            let message = "Alibaba's validator refuses this DeletionPolicy";
            let position = template.source().position(policy.at);
            findings.add((name, position), [message, EFFECT, "write Delete or Retain"]);
        }
    }
}

fn check_node(
    template: &Template,
    owner: &str,
    node: &Node,
    place: Place,
    findings: &mut Findings,
) {
    if let Some((function, argument)) = node.call()
        && let Some((what, help)) = complaint(template, function, argument, place)
    {
        let position = template.source().position(node.at);
        let message = format!("Alibaba's validator {what}");
        findings.add((owner, position), [&message, EFFECT, help]);
        // What is inside would mostly repeat it.
        return;
    }
    let inner = if place == Place::ConditionRoot { Place::Condition } else { place };
    node.children().for_each(|child| check_node(template, owner, child, inner, findings));
}
