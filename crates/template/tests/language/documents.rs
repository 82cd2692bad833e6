use proptest::prelude::*;
use ros_model::MAX_TEMPLATE_BYTES;
use ros_template::{Blueprint, ErrorKind, Inputs, Position, Template, parse_parameters};
use serde_json::{Value, json};

use crate::{Placeholders, evaluate, plan, template};

#[test]
fn scalars_are_typed_as_in_yaml_1_1() {
    let value = evaluate(
        "",
        "[095, 010, 0x1f, 1e3, 1.5, -2, y, n, yes, Off, ~, 2015-09-01, 1.2.3, !!str 1]",
    );
    let expected = json!([
        "095",
        8,
        31,
        "1e3",
        1.5,
        -2,
        "y",
        "n",
        true,
        false,
        null,
        "2015-09-01",
        "1.2.3",
        "1"
    ]);
    assert_eq!(value, Ok(expected));
}

#[test]
fn aliases_merge_and_the_last_duplicate_wins() {
    let value = evaluate("Metadata: &base {a: 1, b: 2}", "{<<: *base, b: 3, c: 4, c: 5}");
    assert_eq!(value, Ok(json!({"a": 1, "b": 3, "c": 5})));
}

#[test]
fn brackets_and_quotes_run_on_at_any_indentation() {
    let value = evaluate("", "!Join ['', [\n      'a',\n  \"b\nc\",\n    ]]");
    assert_eq!(value, Ok(json!("ab c")));
}

#[test]
fn json_may_have_tabs_and_surrogate_pairs() {
    let text = "\u{feff}{\r\n\t\"ROSTemplateFormatVersion\":\t\"2015-09-01\",\r\n\t\"Description\":\"\\ud83d\\ude00\\/\"}";
    assert_eq!(Template::parse(text.as_bytes()).unwrap().description(), "😀/");
}

#[test]
fn a_malformed_file_gets_a_line_and_a_cause() {
    for (sections, line, cause) in [
        ("Description: 世界\nResources:\n  A: [\n  B: c", 4, "not valid YAML"),
        ("Resources:\n  A:\n    type: x", 3, "A has no Type"),
        ("Resources: [a]", 2, "must be a map"),
        ("Parameters:\n  A:\n    Type: Text", 4, "needs a Type"),
        ("Outputs:\n  A:\n    Value: !Jion |\n      x", 4, "!Jion"),
        ("---\nResources: {}", 3, "second YAML document"),
    ] {
        let error = template(sections).unwrap_err();
        assert!(error.message.contains(cause), "{sections}: {error}");
        assert_eq!(error.position.unwrap().line, line, "{sections}: {error}");
    }
    let error = Template::parse(b"a: b\nc: \xff").unwrap_err();
    assert_eq!(error.position, Some(Position { line: 2, column: 4 }));
    assert_eq!(Template::parse(b"a: b").unwrap_err().kind, ErrorKind::InvalidTemplateVersion);
}

#[test]
fn a_document_past_a_limit_is_refused() {
    let laughs: String =
        (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    let tower: String = (1..200).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
    for sections in [
        format!("a0: &a0 x\n{laughs}"),
        format!("a0: &a0 x\n{tower}"),
        format!("a:\n  {}x", "- ".repeat(100_000)),
        format!("a: {}", "[".repeat(100_000)),
        "#".repeat(MAX_TEMPLATE_BYTES),
    ] {
        let error = template(&sections).unwrap_err();
        assert!(error.message.contains("limit"), "{sections:.40}: {error}");
    }
}

#[test]
fn parameter_files_come_in_four_shapes_and_keep_what_was_typed() {
    for text in [
        "A: 1.10\nB: no",
        r#"{"Parameters": {"A": "1.10", "B": "no"}}"#,
        "- {ParameterKey: A, ParameterValue: 1.10}\n- {ParameterKey: B, ParameterValue: no}",
        "Parameters:\n- {ParameterKey: A, ParameterValue: '1.10'}\n- {ParameterKey: B, ParameterValue: no}",
    ] {
        assert_eq!(
            json!(parse_parameters(text.as_bytes()).unwrap()),
            json!({"A": "1.10", "B": "no"})
        );
    }
    assert!(parse_parameters(b"A=1").unwrap_err().message.contains("expected a map"));
}

#[test]
fn evaluated_text_is_traced_to_where_it_was_written() {
    let plan = plan(
        r#"Resources:
  Web:
    Type: ALIYUN::ECS::Instance
    Properties:
      UserData:
        Fn::Replace:
          - KEY: !Ref ALIYUN::Region
          - Fn::Join:
              - ''
              - - "世\t\"\u754c\n\
                  one KEY"
                - 'it''s two'
                - !Sub |- # four
                  ${!x} ${ALIYUN::StackId}
                    three
                - >
                  folded
                  four
"#,
    )
    .unwrap();
    let text = plan.text("Web", "UserData", &Placeholders(&plan)).unwrap();
    let source = plan.template().source();
    for (word, written) in [
        ("one", "one"),
        ("hangzhou", "KEY\""),
        ("two", "two"),
        ("three", "three"),
        ("four", "four"),
    ] {
        let at = text.locate(source, text.as_str().find(word).unwrap());
        assert_eq!(Some(at), source.text().rfind(written), "{word}");
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-99..99).prop_map(|n| json!(f64::from(n) / 8.0)),
        any::<String>().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 20, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map("[a-z<: #]{0,3}", inner, 0..4).prop_map(|map| json!(map)),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(300))]

    #[test]
    fn json_reads_back_as_written(value in any_json(), pretty: bool) {
        let document = json!({"ROSTemplateFormatVersion": "2015-09-01", "Outputs": {"It": {"Value": value}}});
        let text = if pretty { format!("{document:#}") } else { document.to_string() };
        let plan = Template::parse(text.as_bytes()).unwrap().plan(&Inputs::default()).unwrap();
        prop_assert_eq!(plan.output("It", &Placeholders(&plan)), Ok(value));
    }

    #[test]
    fn an_error_lies_inside_the_file(text in "([-:,&*!|>'\"{}\\[\\]#?\\\\ \n\t]|a|é|!Ref |: ){0,24}") {
        if let Err(error) = evaluate("", &text) {
            prop_assert!(error.position.unwrap().line <= text.lines().count() + 7);
        }
    }
}

#[test]
fn a_non_breaking_space_beside_any_key_is_named() {
    let yaml = "ROSTemplateFormatVersion: '2015-09-01'\nResources:\n  A:\n    Type: X::Y::Z\n  B:\n    \
                Type: X::Y::Z\n    DependsOn: A\n";
    let json = "{\n\"ROSTemplateFormatVersion\": \"2015-09-01\",\n\"Description\": \"a\"\n}";
    for text in [yaml, json, "Size: 2"] {
        for (at, _) in text.match_indices(": ") {
            for pasted in [":\u{a0}", "\u{a0}: "] {
                let text = format!("{}{pasted}{}", &text[..at], &text[at + 2..]);
                let error = ros_template::Template::parse(text.as_bytes()).unwrap_err();
                assert_eq!(error.message.matches("non-breaking").count(), 1, "{text}\n{error}");
            }
        }
    }
    let prose = format!("{yaml}Description: a\u{a0}b\n");
    ros_template::Template::parse(prose.as_bytes()).unwrap();
}

#[test]
fn each_scalar_can_be_found_in_the_file_however_that_was_saved() {
    use ros_model::Source;
    use ros_template::inspect::Style;
    let clean =
        "é: 0644\nb: 'it''s' # no\nc: !Sub \"x\\n\"\nd: |\n  one\n  two\ne: >-\n  so\n  on\nf: 1\n";
    for (mark, end) in [("", "\n"), ("\u{feff}", "\r\n"), ("", "\r")] {
        let file = format!("{mark}{}", clean.replace('\n', end));
        let source = Source::decode(file.as_bytes()).unwrap();
        let (root, mut found) = (ros_template::inspect::parse(&source).unwrap(), Vec::new());
        root.walk(&mut |node| found.extend(node.written.clone()));
        let spelt = |span: &std::ops::Range<usize>| {
            file[source.file_offset(span.start)..source.file_offset(span.end)].replace(end, "\n")
        };
        let found = Vec::from_iter(found.iter().map(|it| (spelt(&it.span), it.style)));
        let expected = [
            ("0644", Style::Plain),
            ("'it''s'", Style::SingleQuoted),
            ("\"x\\n\"", Style::DoubleQuoted),
            ("one\n  two\n", Style::Literal),
            ("so\n  on\n", Style::Folded),
            ("1", Style::Plain),
        ];
        assert_eq!(found, expected.map(|(text, style)| (text.to_owned(), style)));
        assert_eq!(source.line_end(0), end);
    }
}
