//! An input variable: its type, its default and its validation.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use ros_model::{Error, Source};

use crate::address::Address;
use crate::hcl::ast::{Block, Expr};
use crate::hcl::eval::{Budget, Eval, World};
use crate::hcl::file::File;
use crate::hcl::native;
use crate::hcl::problem::{Class, Result, lacking, wrong};
use crate::hcl::types::Type;
use crate::hcl::value::Value;

#[derive(Default)]
pub(crate) struct Variable {
    pub at: usize,
    pub r#type: Type,
    pub default: Option<Value>,
    pub description: String,
    pub is_secret: bool,
    pub refuses_null: bool,
    /// Each condition, and what to say if it does not hold.
    pub validations: Vec<(Expr, String)>,
}

impl Variable {
    pub(super) fn read(block: &Block, budget: &Budget) -> Result<Self> {
        let body = &block.body;
        let constant = |expr: &Expr| constant(expr, budget);
        let flag = |name| {
            body.get(name)
                .map(|it| constant(it)?.to_bool().map_err(|problem| problem.at(it.at)))
                .transpose()
        };
        let validation = |it: &Block| {
            let message = it.body.literal("error_message").unwrap_or_default();
            Some((it.body.get("condition")?.clone(), message.trim().to_owned()))
        };
        Ok(Self {
            at: block.at,
            r#type: body
                .get("type")
                .map(|it| Type::read(it, &constant))
                .transpose()?
                .unwrap_or_default(),
            default: body.get("default").map(constant).transpose()?,
            description: body.literal("description").unwrap_or_default().into(),
            is_secret: flag("sensitive")? == Some(true),
            refuses_null: flag("nullable")? == Some(false),
            validations: body.blocks("validation").filter_map(validation).collect(),
        })
    }

    /// `value` in its type, or else why it is refused.
    pub(super) fn accept(&self, name: &str, value: &Value, budget: &Budget) -> Result<Value> {
        let value = match (value, &self.default) {
            (Value::Null, Some(default)) if self.refuses_null => default,
            (Value::Null, None) if self.refuses_null => return Err(wrong("it may not be null")),
            _ => value,
        };
        let value = self.r#type.convert(value)?;
        let world = Alone { budget, has_guessed: Cell::default(), variable: Some((name, &value)) };
        for (condition, message) in &self.validations {
            match Eval::new(&world).value(condition).and_then(|it| it.to_bool()) {
                Ok(false) => {
                    return Err(wrong(
                        format!("it breaks its validation: {message}").trim_end_matches([':', ' ']),
                    ));
                }
                // One that reads anything else is not checked.
                Err(problem) if problem.class != Class::Lacking => return Err(problem),
                _ => {}
            }
        }
        Ok(value)
    }
}

/// The value of an expression that may read nothing.
pub(super) fn constant(expr: &Expr, budget: &Budget) -> Result<Value> {
    Eval::new(&Alone { budget, has_guessed: Cell::default(), variable: None }).value(expr)
}

/// The values in a .tfvars file.
pub fn read_values(source: &Source) -> Result<BTreeMap<String, serde_json::Value>, Error> {
    let (body, budget) = (native::body(&File::starting_at(0, source.text())), Budget::default());
    let values = body.and_then(|body| {
        body.attributes
            .into_iter()
            .map(|it| Ok((it.name, constant(&it.value, &budget)?.to_json()?)))
            .collect()
    });
    values.map_err(|problem| problem.into_error(source))
}

/// A world with at most one variable in it.
struct Alone<'a> {
    budget: &'a Budget,
    has_guessed: Cell<bool>,
    variable: Option<(&'a str, &'a Value)>,
}

impl World for Alone<'_> {
    fn budget(&self) -> &Budget {
        self.budget
    }

    fn has_guessed(&self) -> &Cell<bool> {
        &self.has_guessed
    }

    fn lookup(&self, words: &[&str]) -> Result<(Value, usize)> {
        match (self.variable, words) {
            (Some((own, value)), ["var", name, ..]) if own == *name => Ok((value.clone(), 2)),
            (Some(_), _) => Err(lacking("it reads more than its variable")),
            (None, _) => {
                Err(wrong("a fixed value is needed here; if this is text, put it in quotes"))
            }
        }
    }

    fn attribute(&self, _: &Arc<Address>, _: &str) -> Result<Value> {
        Err(lacking("it reads a resource"))
    }

    fn attributes(&self, instance: &Arc<Address>) -> Result<Value> {
        self.attribute(instance, "")
    }

    fn file(&self, _: &str) -> Result<Option<&File>> {
        Err(lacking("it reads a file"))
    }
}
