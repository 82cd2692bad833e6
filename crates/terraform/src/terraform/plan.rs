//! A configuration with its variables bound: the resources to create, and their values on demand.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use itertools::Itertools;
use ros_model::{Binding, Error, Inputs, Kind, Output, Resolver, Resource, Types};

use super::configuration::Configuration;
use super::evaluator::{Bound, Evaluator, MAX_COPIES};
use super::inputs;
use super::instance::{self, Instance};
use super::module::Mode;
use super::order::Site;
use crate::address::{Address, Scope};
use crate::hcl::problem::{Class, Result, too_large};
use crate::made_up::MadeUp;
use crate::providers::{self, Arguments, Providers};

pub(super) struct Plan {
    pub bound: Bound,
    pub bindings: Vec<Binding>,
    pub resources: Vec<Resource>,
    pub outputs: Vec<Output>,
    /// Of each resource, apart from provisioners.
    addresses: HashMap<String, Arc<Address>>,
    /// The resources that another can have as its link, by their made-up ids.
    by_id: HashMap<String, Arc<Address>>,
}

impl Plan {
    /// `needs` is the order of the configuration's resources.
    pub(super) fn new(
        configuration: &Arc<Configuration>,
        needs: &HashMap<Site, BTreeSet<Site>>,
        inputs: &Inputs,
    ) -> Result<Self, Error> {
        let (bindings, values): (Vec<_>, Vec<_>) =
            inputs::bind(configuration, inputs)?.into_iter().unzip();
        let variables = values.into_iter().zip(bindings.iter().map(|it| it.origin)).collect();
        let bound = Bound {
            configuration: configuration.clone(),
            inputs: inputs.clone(),
            variables,
            settled: Default::default(),
            secrets: Default::default(),
        };
        let (evaluator, mut all) = (Evaluator::new(&bound, None, instance::attribute), Vec::new());
        expand(&evaluator, &Scope::default(), &mut all, &mut 0)
            .map_err(|it| it.into_error(&configuration.source))?;
        let id = |it: &Arc<Address>| {
            (MadeUp::attribute_of(evaluator.owner(it, Vec::new()), "id").scalar(), it.clone())
        };
        let by_id = all.iter().map(id).collect();
        let output = |(name, body): (&String, &crate::hcl::ast::Body)| Output {
            name: name.clone(),
            description: body.literal("description").unwrap_or_default().into(),
            no_echo: body.get("sensitive").is_some_and(|it| {
                evaluator.inside(&Scope::default(), None, |eval| eval.value(it)?.to_bool())
                    == Ok(true)
            }),
        };
        let outputs = configuration.modules[0].outputs.iter().map(output).collect();
        let resources = resources(configuration, needs, &all);
        let addresses = all.into_iter().map(|it| (it.name.clone(), it)).collect();
        Ok(Self { bound, bindings, resources, outputs, addresses, by_id })
    }

    pub(super) fn evaluator<'a>(&'a self, stack: &'a dyn Resolver) -> Evaluator<'a> {
        Evaluator::new(&self.bound, Some(stack), instance::attribute)
    }

    pub(super) fn address(&self, resource: &str) -> Option<&Arc<Address>> {
        self.addresses.get(resource)
    }

    pub(super) fn script_key(&self, resource: &str) -> Option<&'static providers::ScriptKey> {
        let declaration = self.bound.configuration.declaration(self.address(resource)?);
        providers::find(&declaration.r#type)?.script.as_ref()
    }

    /// Shows `look` a resource. `None` for a provisioner.
    pub(super) fn with_instance<T>(
        &self,
        resource: &str,
        stack: &dyn Resolver,
        look: impl FnOnce(&Instance) -> T,
    ) -> Option<T> {
        let evaluator = &self.evaluator(stack);
        let mut instance = Instance { evaluator, address: self.address(resource)?, link: None };
        let id =
            instance.r#type().and_then(|it| (&instance as &dyn Arguments).text(it.link?).ok()?);
        instance.link = id
            .and_then(|id| self.by_id.get(&id))
            .map(|address| Box::new(Instance { evaluator, address, link: None }));
        Some(look(&instance))
    }
}

/// Adds the copies of each resource in `scope`, and in the modules that it calls.
fn expand(
    evaluator: &Evaluator,
    scope: &Scope,
    all: &mut Vec<Arc<Address>>,
    modules: &mut usize,
) -> Result<()> {
    let configuration = &evaluator.bound.configuration;
    for (index, declaration) in configuration.module(scope.call).declarations.values().enumerate() {
        let is_a_placeholder =
            declaration.mode != Mode::Module && Providers.kind(&declaration.r#type) == Kind::Other;
        let copies = match evaluator.memory.excused(|| evaluator.instances(scope, index)) {
            // Whatever reads it meets the same problem.
            Err(problem) if problem.class == Class::Lacking && is_a_placeholder => continue,
            copies => copies?,
        };
        for address in copies {
            match configuration.call_of(&address) {
                Some(call) => {
                    *modules += 1;
                    expand(evaluator, &Scope { call, caller: Some(address) }, all, modules)?;
                }
                None if declaration.mode == Mode::Data => {}
                None => {
                    // All are tried on one budget here, so that together they cannot take long later.
                    let tried = Instance { evaluator, address: &address, link: None }.properties();
                    tried.err().filter(|it| it.class == Class::TooLarge).map_or(Ok(()), Err)?;
                    all.push(address);
                }
            }
            if all.len().max(*modules) > MAX_COPIES {
                return Err(too_large(format!(
                    "there are more resources or modules than the limit of {MAX_COPIES}"
                ))
                .at(declaration.block.at));
            }
        }
    }
    Ok(())
}

/// A resource's provisioners follow it as one more, of which nothing is run.
fn resources(
    configuration: &Configuration,
    needs: &HashMap<Site, BTreeSet<Site>>,
    all: &[Arc<Address>],
) -> Vec<Resource> {
    let site = |it: &Address| (it.scope.call, it.declaration);
    let provisioner = |it: &Address| {
        configuration
            .declaration(it)
            .has_a_provisioner()
            .then(|| format!("{}.provisioner", it.name))
    };
    let names = all.iter().flat_map(|it| {
        [it.name.clone()].into_iter().chain(provisioner(it)).map(|name| (site(it), name))
    });
    let names = names.into_group_map();
    let mut resources = Vec::new();
    for address in all {
        let (mut depends_on, mut seen) = (Vec::new(), BTreeSet::new());
        let mut queue = Vec::from_iter(needs[&site(address)].iter().rev());
        while let Some(needed) = queue.pop() {
            match names.get(needed) {
                _ if !seen.insert(needed) => {}
                Some(copies) => depends_on.extend(copies.iter().cloned()),
                // One with no copies still keeps the order.
                None => queue.extend(&needs[needed]),
            }
        }
        let declaration = configuration.declaration(address);
        let position = configuration.source.position(declaration.block.at);
        resources.push(Resource {
            name: address.name.clone(),
            r#type: declaration.r#type.clone(),
            position,
            depends_on,
        });
        resources.extend(provisioner(address).map(|name| Resource {
            name,
            r#type: providers::PROVISIONER.into(),
            position,
            depends_on: vec![address.name.clone()],
        }));
    }
    resources
}
