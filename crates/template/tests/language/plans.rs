use ros_template::{Blueprint, ErrorKind, Inputs, Spec, Template};
use serde_json::json;

use crate::{Placeholders, plan, plan_with};

fn spec(kind: &str, properties: &str) -> Result<Spec, ros_template::Error> {
    let plan =
        plan(&format!("Resources:\n  It:\n    Type: {kind}\n    Properties:\n      {properties}"))?;
    plan.spec("It", &Placeholders(&plan))
}

#[test]
fn count_expands_and_only_the_arms_taken_make_dependencies() {
    let plan = plan(
        "
Conditions:
  Never: !Equals [1, 2]
Resources:
  Off: {Type: T, Condition: Never, Properties: {A: !Ref Undefined}}
  Unused: {Type: T}
  Disk: {Type: T, Count: 2, Properties: {Nth: !Ref 'ALIYUN::Index', None: !Ref 'ALIYUN::NoValue'}}
  Web:
    Type: T
    DependsOn: Off
    Properties: {Disks: !If [Never, !Ref Unused, !Ref Disk]}",
    )
    .unwrap();
    let names: Vec<_> = plan.resources().iter().map(|resource| resource.name.as_str()).collect();
    assert_eq!(names, ["Unused", "Disk[0]", "Disk[1]", "Web"]);
    assert_eq!(plan.resources()[3].depends_on, ["Disk[0]", "Disk[1]"]);
    let properties = |name| json!(plan.properties(name, &Placeholders(&plan)).unwrap());
    assert_eq!(properties("Disk[1]"), json!({"Nth": 1}));
    let disks = ["Disk[0]", "Disk[1]"].map(|name| plan.placeholder(name, None));
    assert_ne!(disks[0], disks[1]);
    assert_eq!(properties("Web"), json!({"Disks": disks}));
}

#[test]
fn what_create_stack_refuses_has_its_code() {
    for (sections, kind) in [
        (
            "Resources: {A: {Type: T, DependsOn: B}, B: {Type: T, Properties: {P: !Ref A}}}",
            ErrorKind::CircularDependency,
        ),
        ("Conditions: {A: !Not B, B: !Not A}", ErrorKind::CircularDependency),
        (
            "Locals: {A: {Value: !Ref A}}\nOutputs: {O: {Value: !Ref A}}",
            ErrorKind::CircularDependency,
        ),
        ("Resources: {A: {Type: T, DependsOn: B}}", ErrorKind::InvalidTemplateReference),
        ("Resources: {A: {Type: T, Count: 301}}", ErrorKind::StackValidationFailed),
        (
            "Resources: {A: {Type: T}, B: {Type: T, Count: !Ref A}}",
            ErrorKind::StackValidationFailed,
        ),
        (
            "Resources: {A: {Type: 'ALIYUN::ROS::WaitCondition'}}\nOutputs: {O: {Value: !GetAtt A.WarningData}}",
            ErrorKind::InvalidTemplateAttribute,
        ),
        ("Transform: Aliyun::Terraform-v1.5", ErrorKind::NotSimulated),
    ] {
        assert_eq!(plan(sections).unwrap_err().kind, kind, "{sections}");
    }
}

#[test]
fn properties_are_typed_and_checked_at_their_line() {
    let wait = "ALIYUN::ROS::WaitCondition";
    let Ok(Spec::WaitCondition(condition)) = spec(wait, "{Handle: H, Timeout: '60', Count: 2.0}")
    else {
        panic!()
    };
    assert_eq!((condition.count, condition.timeout), (2, 60));
    let error = spec(wait, "Handle: H\n      Timeout: 43201").err().unwrap();
    assert_eq!(
        (error.position.unwrap().line, &*error.message),
        (7, "Timeout of It must be from 1 to 43200")
    );

    let Ok(Spec::Command(command)) =
        spec("ALIYUN::ECS::Command", "{Type: RunShellScript, CommandContent: bHM=}")
    else {
        panic!()
    };
    assert_eq!((&*command.content, command.timeout), ("ls", 60));

    let user_data =
        |bytes| spec("ALIYUN::ECS::Instance", &format!("UserData: {}", "x".repeat(bytes)));
    assert!(user_data(32 << 10).is_ok() && user_data((32 << 10) + 1).is_err());
}

#[test]
fn a_nested_template_is_left_for_its_own_stack_to_evaluate() {
    let properties = "Parameters: {Name: !Ref 'ALIYUN::Region'}
      TemplateBody:
        ROSTemplateFormatVersion: '2015-09-01'
        Parameters: {Name: {Type: String}}
        Resources: {Inner: {Type: T, Properties: {Name: !Ref Name}}}";
    let Ok(Spec::Stack(nested)) = spec("ALIYUN::ROS::Stack", properties) else { panic!() };
    let inner = Template::of(&*nested.template)
        .unwrap()
        .plan(&Inputs { parameters: nested.parameters, ..Inputs::default() })
        .unwrap();
    assert_eq!(inner.properties("Inner", &Placeholders(&inner)).unwrap()["Name"], "cn-hangzhou");
    assert_eq!(inner.resources()[0].position.line, 10);
}

#[test]
fn a_name_pattern_keeps_its_comma() {
    let properties = "{MaxAmount: 2, HostName: 'web-[1,3]', InstanceName: 'app-[0,2]'}";
    let Ok(Spec::Instances(group)) = spec("ALIYUN::ECS::InstanceGroup", properties) else {
        panic!("not read as instances");
    };
    assert_eq!(group.host_name.as_deref(), Some("web-[1,3]"));
    assert_eq!(group.instance_name.as_deref(), Some("app-[0,2]"));
}

#[test]
fn an_invented_value_of_the_wrong_form_refuses_nothing() {
    let read = |properties: &str, given: &[(&str, &str)]| {
        let sections = format!(
            "Parameters: {{Text: {{Type: String}}}}
Resources:
  It: {{Type: 'ALIYUN::ECS::Command', Properties: {{Type: RunShellScript, {properties}}}}}"
        );
        let plan = plan_with(&sections, given).unwrap();
        plan.spec("It", &Placeholders(&plan))
    };
    for properties in ["Timeout: !Ref Text", "CommandContent: !Join ['?', [!Ref Text, x]]"] {
        assert!(read(properties, &[]).is_ok(), "{properties}");
        assert!(read(properties, &[("Text", "a")]).is_err(), "{properties}");
    }
    assert!(read("CommandContent: !Sub 'echo $ ${Text}'", &[]).is_err());
}
