//! The values of a configuration's names, each evaluated when it is first read.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use ros_model::{Inputs, Origin, Resolver};

use super::blocks::{argument_names, member};
use super::configuration::Configuration;
use super::memory::{Memory, Reads, Settled};
use super::module::{Declaration, Mode, Named};
use crate::address::{Address, Key, Scope};
use crate::hcl::ast::Expr;
use crate::hcl::eval::{Budget, Eval, World};
use crate::hcl::file::File;
use crate::hcl::problem::{Result, lacking, too_large, wrong};
use crate::hcl::value::{Shape, Value, deferred};
use crate::made_up::Owner;

pub(super) const MAX_COPIES: usize = 1000;

/// A configuration with a value for each of its variables.
pub(super) struct Bound {
    pub configuration: Arc<Configuration>,
    pub inputs: Inputs,
    pub variables: Vec<(Value, Origin)>,
    /// What is the same whichever resources exist.
    pub settled: Settled,
    /// What has gone through `sensitive()`, or into a sensitive variable of a module, as JSON.
    pub secrets: Mutex<BTreeSet<String>>,
}

impl Bound {
    fn note_secret(&self, value: &Value) {
        let json = value.to_json().map(|it| it.to_string());
        self.secrets.lock().extend(json);
    }
}

/// An attribute that is no argument, or that a provider computes though it is one.
pub(super) type Computed = fn(&Evaluator, &Arc<Address>, &str) -> Result<Value>;

pub(super) struct Evaluator<'a> {
    pub bound: &'a Bound,
    /// `None` before anything is created.
    pub stack: Option<&'a dyn Resolver>,
    computed: Computed,
    budget: Budget,
    pub memory: Memory<'a>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(
        bound: &'a Bound,
        stack: Option<&'a dyn Resolver>,
        computed: Computed,
    ) -> Self {
        Self {
            bound,
            stack,
            computed,
            budget: Budget::default(),
            memory: Memory::new(&bound.settled),
        }
    }

    fn configuration(&self) -> &'a Configuration {
        &self.bound.configuration
    }

    /// Evaluates in a module, or in one of its resources.
    pub(super) fn inside<T>(
        &self,
        scope: &Scope,
        owner: Option<&Arc<Address>>,
        work: impl FnOnce(Eval) -> T,
    ) -> T {
        work(Eval::new(&Frame { evaluator: self, scope, owner }))
    }

    pub(super) fn value_in(&self, owner: &Arc<Address>, expr: &Expr) -> Result<Value> {
        self.inside(&owner.scope, Some(owner), |eval| eval.value(expr))
    }

    fn named(&self, scope: &Scope, named: Named) -> Result<Value> {
        let module = self.configuration().module(scope.call);
        let value = |expr| self.inside(scope, None, |eval| eval.value(expr));
        match (named, &scope.caller) {
            (Named::Variable(index), None) => {
                let (value, origin) = &self.bound.variables[index];
                self.memory.note(&Reads {
                    is_guessed: *origin == Origin::Invented,
                    is_late: false,
                    variables: [index].into(),
                });
                Ok(value.clone())
            }
            _ => self.memory.remembered(scope.qualify(&format!("{named:?}")), || match named {
                Named::Local(index) => value(&module.locals[index].value),
                Named::Output(index) => {
                    module.outputs[index].get("value").map_or(Ok(Value::Null), value)
                }
                Named::Declaration(index) => self.copies(scope, index),
                Named::Variable(index) => {
                    let (name, variable) =
                        module.variables.get_index(index).expect("it was resolved");
                    let caller = scope.caller.as_ref().expect("it is not of the root");
                    let given = self.configuration().declaration(caller).body().get(name);
                    let value = given.map_or_else(
                        || Ok(variable.default.clone().unwrap_or_default()),
                        |it| self.value_in(caller, it),
                    )?;
                    if variable.is_secret {
                        self.bound.note_secret(&value);
                    }
                    let at = given.map_or(variable.at, |it| it.at);
                    variable
                        .accept(name, &value, &self.budget)
                        .map_err(|it| it.of(&format!("the variable {name}")).at(at))
                }
            }),
        }
    }

    pub(super) fn output(&self, scope: &Scope, index: usize) -> Result<Value> {
        self.named(scope, Named::Output(index))
    }

    /// Each copy of a declaration.
    pub(super) fn instances(&self, scope: &Scope, index: usize) -> Result<Vec<Arc<Address>>> {
        let all = match self.named(scope, Named::Declaration(index))? {
            Value::List(list) => list.items.clone(),
            Value::Map(map) => map.items.values().cloned().collect(),
            one => vec![one],
        };
        Ok(all
            .into_iter()
            .filter_map(|it| if let Value::Instance(it) = it { Some(it) } else { None })
            .collect())
    }

    /// What the name of a declaration stands for: one instance, a list or a map of them, or null.
    fn copies(&self, scope: &Scope, index: usize) -> Result<Value> {
        let declarations = &self.configuration().module(scope.call).declarations;
        let (name, declaration) = (&declarations.keys()[index], &declarations[index]);
        let instance = |key: Key| {
            let name = scope.qualify(&format!("{name}{key}"));
            Value::Instance(Arc::new(Address {
                scope: scope.clone(),
                declaration: index,
                key,
                name,
            }))
        };
        let limit = |count: usize| match count > MAX_COPIES {
            true => Err(too_large(format!("it makes more copies than the limit of {MAX_COPIES}"))),
            false => self.budget.spend(count),
        };
        let value = |expr| self.inside(scope, None, |eval| eval.value(expr));
        let body = declaration.body();
        match (body.get("count"), body.get("for_each"), body.find("lifecycle.enabled")) {
            (Some(_), Some(both), _) => {
                Err(wrong("count and for_each cannot both be given").at(both.at))
            }
            (Some(expr), ..) => {
                let list = || {
                    let count = usize::try_from(value(expr)?.to_integer()?)
                        .map_err(|_| wrong("it cannot be negative"))?;
                    limit(count)?;
                    Value::tuple((0..count).map(|nth| Ok(instance(Key::Index(nth)))))
                };
                list().map_err(|it| it.of("count").at(expr.at))
            }
            (_, Some(expr), _) => {
                let map = || {
                    let each = self.each(scope, index)?;
                    limit(each.entries()?.len())?;
                    Value::object(
                        each.entries()?
                            .keys()
                            .map(|key| Ok((key.clone(), instance(Key::Name(key.clone()))))),
                    )
                };
                map().map_err(|it| it.of("for_each").at(expr.at))
            }
            (.., Some(enabled)) if !value(&enabled.value)?.to_bool()? => Ok(Value::Null),
            _ => Ok(instance(Key::Only)),
        }
    }

    /// The value of a `for_each`, as a map.
    fn each(&self, scope: &Scope, index: usize) -> Result<Value> {
        let body = self.configuration().module(scope.call).declarations[index].body();
        let expr = body.get("for_each").expect("its copies have names");
        self.memory.remembered(scope.qualify(&format!("each {index}")), || {
            match self.inside(scope, None, |eval| eval.value(expr))? {
                Value::List(set) if set.shape == Shape::Set => {
                    Value::object(set.items.iter().map(|it| Ok((it.to_string()?, it.clone()))))
                }
                Value::List(_) => Err(wrong(
                    "a map or a set is needed, and this is a list; toset() makes a set of it",
                )),
                Value::MadeUp(..) => Err(lacking("only the cloud knows its keys")),
                other => other.entries().map(|_| other.clone()),
            }
        })
    }

    pub(super) fn owner(&self, address: &Address, finds: Vec<String>) -> Arc<Owner> {
        let r#type = &self.configuration().declaration(address).r#type;
        Owner::new(&self.bound.inputs, &address.name, r#type, finds)
    }

    /// What a resource is given under `name`: a value, a list of blocks, or null.
    pub(super) fn argument(&self, address: &Arc<Address>, name: &str) -> Result<Value> {
        let body = self.configuration().declaration(address).body();
        if !argument_names(body).any(|it| it == name) {
            return Ok(Value::Null);
        }
        let owner = self.owner(address, Vec::new());
        self.memory.remembered(format!("{} {name}", address.name), || {
            self.inside(&address.scope, Some(address), |eval| member(eval, body, name, &owner))
        })
    }

    fn attribute(&self, address: &Arc<Address>, name: &str) -> Result<Value> {
        let Some(call) = self.configuration().call_of(address) else {
            return (self.computed)(self, address, name);
        };
        let index = self.configuration().module(call).outputs.get_index_of(name);
        let index = index.ok_or_else(|| wrong(format!("the module has no output {name}")))?;
        self.output(&Scope { call, caller: Some(address.clone()) }, index)
    }

    fn attributes(&self, address: &Arc<Address>) -> Result<Value> {
        let Declaration { mode, block, .. } = self.configuration().declaration(address);
        let names = match (self.configuration().call_of(address), mode) {
            (Some(call), _) => {
                Vec::from_iter(self.configuration().module(call).outputs.keys().map(String::as_str))
            }
            (None, Mode::Module) => {
                return Err(lacking("the outputs of a module that is not local are not known"));
            }
            (None, _) => argument_names(&block.body).chain(["id"]).collect(),
        };
        Value::object(
            names
                .into_iter()
                .map(|name| Ok((name.to_owned(), deferred(self.attribute(address, name))?))),
        )
    }

    /// `value` with a map in place of each instance in it.
    pub(super) fn written_out(&self, value: &Value) -> Result<Value> {
        self.budget.spend(1)?;
        match value {
            Value::Instance(address) => self.written_out(&self.attributes(address)?),
            Value::List(it) => Value::tuple(it.items.iter().map(|it| self.written_out(it))),
            Value::Map(it) => Value::object(
                it.items.iter().map(|(key, it)| Ok((key.clone(), self.written_out(it)?))),
            ),
            other => Ok(other.clone()),
        }
    }
}

/// Where an expression stands.
struct Frame<'a> {
    evaluator: &'a Evaluator<'a>,
    scope: &'a Scope,
    owner: Option<&'a Arc<Address>>,
}

impl World for Frame<'_> {
    fn note_secret(&self, value: &Value) {
        self.evaluator.bound.note_secret(value);
    }

    fn budget(&self) -> &Budget {
        &self.evaluator.budget
    }

    fn has_guessed(&self) -> &Cell<bool> {
        &self.evaluator.memory.is_guessed
    }

    fn lookup(&self, words: &[&str]) -> Result<(Value, usize)> {
        let module = self.evaluator.configuration().module(self.scope.call);
        if let Some((named, length)) = module.resolve(words)? {
            return Ok((self.evaluator.named(self.scope, named)?, length));
        }
        let value = match (&words[..2], self.owner.map(|it| (it, &it.key))) {
            (["count", "index"], Some((_, Key::Index(nth)))) => Value::Number(*nth as f64),
            (["each", "key"], Some((_, Key::Name(key)))) => Value::text(key, 0),
            (["each", "value"], Some((owner, Key::Name(key)))) => {
                let each = self.evaluator.each(self.scope, owner.declaration)?;
                each.entries()?.get(key).map_or(Ok(Value::Null), Value::known)?
            }
            (["path", "module"], _) if !module.folder.is_empty() => Value::text(&module.folder, 0),
            (["path", "module" | "root" | "cwd"], _) => Value::text(".", 0),
            (["terraform" | "tofu", "workspace"], _) => Value::text("default", 0),
            (name, _) => return Err(wrong(format!("{} has no value here", name.join(".")))),
        };
        Ok((value, 2))
    }

    fn attribute(&self, instance: &Arc<Address>, name: &str) -> Result<Value> {
        self.evaluator.attribute(instance, name)
    }

    fn attributes(&self, instance: &Arc<Address>) -> Result<Value> {
        self.evaluator.attributes(instance)
    }

    fn file(&self, path: &str) -> Result<Option<&File>> {
        self.evaluator.configuration().file(path)
    }
}
