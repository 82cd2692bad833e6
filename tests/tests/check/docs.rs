//! Runs the examples of docs/check.md.

use std::fs;

use crate::check;

fn page() -> String {
    fs::read_to_string(ros_e2e::root().join("docs/check.md")).unwrap()
}

/// The language and the text of each fenced block.
fn blocks(text: &str) -> Vec<(&str, &str)> {
    text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()).collect()
}

fn first_block<'a>(text: &'a str, language: &str) -> &'a str {
    blocks(text).into_iter().find(|(other, _)| *other == language).unwrap().1
}

/// Replaces, in turn, each run of `-` lines with the `+` lines after it. A line with neither sign
/// is kept.
fn patched(template: &str, diff: &str) -> String {
    let mut template = template.to_owned();
    for hunk in diff.split("@@\n") {
        let side = |sign: char| -> String {
            let lines = hunk.lines().filter(|line| line.starts_with([sign, ' ']));
            lines.map(|line| format!("{}\n", &line[1..])).collect()
        };
        assert!(template.contains(&side('-')), "the template lacks:\n{}", side('-'));
        template = template.replacen(&side('-'), &side('+'), 1);
    }
    template
}

#[test]
fn the_first_example_prints_what_the_page_shows() {
    let (page, folder) = (page(), tempfile::tempdir().unwrap());
    let template = patched(first_block(&page, "yaml"), first_block(&page, "diff"));
    fs::write(folder.path().join("stack.yml"), template).unwrap();
    let (line, expected) = first_block(&page, "console").split_once('\n').unwrap();
    let arguments: Vec<_> = line.strip_prefix("$ ros-mock check ").unwrap().split(' ').collect();
    let output = check(folder.path(), &arguments).exits(1);
    assert_eq!(output.stdout + &output.stderr, expected);
}

#[test]
fn each_rule_has_an_example_that_raises_it() {
    let (page, folder) = (page(), tempfile::tempdir().unwrap());
    let run = |(name, text): (&str, &str), format| {
        fs::write(folder.path().join(name), text).unwrap();
        check(folder.path(), &[name, "--format", format]).json()
    };
    let (ros, terraform) =
        (("stack.yml", first_block(&page, "yaml")), ("main.tf", first_block(&page, "hcl")));
    assert_eq!(
        [run(ros, "json"), run(terraform, "json")],
        [serde_json::json!([]), serde_json::json!([])]
    );

    let sarif = run(ros, "sarif");
    for rule in sarif["runs"][0]["tool"]["driver"]["rules"].as_array().unwrap() {
        let name = rule["id"].as_str().unwrap();
        // It takes a project, and mock/projects.rs has its examples.
        if name == "invalid-project" {
            continue;
        }
        let (before, section) =
            page.split_once(&format!("\n### {name}\n")).unwrap_or_else(|| panic!("no {name}"));
        let (file, template) = if before.contains("```hcl") { terraform } else { ros };
        let findings = run((file, &patched(template, first_block(section, "diff"))), "json");
        assert!(
            findings.as_array().unwrap().iter().any(|f| f["Rule"] == name),
            "{name}: {findings:#}"
        );
    }
}
