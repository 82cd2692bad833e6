use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::properties::{KnownMap, known_maps};
use crate::spelling::{Nearest, judge};
use itertools::Itertools;
use ros_model::spelling::closest;
use ros_template::Template;
use ros_template::inspect::{Functions, Misspelt, Node, Schema, type_of};

pub(super) const RULE: Rule = Rule {
    name: "unknown-key",
    severity: Severity::Error,
    summary: "A key is misspelt, misplaced or given twice; an error for a near miss of a property",
    test: Test::Text(check),
};

const SECTIONS: &str = "ROSTemplateFormatVersion Description Metadata Parameters Mappings Conditions \
                        Locals Rules Resources Outputs Transform Workspace";
const RESOURCE: &str = "Type Properties DependsOn Condition Count DeletionPolicy Metadata UpdatePolicy \
                        Description Version";
const OUTPUT: &str = "Value Description Condition Label NoEcho";
/// Of the many keys that a parameter takes, those whose loss changes a stack.
const PARAMETER: &str =
    "Default NoEcho AllowedValues AllowedPattern MinValue MaxValue MinLength MaxLength";

fn check(template: &Template, findings: &mut Findings) {
    let mut checker = Checker { template, findings };
    checker.keys(None, template.root(), SECTIONS, true);
    for (name, entry) in template.section("Resources") {
        checker.keys(Some(name), &entry.value, RESOURCE, true);
    }
    for (name, entry) in super::typed_declarations(template) {
        known_maps(entry).iter().for_each(|map| checker.properties(name, map));
    }
    for (section, known, is_whole) in [("Outputs", OUTPUT, true), ("Parameters", PARAMETER, false)]
    {
        for (name, entry) in template.section(section) {
            checker.keys(Some(name), &entry.value, known, is_whole);
        }
    }
    for section in ["Conditions", "Locals", "Resources", "Outputs"] {
        for (name, entry) in template.section(section) {
            checker.functions(name, &entry.value);
        }
    }
    checker.repeats(None, template.root());
    for (_, section) in template.root().entries().filter(|(name, _)| *name != "Metadata") {
        checker.repeats(None, &section.value);
        for (name, entry) in section.value.entries() {
            entry.value.walk(&mut |node| checker.repeats(Some(name), node));
        }
    }
}

/// ROS takes other spellings of some keys, and does not list them: one that another type has, such as
/// VPCId for VpcId, and inside a property that of the service's own API, such as functionName.
fn may_be_alias(map: &KnownMap, key: &str) -> bool {
    (!map.path.is_empty() && key.starts_with(char::is_lowercase)) || Schema::has_key(key)
}

struct Checker<'a, 'b> {
    template: &'a Template,
    findings: &'a mut Findings<'b>,
}

impl Checker<'_, '_> {
    /// Unless `known` is the whole list, only near misses are reported.
    fn keys(&mut self, owner: Option<&str>, map: &Node, known: &str, is_whole: bool) {
        let known = || known.split_whitespace();
        for (key, entry) in map.entries().filter(|(key, _)| !known().any(|other| other == *key)) {
            let help = match closest(key, known()) {
                Some(near) => format!("did you mean {near}?"),
                None if !is_whole => continue,
                None => format!("move or remove it; the keys here are {}", known().join(", ")),
            };
            let position = self.template.source().position(entry.at);
            let texts = [
                &format!("ROS knows no key {key} here"),
                "it is ignored or refused, and has no effect either way",
                &help,
            ];
            self.findings.add_as(Severity::Warning, (owner.unwrap_or(key), position), texts);
        }
    }

    fn properties(&mut self, owner: &str, map: &KnownMap) {
        for (key, entry) in map.entries().filter(|(key, _)| !map.keys.has(key)) {
            let is_misplaced = map.path.is_empty() && RESOURCE.split(' ').any(|it| it == key);
            let (severity, help) = match Nearest::among(key, map.keys.all()) {
                None if is_misplaced => (Severity::Warning, "move it up, beside Properties".into()),
                Some(nearest)
                    if nearest.name.eq_ignore_ascii_case(key) && may_be_alias(map, key) =>
                {
                    judge(Some(&nearest.doubted()))
                }
                nearest => judge(nearest.as_ref()),
            };
            let message = format!("{} has no known property {key}", map.subject(owner));
            let position = self.template.source().position(entry.at);
            let texts = [&message, super::refused(severity), &help];
            self.findings.add_as(severity, (owner, position), texts);
            let nearest = Nearest::among(key, map.keys.all());
            if let Some(meant) = nearest.filter(|it| map.entries().all(|(key, _)| key != it.name)) {
                self.findings.add_correction(position, key, meant.name);
            }
        }
    }

    fn functions(&mut self, owner: &str, declaration: &Node) {
        // OOS has functions of its own, and a nested template is checked by itself.
        let body = declaration.get("Properties").and_then(|node| node.get("TemplateBody"));
        if type_of(declaration).contains("::OOS::") || body.is_some() {
            return;
        }
        for Misspelt { written, meant, at } in declaration.misspelt_functions() {
            let texts = [
                &format!("ROS knows no function {written}"),
                "it is refused, or passed on as a map and never evaluated",
                &format!("did you mean {meant}?"),
            ];
            self.findings.add_as(
                Severity::Error,
                (owner, self.template.source().position(at)),
                texts,
            );
        }
    }

    fn repeats(&mut self, owner: Option<&str>, map: &Node) {
        for (key, entry) in map.entries().filter(|(_, entry)| entry.repeated) {
            let position = self.template.source().position(entry.at);
            let texts = [
                &format!("the key {key} is given twice"),
                "the earlier value is lost",
                "remove or rename one",
            ];
            self.findings.add_as(Severity::Warning, (owner.unwrap_or(key), position), texts);
        }
    }
}
