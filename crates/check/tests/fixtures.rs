//! Each rule against its folder of templates. In a `bad` one the rule must point at exactly the
//! lines that end in `#~`. A `good` one must not trouble it, nor any rule of errors.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use ros_check::{Finding, Options, RULES, Severity, check};

fn findings(text: &str) -> Vec<Finding> {
    let options = Options { vary: true, ..Options::default() };
    check(&*ros_dialects::open(text.as_bytes()).unwrap(), &options).unwrap()
}

#[test]
fn only_what_is_proved_is_an_error() {
    use Severity::{Error, Warning};
    for (fixture, expected) in [
        ("not-a-script/bad-base64", &[Warning][..]),
        ("not-a-script/bad-no-first-line", &[Error]),
        ("unknown-type/bad", &[Error, Error, Warning]),
        ("unknown-attribute/bad", &[Error, Warning, Error, Warning, Warning]),
        ("unknown-key/bad-property", &[Error, Warning, Error]),
        ("syntax-error/bad", &[Error]),
        ("syntax-error/bad-quote", &[Error]),
        ("syntax-error/bad-cloud-config", &[Error]),
        ("open-here-document/bad", &[Error]),
        ("open-here-document/bad-closed-later", &[Warning]),
        ("deadlock/bad-unit", &[Error]),
        ("deadlock/bad-drop-in", &[Warning]),
        ("over-limit/bad", &[Error]),
        ("invalid-property/bad-group-size", &[Error]),
    ] {
        let path =
            Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/{fixture}.yml"));
        let mut all = findings(&fs::read_to_string(path).unwrap().replace(" #~", ""));
        // No other rule may take the fault for one of its own.
        all.retain(|it| fixture.starts_with(it.rule) || it.severity == Error);
        assert_eq!(
            Vec::from_iter(all.iter().map(|it| it.severity)),
            expected,
            "{fixture}: {all:#?}"
        );
    }
}

#[test]
fn every_rule_finds_its_bad_fixtures_and_passes_its_good_ones() {
    let mut failures = Vec::new();
    for rule in RULES {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(rule.name);
        let mut kinds = BTreeSet::new();
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let is_bad = entry.file_name().to_string_lossy().starts_with("bad");
            let text = fs::read_to_string(entry.path()).unwrap();
            let marked = (1..).zip(text.lines()).filter(|(_, line)| line.ends_with(" #~"));
            let expected: BTreeSet<usize> = marked.map(|(number, _)| number).collect();
            assert_eq!(is_bad, !expected.is_empty(), "{}", entry.path().display());

            let text = text.replace(" #~", "");
            let all = findings(&text);
            let counts =
                |f: &&Finding| f.rule == rule.name || (!is_bad && f.severity == Severity::Error);
            let lines: BTreeSet<_> = all.iter().filter(counts).map(|f| f.position.line).collect();
            if lines != expected {
                let found = all
                    .iter()
                    .map(|f| format!("\n  {} {}: {}", f.position.line, f.rule, f.message));
                let found: String = found.collect();
                failures.push(format!(
                    "{}: expected lines {expected:?}{found}",
                    entry.path().display()
                ));
            }
            let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
            assert_eq!(findings(&from_windows), all, "{}", entry.path().display());
            kinds.insert(is_bad);
        }
        assert_eq!(kinds.len(), 2, "{} needs good and bad fixtures", rule.name);
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
