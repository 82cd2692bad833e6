//! Blueprints of AOS, written from its documentation.

use serde_json::json;

use super::support::Folder;

const BLUEPRINT: &str = r#"tosca_definitions_version: huaweicloud_tosca_version_1_0
inputs:
  user: {type: string, default: ann, constraints: {valid_values: [ann, bob]}}
  count: {type: integer, default: 2, constraints: [{in_range: [1, 3]}]}
  password: {type: string, invisible: true}
mappings:
  zones: {cn-hangzhou: {all: "a,b"}}
conditions:
  is_ann: {cond_eq: [{get_input: user}, ann]}
  is_bob: {cond_and: [{cond_not: is_ann}, {cond_or: [{cond_eq: [1, "1"]}, is_ann]}]}
node_templates:
  web:
    type: HuaweiCloud.ECS.CloudServer
    requirements: [{vpcId: {node: vpc}}]
    properties:
      instances: {get_input: count}
      vpcId: {get_reference: vpc}
      userData:
        base64_encode:
          replace:
            - |
              #!/bin/sh
              echo ${who} ${secret} ${zone} ${HOME}
            - who: {cond_if: [is_ann, Ann, Bob]}
              secret: {get_input: password}
              zone: {select: [1, {split: [",", {get_in_map: [zones, {get_input: HuaweiCloud.Region}, all]}]}]}
  extra: {type: HuaweiCloud.VPC.EIP, condition: is_bob}
  vpc: {type: HuaweiCloud.VPC.VPC}
outputs:
  first: {value: {concat: ["http://", {get_attribute: [web, publicIps, 0]}]}}
  hosts: {value: {get_list_length: {get_attribute: [web, refID]}}}
"#;

#[test]
fn a_blueprint_is_evaluated_and_its_user_data_runs() {
    let folder = Folder::of("").with("app.yaml", BLUEPRINT);
    let up = |more: &[&str]| folder.mock(&[&["up", "app.yaml", "--json"], more].concat());
    let result = up(&[]).exits(0).json();
    assert_eq!(result["Scripts"][1]["Output"], "Ann ****** b\n");
    assert_eq!(result["Outputs"], json!({"first": "http://198.18.0.10", "hosts": 2}));
    assert_eq!(result["Placeholders"], json!({"vpc": "HuaweiCloud.VPC.VPC"}));
    assert_eq!(
        up(&["-p", "user=bob"]).exits(0).json()["Placeholders"]["extra"],
        "HuaweiCloud.VPC.EIP"
    );
    up(&["-p", "user=eve"]).exits(2).says("valid_values");
    up(&["-p", "count=4"]).exits(2).says("in_range");
}

#[test]
fn its_faults_are_found_at_their_lines() {
    let with = |old, new| Folder::of("").with("app.yaml", BLUEPRINT.replace(old, new));
    assert!(
        with("echo ${who}", "if then ${who}")
            .findings(".")
            .contains(&"app.yaml:23 error syntax-error".into())
    );
    with("{node: vpc}", "{node: vcp}")
        .mock(&["up", "app.yaml"])
        .exits(2)
        .says("app.yaml:14:35: vcp is not declared");
    with("select: [1,", "select: [2,").mock(&["up", "app.yaml"]).exits(2).says("outside the list");
}
