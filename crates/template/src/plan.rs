//! A template with its parameters bound: the resources to create, and their values on demand.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use ros_model::{Blueprint, Inputs, Output, Resolver, Resource, Spec, Text};
use serde_json::{Map, Value};

use crate::Template;
use crate::error::{Error, ErrorKind, Result};
use crate::eval::Evaluator;
use crate::node::{self, Node, type_of};
use crate::prepare::Mode;
use crate::resource_types;
use crate::scan::{Scan, Use};
use crate::scope::{self, Scope};
use crate::value::Val;

/// What creating a stack from a template comes to. Clones share it.
#[derive(Debug, Clone)]
pub struct Plan(pub(crate) Arc<Inner>);

#[derive(Debug)]
pub(crate) struct Inner {
    pub scope: Scope,
    /// Those whose Condition holds, with Count expanded, in the template's order.
    pub resources: Vec<Resource>,
    /// By resource, in the same order.
    pub uses: IndexMap<String, Vec<Use>>,
    /// Those whose Condition holds.
    pub outputs: Vec<Output>,
}

impl Template {
    /// Settles all that needs no resource to exist, and refuses what CreateStack would.
    pub fn plan(&self, inputs: &Inputs) -> Result<Plan> {
        Plan::new(self, inputs, Mode::Strict)
    }
}

impl Plan {
    pub(crate) fn new(template: &Template, inputs: &Inputs, mode: Mode) -> Result<Self> {
        let scope = Scope::new(template, inputs, mode)?;
        let lenient = scope.lenient;
        let finish = |scan: Scan| match scan.errors.into_iter().next() {
            Some(error) if !lenient => Err(error),
            _ => Ok(scan.uses),
        };
        let (mut resources, mut all_uses, mut outputs) = (Vec::new(), IndexMap::new(), Vec::new());
        for (declared, entry) in template.section("Resources") {
            for (copy, name) in scope.expand(declared, None).into_iter().enumerate() {
                let mut scan =
                    Scan::new(template, Some(&scope), (name != declared).then_some(copy));
                scan.resource(&entry.value);
                let uses = finish(scan)?;
                let needed = uses.iter().flat_map(|used| scope.expand(&used.resource, used.index));
                resources.push(Resource {
                    name: name.clone(),
                    r#type: type_of(&entry.value).into(),
                    position: template.source().position(entry.at),
                    depends_on: needed.collect::<IndexSet<_>>().into_iter().collect(),
                });
                all_uses.insert(name, uses);
            }
        }
        for (name, entry) in template.section("Outputs") {
            if scope.is_enabled(&entry.value)? {
                let mut scan = Scan::new(template, Some(&scope), None);
                scan.output(&entry.value);
                finish(scan)?;
                let (description, no_echo) =
                    (node::prose(&entry.value, "Description"), node::flag(&entry.value, "NoEcho"));
                outputs.push(Output { name: name.into(), description, no_echo });
            }
        }
        let plan = Self(Arc::new(Inner { scope, resources, uses: all_uses, outputs }));
        match plan.cycle().filter(|_| !lenient) {
            None => Ok(plan),
            Some(cycle) => {
                let names: Vec<_> = cycle.iter().map(|resource| resource.name.as_str()).collect();
                let message = format!("resources depend on each other: {}", names.join(" -> "));
                let position = Some(cycle[0].position);
                Err(Error { kind: ErrorKind::CircularDependency, message, position })
            }
        }
    }

    /// A resource's properties, without those that are `ALIYUN::NoValue`.
    pub fn properties(&self, resource: &str, stack: &dyn Resolver) -> Result<Map<String, Value>> {
        let (declaration, evaluator) = self.evaluator(resource, stack)?;
        let Some(properties) = declaration.get("Properties") else { return Ok(Map::new()) };
        let value = match resource_types::inline_body(declaration) {
            None => evaluator.eval(properties)?.to_json(),
            Some(body) => {
                let mut map = Map::new();
                for (key, entry) in properties.entries() {
                    if key == "TemplateBody" {
                        map.insert(key.into(), body.to_json());
                    } else if let value = evaluator.eval(&entry.value)?
                        && value.is_present()
                    {
                        map.insert(key.into(), value.to_json());
                    }
                }
                map.into()
            }
        };
        match value {
            Value::Object(map) => Ok(map),
            _ => {
                let why = format!("the Properties of {resource} must be a map");
                Err(self.template().error(ErrorKind::InvalidSchema, properties.at, why))
            }
        }
    }

    /// A resource's properties, typed and validated.
    pub fn spec(&self, resource: &str, stack: &dyn Resolver) -> Result<Spec> {
        let (spec, errors) = self.read(resource, stack)?;
        errors.into_iter().next().map_or(Ok(spec), |invalid| Err(invalid.error))
    }

    /// A property that is text, traced to the source.
    #[doc(hidden)]
    pub fn text(&self, resource: &str, property: &str, stack: &dyn Resolver) -> Option<Text> {
        let (declaration, evaluator) = self.evaluator(resource, stack).ok()?;
        match evaluator.eval(declaration.get("Properties")?.get(property)?).ok()? {
            Val::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Whether the value of `node` rests on one that is made up: an invented parameter, a data
    /// source, or what a resource that is not simulated gives.
    #[doc(hidden)]
    pub fn is_made_up(&self, owner: &str, node: &Node, stack: &dyn Resolver) -> bool {
        let evaluator = Evaluator::new(&self.0.scope, Some(stack)).for_copy(self.copy_index(owner));
        // What it read before a failure counts too.
        let _ = evaluator.eval(node);
        evaluator.has_read_a_guess()
    }

    #[doc(hidden)]
    pub fn template(&self) -> &Template {
        &self.0.scope.template
    }

    /// What the template says of a resource of the plan.
    #[doc(hidden)]
    pub fn declaration(&self, resource: &str) -> Option<&Node> {
        self.template().declared("Resources", scope::resource(self.template(), resource)?.0)
    }

    fn evaluator<'a>(
        &'a self,
        resource: &str,
        stack: &'a dyn Resolver,
    ) -> Result<(&'a Node, Evaluator<'a>)> {
        let declaration = self.declaration(resource).ok_or_else(|| missing(resource))?;
        let evaluator = Evaluator::new(&self.0.scope, Some(stack));
        Ok((declaration, evaluator.for_copy(self.copy_index(resource))))
    }

    /// `1` for `A[1]`.
    pub(crate) fn copy_index(&self, resource: &str) -> Option<usize> {
        scope::resource(self.template(), resource)?.1
    }

    /// Resources of which each depends on the next, the last being the first again.
    #[doc(hidden)]
    pub fn cycle(&self) -> Option<Vec<&Resource>> {
        let by_name = HashMap::<_, _>::from_iter(self.0.resources.iter().map(|it| (&it.name, it)));
        // A depth-first search. A resource is cleared once all that it depends on is.
        let (mut cleared, mut path) = (HashSet::new(), Vec::<&Resource>::new());
        let mut starts = self.0.resources.iter().map(|it| &it.name);
        loop {
            let next = match path.last() {
                Some(last) => last.depends_on.iter().find(|it| !cleared.contains(it)),
                None => starts.find(|it| !cleared.contains(it)),
            };
            let Some(name) = next else {
                cleared.insert(&path.pop()?.name);
                continue;
            };
            let start = path.iter().position(|it| it.name == *name);
            path.push(by_name[name]);
            if let Some(start) = start {
                return Some(path.split_off(start));
            }
        }
    }
}

pub(crate) fn missing(name: &str) -> Error {
    Error::new(ErrorKind::InvalidTemplateReference, format!("the template does not define {name}"))
}
