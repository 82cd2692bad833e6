//! Values, and the conversions that HCL makes by itself.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use ros_model::Text;
use serde_json::Value as Json;

use super::problem::{Problem, Result, lacking, too_large, wrong};
use crate::address::Address;
use crate::made_up::MadeUp;

/// For one value with all that is in it: each byte of text counts 1, and each other value 8.
pub(crate) const MAX_WEIGHT: usize = 4 << 20;
const MAX_DEPTH: usize = 64;

pub(crate) type Entries = BTreeMap<String, Value>;

#[derive(Debug, Clone, Default)]
pub(crate) enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    Text(Arc<Text>),
    List(Arc<Collection<Vec<Value>>>),
    Map(Arc<Collection<Entries>>),
    /// A resource or a module, whose attributes are evaluated when they are read.
    Instance(Arc<Address>),
    /// What only the cloud knows. It has these attributes, and takes any shape that is asked of it.
    MadeUp(Arc<MadeUp>, Arc<Collection<Entries>>),
    /// An item that could not be had, which matters only if it is used.
    Unknown(Arc<Problem>),
}

#[derive(Debug, Default)]
pub(crate) struct Collection<T> {
    pub items: T,
    pub shape: Shape,
    weight: usize,
    depth: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Shape {
    /// A tuple or an object.
    #[default]
    Mixed,
    /// A list or a map, whose items have one type.
    Uniform,
    Set,
}

/// Sums up the items of a collection as it is made, so that one which is too large is never whole.
fn measured<T, C: FromIterator<T>>(
    items: impl IntoIterator<Item = Result<T>>,
    shape: Shape,
    parts: impl Fn(&T) -> (usize, &Value),
) -> Result<Arc<Collection<C>>> {
    let (mut weight, mut depth) = (8, 1);
    let items = items.into_iter().map(|item| {
        let item = item?;
        let (key, value) = parts(&item);
        (weight, depth) = (weight + key + value.weight(), depth.max(1 + value.depth()));
        match depth > MAX_DEPTH {
            true => Err(too_large(format!("a value nests deeper than the limit of {MAX_DEPTH}"))),
            false => check_weight(weight).map(|()| item),
        }
    });
    let items = items.collect::<Result<C>>()?;
    Ok(Arc::new(Collection { items, shape, weight, depth }))
}

pub(crate) fn check_weight(weight: usize) -> Result<()> {
    match weight > MAX_WEIGHT {
        true => Err(too_large(format!("a value grows past the limit of {} MiB", MAX_WEIGHT >> 20))),
        false => Ok(()),
    }
}

/// Keeps an unknown as an item, where any other problem stops the whole collection.
pub(crate) fn deferred(item: Result<Value>) -> Result<Value> {
    match item {
        Err(problem) if problem.is_an_unknown() => Ok(Value::Unknown(Arc::new(problem))),
        item => item,
    }
}

impl From<Text> for Value {
    fn from(text: Text) -> Self {
        Self::Text(Arc::new(text))
    }
}

impl Value {
    /// Text that the expression at `at` has made.
    pub(crate) fn text(text: impl Into<String>, at: usize) -> Self {
        Text::computed(text, at).into()
    }

    pub(crate) fn list(
        shape: Shape,
        items: impl IntoIterator<Item = Result<Self>>,
    ) -> Result<Self> {
        let mut list: Arc<Collection<Vec<_>>> = measured(items, shape, |it| (0, it))?;
        let items = &mut Arc::get_mut(&mut list).expect("it is new").items;
        if shape != Shape::Mixed {
            unify(items.iter_mut())?;
        }
        if shape == Shape::Set {
            let mut keyed =
                items.drain(..).map(|it| Ok((it.to_json()?, it))).collect::<Result<Vec<_>>>()?;
            keyed.sort_by(|a, b| set_order(&a.0, &b.0));
            keyed.dedup_by(|a, b| a.0 == b.0);
            items.extend(keyed.into_iter().map(|it| it.1));
        }
        Ok(Self::List(list))
    }

    pub(crate) fn map(
        shape: Shape,
        entries: impl IntoIterator<Item = Result<(String, Self)>>,
    ) -> Result<Self> {
        let mut map: Arc<Collection<Entries>> =
            measured(entries, shape, |(key, it)| (key.len(), it))?;
        if shape != Shape::Mixed {
            unify(Arc::get_mut(&mut map).expect("it is new").items.values_mut())?;
        }
        Ok(Self::Map(map))
    }

    pub(crate) fn tuple(items: impl IntoIterator<Item = Result<Self>>) -> Result<Self> {
        Self::list(Shape::Mixed, items)
    }

    pub(crate) fn object(
        entries: impl IntoIterator<Item = Result<(String, Self)>>,
    ) -> Result<Self> {
        Self::map(Shape::Mixed, entries)
    }

    pub(crate) fn made_up(what: MadeUp) -> Self {
        Self::MadeUp(Arc::new(what), Arc::default())
    }

    pub(crate) fn from_json(json: &Json, at: usize) -> Result<Self> {
        Ok(match json {
            Json::Null => Self::Null,
            Json::Bool(it) => Self::Bool(*it),
            Json::Number(it) => Self::Number(it.as_f64().unwrap_or_default()),
            Json::String(it) => Self::text(it, at),
            Json::Array(items) => Self::tuple(items.iter().map(|it| Self::from_json(it, at)))?,
            Json::Object(map) => Self::object(
                map.iter().map(|(key, it)| Ok((key.clone(), Self::from_json(it, at)?))),
            )?,
        })
    }

    pub(crate) fn weight(&self) -> usize {
        match self {
            Self::Text(it) => 8 + it.as_str().len(),
            Self::List(it) => it.weight,
            Self::Map(it) | Self::MadeUp(_, it) => it.weight.max(8),
            _ => 8,
        }
    }

    fn depth(&self) -> usize {
        match self {
            Self::List(it) => it.depth,
            Self::Map(it) | Self::MadeUp(_, it) => it.depth,
            _ => 0,
        }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Itself, for an item that is about to be used.
    pub(crate) fn known(&self) -> Result<Self> {
        match self {
            Self::Unknown(problem) => Err((**problem).clone()),
            other => Ok(other.clone()),
        }
    }

    /// The same, where a made-up value takes the shape that its name suggests.
    pub(crate) fn shaped(&self) -> Result<Self> {
        match self {
            Self::MadeUp(_, known) if !known.items.is_empty() => Ok(Self::Map(known.clone())),
            Self::MadeUp(it, _) if it.is_plural() => {
                Self::list(Shape::Uniform, self.items()?.iter().cloned().map(Ok))
            }
            Self::MadeUp(it, _) => Ok(Self::text(it.scalar(), 0)),
            other => other.known(),
        }
    }

    pub(crate) fn mistyped(&self, wanted: &str) -> Problem {
        let found = match self {
            Self::Unknown(problem) => return (**problem).clone(),
            Self::Null => "null",
            Self::Bool(_) => "a bool",
            Self::Number(_) => "a number",
            Self::Text(_) => "a string",
            Self::List(it) if it.shape == Shape::Set => "a set",
            Self::List(_) => "a list",
            Self::Map(_) | Self::MadeUp(..) => "a map",
            Self::Instance(_) => "a whole resource or module",
        };
        wrong(format!("{wanted} is needed, and this is {found}"))
    }

    pub(crate) fn to_text(&self) -> Result<Arc<Text>> {
        let text = match self {
            Self::Text(it) => return Ok(it.clone()),
            Self::Bool(it) => it.to_string(),
            Self::Number(it) => number_text(*it),
            Self::MadeUp(it, _) => it.scalar(),
            _ => return Err(self.mistyped("a string")),
        };
        Ok(Arc::new(Text::computed(text, 0)))
    }

    pub(crate) fn to_string(&self) -> Result<String> {
        Ok(self.to_text()?.as_str().to_owned())
    }

    pub(crate) fn to_number(&self) -> Result<f64> {
        let parsed = |text: &str| text.parse().ok().filter(|it: &f64| it.is_finite());
        match self {
            Self::Number(it) => Ok(*it),
            Self::Text(it) => parsed(it.as_str())
                .ok_or_else(|| wrong("a number is needed, and this string is none")),
            Self::MadeUp(it, _) => Ok(parsed(&it.scalar()).unwrap_or(1.0)),
            _ => Err(self.mistyped("a number")),
        }
    }

    pub(crate) fn to_integer(&self) -> Result<i64> {
        let number = self.to_number()?;
        if number.fract() == 0.0 {
            Ok(number as i64)
        } else {
            Err(wrong("a whole number is needed"))
        }
    }

    pub(crate) fn to_bool(&self) -> Result<bool> {
        match self {
            Self::Bool(it) => Ok(*it),
            Self::Text(it) if matches!(it.as_str(), "true" | "1") => Ok(true),
            Self::Text(it) if matches!(it.as_str(), "false" | "0") => Ok(false),
            Self::MadeUp(..) => Ok(true),
            _ => Err(self.mistyped("a bool")),
        }
    }

    pub(crate) fn items(&self) -> Result<Cow<'_, [Self]>> {
        match self {
            Self::List(it) => Ok(Cow::Borrowed(&it.items)),
            Self::MadeUp(_, known) if !known.items.is_empty() => {
                Ok(Cow::Borrowed(std::slice::from_ref(self)))
            }
            Self::MadeUp(it, _) => Ok(it.items().map(Self::made_up).collect()),
            _ => Err(self.mistyped("a list")),
        }
    }

    pub(crate) fn entries(&self) -> Result<&Entries> {
        match self {
            Self::Map(it) | Self::MadeUp(_, it) => Ok(&it.items),
            _ => Err(self.mistyped("a map")),
        }
    }

    /// What a map has under `key`, unless that is null.
    pub(crate) fn field(&self, key: &str) -> Result<Option<&Self>> {
        Ok(self.entries()?.get(key).filter(|it| !it.is_null()))
    }

    pub(crate) fn shape(&self) -> Shape {
        match self {
            Self::List(it) => it.shape,
            Self::Map(it) => it.shape,
            _ => Shape::Uniform,
        }
    }

    /// As `==` has it: nothing is converted, and a list is never a tuple.
    pub(crate) fn equals(&self, other: &Self) -> Result<bool> {
        fn all<'a>(mut pairs: impl Iterator<Item = (&'a Value, &'a Value)>) -> Result<bool> {
            pairs.try_fold(true, |so_far, (a, b)| Ok(so_far && a.equals(b)?))
        }
        Ok(match (self.shaped()?, other.shaped()?) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a == b || number_text(a) == number_text(b),
            (Self::Text(a), Self::Text(b)) => a.as_str() == b.as_str(),
            (Self::Instance(a), Self::Instance(b)) => a.name == b.name,
            (Self::List(a), Self::List(b)) => {
                a.shape == b.shape
                    && a.items.len() == b.items.len()
                    && all(a.items.iter().zip(&b.items))?
            }
            (Self::Map(a), Self::Map(b)) => {
                a.shape == b.shape
                    && a.items.keys().eq(b.items.keys())
                    && all(a.items.values().zip(b.items.values()))?
            }
            _ => false,
        })
    }

    pub(crate) fn to_json(&self) -> Result<Json> {
        Ok(match self.shaped()? {
            Self::Null => Json::Null,
            Self::Bool(it) => it.into(),
            Self::Number(it) => {
                serde_json::from_str(&number_text(it)).map_err(|_| wrong("a number is infinite"))?
            }
            Self::Text(it) => it.as_str().into(),
            Self::List(it) => it.items.iter().map(Self::to_json).collect::<Result<_>>()?,
            Self::Map(it) => {
                let entries = it.items.iter().map(|(key, it)| Ok((key.clone(), it.to_json()?)));
                Json::Object(entries.collect::<Result<_>>()?)
            }
            _ => return Err(lacking("only a provider knows all the attributes of a resource")),
        })
    }
}

/// Terraform's numbers are exact to far more digits, so the error in the last ones of ours is dropped.
pub(crate) fn number_text(number: f64) -> String {
    let rounded = if number.fract() == 0.0 {
        number
    } else {
        format!("{number:.14e}").parse().unwrap_or(number)
    };
    (rounded + 0.0).to_string()
}

/// Gives the items of a list, a set or a map one type. A string among them makes strings of all.
fn unify<'a>(items: impl Iterator<Item = &'a mut Value>) -> Result<()> {
    let mut items = Vec::from_iter(items);
    let has = |test: fn(&Value) -> bool| items.iter().any(|it| test(it));
    let (text, number, bool) = (
        has(|it| matches!(it, Value::Text(_))),
        has(|it| matches!(it, Value::Number(_))),
        has(|it| matches!(it, Value::Bool(_))),
    );
    let kinds = [
        text || number || bool,
        has(|it| matches!(it, Value::List(_))),
        has(|it| matches!(it, Value::Map(_))),
    ];
    if number && bool && !text || kinds.into_iter().filter(|&it| it).count() > 1 {
        return Err(wrong("all items must have the same type"));
    }
    for item in
        items.iter_mut().filter(|it| text && matches!(it, Value::Number(_) | Value::Bool(_)))
    {
        **item = Value::Text(item.to_text()?);
    }
    Ok(())
}

fn set_order(a: &Json, b: &Json) -> Ordering {
    match (a, b) {
        (Json::String(a), Json::String(b)) => a.cmp(b),
        (Json::Number(a), Json::Number(b)) => {
            a.as_f64().partial_cmp(&b.as_f64()).unwrap_or(Ordering::Equal)
        }
        _ => (a.is_null(), a.to_string()).cmp(&(b.is_null(), b.to_string())),
    }
}
