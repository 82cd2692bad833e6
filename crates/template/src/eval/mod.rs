//! Evaluates a node: names and conditions here, the other functions in the modules below.

mod calculate;
mod collections;
mod functions;
mod guess;
mod jq;
mod strings;

use std::cell::Cell;

use ros_model::Text;
use serde_json::Value;

use self::functions::{Arguments, Fault};
pub(crate) use self::guess::placeholder;
pub(crate) use self::strings::sub_parts;
use crate::convert;
use crate::error::{Error, ErrorKind, Result};
use crate::node::{Functions, Kind, Node, type_of};
use crate::scope::{self, Copies, Meaning, Scope};
use crate::value::Val;
use crate::{Origin, Resolver, resource_types};

/// For all the values made on the way to one resource's properties, or to one output.
const MAX_WORK_BYTES: usize = 32 << 20;
/// Above what a document can nest, so reached only through conditions or locals.
const MAX_DEPTH: usize = 128;

pub(crate) struct Evaluator<'a> {
    scope: &'a Scope,
    /// `None` while no resource exists.
    stack: Option<&'a dyn Resolver>,
    index: Option<usize>,
    data_sources: bool,
    depth: Cell<usize>,
    work: Cell<usize>,
    /// How many made-up values have been read. A function that read one is forgiven its failure.
    guesses: Cell<usize>,
    /// Whether a NoEcho value has been read, after which no error may quote a value.
    secret: Cell<bool>,
}

/// Splits `Resource.Attribute`, where the attribute may be `Outputs.Name`.
pub fn split_attribute(text: &str) -> Option<(&str, &str)> {
    let dot = text.find(".Outputs.").or_else(|| text.rfind('.'))?;
    Some((&text[..dot], &text[dot + 1..]))
}

impl<'a> Evaluator<'a> {
    pub(crate) fn new(scope: &'a Scope, stack: Option<&'a dyn Resolver>) -> Self {
        let (depth, work, guesses, secret) = Default::default();
        Self { scope, stack, index: None, data_sources: true, depth, work, guesses, secret }
    }

    pub(crate) fn for_copy(self, index: Option<usize>) -> Self {
        Self { index, ..self }
    }

    pub(crate) fn has_read_a_secret(&self) -> bool {
        self.secret.get()
    }

    pub(crate) fn has_read_a_guess(&self) -> bool {
        self.guesses.get() > 0
    }

    /// For evaluating a data source's own properties, which must not lead back to it.
    pub(crate) fn without_data_sources(self) -> Self {
        Self { data_sources: false, ..self }
    }

    fn error(&self, kind: ErrorKind, at: usize, message: impl Into<String>) -> Error {
        self.scope.template.error(kind, at, message)
    }

    fn guessed(&self) {
        self.guesses.set(self.guesses.get() + 1);
    }

    /// Accounts for `bytes` before they are allocated.
    fn spend(&self, bytes: usize, at: usize) -> Result<()> {
        self.work.set(self.work.get().saturating_add(bytes));
        if self.work.get() > MAX_WORK_BYTES {
            let message = format!("functions make more than the limit of {MAX_WORK_BYTES} bytes");
            return Err(self.error(ErrorKind::InvalidSchema, at, message));
        }
        Ok(())
    }

    fn deeper<T>(&self, at: usize, step: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.depth.get() >= MAX_DEPTH {
            let message = "conditions or locals are defined by each other, or nest too deep";
            return Err(self.error(ErrorKind::CircularDependency, at, message));
        }
        self.depth.set(self.depth.get() + 1);
        let result = step();
        self.depth.set(self.depth.get() - 1);
        result
    }

    pub(crate) fn eval(&self, node: &Node) -> Result<Val> {
        self.deeper(node.at, || {
            self.spend(16 + node.as_str().map_or(0, str::len), node.at)?;
            if let Some((name, argument)) = node.call() {
                let value = self.call(name, argument, node.at)?;
                return self.spend(value.weight(), node.at).map(|()| value);
            }
            Ok(match &node.kind {
                Kind::Text(scalar) => Val::Text(Text::literal(scalar)),
                Kind::List(items) => Val::List(self.eval_all(items)?),
                Kind::Map(map) => {
                    let entries =
                        map.iter().map(|(key, e)| Ok((key.clone(), self.eval(&e.value)?)));
                    Val::Map(entries.collect::<Result<_>>()?)
                }
                _ => Val::from_json(&node.to_json(), node.at),
            })
        })
    }

    fn eval_all(&self, nodes: &[Node]) -> Result<Vec<Val>> {
        nodes.iter().map(|node| self.eval(node)).collect()
    }

    fn call(&self, name: &str, argument: &Node, at: usize) -> Result<Val> {
        let usage = || {
            let message = format!("{name} takes {}", crate::function_names::usage(name));
            self.error(ErrorKind::StackValidationFailed, at, message)
        };
        let text = |node| self.eval(node)?.as_str().map(str::to_owned).ok_or_else(usage);
        match (name, argument.items()) {
            ("Ref", _) => self.reference(&text(argument)?, at),
            ("Fn::GetAtt", [both]) => {
                let both = text(both)?;
                let (resource, attribute) = split_attribute(&both).ok_or_else(usage)?;
                self.attribute(resource, attribute, at)
            }
            ("Fn::GetAtt", [name, attribute]) => {
                self.attribute(&text(name)?, &text(attribute)?, at)
            }
            ("Fn::If", [test, yes, no]) => self.eval(if self.truth(test)? { yes } else { no }),
            ("Fn::Not", [operand]) => Ok(Val::Bool(!self.truth(operand)?)),
            ("Fn::And" | "Fn::Or", operands @ [_, ..]) => {
                let decisive = name == "Fn::Or";
                for operand in operands {
                    if self.truth(operand)? == decisive {
                        return Ok(Val::Bool(decisive));
                    }
                }
                Ok(Val::Bool(!decisive))
            }
            ("Fn::GetAtt" | "Fn::If" | "Fn::Not" | "Fn::And" | "Fn::Or", _) => Err(usage()),
            _ => {
                let before = self.guesses.get();
                let value = self.eval(argument)?;
                let guessed = self.guesses.get() > before;
                let arguments = Arguments { evaluator: self, value: &value, at };
                let mut result = arguments.apply(name);
                if guessed && let Some(guess) = arguments.guess(name, &result) {
                    result = Ok(guess);
                }
                result.map_err(|fault| {
                    let why = match fault {
                        Fault::Error(error) => return error,
                        Fault::Usage => return usage(),
                        Fault::Quoting(_) if self.secret.get() => {
                            "failed; the cause is withheld, as it may show a NoEcho value".into()
                        }
                        Fault::Plain(why) | Fault::Quoting(why) => why,
                    };
                    self.error(ErrorKind::StackValidationFailed, at, format!("{name} {why}"))
                })
            }
        }
    }

    /// An operand of a condition: the name of another, or a function.
    pub(crate) fn truth(&self, node: &Node) -> Result<bool> {
        if let Some(name) = node.get("Condition").unwrap_or(node).as_str() {
            return self.condition(name, node.at);
        }
        let value = self.eval(node)?;
        convert::boolean(&value.to_json()).or(value.is_null().then_some(false)).ok_or_else(|| {
            let message = format!("a condition must be true or false, not {}", value.kind());
            self.error(ErrorKind::StackValidationFailed, node.at, message)
        })
    }

    pub(crate) fn condition(&self, name: &str, at: usize) -> Result<bool> {
        let definition = self.scope.template.declared("Conditions", name);
        let (Some(definition), Some(known)) = (definition, self.scope.conditions.get(name)) else {
            return self.undefined(&format!("the condition {name}"), at).map(|_| true);
        };
        if let Some(&holds) = known.get() {
            return Ok(holds);
        }
        let holds = self.deeper(at, || self.truth(definition))?;
        Ok(*known.get_or_init(|| holds))
    }

    fn undefined(&self, name: &str, at: usize) -> Result<Val> {
        if self.scope.lenient {
            self.guessed();
            return Ok(Val::text("undefined", at));
        }
        // Only a computed name gets this far, and it may have been computed from a secret.
        let name = if self.secret.get() { "a name" } else { name };
        Err(self.error(ErrorKind::InvalidTemplateReference, at, format!("{name} is not defined")))
    }

    fn reference(&self, name: &str, at: usize) -> Result<Val> {
        match scope::meaning(&self.scope.template, name) {
            Some(Meaning::Pseudo) => self.pseudo(name, at),
            Some(Meaning::Parameter(index)) => {
                let binding = &self.scope.bindings[index];
                self.secret.set(self.secret.get() || binding.no_echo);
                if binding.origin == Origin::Invented {
                    self.guessed();
                }
                Ok(Val::from_json(&binding.value, at))
            }
            Some(Meaning::Local(local)) => match local.entry("Value") {
                Some(entry) => self.eval(&entry.value),
                None => self.data_source(name, local, None, at),
            },
            Some(Meaning::Resource(declared, index)) => self.resource(declared, index, None, at),
            None => self.undefined(name, at),
        }
    }

    fn attribute(&self, name: &str, attribute: &str, at: usize) -> Result<Val> {
        let template = &self.scope.template;
        match (scope::resource(template, name), template.declared("Locals", name)) {
            (Some((declared, index)), _) => self.resource(declared, index, Some(attribute), at),
            (None, Some(local)) => self.data_source(name, local, Some(attribute), at),
            (None, None) => self.undefined(name, at),
        }
    }

    fn pseudo(&self, name: &str, at: usize) -> Result<Val> {
        let inputs = &self.scope.inputs;
        let made_up = |what| Val::text(self.scope.plausible("", "").scalar(what), at);
        Ok(match (name, self.index) {
            ("ALIYUN::StackName", _) => Val::text(&inputs.stack_name, at),
            ("ALIYUN::StackId", _) => Val::text(&inputs.stack_id, at),
            ("ALIYUN::Region", _) => {
                // The checker is told no region, so a mapping that lacks this one is not at fault.
                if self.scope.lenient {
                    self.guessed();
                }
                Val::text(inputs.region(), at)
            }
            ("ALIYUN::AccountId" | "ALIYUN::TenantId", _) => made_up("AccountId"),
            ("ALIYUN::ResourceGroupId", _) => made_up("ResourceGroupId"),
            ("ALIYUN::Index", Some(index)) => Val::Number(index.into()),
            ("ALIYUN::Index", None) => return self.undefined(name, at),
            _ => Val::Absent,
        })
    }

    fn data_source(
        &self,
        name: &str,
        local: &Node,
        attribute: Option<&str>,
        at: usize,
    ) -> Result<Val> {
        if !self.data_sources {
            return self.undefined(name, at);
        }
        self.guessed();
        Ok(Val::from_json(&placeholder(self.scope, name, local, attribute), at))
    }

    fn resource(
        &self,
        declared: &str,
        index: Option<usize>,
        read: Option<&str>,
        at: usize,
    ) -> Result<Val> {
        let Some(stack) = self.stack else {
            let message =
                format!("the resource {declared} cannot be read here: it does not exist yet");
            return Err(self.error(ErrorKind::StackValidationFailed, at, message));
        };
        let kind = self.scope.template.declared("Resources", declared).map_or("", type_of);
        let names = self.scope.expand(declared, index);
        // What ROS makes of a disabled resource is not known, so that null is a guess too.
        if names.is_empty() || !resource_types::has_known_shape(kind, read) {
            self.guessed();
        }
        let one = |name: &String| -> Result<Value> {
            let Some(attribute) = read else { return Ok(stack.reference(name)) };
            let refuse = |why| self.error(ErrorKind::InvalidTemplateAttribute, at, why);
            stack.attribute(name, attribute).map_err(refuse)
        };
        let value = match (self.scope.copies.get(declared), index) {
            (Some(Copies::Counted(_)), None) => names.iter().map(one).collect::<Result<_>>()?,
            _ => names.first().map(one).transpose()?.unwrap_or_default(),
        };
        Ok(Val::from_json(&value, at))
    }
}
