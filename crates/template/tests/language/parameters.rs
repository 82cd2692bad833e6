use proptest::prelude::*;
use ros_template::{Blueprint, ErrorKind, Inputs, Origin};
use serde_json::{Value, json};

use crate::{plan, plan_with, template};

fn given(declaration: &str, value: &str) -> Result<Value, String> {
    let plan = plan_with(&format!("Parameters:\n  It: {declaration}"), &[("It", value)]);
    plan.map(|plan| plan.parameters()[0].value.clone()).map_err(|error| error.message)
}

fn invented(name: &str, declaration: &Value, seed: u64) -> String {
    let template = template(&format!("Parameters:\n  {name}: {declaration}")).unwrap();
    let plan = template.plan(&Inputs { invent: true, seed, ..Inputs::default() }).unwrap();
    assert_eq!(plan.parameters()[0].origin, Origin::Invented);
    let value = &plan.parameters()[0].value;
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[test]
fn text_is_converted_to_the_declared_type() {
    assert_eq!(given("{Type: Number, AllowedValues: ['2']}", " 2"), Ok(json!(2)));
    assert_eq!(given("{Type: Boolean}", "Yes"), Ok(json!(true)));
    assert_eq!(given("{Type: Json}", "{\"a\": 1}"), Ok(json!({"a": 1})));
    assert_eq!(given("{Type: CommaDelimitedList}", "a, b"), Ok(json!(["a", " b"])));
    assert_eq!(given("{Type: CommaDelimitedList}", ""), Ok(json!([])));
    assert_eq!(
        given(r"{Type: String, AllowedPattern: '[a-z0-9-\<&&[\_]+'}", "a-<&[_"),
        Ok(json!("a-<&[_"))
    );
}

#[test]
fn a_broken_constraint_is_named_and_the_value_is_not() {
    for (declaration, cause) in [
        ("{Type: Boolean}", "of type Boolean"),
        ("{Type: Number, MaxValue: '10'}", "at most 10"),
        (
            "{Type: String, MinLength: 8, ConstraintDescription: {en: Be long}}",
            "at least 8 (Be long)",
        ),
        ("{Type: String, AllowedValues: [a, b]}", "one of a, b"),
        (r"{Type: String, AllowedPattern: '\d'}", "must match"),
    ] {
        let message = given(declaration, "4242").unwrap_err();
        assert!(message.contains(cause) && !message.contains("4242"), "{message}");
    }
}

#[test]
fn missing_and_unknown_parameters_are_told_apart() {
    let sections =
        "Parameters:\n  Size: {Type: Number}\n  Note: {Type: String, Default: null, MinLength: 3}";
    let missing = template(sections).unwrap().plan(&Inputs::default()).unwrap_err();
    assert_eq!(missing.kind, ErrorKind::UserParameterMissing);
    let unknown = plan_with(sections, &[("size", "1")]).unwrap_err();
    assert_eq!(unknown.kind, ErrorKind::UnknownUserParameter);
    assert!(unknown.message.ends_with("did you mean Size?"));
    assert_eq!(plan(sections).unwrap().parameters()[1].value, Value::Null);
}

#[test]
fn invented_values_suit_their_names() {
    let picked_by = |property: &str| json!({"Type": "String", "AssociationProperty": property});
    for (name, declaration, start) in [
        ("VSwitchZoneId", picked_by("ALIYUN::ECS::Instance:ZoneId"), "cn-hangzhou-"),
        ("Net", picked_by("ALIYUN::ECS::VPC::VPCId"), "vpc-"),
        ("Size", picked_by("ALIYUN::ECS::Instance::InstanceType"), "ecs."),
        ("VSwitchId2", json!({"Type": "String"}), "vsw-"),
        ("VSwitchCidrBlock", json!({"Type": "String"}), "192.168.0.0/24"),
        ("InstanceIds", json!({"Type": "CommaDelimitedList"}), "[\"i-"),
        ("Nodes", json!({"Type": "Number", "MinValue": 3}), "3"),
        ("Key", json!({"Type": "String", "AllowedPattern": r"sk-[0-9a-f]{6}(,\d+)?"}), "sk-"),
    ] {
        let value = invented(name, &declaration, 0);
        assert!(value.starts_with(start), "{name}: {value}");
    }
}

#[test]
fn invented_values_satisfy_rules_and_given_ones_must() {
    let sections = "
Parameters:
  Tier: {Type: String, AllowedValues: [free, paid]}
  Nodes: {Type: Number}
Rules:
  Cluster:
    Assertions:
      - {Assert: !Equals [!Ref Tier, paid], AssertDescription: Clusters cost money}
      - Assert: !Contains [[3, 5], !Ref Nodes]";
    assert_eq!(plan(sections).unwrap().parameters()[0].value, "paid");
    assert!(plan_with(sections, &[("Tier", "free")]).unwrap_err().message.contains("cost money"));
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(20))]

    #[test]
    fn passwords_follow_the_seed_and_are_safe_in_a_shell(seed: u64) {
        let pattern = r"^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?=.*[$@!%*?&])[A-Za-z\d$@!%*?&]{8,}";
        let declaration = json!({"Type": "String", "NoEcho": true, "AllowedPattern": pattern});
        let password = invented("DbPassword", &declaration, seed);
        prop_assert!(password.len() >= 12 && password.chars().all(|c| c.is_alphanumeric() || c == '@'));
        prop_assert_eq!(&password, &invented("DbPassword", &declaration, seed));
        prop_assert_ne!(&password, &invented("DbPassword", &declaration, seed ^ 1));
    }

    #[test]
    fn a_value_is_found_for_a_pattern(
        parts in prop::collection::vec(prop::sample::select(&[r"\d{2,4}", "[A-Z]+", "(ab|c)", r"\.", r"[^\w]", "x?"][..]), 1..5),
        seed: u64,
    ) {
        let declaration = json!({"Type": "String", "AllowedPattern": format!("^(?!zz){}$", parts.concat())});
        let value = invented("Code", &declaration, seed);
        let regex = fancy_regex::Regex::new(&format!("^{}$", parts.concat())).unwrap();
        prop_assert!(regex.is_match(&value).unwrap());
    }
}
