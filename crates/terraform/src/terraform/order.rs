//! Which resources each one waits for. As in Terraform, that follows from the text, whatever the values.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use super::configuration::Configuration;
use super::module::{Mode, Named, iterator_of};
use crate::hcl::ast::{Accessor, Attribute, Body, Expr, Form};
use crate::hcl::problem::{Result, too_large, wrong};

/// How long a chain of names that read each other may be.
const MAX_CHAIN: usize = 300;
/// Counted once for each call of their module.
const MAX_NAMES: usize = 20_000;

/// A declaration: its call, and its index there.
pub(super) type Site = (usize, usize);
type Sites = BTreeSet<Site>;

/// What each resource needs directly. Every name has been checked on the way.
pub(super) fn of(configuration: &Configuration) -> Result<HashMap<Site, Sites>> {
    let mut walk =
        Walk { configuration, known: HashMap::new(), path: Vec::new(), needs: HashMap::new() };
    for call in 0..configuration.calls.len() {
        let module = configuration.module(call);
        let all = (0..module.declarations.len()).map(Named::Declaration);
        let all = all.chain((0..module.locals.len()).map(Named::Local));
        let all = all.chain((0..module.variables.len()).map(Named::Variable));
        for named in all.chain((0..module.outputs.len()).map(Named::Output)) {
            walk.visit(call, named)?;
        }
    }
    Ok(walk.needs)
}

struct Walk<'a> {
    configuration: &'a Configuration,
    /// The resources that reading each name waits for.
    known: HashMap<(usize, Named), Sites>,
    path: Vec<(usize, Named)>,
    needs: HashMap<Site, Sites>,
}

impl<'a> Walk<'a> {
    fn visit(&mut self, call: usize, named: Named) -> Result<Sites> {
        if let Some(known) = self.known.get(&(call, named)) {
            return Ok(known.clone());
        }
        if let Some(start) = self.path.iter().position(|it| *it == (call, named)) {
            let cycle = self.path[start..].iter().chain([&self.path[start]]);
            let names = cycle.map(|&(call, it)| self.name(call, it)).join(" -> ");
            return Err(wrong(format!("these depend on each other: {names}")));
        }
        if self.path.len() >= MAX_CHAIN || self.known.len() >= MAX_NAMES {
            return Err(too_large(format!(
                "it is over the limit of {MAX_NAMES} names, or of {MAX_CHAIN} in a chain"
            )));
        }
        self.path.push((call, named));
        let sites = self.read_by(call, named)?;
        self.path.pop();
        self.known.insert((call, named), sites.clone());
        Ok(sites)
    }

    fn name(&self, call: usize, named: Named) -> String {
        let module = self.configuration.module(call);
        match named {
            Named::Variable(index) => format!("var.{}", module.variables.keys()[index]),
            Named::Local(index) => format!("local.{}", module.locals.keys()[index]),
            Named::Output(index) => format!("output.{}", module.outputs.keys()[index]),
            Named::Declaration(index) => module.declarations.keys()[index].clone(),
        }
    }

    fn read_by(&mut self, call: usize, named: Named) -> Result<Sites> {
        let (configuration, module) = (self.configuration, self.configuration.module(call));
        let caller = configuration.calls[call].caller;
        match named {
            Named::Local(index) => {
                self.expr(call, &module.locals[index].value, &mut Vec::new(), false)
            }
            Named::Output(index) => self.body(call, &module.outputs[index], &mut Vec::new()),
            Named::Variable(index) => {
                let Some((outer, declaration)) = caller else { return Ok(Sites::new()) };
                let (block, name) = (
                    &configuration.module(outer).declarations[declaration].block,
                    &module.variables.keys()[index],
                );
                match block.body.get(name) {
                    Some(given) => self.expr(outer, given, &mut Vec::new(), false),
                    None if module.variables[index].default.is_some() => Ok(Sites::new()),
                    None => {
                        Err(wrong(format!("this module needs a value for its variable {name}"))
                            .at(block.at))
                    }
                }
            }
            Named::Declaration(index) => {
                let declaration = &module.declarations[index];
                let mut sites = caller
                    .map(|(outer, it)| self.visit(outer, Named::Declaration(it)))
                    .transpose()?
                    .unwrap_or_default();
                if let Some(&inner) = configuration.calls[call].inner.get(&index) {
                    sites.extend(self.call(call, declaration.body(), inner)?);
                    return Ok(sites);
                }
                sites.extend(self.body(call, declaration.body(), &mut Vec::new())?);
                if declaration.mode == Mode::Data {
                    return Ok(sites);
                }
                self.needs.insert((call, index), sites);
                Ok([(call, index)].into())
            }
        }
    }

    /// What all of a local module waits for. Its other arguments hold up only what reads them.
    fn call(&mut self, call: usize, body: &'a Body, inner: usize) -> Result<Sites> {
        let (mut sites, variables) = (Sites::new(), &self.configuration.module(inner).variables);
        for argument in &body.attributes {
            match argument.name.as_str() {
                "count" | "for_each" | "depends_on" => {
                    sites.extend(self.argument(call, argument, &mut Vec::new())?);
                }
                "source" | "providers" | "version" => {}
                name if variables.contains_key(name) => {}
                name => {
                    let hint =
                        ros_model::spelling::suggestion(name, variables.keys().map(String::as_str));
                    return Err(
                        wrong(format!("the module has no variable {name}{hint}")).at(argument.at)
                    );
                }
            }
        }
        Ok(sites)
    }

    fn body(&mut self, call: usize, body: &'a Body, bound: &mut Vec<&'a str>) -> Result<Sites> {
        // These hold bare words, which are no references.
        const WORDS: [&str; 7] = [
            "provider",
            "providers",
            "iterator",
            "ignore_changes",
            "replace_triggered_by",
            "when",
            "on_failure",
        ];
        let mut sites = Sites::new();
        for attribute in body.attributes.iter().filter(|it| !WORDS.contains(&it.name.as_str())) {
            sites.extend(self.argument(call, attribute, bound)?);
        }
        for block in &body.blocks {
            bound.push(if block.kind == "dynamic" { iterator_of(block) } else { "self" });
            sites.extend(self.body(call, &block.body, bound)?);
            bound.pop();
        }
        Ok(sites)
    }

    fn argument(
        &mut self,
        call: usize,
        it: &'a Attribute,
        bound: &mut Vec<&'a str>,
    ) -> Result<Sites> {
        self.expr(call, &it.value, bound, it.name == "depends_on")
    }

    /// With `is_whole`, a module stands for all that is in it, and not for its outputs.
    fn expr(
        &mut self,
        call: usize,
        expr: &'a Expr,
        bound: &mut Vec<&'a str>,
        is_whole: bool,
    ) -> Result<Sites> {
        let (mut references, mut sites) = (Vec::new(), Sites::new());
        expr.references(bound, &mut |it| references.push(it));
        for reference in references {
            sites.extend(
                self.reference(call, reference, is_whole).map_err(|it| it.at(reference.at))?,
            );
        }
        Ok(sites)
    }

    fn reference(&mut self, call: usize, reference: &Expr, is_whole: bool) -> Result<Sites> {
        let Some((named, _)) = self.configuration.module(call).resolve(&reference.words())? else {
            return Ok(Sites::new());
        };
        let mut sites = self.visit(call, named)?;
        let Named::Declaration(index) = named else { return Ok(sites) };
        let Some(&inner) = self.configuration.calls[call].inner.get(&index) else {
            return Ok(sites);
        };
        if is_whole {
            return self.all_in(inner);
        }
        let steps = if let Form::Path(_, steps) = &reference.form { &steps[1..] } else { &[] };
        let read = steps
            .iter()
            .find_map(|it| if let Accessor::Attribute(name) = it { Some(name) } else { None });
        let outputs = &self.configuration.module(inner).outputs;
        for output in
            read.and_then(|it| outputs.get_index_of(it)).map_or(0..outputs.len(), |it| it..it + 1)
        {
            sites.extend(self.visit(inner, Named::Output(output))?);
        }
        Ok(sites)
    }

    fn all_in(&mut self, call: usize) -> Result<Sites> {
        let mut sites = Sites::new();
        for index in 0..self.configuration.module(call).declarations.len() {
            sites.extend(self.visit(call, Named::Declaration(index))?);
            if let Some(&inner) = self.configuration.calls[call].inner.get(&index) {
                sites.extend(self.all_in(inner)?);
            }
        }
        Ok(sites)
    }
}
