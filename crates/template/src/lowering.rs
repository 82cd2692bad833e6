//! ROS as the checker and `fix` see any dialect.

use ros_model::{Error, Inputs, Kind, Resolver, Types};

use crate::lowered::{Lowered, Readable, Role, SizeLimit};
use crate::source::Source;
use crate::spec::{Invalid, Spec};
use crate::text::Text;
use crate::{Plan, Ros, Template};

impl Readable for Template {
    fn source(&self) -> &Source {
        Template::source(self)
    }

    fn envelope(&self) -> Option<&Template> {
        Some(self)
    }

    fn as_ros(&self) -> Option<&Template> {
        Some(self)
    }

    fn parameter_names(&self) -> Vec<String> {
        self.parameters().iter().map(|it| it.name.clone()).collect()
    }

    fn output_names(&self) -> Vec<String> {
        self.section("Outputs").map(|(name, _)| name.to_owned()).collect()
    }

    fn resource_names(&self) -> Vec<String> {
        self.section("Resources").map(|(name, _)| name.to_owned()).collect()
    }

    fn lower(&self, inputs: &Inputs) -> Result<Box<dyn Lowered>, Error> {
        Ok(Box::new(self.lenient_plan(inputs, &Default::default())?))
    }
}

impl Plan {
    fn property(&self, resource: &str, key: &str) -> Option<&crate::node::Node> {
        self.declaration(resource)?.get("Properties")?.get(key)
    }

    fn has_user_data(&self, resource: &str) -> bool {
        let kind = self.declaration(resource).map(|it| Ros.kind(crate::node::type_of(it)));
        !matches!(kind, Some(Kind::Command | Kind::Invocation))
    }

    /// As [`Lowered::is_guessed`], for any expression in `resource`.
    pub fn is_a_guess(
        &self,
        resource: &str,
        node: &crate::node::Node,
        stack: &dyn Resolver,
    ) -> bool {
        self.reads(resource, node).parameters.iter().any(|binding| binding.value.is_null())
            || self.is_made_up(resource, node, stack)
    }
}

impl Lowered for Plan {
    fn as_ros(&self) -> Option<&Plan> {
        Some(self)
    }

    fn types(&self) -> &'static dyn Types {
        &Ros
    }

    fn source(&self) -> &Source {
        self.template().source()
    }

    fn read(&self, resource: &str, stack: &dyn Resolver) -> Result<(Spec, Vec<Invalid>), Error> {
        self.read(resource, stack)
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
