//! The template language, through the public interface.

mod documents;
mod functions;
mod parameters;
mod plans;

use ros_template::{Blueprint, Error, Inputs, Plan, Resolver, Template};
use serde_json::Value;

/// A stack in which every resource is a placeholder.
struct Placeholders<'a>(&'a Plan);

impl Resolver for Placeholders<'_> {
    fn reference(&self, resource: &str) -> Value {
        self.0.placeholder(resource, None)
    }

    fn attribute(&self, resource: &str, attribute: &str) -> Result<Value, String> {
        Ok(self.0.placeholder(resource, Some(attribute)))
    }
}

/// A template whose line 2 is the first of `sections`.
fn template(sections: &str) -> Result<Template, Error> {
    Template::parse(format!("ROSTemplateFormatVersion: 2015-09-01\n{sections}").as_bytes())
}

fn plan_with(sections: &str, given: &[(&str, &str)]) -> Result<Plan, Error> {
    let parameters = given.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    template(sections)?.plan(&Inputs { parameters, invent: true, ..Inputs::default() })
}

fn plan(sections: &str) -> Result<Plan, Error> {
    plan_with(sections, &[])
}

/// The value of one line of YAML, as an output beside `sections`.
fn evaluate(sections: &str, expression: &str) -> Result<Value, Error> {
    let plan = plan(&format!("{sections}\nOutputs:\n  It:\n    Value: {expression}\n"))?;
    plan.output("It", &Placeholders(&plan))
}
