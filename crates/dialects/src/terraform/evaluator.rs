//! The values of a configuration's names, each evaluated when it is first read.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use ros_model::{Inputs, Origin, Resolver};

use super::configuration::Configuration;
use super::module::{Declaration, META, Mode, Named, iterator_of, kind_of};
use crate::address::{Address, Key, Scope};
use crate::hcl::ast::{Block, Body, Expr};
use crate::hcl::eval::{Budget, Eval, World};
use crate::hcl::file::File;
use crate::hcl::problem::{Class, Problem, Result, lacking, too_large, wrong};
use crate::hcl::value::{Shape, Value, deferred};
use crate::made_up::{MadeUp, Owner};

pub(super) const MAX_COPIES: usize = 1000;

/// A configuration with a value for each of its variables.
pub(super) struct Bound {
    pub configuration: Arc<Configuration>,
    pub inputs: Inputs,
    pub variables: Vec<(Value, Origin)>,
    /// What is the same whichever resources exist.
    pub settled: Mutex<Memory>,
}

type Memory = HashMap<String, (Result<Value>, Reads)>;

/// What an evaluation has come across.
#[derive(Debug, Clone, Default)]
pub(super) struct Reads {
    /// A value that was made up.
    pub is_guessed: bool,
    /// A value that comes with a resource.
    pub is_late: bool,
    /// Those of the root module, by index.
    pub variables: BTreeSet<usize>,
}

/// An attribute that is no argument, or that a provider computes though it is one.
pub(super) type Computed = fn(&Evaluator, &Arc<Address>, &str) -> Result<Value>;

pub(super) struct Evaluator<'a> {
    pub bound: &'a Bound,
    /// `None` before anything is created.
    pub stack: Option<&'a dyn Resolver>,
    computed: Computed,
    budget: Budget,
    reads: RefCell<Reads>,
    memory: RefCell<Memory>,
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
            reads: RefCell::default(),
            memory: RefCell::default(),
        }
    }

    pub(super) fn note(&self, reads: &Reads) {
        let mut all = self.reads.borrow_mut();
        all.is_guessed |= reads.is_guessed;
        all.is_late |= reads.is_late;
        all.variables.extend(&reads.variables);
    }

    /// With what `work` alone has read.
    pub(super) fn tracked<T>(&self, work: impl FnOnce() -> T) -> (T, Reads) {
        let outer = self.reads.take();
        let result = work();
        let own = self.reads.replace(outer);
        self.note(&own);
        (result, own)
    }

    /// What goes wrong with made-up values may well be right with real ones.
    pub(super) fn excused<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        match self.tracked(work) {
            (Err(Problem { class: Class::Wrong, at, message }), Reads { is_guessed: true, .. }) => {
                Err(Problem { at, ..lacking(format!("with made-up values, {message}")) })
            }
            (result, _) => result,
        }
    }

    fn remembered(&self, name: String, work: impl FnOnce() -> Result<Value>) -> Result<Value> {
        let known = self
            .memory
            .borrow()
            .get(&name)
            .cloned()
            .or_else(|| self.bound.settled.lock().get(&name).cloned());
        if let Some((result, reads)) = known {
            self.note(&reads);
            return result;
        }
        let (result, reads) = self.tracked(work);
        // Whether a limit is met depends on who asks.
        let is_settled =
            !reads.is_late && !result.as_ref().is_err_and(|it| it.class == Class::TooLarge);
        match is_settled {
            true => self.bound.settled.lock().insert(name, (result.clone(), reads)),
            false => self.memory.borrow_mut().insert(name, (result.clone(), reads)),
        };
        result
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
                self.note(&Reads {
                    is_guessed: *origin == Origin::Invented,
                    is_late: false,
                    variables: [index].into(),
                });
                Ok(value.clone())
            }
            _ => self.remembered(scope.qualify(&format!("{named:?}")), || match named {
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
        let (name, declaration) = self
            .configuration()
            .module(scope.call)
            .declarations
            .get_index(index)
            .expect("it was resolved");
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
                    Value::list(Shape::Mixed, (0..count).map(|nth| Ok(instance(Key::Index(nth)))))
                };
                list().map_err(|it| it.of("count").at(expr.at))
            }
            (_, Some(expr), _) => {
                let map = || {
                    let each = self.each(scope, index, expr)?;
                    limit(each.entries()?.len())?;
                    Value::map(
                        Shape::Mixed,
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
    fn each(&self, scope: &Scope, index: usize, expr: &Expr) -> Result<Value> {
        self.remembered(scope.qualify(&format!("each {index}")), || {
            match self.inside(scope, None, |eval| eval.value(expr))? {
                Value::List(set) if set.shape == Shape::Set => Value::map(
                    Shape::Mixed,
                    set.items.iter().map(|it| Ok((it.to_string()?, it.clone()))),
                ),
                Value::List(_) => Err(wrong(
                    "a map or a set is needed, and this is a list; toset() makes a set of it",
                )),
                Value::MadeUp(..) => Err(lacking("only the cloud knows its keys")),
                other => other.entries().map(|_| other.clone()),
            }
        })
    }

    pub(super) fn owner(&self, address: &Address, finds: Vec<String>) -> Arc<Owner> {
        let (inputs, r#type) =
            (&self.bound.inputs, self.configuration().declaration(address).r#type.clone());
        Arc::new(Owner {
            seed: inputs.seed,
            region: inputs.region().into(),
            name: address.name.clone(),
            r#type,
            finds,
        })
    }

    /// What a resource is given under `name`: a value, a list of blocks, or null.
    pub(super) fn argument(&self, address: &Arc<Address>, name: &str) -> Result<Value> {
        let body = self.configuration().declaration(address).body();
        if !argument_names(body).any(|it| it == name) {
            return Ok(Value::Null);
        }
        let owner = self.owner(address, Vec::new());
        self.remembered(format!("{} {name}", address.name), || {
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
        Value::map(
            Shape::Mixed,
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
            Value::List(it) => {
                Value::list(Shape::Mixed, it.items.iter().map(|it| self.written_out(it)))
            }
            Value::Map(it) => Value::map(
                Shape::Mixed,
                it.items.iter().map(|(key, it)| Ok((key.clone(), self.written_out(it)?))),
            ),
            other => Ok(other.clone()),
        }
    }
}

/// A name may come more than once.
pub(super) fn argument_names(body: &Body) -> impl Iterator<Item = &str> {
    let names =
        body.attributes.iter().map(|it| it.name.as_str()).chain(body.blocks.iter().map(kind_of));
    names.filter(|name| !META.contains(name))
}

/// An attribute of `body`, or else its blocks of that kind.
fn member(eval: Eval, body: &Body, name: &str, owner: &Arc<Owner>) -> Result<Value> {
    if let Some(expr) = body.get(name) {
        return eval.value(expr);
    }
    // The provider may add attributes to a block.
    let record = |eval: Eval, body: &Body| {
        let names = BTreeSet::from_iter(argument_names(body)).into_iter();
        let known = Value::map(
            Shape::Mixed,
            names.map(|it| Ok((it.to_owned(), deferred(member(eval, body, it, owner))?))),
        )?;
        let Value::Map(known) = known else { unreachable!("it was made as a map") };
        Ok(Value::MadeUp(Arc::new(MadeUp::attribute_of(owner.clone(), name)), known))
    };
    let mut all = Vec::new();
    for block in body.blocks.iter().filter(|it| kind_of(it) == name) {
        match block {
            Block { may_be_a_map: true, .. } if argument_names(&block.body).next().is_none() => {
                return Value::map(Shape::Mixed, []);
            }
            Block { may_be_a_map: true, .. } => return record(eval, &block.body),
            _ if block.kind != "dynamic" => all.push(record(eval, &block.body)?),
            _ => {
                let parts = block.body.get("for_each").zip(block.body.blocks("content").next());
                let (each, content) = parts.ok_or_else(|| {
                    wrong("a dynamic block needs for_each and content").at(block.at)
                })?;
                for (key, value) in eval.pairs(&eval.value(each)?).map_err(|it| it.at(each.at))? {
                    let item = Value::map(
                        Shape::Mixed,
                        [Ok(("key".into(), key)), Ok(("value".into(), value))],
                    )?;
                    all.push(
                        eval.with(&[(iterator_of(block).to_owned(), item)].into(), |eval| {
                            record(eval, &content.body)
                        })?,
                    );
                }
            }
        }
    }
    Value::list(Shape::Mixed, all.into_iter().map(Ok))
}

/// Where an expression stands.
struct Frame<'a> {
    evaluator: &'a Evaluator<'a>,
    scope: &'a Scope,
    owner: Option<&'a Arc<Address>>,
}

impl World for Frame<'_> {
    fn budget(&self) -> &Budget {
        &self.evaluator.budget
    }

    fn lookup(&self, words: &[&str]) -> Result<(Value, usize)> {
        let configuration = self.evaluator.configuration();
        let module = configuration.module(self.scope.call);
        if let Some((named, length)) = module.resolve(words)? {
            return Ok((self.evaluator.named(self.scope, named)?, length));
        }
        let value = match (&words[..2], self.owner.map(|it| (it, &it.key))) {
            (["count", "index"], Some((_, Key::Index(nth)))) => Value::Number(*nth as f64),
            (["each", "key"], Some((_, Key::Name(key)))) => Value::text(key, 0),
            (["each", "value"], Some((owner, Key::Name(key)))) => {
                let expr = configuration
                    .declaration(owner)
                    .body()
                    .get("for_each")
                    .expect("its key is a name");
                self.evaluator
                    .each(self.scope, owner.declaration, expr)?
                    .entries()?
                    .get(key)
                    .map_or(Ok(Value::Null), Value::known)?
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
