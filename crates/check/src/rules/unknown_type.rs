use ros_template::Template;
use ros_template::inspect::Schema;

use super::{Rule, Test};
use crate::finding::{Findings, Severity};
use crate::spelling::{Nearest, judge};

pub(super) const RULE: Rule = Rule {
    name: "unknown-type",
    severity: Severity::Error,
    summary: "A resource's Type is not one that ROS is known to have; an error where it is a near miss",
    test: Test::Text(check),
};

/// Types that start so are their author's own.
const OWN_TYPES: [&str; 2] = ["MODULE::", "Custom::"];

fn check(template: &Template, findings: &mut Findings) {
    for (name, entry) in super::typed_declarations(template) {
        let Some(node) = entry.value.get("Type") else { continue };
        let written = node.as_str().unwrap_or_default();
        if Schema::of(written).is_some() || OWN_TYPES.iter().any(|own| written.starts_with(own)) {
            continue;
        }
        let nearest = Nearest::type_among(written, Schema::types());
        let (severity, help) = judge(nearest.as_ref());
        let message = format!("{written} is not a known resource type");
        let position = template.source().position(node.at);
        findings.add_as(severity, (name, position), [&message, super::refused(severity), &help]);
        nearest.into_iter().for_each(|it| findings.add_correction(position, written, it.name));
    }
}
