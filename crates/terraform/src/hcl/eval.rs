//! Evaluates expressions. What a name or a path of a file stands for is up to a [`World`].

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use ros_model::Text;

use super::ast::{Accessor, Comprehension, Expr, Form, Loop, Part};
use super::file::File;
use super::functions::{self, Call};
use super::problem::{Class, Result, lacking, too_large, wrong};
use super::value::{Entries, Shape, Value, check_weight, deferred};
use super::{native, operators};
use crate::address::Address;

const MAX_STEPS: usize = 5_000_000;
/// Of expressions, counted through the locals and the resources that they read.
const MAX_DEPTH: usize = 200;

pub(crate) trait World {
    fn budget(&self) -> &Budget;
    /// Whether the evaluation has read a value that was made up.
    fn has_guessed(&self) -> &Cell<bool>;
    /// The value of the name that `words` start with, and how many of them that name has.
    fn lookup(&self, words: &[&str]) -> Result<(Value, usize)>;
    fn attribute(&self, instance: &Arc<Address>, name: &str) -> Result<Value>;
    /// All that is known of an instance, as a map.
    fn attributes(&self, instance: &Arc<Address>) -> Result<Value>;
    /// `None` if there is surely no such file.
    fn file(&self, path: &str) -> Result<Option<&File>>;
    fn note_secret(&self, _value: &Value) {}
}

/// How much work has been done, so that no expression can take long or overflow the stack.
#[derive(Default)]
pub(crate) struct Budget {
    steps: Cell<usize>,
    depth: Cell<usize>,
}

impl Budget {
    pub(crate) fn spend(&self, steps: usize) -> Result<()> {
        self.steps.set(self.steps.get().saturating_add(steps));
        match self.steps.get() > MAX_STEPS {
            true => Err(too_large(format!(
                "evaluating it takes more than the limit of {MAX_STEPS} steps"
            ))),
            false => Ok(()),
        }
    }

    fn deeper<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.spend(1)?;
        if self.depth.get() >= MAX_DEPTH {
            return Err(too_large(format!(
                "expressions and what they read nest deeper than the limit of {MAX_DEPTH}"
            )));
        }
        self.depth.set(self.depth.get() + 1);
        let result = work();
        self.depth.set(self.depth.get() - 1);
        result
    }
}

/// A world, and the names that loops add to it.
#[derive(Clone, Copy)]
pub(crate) struct Eval<'a> {
    world: &'a dyn World,
    names: Option<&'a Names<'a>>,
    /// In a template file, only the names that it was given exist.
    is_closed: bool,
}

struct Names<'a> {
    own: &'a Entries,
    outer: Option<&'a Names<'a>>,
}

impl<'a> Eval<'a> {
    pub(crate) fn new(world: &'a dyn World) -> Self {
        Self { world, names: None, is_closed: false }
    }

    pub(crate) fn with<T>(self, own: &Entries, work: impl FnOnce(Eval) -> T) -> T {
        work(Eval { names: Some(&Names { own, outer: self.names }), ..self })
    }

    pub(crate) fn value(self, expr: &Expr) -> Result<Value> {
        self.world.budget().deeper(|| self.form(expr)).map_err(|problem| problem.at(expr.at))
    }

    /// The value of a template that may read `names`, and nothing else.
    pub(crate) fn render(self, file: &File, names: &Entries) -> Result<Value> {
        self.world.budget().spend(file.text.len() / 4)?;
        let template = native::template(file)?;
        Self { names: None, is_closed: true, ..self }.with(names, |inside| inside.value(&template))
    }

    /// Evaluates parts that do not rest on each other. If one fails, what the others have guessed does not excuse it.
    fn apart<T, U>(self, parts: &[T], mut each: impl FnMut(&T) -> Result<U>) -> Result<Vec<U>> {
        let guessed = self.world.has_guessed();
        let (before, mut any) = (guessed.get(), guessed.get());
        let one = |part| {
            guessed.set(before);
            each(part).inspect(|_| any |= guessed.get())
        };
        parts.iter().map(one).collect::<Result<_>>().inspect(|_| guessed.set(any))
    }

    fn form(self, expr: &Expr) -> Result<Value> {
        match &expr.form {
            Form::Null => Ok(Value::Null),
            Form::Bool(it) => Ok(Value::Bool(*it)),
            Form::Number(it) => operators::finite(*it),
            Form::Template(parts) => self.template(parts),
            Form::Tuple(items) => self.tuple(items),
            Form::Object(entries) => self.object(entries),
            Form::Name(_) | Form::Declared(_) => self.path(expr, expr, &[]),
            Form::Path(root, steps) => self.path(expr, root, steps),
            Form::Call { name, arguments, expands_last } => {
                self.call(name, arguments, *expands_last, expr.at)
            }
            Form::Not(inner) => Ok(Value::Bool(!self.value(inner)?.to_bool()?)),
            Form::Negate(inner) => Ok(Value::Number(-self.value(inner)?.to_number()?)),
            Form::Binary(operator, both) => self.binary(*operator, both),
            Form::If(all) => self.choose(all),
            Form::For(it) => self.comprehension(it),
        }
    }

    fn binary(self, operator: super::ast::Operator, [left, right]: &[Expr; 2]) -> Result<Value> {
        let left = self.value(left);
        self.world.budget().spend(left.as_ref().map_or(0, |it| it.weight() / 64))?;
        operators::apply(operator, left, || self.value(right))
    }

    fn tuple(self, items: &[Expr]) -> Result<Value> {
        Value::tuple(self.apart(items, |it| deferred(self.value(it)))?.into_iter().map(Ok))
    }

    fn object(self, entries: &[(Expr, Expr)]) -> Result<Value> {
        let entry = |(key, value): &(Expr, Expr)| {
            Ok((self.value(key)?.to_string()?, deferred(self.value(value))?))
        };
        Value::object(self.apart(entries, entry)?.into_iter().map(Ok))
    }

    fn choose(self, [condition, yes, no]: &[Expr; 3]) -> Result<Value> {
        let holds = self.value(condition)?.to_bool().map_err(|it| it.at(condition.at))?;
        let (taken, other) = if holds { (yes, no) } else { (no, yes) };
        let value = self.value(taken)?;
        // Both arms get one type, so the other can make a string of this one.
        let is_converted = matches!(value, Value::Number(_) | Value::Bool(_))
            && (matches!(&other.form, Form::Template(parts) if !matches!(parts[..], [Part::Value(_)]))
                || matches!(self.value(other), Ok(Value::Text(_))));
        if is_converted { value.to_text().map(Value::Text) } else { Ok(value) }
    }

    fn template(self, parts: &[Part]) -> Result<Value> {
        match parts {
            [Part::Value(only)] => self.value(only),
            [Part::Literal(only)] => Ok(Value::Text(only.clone())),
            _ => {
                let mut text = Text::default();
                self.write(parts, &mut text).map(|()| text.into())
            }
        }
    }

    fn write(self, parts: &[Part], text: &mut Text) -> Result<()> {
        let written = self.apart(parts, |part| {
            let before = text.as_str().len();
            match part {
                Part::Literal(literal) => text.push(literal),
                Part::Value(expr) => {
                    let value = self.value(expr)?.to_text().map_err(|it| it.at(expr.at))?;
                    text.push_instead(&value, &Text::computed("", expr.at), 0);
                }
                Part::If(condition, yes, no) => {
                    self.write(if self.value(condition)?.to_bool()? { yes } else { no }, text)?
                }
                Part::For(head, body) => self.repeat(head, |inside| inside.write(body, text))?,
            }
            check_weight(text.as_str().len())?;
            self.world.budget().spend((text.as_str().len() - before) / 64)
        });
        written.map(drop)
    }

    /// The key and the value of each item of a collection.
    pub(crate) fn pairs(self, collection: &Value) -> Result<Vec<(Value, Value)>> {
        let collection = match collection {
            Value::Instance(it) => self.world.attributes(it)?,
            Value::MadeUp(..) => collection
                .shaped()
                .ok()
                .filter(|it| !matches!(it, Value::Text(_)))
                .unwrap_or(collection.clone()),
            other => other.known()?,
        };
        let pairs: Vec<_> = match &collection {
            Value::Map(map) => {
                map.items.iter().map(|(key, it)| (Value::text(key, 0), it.clone())).collect()
            }
            Value::List(set) if set.shape == Shape::Set => {
                set.items.iter().map(|it| (it.clone(), it.clone())).collect()
            }
            list => {
                let items = list.items().map_err(|_| list.mistyped("a list, a set or a map"))?;
                (0..).map(|index| Value::Number(f64::from(index))).zip(items.into_owned()).collect()
            }
        };
        self.world.budget().spend(pairs.len()).map(|()| pairs)
    }

    fn repeat(self, head: &Loop, mut body: impl FnMut(Eval) -> Result<()>) -> Result<()> {
        let collection = self.value(&head.collection)?;
        for (key, value) in self.pairs(&collection).map_err(|it| it.at(head.collection.at))? {
            let mut names = Entries::from_iter(head.key.clone().zip(Some(key)));
            names.insert(head.value.clone(), value);
            self.with(&names, &mut body)?;
        }
        Ok(())
    }

    fn comprehension(self, it: &Comprehension) -> Result<Value> {
        let (mut items, mut groups, mut weight) = (Vec::new(), BTreeMap::<_, Vec<_>>::new(), 0);
        if let Some(condition) = &it.condition {
            // It is tried once with no item, so a fault in it shows even where there is none.
            let unknown = |name: &str| (name.to_owned(), Value::Unknown(Arc::new(lacking(""))));
            let tried = self.with(&it.head.names().map(unknown).collect(), |inside| {
                inside.value(condition)?.to_bool()
            });
            tried.err().filter(|it| !it.is_an_unknown()).map_or(Ok(()), Err)?;
        }
        self.repeat(&it.head, |inside| {
            if !it.condition.as_ref().map_or(Ok(true), |it| inside.value(it)?.to_bool())? {
                return Ok(());
            }
            let value = deferred(inside.value(&it.value))?;
            weight += value.weight();
            match &it.key {
                Some(key) => {
                    groups.entry(inside.value(key)?.to_string()?).or_default().push(Ok(value))
                }
                None => items.push(Ok(value)),
            }
            check_weight(weight)
        })?;
        if it.key.is_none() {
            return Value::tuple(items);
        }
        Value::object(groups.into_iter().map(|(key, mut values)| match values.len() {
            _ if it.groups => Ok((key, Value::tuple(values)?)),
            1 => Ok((key, values.remove(0)?)),
            _ => Err(wrong("two items have the same key; `...` after the value would group them")),
        }))
    }

    fn path(self, whole: &Expr, root: &Expr, steps: &[Accessor]) -> Result<Value> {
        let Form::Name(name) = &root.form else {
            let start = match &root.form {
                Form::Declared(name) => self.world.lookup(&[name])?.0,
                _ => self.value(root)?,
            };
            return self.follow(start, steps);
        };
        let mut scopes = std::iter::successors(self.names, |it| it.outer);
        let (start, words) = match scopes.find_map(|it| it.own.get(name)) {
            Some(value) => (value.known()?, 1),
            None if self.is_closed => {
                return Err(wrong(format!("the template was given no variable {name}")));
            }
            None => self.world.lookup(&whole.words())?,
        };
        self.follow(start, &steps[words - 1..])
    }

    fn follow(self, mut value: Value, steps: &[Accessor]) -> Result<Value> {
        for (index, step) in steps.iter().enumerate() {
            value = match step {
                Accessor::Attribute(name) => self.attribute(&value, name)?,
                Accessor::Index(key) => self.index(&value, &self.value(key)?)?,
                Accessor::Nth(nth) => self.index(&value, &Value::Number(*nth as f64))?,
                Accessor::Splat | Accessor::AttributeSplat => {
                    let rest = &steps[index + 1..];
                    let is_applied = |it: &&Accessor| {
                        matches!(step, Accessor::Splat)
                            || matches!(it, Accessor::Attribute(_) | Accessor::Nth(_))
                    };
                    let (each, after) = rest.split_at(rest.iter().take_while(is_applied).count());
                    return self
                        .world
                        .budget()
                        .deeper(|| self.follow(self.splat(&value, each)?, after));
                }
            };
        }
        Ok(value)
    }

    fn splat(self, value: &Value, steps: &[Accessor]) -> Result<Value> {
        let (items, shape) = match value {
            Value::Null => (Vec::new(), Shape::Mixed),
            Value::List(it) if it.shape == Shape::Mixed => (it.items.clone(), Shape::Mixed),
            Value::List(_) | Value::MadeUp(..) => (value.items()?.into_owned(), Shape::Uniform),
            one => (vec![one.clone()], Shape::Mixed),
        };
        self.world.budget().spend(items.len())?;
        Value::list(
            shape,
            items.iter().map(|it| deferred(it.known().and_then(|it| self.follow(it, steps)))),
        )
    }

    pub(crate) fn attribute(self, value: &Value, name: &str) -> Result<Value> {
        match value {
            Value::Instance(instance) => self.world.attribute(instance, name),
            Value::MadeUp(what, known) => known
                .items
                .get(name)
                .map_or_else(|| Ok(Value::made_up(what.attribute(name))), Value::known),
            _ => {
                value.entries()?.get(name).ok_or_else(|| wrong("the map has no such key"))?.known()
            }
        }
    }

    fn index(self, value: &Value, key: &Value) -> Result<Value> {
        match (value, key) {
            (Value::List(set), _) if set.shape == Shape::Set => {
                Err(wrong("a set has no order, and so no index"))
            }
            (Value::List(list), _) => {
                let item =
                    usize::try_from(key.to_integer()?).ok().and_then(|nth| list.items.get(nth));
                let length = ros_model::text::count(list.items.len(), "item");
                item.ok_or_else(|| {
                    wrong(format!("the index lies outside the list, which has {length}"))
                })?
                .known()
            }
            // A block that JSON has written as one object.
            (Value::MadeUp(_, known), Value::Number(_)) if !known.items.is_empty() => {
                Ok(value.clone())
            }
            (Value::MadeUp(what, _), Value::Number(nth)) => {
                Ok(Value::made_up(what.item(*nth as usize)))
            }
            _ => self.attribute(value, &key.to_string()?),
        }
    }

    fn call(self, name: &str, arguments: &[Expr], expands_last: bool, at: usize) -> Result<Value> {
        let name = name.strip_prefix("core::").unwrap_or(name);
        match (name, arguments) {
            ("try", _) => {
                return self
                    .first_that_works(arguments)?
                    .ok_or_else(|| wrong("try: no argument has a value"));
            }
            ("can", [_]) => return Ok(Value::Bool(self.first_that_works(arguments)?.is_some())),
            _ => {}
        }
        let mut values = self.apart(arguments, |it| self.value(it))?;
        if let Some(last) = values.pop_if(|_| expands_last) {
            values.extend(last.items()?.iter().cloned());
        }
        values.iter().filter(|_| name == "sensitive").for_each(|it| self.world.note_secret(it));
        let result = self.apply(name, values, at);
        result.map_err(
            |it| if it.at.is_some() || it.class == Class::Lacking { it } else { it.of(name) },
        )
    }

    fn first_that_works(self, arguments: &[Expr]) -> Result<Option<Value>> {
        let mut results = arguments.iter().map(|it| self.value(it));
        results.find(|it| !it.as_ref().is_err_and(|it| it.class == Class::Wrong)).transpose()
    }

    fn apply(self, name: &str, values: Vec<Value>, at: usize) -> Result<Value> {
        let file = |path: &Value| {
            self.world.file(&path.to_string()?)?.ok_or_else(|| wrong("there is no such file"))
        };
        match (name, &values[..]) {
            ("fileexists", [path]) => {
                Ok(Value::Bool(self.world.file(&path.to_string()?)?.is_some()))
            }
            ("file", [path]) => Ok(file(path)?.literal(&[]).into()),
            ("filebase64", [path]) => Ok(file(path)?.literal(&[]).encoded(at).into()),
            ("filemd5" | "filesha1" | "filesha256", [path]) => {
                self.apply(&name[4..], vec![file(path)?.literal(&[]).into()], at)
            }
            ("templatefile", [path, names]) => self.render(file(path)?, names.entries()?),
            ("templatestring", [text, names]) => {
                self.render(&File::computed(&text.to_string()?, at), names.entries()?)
            }
            ("lookup", [map @ (Value::Instance(_) | Value::MadeUp(..)), key, ..]) => {
                self.attribute(map, &key.to_string()?)
            }
            _ => {
                let whole = |it: Value| {
                    if let Value::Instance(it) = it { self.world.attributes(&it) } else { Ok(it) }
                };
                let values = values.into_iter().map(whole).collect::<Result<Vec<_>>>()?;
                let function = functions::find(name)
                    .ok_or_else(|| lacking(format!("the function {name} is not simulated")))?;
                let result = function.call(&Call { arguments: &values, at })?;
                let is_cheap = matches!(name, "lookup" | "element" | "length");
                let read = if is_cheap { 0 } else { values.iter().map(Value::weight).sum() };
                self.world.budget().spend((read + result.weight()) / 32).map(|()| result)
            }
        }
    }
}
