//! A function, and one call of it.

use std::borrow::Cow;
use std::ops::{Index, RangeInclusive};

use crate::hcl::problem::{Result, wrong};
use crate::hcl::value::{Shape, Value, check_weight};

/// Any number of arguments.
pub(super) const MANY: usize = usize::MAX;

/// Its name, how many arguments it takes, and what it does.
pub(crate) struct Function(
    pub &'static str,
    pub RangeInclusive<usize>,
    pub fn(&Call) -> Result<Value>,
);

pub(crate) struct Call<'a> {
    pub arguments: &'a [Value],
    /// Where it is written.
    pub at: usize,
}

impl Function {
    pub(crate) fn call(&self, call: &Call) -> Result<Value> {
        let Self(_, counts, function) = self;
        match call.arguments.len() {
            count if count < *counts.start() => Err(wrong("it has too few arguments")),
            count if count > *counts.end() => Err(wrong("it has too many arguments")),
            _ => function(call),
        }
    }
}

impl Index<usize> for Call<'_> {
    type Output = Value;

    fn index(&self, index: usize) -> &Value {
        &self.arguments[index]
    }
}

impl Call<'_> {
    pub(super) fn string(&self, index: usize) -> Result<String> {
        self[index].to_string()
    }

    /// An argument that must have an order.
    pub(super) fn sequence(&self, index: usize) -> Result<Cow<'_, [Value]>> {
        if self[index].shape() == Shape::Set {
            Err(self[index].mistyped("a list"))
        } else {
            self[index].items()
        }
    }

    pub(super) fn text(&self, text: impl Into<String>) -> Result<Value> {
        let text = text.into();
        check_weight(text.len()).map(|()| Value::text(text, self.at))
    }

    pub(super) fn texts<T: Into<String>>(
        &self,
        texts: impl IntoIterator<Item = T>,
    ) -> Result<Value> {
        Value::list(Shape::Uniform, texts.into_iter().map(|it| self.text(it)))
    }
}
