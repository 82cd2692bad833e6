//! Findings for other programs to read.

use std::path::{MAIN_SEPARATOR, Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ros_check::{Finding, RULES, Severity};
use serde_json::{Value, json};

use super::{Entry, INVALID_PROJECT, INVALID_TEMPLATE};
use crate::commands::annotations::annotation;

const ESCAPED_IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// All three parts of a finding, for formats that have one field for them.
fn message(finding: &Finding) -> String {
    format!("{}. Effect: {}. Help: {}", finding.message, finding.effect, finding.help)
}

pub(super) fn json<'a>(entries: impl Iterator<Item = &'a Entry>) -> String {
    let object = |Entry { file, finding, .. }: &Entry| {
        json!({
            "File": file,
            "Line": finding.position.line,
            "Column": finding.position.column,
            "Rule": finding.rule,
            "Severity": finding.severity.to_string(),
            "Resource": finding.resource,
            "Message": message(finding),
        })
    };
    format!("{:#}\n", entries.map(object).collect::<Value>())
}

/// SARIF 2.1.0, whose levels have the names of our severities.
pub(super) fn sarif<'a>(entries: impl Iterator<Item = &'a Entry>) -> String {
    let rules = RULES.iter().map(|rule| (rule.name, rule.severity, rule.summary));
    let rules = rules.chain([
        (INVALID_TEMPLATE, Severity::Error, "The template cannot be read or planned"),
        (
            INVALID_PROJECT,
            Severity::Error,
            "A name or a path in a project's config.yaml leads nowhere",
        ),
    ]);
    let rule = |(name, severity, summary): (_, Severity, _)| {
        json!({
            "id": name,
            "shortDescription": {"text": summary},
            "defaultConfiguration": {"level": severity.to_string()},
        })
    };
    let result = |Entry { file, finding, .. }: &Entry| {
        let uri = uri(file);
        let region =
            json!({"startLine": finding.position.line, "startColumn": finding.position.column});
        json!({
            "ruleId": finding.rule,
            "level": finding.severity.to_string(),
            "message": {"text": message(finding)},
            "locations": [{
                "physicalLocation": {"artifactLocation": {"uri": uri}, "region": region},
                "logicalLocations": [{"name": finding.resource}],
            }],
        })
    };
    let driver = json!({
        "name": "ros-mock",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": rules.map(rule).collect::<Value>(),
    });
    let results: Value = entries.map(result).collect();
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}],
    });
    format!("{log:#}\n")
}

fn uri(file: &str) -> String {
    let path = file.replace(MAIN_SEPARATOR, "/");
    // On Windows, a drive stands before the first slash.
    let root = path.find('/').filter(|_| Path::new(file).is_absolute());
    let (drive, rest) = path.split_at(root.unwrap_or(0));
    let scheme = root.map_or("", |at| if at == 0 { "file://" } else { "file:///" });
    format!("{scheme}{drive}{}", utf8_percent_encode(rest, ESCAPED_IN_PATH))
}

pub(super) fn github<'a>(entries: impl Iterator<Item = &'a Entry>) -> String {
    let command = |Entry { file, finding, .. }: &Entry| {
        let level = match finding.severity {
            Severity::Note => "notice".into(),
            other => other.to_string(),
        };
        let (at, rule) = (finding.position, &finding.rule);
        annotation(
            &level,
            &[("file", file), ("line", &at.line), ("col", &at.column), ("title", rule)],
            &message(finding),
        )
    };
    entries.map(command).collect()
}
