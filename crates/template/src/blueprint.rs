//! A ROS template as the model's [`Document`], and its plan as a [`Blueprint`].

use std::any::Any;

use ros_model::{
    Binding, Blueprint, Document, Error, Evaluated, Inputs, Invalid, Kind, Output, OwnImage,
    Resolver, Resource, Role, SizeLimit, Source, Spec, Text, Types,
};
use serde_json::Value;

use crate::eval::{self, Evaluator};
use crate::node::{Functions, Node, type_of};
use crate::plan::missing;
use crate::spec::Fields;
use crate::{Plan, Ros, Template, resource_types};

impl Template {
    /// `document`, if it is written in ROS's own language.
    pub fn of(document: &dyn Document) -> Option<&Self> {
        (document as &dyn Any).downcast_ref()
    }

    /// The ROS template that `document` is, or that it lies in.
    pub fn around(document: &dyn Document) -> Option<&Self> {
        Self::of(document.envelope().unwrap_or(document))
    }
}

impl Document for Template {
    fn images(&self) -> &[OwnImage] {
        &self.shipped().images
    }

    fn has_parameter(&self, name: &str) -> bool {
        match self.transformed() {
            Some(other) => other.is_ok_and(|it| it.has_parameter(name)),
            None => self.parameters().iter().any(|it| it.name == name),
        }
    }

    fn bind(&self, inputs: &Inputs) -> Result<Box<dyn Blueprint>, Error> {
        match self.transformed() {
            Some(other) => other?.bind(inputs),
            None => Ok(Box::new(self.plan(inputs)?)),
        }
    }

    fn source(&self) -> &Source {
        Template::source(self)
    }

    fn parameter_names(&self) -> Vec<String> {
        self.parameters().iter().map(|it| it.name.clone()).collect()
    }

    /// Those that conditions test, secrets aside.
    fn choices(&self) -> Vec<(String, Vec<Value>)> {
        let tested = crate::bind::referred_to(self, "Conditions");
        let shown = self.parameters().iter().filter(|parameter| !parameter.no_echo);
        let tested = shown.filter(|parameter| tested.contains(parameter.name.as_str()));
        tested
            .map(|it| (it.name.clone(), crate::bind::alternatives(self, it, "Conditions")))
            .collect()
    }

    fn output_names(&self) -> Vec<String> {
        self.section("Outputs").map(|(name, _)| name.to_owned()).collect()
    }

    fn resource_names(&self) -> Vec<String> {
        self.section("Resources").map(|(name, _)| name.to_owned()).collect()
    }

    fn bind_leniently(&self, inputs: &Inputs) -> Result<Box<dyn Blueprint>, Error> {
        Ok(Box::new(self.lenient_plan(inputs, &Default::default())?))
    }
}

impl Plan {
    /// `blueprint`, if it is that of a template in ROS's own language.
    pub fn of(blueprint: &dyn Blueprint) -> Option<&Self> {
        (blueprint as &dyn Any).downcast_ref()
    }

    fn property(&self, resource: &str, key: &str) -> Option<&Node> {
        self.declaration(resource)?.get("Properties")?.get(key)
    }

    fn has_user_data(&self, resource: &str) -> bool {
        let kind = self.declaration(resource).map(|it| Ros.kind(type_of(it)));
        !matches!(kind, Some(Kind::Command | Kind::Invocation))
    }

    /// As [`Blueprint::is_guessed`], for any expression in `resource`.
    pub fn is_a_guess(&self, resource: &str, node: &Node, stack: &dyn Resolver) -> bool {
        self.reads(resource, node).parameters.iter().any(|binding| binding.value.is_null())
            || self.is_made_up(resource, node, stack)
    }
}

impl Blueprint for Plan {
    fn images(&self) -> &[OwnImage] {
        &self.template().shipped().images
    }

    fn description(&self) -> String {
        self.template().description()
    }

    fn parameters(&self) -> &[Binding] {
        &self.0.scope.bindings
    }

    fn resources(&self) -> &[Resource] {
        &self.0.resources
    }

    fn outputs(&self) -> &[Output] {
        &self.0.outputs
    }

    fn may_have_hosts(&self) -> bool {
        let mut found = false;
        for resource in self.resources().iter().filter_map(|it| self.declaration(&it.name)) {
            resource.walk(&mut |node| {
                // A nested template that is text, or computed, is read only once its turn has come.
                let body = node.get("Properties").and_then(|it| it.get("TemplateBody"));
                let is_unread = body.is_some()
                    && resource_types::inline_body(node)
                        .is_none_or(|it| it.get("Transform").is_some());
                let kind = Ros.kind(type_of(node));
                found |= kind.has_hosts() || kind == Kind::Stack && is_unread;
            });
        }
        found
    }

    fn evaluate(&self, resource: &str, stack: &dyn Resolver) -> Result<Evaluated, Error> {
        let properties = self.properties(resource, stack)?;
        let mut spec = self.spec(resource, stack)?;
        if let Spec::Assertion(assertion) = &mut spec {
            assertion.is_guessed =
                self.declaration(resource).is_some_and(|it| self.is_made_up(resource, it, stack));
        }
        Ok(Evaluated { properties, spec })
    }

    fn output(&self, name: &str, stack: &dyn Resolver) -> Result<Value, Error> {
        let declaration = self.template().declared("Outputs", name);
        let entry =
            declaration.and_then(|node| node.entry("Value")).ok_or_else(|| missing(name))?;
        Ok(Evaluator::new(&self.0.scope, Some(stack)).eval(&entry.value)?.to_json())
    }

    fn placeholder(&self, resource: &str, attribute: Option<&str>) -> Value {
        let scope = &self.0.scope;
        match (self.declaration(resource), attribute) {
            (Some(declaration), _) => eval::placeholder(scope, resource, declaration, attribute),
            (None, Some(attribute)) => scope.plausible(resource, "").attribute(attribute),
            (None, None) => scope.plausible(resource, "").reference(),
        }
    }

    fn types(&self) -> &'static dyn Types {
        &Ros
    }

    fn source(&self) -> &Source {
        self.template().source()
    }

    fn read(&self, resource: &str, stack: &dyn Resolver) -> Result<(Spec, Vec<Invalid>), Error> {
        let values = self.properties(resource, stack)?;
        let declaration = self.declaration(resource).ok_or_else(|| missing(resource))?;
        let is_made_up = |key| {
            let node = declaration.get("Properties").and_then(|node| node.get(key));
            node.is_some_and(|node| node.call().is_some() && self.is_made_up(resource, node, stack))
                && !self.text(resource, key, stack).is_some_and(|text| text.is_literal(0))
        };
        let fields = Fields {
            template: self.template(),
            resource,
            declaration,
            values: &values,
            is_made_up: &is_made_up,
            invalid: Vec::new().into(),
        };
        Ok((fields.spec()?, fields.invalid.into_inner()))
    }

    fn key(&self, resource: &str, role: Role) -> &'static str {
        match role {
            Role::Script if self.has_user_data(resource) => "UserData",
            Role::Script => "CommandContent",
            Role::Timeout => "Timeout",
            Role::Hosts => "InstanceIds",
            Role::Parameters => "Parameters",
        }
    }

    fn place(&self, resource: &str, key: &str) -> Option<usize> {
        Some(self.declaration(resource)?.get("Properties")?.entry(key)?.at)
    }

    fn script(&self, resource: &str, stack: &dyn Resolver) -> Option<Text> {
        self.text(resource, self.key(resource, Role::Script), stack)
    }

    fn script_limit(&self, resource: &str) -> SizeLimit {
        if self.has_user_data(resource) { SizeLimit::USER_DATA } else { SizeLimit::COMMAND }
    }

    fn is_guessed(&self, resource: &str, key: &str, stack: &dyn Resolver) -> bool {
        self.property(resource, key).is_some_and(|node| self.is_a_guess(resource, node, stack))
    }

    fn parameters_in(&self, resource: &str, key: &str, _: &dyn Resolver) -> Vec<String> {
        let reads = self.property(resource, key).map(|node| self.reads(resource, node));
        reads.iter().flat_map(|reads| &reads.parameters).map(|it| it.name.clone()).collect()
    }

    fn allows(&self, parameter: &str, text: &str) -> bool {
        self.template().parameters().iter().any(|it| it.name == parameter && it.allows(text))
    }
}
