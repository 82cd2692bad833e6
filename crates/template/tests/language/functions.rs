use proptest::prelude::*;
use ros_template::ErrorKind;
use serde_json::{Value, json};

use crate::evaluate;

const SECTIONS: &str = "
Parameters:
  Size: {Type: Number, Default: '3'}
  Secret: {Type: String, NoEcho: true, Default: hunter2}
Mappings:
  Images: {cn-hangzhou: {64: centos}}
Conditions:
  Small: !Not Large
  Large: !And [!Equals [!Ref Size, 3], !Or [Never, !Not {Condition: Never}]]
  Never: !Equals [1, '1']
Locals:
  Twice: {Type: Eval, Value: !Calculate ['{0}*2', 0, [!Ref Size]]}
Resources:
  Db: {Type: 'ALIYUN::RDS::DBInstance'}
  Account: {Type: 'ALIYUN::RDS::Account', Properties: {AccountName: app}}
  Web: {Type: 'ALIYUN::ECS::InstanceGroup'}";

#[test]
fn functions_give_what_is_documented() {
    for (expression, expected) in [
        ("!Sub '${Size} ${ ALIYUN::Region } ${!HOME} $USER'", json!("3 cn-hangzhou ${HOME} $USER")),
        ("!Sub ['${Size}${B}${L}', {Size: x, B: true, L: [a, 1]}]", json!("xTrue[\"a\", 1]")),
        ("!Join ['-', [a, 1, false, null, !Ref 'ALIYUN::NoValue']]", json!("a-1-False-")),
        ("!Replace [{a: 1, b: null}, abca]", json!("1c1")),
        ("!Split [',', 'a, b']", json!(["a", " b"])),
        ("!Split [',', null]", json!([])),
        ("!Select [-1, [a, b]]", json!("b")),
        ("!Select ['5', [a, b]]", json!("")),
        ("!Select [k, '{\"j\": 1}', none]", json!("none")),
        ("!Select ['1:', [a, b, c]]", json!(["b", "c"])),
        ("!Select ['::-2', [a, b, c]]", json!(["c", "a"])),
        ("!GetJsonValue [a, '{\"a\": {\"b\": 1}}']", json!("{\"b\": 1}")),
        ("!GetJsonValue [z, '{}']", json!(null)),
        ("!Jq [All, '.[] | \"http://\" + .', [a, b]]", json!(["http://a", "http://b"])),
        ("!Jq [First, 'if .a != [] then .a[0] * 2 else 0 end', '{\"a\": [4]}']", json!(8)),
        ("!Jq [First, '.a += 1 | del(.b) | keys | join(\",\")', {a: 1, b: 2, c: 3}]", json!("a,c")),
        ("!Jq [First, ., '']", json!(null)),
        ("!Calculate ['5/2', 1]", json!(2)),
        ("!Calculate ['({0}+{1})/3 - -1', 2, [1.0, '1']]", json!(1.67)),
        ("!Calculate ['-7 // 2 + -7 % 2', 0]", json!(-3)),
        ("!Index [b, [a, b]]", json!(1)),
        ("!Length 世界", json!(2)),
        ("!Str [1]", json!("[1]")),
        ("!Base64Encode hi", json!("aGk=")),
        ("!Base64Decode aGk=", json!("hi")),
        ("!Base64 hi", json!("hi")),
        ("!FindInMap [Images, !Ref 'ALIYUN::Region', 64]", json!("centos")),
        ("!If [Small, !Ref Missing, !Ref Twice]", json!(6)),
        ("!Add [1, 2.5]", json!(3.5)),
        ("!Add [{a: {b: 1}}, {a: {c: 2}}]", json!({"a": {"c": 2}})),
        ("!MergeMap [{a: {b: 1}}, {a: {c: 2}}]", json!({"a": {"b": 1, "c": 2}})),
        ("!Avg [1, [1, '2']]", json!(1.5)),
        ("[!Max [1, 3], !Min [1, 3]]", json!([3, 1])),
        ("!ListMerge [[a], null, [b]]", json!(["a", "b"])),
        ("!MergeMapToList [{a: [1, 2]}, {b: [3]}]", json!([{"a": 1, "b": 3}, {"a": 2, "b": 3}])),
        ("!SelectMapList [a, [{a: 1}, {b: 2}]]", json!([1])),
        ("!MemberListToMap [K, V, ['.member.0.K=a', '.member.0.V=b']]", json!({"a": "b"})),
        (
            "[!Contains [[a], a], !EachMemberIn [[a, b], [a]], !Any [false, true]]",
            json!([true, false, true]),
        ),
        ("[!MatchPattern ['a+', aa], !MatchPattern ['a', ab]]", json!([true, false])),
        ("!Indent [\"a\\nb\", 1]", json!("  a\n  b")),
        ("!Cidr [10.0.0.0/16, 2, 8]", json!(["10.0.0.0/24", "10.0.1.0/24"])),
        ("!Select [0, !GetAZs us-west-1]", json!("us-west-1h")),
        ("[!GetAtt Db.InnerPort, !GetAtt Account.AccountName]", json!(["3306", "app"])),
    ] {
        assert_eq!(evaluate(SECTIONS, expression), Ok(expected), "{expression}");
    }
}

#[test]
fn misuse_is_refused_at_its_line() {
    for (expression, cause) in [
        ("!Join ['', [1.5]]", "a fraction"),
        ("!Join ['', [!GetAtt Web.PrivateIps]]", "a list"),
        ("!Split ['', a]", "takes [separator"),
        ("!Select [2, [a], x, too few]", "too few"),
        ("!GetJsonValue [a, '{']", "not JSON"),
        ("!FindInMap [Images, mars, 64]", "mars"),
        ("!Calculate ['2**3', 0]", "cannot read"),
        ("!Calculate ['1/0', 0]", "zero"),
        ("!Jq [First, '$ENV', {}]", "may not use $ENV"),
        ("!Jq [First, '.[', {}]", "cannot read"),
        ("!Sub '${HOME}'", "${!HOME}"),
        ("!Ref Szie", "did you mean Size?"),
        ("!Ref 'ALIYUN::Index'", "Count"),
    ] {
        let error = evaluate(SECTIONS, expression).unwrap_err();
        assert!(error.message.contains(cause), "{expression}: {error}");
        assert_eq!(error.position.unwrap().line, SECTIONS.lines().count() + 4, "{expression}");
    }
    assert_eq!(evaluate("", "!ResourceFacade Metadata").unwrap_err().kind, ErrorKind::NotSimulated);
}

#[test]
fn no_error_shows_a_secret() {
    for expression in [
        "!Jq [First, '.a | error', {a: !Ref Secret}]",
        "!FindInMap [Images, !Ref Secret, 64]",
        "!Calculate [!Ref Secret, 0]",
        "!GetJsonValue [a, !Ref Secret]",
        "{'Fn::Sub': !Join ['', ['${', !Ref Secret, '}']]}",
        "{Ref: !Ref Secret}",
    ] {
        let error = evaluate(SECTIONS, expression).unwrap_err();
        assert!(!error.message.contains("hunter2"), "{expression}: {error}");
    }
}

#[test]
fn a_placeholder_of_the_wrong_shape_fails_nothing() {
    for expression in [
        "!Jq [First, '.[0].Nodes[0].Address', !GetAtt Db.Topology]",
        "!Select [3, !GetAtt Db.NodeIds]",
        "!Select [Host, !GetAtt Db.Topology]",
        "!Join [',', !GetAtt Db.Topology]",
        "!Join ['', [a, !GetAtt Db.Nodes]]",
        "!GetJsonValue [Port, !GetAtt Db.Topology]",
        "!Select [0, !SelectMapList [Port, !GetAtt Db.Topology]]",
        "{'Fn::Base64Decode': !GetAtt Db.Host}",
    ] {
        let value = evaluate(SECTIONS, expression).unwrap();
        assert!(value.as_str().is_some_and(|text| !text.is_empty()), "{expression}: {value}");
    }
}

#[test]
fn work_past_a_limit_is_refused() {
    let jq = |script: &str| format!("!Jq [All, '{script}', {{}}]");
    let nest =
        |open: &str, close: &str, depth| format!("{}a{}", open.repeat(depth), close.repeat(depth));
    for expression in [
        jq("repeat(1)"),
        jq("def f: f; f"),
        jq("def f: 1 + f; try f"),
        jq("last(range(1e18))"),
        jq("\"x\" * 100000000000"),
        jq(&format!("\"x\"{}", " | . + .".repeat(60))),
        jq(&format!("[\"x\"]{}", " | tojson".repeat(60))),
        jq(&format!("9{}", " | . * .".repeat(60))),
        jq("reduce range(100000) as $n (0; [.])"),
        nest("{'Fn::Replace': [{a: aaaaaaaaaaaaaaaa}, ", "]}", 15),
        nest("{'Fn::Str': ", "}", 21),
    ] {
        let error = evaluate("", &expression).unwrap_err();
        assert!(error.message.contains("limit"), "{expression}: {error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(300))]

    #[test]
    fn calculate_agrees_with_rust(a in -999_i64..999, b in 1_i64..999, c in -999_i64..999) {
        let expression = format!("!Calculate ['{a} - ({c}+{{0}}) * 2 / {b}', 0, [{b}]]");
        prop_assert_eq!(evaluate("", &expression), Ok(json!(a - (c + b) * 2 / b)));
    }

    #[test]
    fn escaped_text_passes_through_sub(text in "[$!{}a. é]{0,12}") {
        let escaped = Value::from(text.replace("${", "${!"));
        prop_assert_eq!(evaluate("", &format!("!Sub {escaped}")), Ok(json!(text)));
    }

    #[test]
    fn no_arguments_cause_a_panic(
        name in prop::sample::select(&["Calculate", "Select", "Cidr", "MatchPattern", "Sub", "Indent"][..]),
        text in r"[-0-9{}()\[\]\\:/%*$.é]{0,8}",
        number: i64,
    ) {
        for second in [json!(number), json!([number]), json!(text)] {
            let _ = evaluate("", &json!({format!("Fn::{name}"): [text, second, number % 40]}).to_string());
        }
    }
}
