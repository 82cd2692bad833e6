use ros_model::spelling::closest;
use ros_template::Template;
use ros_template::inspect::type_of;

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::properties::known_maps;

pub(super) const RULE: Rule = Rule {
    name: "missing-property",
    severity: Severity::Warning,
    summary: "A resource lacks a property that the schema of its type requires",
    test: Test::Text(check),
};

fn check(template: &Template, findings: &mut Findings) {
    for (name, entry) in super::typed_declarations(template) {
        // invalid-property has these, and knows which property can stand in for which.
        let is_judged = super::is_wait_or_command(type_of(&entry.value));
        for map in known_maps(entry).iter().filter(|map| !(is_judged && map.path.is_empty())) {
            // A key that is nearly the required one is unknown-key's finding.
            let is_meant = |required: &str| {
                map.entries().any(|(key, _)| {
                    key == required || (!map.keys.has(key) && closest(key, [required]).is_some())
                })
            };
            let missing = Vec::from_iter(map.keys.required().filter(|key| !is_meant(key)));
            if !missing.is_empty() {
                let missing = missing.join(", ");
                let texts = [
                    &format!("{} lacks {missing}, which ROS's schema requires", map.subject(name)),
                    "ROS refuses the template, unless the schema has changed lately",
                    &format!("add {missing}"),
                ];
                findings.add((name, template.source().position(map.at)), texts);
            }
        }
    }
}
