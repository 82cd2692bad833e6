//! The values of a resource's arguments, which may be nested and dynamic blocks.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::module::{META, iterator_of, kind_of};
use crate::hcl::ast::{Block, Body};
use crate::hcl::eval::Eval;
use crate::hcl::problem::{Result, wrong};
use crate::hcl::value::{Value, deferred};
use crate::made_up::{MadeUp, Owner};

/// A name may come more than once.
pub(super) fn argument_names(body: &Body) -> impl Iterator<Item = &str> {
    let names =
        body.attributes.iter().map(|it| it.name.as_str()).chain(body.blocks.iter().map(kind_of));
    names.filter(|name| !META.contains(name))
}

/// An attribute of `body`, or else its blocks of that kind.
pub(super) fn member(eval: Eval, body: &Body, name: &str, owner: &Arc<Owner>) -> Result<Value> {
    if let Some(expr) = body.get(name) {
        return eval.value(expr);
    }
    // The provider may add attributes to a block.
    let record = |eval: Eval, body: &Body| {
        let names = BTreeSet::from_iter(argument_names(body)).into_iter();
        let known = Value::object(
            names.map(|it| Ok((it.to_owned(), deferred(member(eval, body, it, owner))?))),
        )?;
        let Value::Map(known) = known else { unreachable!("it was made as a map") };
        Ok(Value::MadeUp(Arc::new(MadeUp::attribute_of(owner.clone(), name)), known))
    };
    let mut all = Vec::new();
    for block in body.blocks.iter().filter(|it| kind_of(it) == name) {
        match block {
            Block { may_be_a_map: true, .. } if argument_names(&block.body).next().is_none() => {
                return Value::object([]);
            }
            Block { may_be_a_map: true, .. } => return record(eval, &block.body),
            _ if block.kind != "dynamic" => all.push(record(eval, &block.body)?),
            _ => {
                let parts = block.body.get("for_each").zip(block.body.blocks("content").next());
                let (each, content) = parts.ok_or_else(|| {
                    wrong("a dynamic block needs for_each and content").at(block.at)
                })?;
                for (key, value) in eval.pairs(&eval.value(each)?).map_err(|it| it.at(each.at))? {
                    let item =
                        Value::object([Ok(("key".into(), key)), Ok(("value".into(), value))])?;
                    all.push(
                        eval.with(&[(iterator_of(block).to_owned(), item)].into(), |eval| {
                            record(eval, &content.body)
                        })?,
                    );
                }
            }
        }
    }
    Value::tuple(all.into_iter().map(Ok))
}
