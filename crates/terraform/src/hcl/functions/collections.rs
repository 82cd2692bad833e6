//! Functions of lists, sets and maps, and those that convert between types.

use std::collections::HashSet;

use itertools::Itertools;

use super::call::{Call, Function, MANY};
use crate::hcl::problem::{Result, wrong};
use crate::hcl::types::Type;
use crate::hcl::value::{Shape, Value, check_weight};

pub(super) const ALL: &[Function] = &[
    Function("alltrue", 1..=1, |it| Ok(Value::Bool(!truths(it)?.contains(&false)))),
    Function("anytrue", 1..=1, |it| Ok(Value::Bool(truths(it)?.contains(&true)))),
    Function("chunklist", 2..=2, chunks),
    Function("coalesce", 1..=MANY, coalesce),
    Function("coalescelist", 1..=MANY, |it| {
        (0..it.arguments.len())
            .filter(|&nth| !it[nth].is_null())
            .try_for_each(|nth| it.sequence(nth).map(drop))?;
        let mut lists = it.arguments.iter().filter(|it| !it.is_null());
        let first = lists
            .find(|it| !it.items().is_ok_and(|it| it.is_empty()))
            .ok_or_else(|| wrong("every list is empty"))?;
        Ok(first.clone())
    }),
    Function("compact", 1..=1, |it| {
        let texts = strings(&it[0])?
            .into_iter()
            .filter(|it| !it.is_null() && !it.to_string().is_ok_and(|it| it.is_empty()));
        list(Shape::Uniform, texts)
    }),
    Function("concat", 1..=MANY, concat),
    Function("contains", 2..=2, |it| match it[1] {
        Value::Null => Err(it[1].mistyped("a value to look for")),
        _ => Ok(Value::Bool(position(&it[0].items()?, &it[1])?.is_some())),
    }),
    Function("distinct", 1..=1, distinct),
    Function("element", 2..=2, |it| {
        let items = it.sequence(0)?;
        let nth = it[1]
            .to_integer()?
            .checked_rem_euclid(items.len() as i64)
            .ok_or_else(|| wrong("the list is empty"))?;
        items[nth as usize].known()
    }),
    Function("flatten", 1..=1, |it| {
        let mut flat = Vec::new();
        flatten(&it[0].items()?, &mut flat).and_then(|()| list(Shape::Mixed, flat))
    }),
    Function("index", 2..=2, |it| {
        let nth = position(&it.sequence(0)?, &it[1])?
            .ok_or_else(|| wrong("the list has no such item"))?;
        Ok(Value::Number(nth as f64))
    }),
    Function("keys", 1..=1, |it| {
        Value::list(it[0].shape(), it[0].entries()?.keys().map(|key| it.text(key)))
    }),
    Function("length", 1..=1, length),
    Function("lookup", 2..=3, |it| {
        let found = it[0].entries()?.get(&it.string(1)?).or(it.arguments.get(2));
        found.ok_or_else(|| wrong("the map has no such key"))?.known()
    }),
    Function("merge", 0..=MANY, merge),
    Function("nonsensitive", 1..=1, |it| it[0].known()),
    Function("one", 1..=1, |it| match &it[0].items()?[..] {
        [] => Ok(Value::Null),
        [only] => only.known(),
        _ => Err(wrong("the list has more than one item")),
    }),
    Function("reverse", 1..=1, |it| list(ordered(&it[0]), it[0].items()?.iter().rev().cloned())),
    Function("sensitive", 1..=1, |it| it[0].known()),
    Function("setintersection", 1..=MANY, |it| sift(it, true)),
    Function("setproduct", 2..=MANY, product),
    Function("setsubtract", 2..=2, |it| sift(it, false)),
    Function("setunion", 1..=MANY, |it| list(Shape::Set, all_items(it)?)),
    Function("slice", 3..=3, |it| {
        let (items, start, end) = (it.sequence(0)?, it[1].to_integer()?, it[2].to_integer()?);
        let part = items
            .get(start as usize..end as usize)
            .ok_or_else(|| wrong("the range lies outside the list"))?;
        list(it[0].shape(), part.iter().cloned())
    }),
    Function("sort", 1..=1, |it| {
        let mut texts = it[0].items()?.iter().map(Value::to_string).collect::<Result<Vec<_>>>()?;
        texts.sort();
        it.texts(texts)
    }),
    Function("tobool", 1..=1, |it| Type::Bool.convert(&it[0])),
    Function("tolist", 1..=1, |it| Type::List(Shape::Uniform, Box::default()).convert(&it[0])),
    Function("tomap", 1..=1, |it| Type::Map(Box::default()).convert(&it[0])),
    Function("tonumber", 1..=1, |it| Type::Number.convert(&it[0])),
    Function("toset", 1..=1, |it| Type::List(Shape::Set, Box::default()).convert(&it[0])),
    Function("tostring", 1..=1, |it| Type::String.convert(&it[0])),
    Function("values", 1..=1, |it| list(it[0].shape(), it[0].entries()?.values().cloned())),
    Function("zipmap", 2..=2, |it| {
        let (keys, values) = (it[0].items()?, it.sequence(1)?);
        if keys.len() != values.len() {
            return Err(wrong("its lists differ in length"));
        }
        Value::map(
            it[1].shape(),
            keys.iter().zip(&*values).map(|(key, it)| Ok((key.to_string()?, it.clone()))),
        )
    }),
];

fn list(shape: Shape, items: impl IntoIterator<Item = Value>) -> Result<Value> {
    Value::list(shape, items.into_iter().map(Ok))
}

/// The shape of a collection once its items have an order.
fn ordered(value: &Value) -> Shape {
    if value.shape() == Shape::Mixed { Shape::Mixed } else { Shape::Uniform }
}

/// `items` as the one type that all of them can have.
fn unified(items: &[Value]) -> Result<Vec<Value>> {
    Ok(list(Shape::Uniform, items.iter().cloned())?.items()?.into_owned())
}

/// For each item, a text that only its equals have too.
fn identities(items: &[Value]) -> Result<Vec<String>> {
    items.iter().map(|it| Ok(it.to_json()?.to_string())).collect()
}

fn strings(value: &Value) -> Result<Vec<Value>> {
    value.items()?.iter().map(|it| Type::String.convert(&it.known()?)).collect()
}

fn truths(call: &Call) -> Result<Vec<bool>> {
    call[0].items()?.iter().map(|it| Ok(!it.is_null() && it.to_bool()?)).collect()
}

fn position(items: &[Value], wanted: &Value) -> Result<Option<usize>> {
    let mut each = items.iter().enumerate().map(|(nth, it)| Ok(it.equals(wanted)?.then_some(nth)));
    each.find_map(Result::transpose).transpose()
}

fn all_items(call: &Call) -> Result<Vec<Value>> {
    check_weight(call.arguments.iter().map(Value::weight).sum())?;
    call.arguments.iter().map(|it| Ok(it.items()?.into_owned())).flatten_ok().collect()
}

fn chunks(call: &Call) -> Result<Value> {
    let size =
        usize::try_from(call[1].to_integer()?).map_err(|_| wrong("the size cannot be negative"))?;
    let items = unified(&call[0].items()?)?;
    let chunks = items.chunks(if size == 0 { usize::MAX } else { size });
    Value::list(Shape::Uniform, chunks.map(|chunk| list(Shape::Uniform, chunk.iter().cloned())))
}

fn coalesce(call: &Call) -> Result<Value> {
    let is_empty =
        |it: &Value| it.is_null() || matches!(it, Value::Text(it) if it.as_str().is_empty());
    let first = unified(call.arguments)?.into_iter().find(|it| !is_empty(it));
    first.ok_or_else(|| wrong("every argument is null or empty"))?.known()
}

fn concat(call: &Call) -> Result<Value> {
    (0..call.arguments.len()).try_for_each(|index| call.sequence(index).map(drop))?;
    let is_uniform = call.arguments.iter().all(|it| it.shape() == Shape::Uniform);
    let items = all_items(call)?;
    let uniform = is_uniform.then(|| list(Shape::Uniform, items.clone()).ok()).flatten();
    uniform.map_or_else(|| list(Shape::Mixed, items), Ok)
}

fn distinct(call: &Call) -> Result<Value> {
    let items = unified(&call[0].items()?)?;
    let kept = identities(&items)?.into_iter().zip(items).unique_by(|(key, _)| key.clone());
    list(Shape::Uniform, kept.map(|(_, it)| it))
}

fn flatten(items: &[Value], flat: &mut Vec<Value>) -> Result<()> {
    for item in items {
        match item {
            Value::List(inner) => flatten(&inner.items, flat)?,
            Value::MadeUp(it, _) if it.is_plural() => flat.extend(item.items()?.iter().cloned()),
            _ => flat.push(item.clone()),
        }
    }
    Ok(())
}

fn length(call: &Call) -> Result<Value> {
    let length = match call[0].shaped()? {
        Value::Text(it) => it.as_str().chars().count(),
        Value::List(it) => it.items.len(),
        Value::Map(it) => it.items.len(),
        other => return Err(other.mistyped("a string or a collection")),
    };
    Ok(Value::Number(length as f64))
}

fn merge(call: &Call) -> Result<Value> {
    let maps: Vec<_> =
        call.arguments.iter().filter(|it| !it.is_null()).map(Value::entries).try_collect()?;
    Value::object(maps.into_iter().flatten().map(|(key, it)| Ok((key.clone(), it.clone()))))
}

/// The items of the first set that are in all the others, or in none.
fn sift(call: &Call, is_in_others: bool) -> Result<Value> {
    let all = unified(&all_items(call)?)?;
    let keys = identities(&all)?;
    let (first, mut rest) = keys.split_at(call[0].items()?.len());
    let mut others = Vec::new();
    for argument in &call.arguments[1..] {
        let own = rest.split_off(..argument.items()?.len()).unwrap_or_default();
        others.push(HashSet::<_>::from_iter(own));
    }
    let is_kept = |key| others.iter().all(|it| it.contains(key) == is_in_others);
    list(Shape::Set, first.iter().zip(all).filter(|(key, _)| is_kept(*key)).map(|(_, it)| it))
}

fn product(call: &Call) -> Result<Value> {
    let mut rows = vec![Vec::new()];
    for argument in call.arguments {
        let items = unified(&argument.items()?)?;
        check_weight(rows.len() * items.len() * call.arguments.len() * 8)?;
        let pairs = rows.iter().cartesian_product(items.chunks(1));
        rows = pairs.map(|(row, item)| [row, item].concat()).collect();
    }
    let has_a_set = call.arguments.iter().any(|it| it.shape() == Shape::Set);
    Value::list(
        if has_a_set { Shape::Set } else { Shape::Uniform },
        rows.into_iter().map(|row| list(Shape::Mixed, row)),
    )
}
