//! A configuration as the engine and the checker see any dialect.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use ros_model::bundle::Places;
use ros_model::{
    Binding, Blueprint, Document, Error, ErrorKind, Evaluated, Inputs, Invalid, Output, Remark,
    Resolver, Resource, Role, Severity, SizeLimit, Source, Spec, Text, Types,
};
use serde_json::{Map, Value as Json};

use super::configuration::{Configuration, Service};
use super::instance::Script;
use super::module::Mode;
use super::order::{self, Site};
use super::plan::Plan;
use super::variable::Variable;
use super::{forbidden, remarks};
use crate::address::Scope;
use crate::files::names::base;
use crate::hcl::eval::Budget;
use crate::hcl::problem::{Problem, Result};
use crate::hcl::types::Type;
use crate::hcl::value::Value;
use crate::made_up::{MadeUp, Owner};
use crate::providers::{Arguments, Providers};

struct Parsed {
    configuration: Arc<Configuration>,
    needs: OnceLock<Result<HashMap<Site, BTreeSet<Site>>>>,
}

pub(crate) fn document(configuration: Configuration, invent: super::Invent) -> Arc<dyn Document> {
    let configuration = Configuration { invent, ..configuration };
    Arc::new(Parsed { configuration: Arc::new(configuration), needs: OnceLock::new() })
}

impl Parsed {
    /// Those of the root that no .tfvars file gives a value.
    fn unset_variables(&self) -> impl Iterator<Item = (&String, &Variable)> {
        let is_set = |name: &str| self.configuration.values.iter().any(|it| it.name == name);
        self.configuration.modules[0].variables.iter().filter(move |(name, _)| !is_set(name))
    }

    fn plan(&self, inputs: &Inputs) -> Result<Plan, Error> {
        let configuration = &self.configuration;
        let needs =
            self.needs.get_or_init(|| order::of(configuration)).as_ref().map_err(|problem| {
                let error = problem.clone().into_error(&configuration.source);
                let is_of_a_name = error.kind == ErrorKind::StackValidationFailed;
                Error {
                    kind: if is_of_a_name {
                        ErrorKind::InvalidTemplateReference
                    } else {
                        error.kind
                    },
                    ..error
                }
            });
        Plan::new(configuration, needs?, inputs)
    }
}

impl Document for Parsed {
    fn bind(&self, inputs: &Inputs) -> Result<Box<dyn Blueprint>, Error> {
        match forbidden::remarks(&self.configuration)
            .into_iter()
            .find(|it| it.severity == Severity::Error)
        {
            Some(Remark { at, texts: [message, ..], .. }) => {
                Err(self.source().error(ErrorKind::StackValidationFailed, at, message))
            }
            None => Ok(Box::new(self.plan(inputs)?)),
        }
    }

    fn source(&self) -> &Source {
        &self.configuration.source
    }

    fn envelope(&self) -> Option<&dyn Document> {
        Some(self.configuration.envelope()?.document())
    }

    /// By the text alone, since the resource that renders it may have no copies.
    fn is_read_in_two_ways(&self, offset: usize) -> bool {
        let files = || self.configuration.texts();
        let Some((name, _)) =
            files().find(|(_, it)| (it.at(0)..it.at(it.text.len())).contains(&offset))
        else {
            return false;
        };
        let name = format!("{}\"", base(name));
        let calls = files().flat_map(|(_, file)| {
            file.text.match_indices(&name).filter_map(|(at, _)| file.text[..at].rsplit_once('('))
        });
        let calls = Vec::from_iter(calls.map(|(before, _)| before.ends_with("templatefile")));
        calls.contains(&true) && calls.contains(&false)
    }

    fn parameter_names(&self) -> Vec<String> {
        let described = self.envelope().into_iter().flat_map(Document::parameter_names);
        self.configuration.modules[0].variables.keys().cloned().chain(described).collect()
    }

    fn environment_variables(&self) -> Vec<(String, String)> {
        let configuration = &self.configuration;
        let is_run_here = matches!(configuration.service, Service::Folder);
        let names = self.unset_variables().filter(|_| is_run_here);
        names.map(|(name, _)| (name.clone(), format!("TF_VAR_{name}"))).collect()
    }

    fn choices(&self) -> Vec<(String, Vec<Json>)> {
        let is_a_switch = |it: &Variable| {
            matches!(it.r#type, Type::Bool) || matches!(it.default, Some(Value::Bool(_)))
        };
        let switches = self.unset_variables().filter(|(_, it)| is_a_switch(it));
        switches.map(|(name, _)| (name.clone(), vec![true.into(), false.into()])).collect()
    }

    fn output_names(&self) -> Vec<String> {
        self.configuration.modules[0].outputs.keys().cloned().collect()
    }

    fn resource_names(&self) -> Vec<String> {
        let all = self.configuration.modules[0].declarations.iter();
        all.filter(|(_, it)| it.mode != Mode::Data).map(|(name, _)| name.clone()).collect()
    }

    fn bind_leniently(&self, inputs: &Inputs) -> Result<Box<dyn Blueprint>, Error> {
        Ok(Box::new(self.plan(inputs)?))
    }
}

impl Plan {
    /// For the engine, which would give a line of the bundle.
    fn error(&self, problem: Problem) -> Error {
        let error = problem.into_error(self.source());
        let places = Places::of_source(self.source());
        match error.position.map(|it| places.locate(it)) {
            Some((Some(file), at)) => {
                Error::new(error.kind, format!("{error} ({file}, line {})", at.line))
            }
            _ => error,
        }
    }

    fn lowered(&self, resource: &str, stack: &dyn Resolver) -> Result<Evaluated> {
        let lowered = self.with_instance(resource, stack, |it| it.evaluated());
        lowered.unwrap_or_else(|| Ok(Evaluated { properties: Map::new(), spec: Spec::Other }))
    }

    fn reads(&self, resource: &str, key: &str, stack: &dyn Resolver) -> super::memory::Reads {
        let reads = self.with_instance(resource, stack, |it| {
            it.evaluator.memory.tracked(|| (it.holder_of(key) as &dyn Arguments).get(key)).1
        });
        reads.unwrap_or_default()
    }
}

impl Blueprint for Plan {
    fn images(&self) -> &[ros_model::OwnImage] {
        self.bound.configuration.envelope().map_or(&[], |it| it.document().images())
    }

    fn description(&self) -> String {
        self.bound.configuration.envelope().map(|it| it.description()).unwrap_or_default()
    }

    fn secrets(&self) -> Vec<serde_json::Value> {
        self.bound.secrets.lock().iter().flat_map(|json| serde_json::from_str(json)).collect()
    }

    fn parameters(&self) -> &[Binding] {
        &self.bindings
    }

    fn resources(&self) -> &[Resource] {
        &self.resources
    }

    fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    fn may_have_hosts(&self) -> bool {
        self.resources.iter().any(|it| Providers.kind(&it.r#type).has_hosts())
    }

    fn has_a_default_timeout(&self) -> bool {
        self.bound.configuration.envelope().is_some()
    }

    fn evaluate(&self, resource: &str, stack: &dyn Resolver) -> Result<Evaluated, Error> {
        let Evaluated { properties, mut spec } =
            self.lowered(resource, stack).map_err(|it| self.error(it))?;
        // The checker reads a script without them, and has a remark for them instead.
        if let Spec::Command(command) | Spec::RunCommand(command, _) = &mut spec
            && self.with_instance(resource, stack, |it| it.windows_line_end()).flatten().is_some()
        {
            command.content = command.content.replace('\n', "\r\n");
        }
        Ok(Evaluated { properties, spec })
    }

    fn output(&self, name: &str, stack: &dyn Resolver) -> Result<Json, Error> {
        let missing = || {
            Error::new(
                ErrorKind::InvalidTemplateAttribute,
                format!("the template has no output {name}"),
            )
        };
        let index = self.outputs.iter().position(|it| it.name == name).ok_or_else(missing)?;
        let evaluator = self.evaluator(stack);
        evaluator
            .memory
            .excused(|| {
                evaluator.written_out(&evaluator.output(&Scope::default(), index)?)?.to_json()
            })
            .map_err(|it| self.error(it))
    }

    fn placeholder(&self, resource: &str, attribute: Option<&str>) -> Json {
        let declaration = self.address(resource).map(|it| self.bound.configuration.declaration(it));
        let r#type = declaration.map_or("", |it| &it.r#type);
        let owner = Owner::new(&self.bound.inputs, resource, r#type, Vec::new());
        let made_up = MadeUp::attribute_of(owner, attribute.unwrap_or("id"));
        Value::made_up(made_up).to_json().unwrap_or_default()
    }

    fn types(&self) -> &'static dyn Types {
        &Providers
    }

    fn source(&self) -> &Source {
        &self.bound.configuration.source
    }

    fn read(&self, resource: &str, stack: &dyn Resolver) -> Result<(Spec, Vec<Invalid>), Error> {
        let lowered = self.lowered(resource, stack).map_err(|it| it.into_error(self.source()))?;
        Ok((lowered.spec, Vec::new()))
    }

    fn key(&self, resource: &str, role: Role) -> &'static str {
        match role {
            Role::Script => self.script_key(resource).map_or("", |it| it.key),
            Role::Timeout => "timeout",
            Role::Hosts => "instance_id",
            Role::Parameters => "parameters",
        }
    }

    fn place(&self, resource: &str, key: &str) -> Option<usize> {
        Some(self.bound.configuration.declaration(self.address(resource)?).body().find(key)?.at)
    }

    fn script(&self, resource: &str, stack: &dyn Resolver) -> Option<Text> {
        if let Ok(Script::Text(text)) = self.with_instance(resource, stack, |it| it.script())? {
            Some(text)
        } else {
            None
        }
    }

    fn script_limit(&self, resource: &str) -> SizeLimit {
        self.script_key(resource).map_or(SizeLimit::USER_DATA, |it| it.limit)
    }

    fn is_guessed(&self, resource: &str, key: &str, stack: &dyn Resolver) -> bool {
        self.reads(resource, key, stack).is_guessed
    }

    fn parameters_in(&self, resource: &str, key: &str, stack: &dyn Resolver) -> Vec<String> {
        self.reads(resource, key, stack)
            .variables
            .into_iter()
            .map(|index| self.bindings[index].name.clone())
            .collect()
    }

    fn allows(&self, parameter: &str, text: &str) -> bool {
        let configuration = &self.bound.configuration;
        let is_refused_by_ros =
            configuration.envelope().is_some_and(|it| it.refuses(parameter, text));
        let variable = configuration.modules[0].variables.get(parameter);
        !is_refused_by_ros
            && variable.is_some_and(|it| {
                it.accept(parameter, &Value::text(text, 0), &Budget::default()).is_ok()
            })
    }

    fn remarks(&self, stack: &dyn Resolver) -> Vec<Remark> {
        let each =
            self.resources.iter().filter_map(|it| self.with_instance(&it.name, stack, remarks::of));
        each.flatten().chain(forbidden::remarks(&self.bound.configuration)).collect()
    }
}
