//! Every official template plans with no parameter given, and evaluates on placeholders alone.

use std::fs;

use ros_template::{Blueprint, Error, Inputs, Plan, Resolver, Spec, Template};
use serde_json::{Value, json};

/// Placeholders, or for resources that are not simulated, one value whatever is asked.
struct Stack<'a>(&'a Plan, Option<Value>);

impl Resolver for Stack<'_> {
    fn reference(&self, resource: &str) -> Value {
        self.0.placeholder(resource, None)
    }

    fn attribute(&self, resource: &str, attribute: &str) -> Result<Value, String> {
        let kind = &self.0.resources().iter().find(|r| r.name == resource).unwrap().r#type;
        let simulated = kind.starts_with("ALIYUN::ECS::Instance") || kind.contains("WaitCondition");
        Ok(match &self.1 {
            _ if kind == "ALIYUN::ROS::WaitCondition" => json!("{}"),
            Some(value) if !simulated => value.clone(),
            _ => self.0.placeholder(resource, Some(attribute)),
        })
    }
}

fn evaluate(template: &Template, inputs: &Inputs) -> Result<(), Error> {
    let plan = template.plan(inputs)?;
    for wrong in [None, Some(json!("text")), Some(json!([["a"]])), Some(json!({"a": 1.5}))] {
        let stack = Stack(&plan, wrong);
        for resource in plan.resources() {
            plan.properties(&resource.name, &stack)?;
            if stack.1.is_none()
                && let Spec::Stack(nested) = plan.spec(&resource.name, &stack)?
            {
                evaluate(
                    Template::of(&*nested.template).unwrap(),
                    &Inputs { parameters: nested.parameters, ..inputs.clone() },
                )?;
            }
        }
        for output in plan.outputs() {
            plan.output(&output.name, &stack)?;
        }
    }
    Ok(())
}

#[test]
#[cfg_attr(not(has_templates), ignore = "ROS_TEMPLATES is not set")]
fn official_templates_evaluate() {
    let paths = Vec::from_iter(ros_e2e::corpus::official().map(|pinned| pinned.path()));
    let mut failures = Vec::new();
    for (seed, path) in (0..).zip(&paths) {
        let inputs = Inputs { invent: true, seed, ..Inputs::default() };
        let result = Template::parse(&fs::read(path).unwrap()).and_then(|t| evaluate(&t, &inputs));
        failures.extend(result.err().map(|e| format!("{} {:?}: {e}", path.display(), e.position)));
    }
    assert!(paths.len() > 100 && failures.is_empty(), "{}", failures.join("\n"));
}
