//! Functions of numbers.

use super::call::{Call, Function, MANY};
use crate::hcl::operators::finite;
use crate::hcl::problem::{Result, wrong};
use crate::hcl::value::{Shape, Value};

/// Terraform's own limit.
const MAX_RANGE: usize = 1024;

pub(super) const ALL: &[Function] = &[
    Function("abs", 1..=1, |it| finite(it[0].to_number()?.abs())),
    Function("ceil", 1..=1, |it| finite(it[0].to_number()?.ceil())),
    Function("floor", 1..=1, |it| finite(it[0].to_number()?.floor())),
    Function("log", 2..=2, |it| finite(it[0].to_number()?.log(it[1].to_number()?))),
    Function("max", 1..=MANY, |it| fold(it.arguments, f64::max)),
    Function("min", 1..=MANY, |it| fold(it.arguments, f64::min)),
    Function("parseint", 2..=2, parse_integer),
    Function("pow", 2..=2, |it| finite(it[0].to_number()?.powf(it[1].to_number()?))),
    Function("range", 1..=3, range),
    Function("signum", 1..=1, |it| finite(it[0].to_integer()?.signum() as f64)),
    Function("sum", 1..=1, |it| fold(&it[0].items()?, |a, b| a + b)),
];

fn numbers(values: &[Value]) -> Result<Vec<f64>> {
    values.iter().map(Value::to_number).collect()
}

fn fold(values: &[Value], join: fn(f64, f64) -> f64) -> Result<Value> {
    finite(numbers(values)?.into_iter().reduce(join).ok_or_else(|| wrong("the list is empty"))?)
}

fn parse_integer(call: &Call) -> Result<Value> {
    let base = u32::try_from(call[1].to_integer()?).ok().filter(|it| (2..=36).contains(it));
    let number = base.and_then(|base| i128::from_str_radix(&call.string(0).ok()?, base).ok());
    finite(number.ok_or_else(|| wrong("the string is no number in that base"))? as f64)
}

fn range(call: &Call) -> Result<Value> {
    let (start, end, step) = match numbers(call.arguments)?[..] {
        [end] => (0.0, end, None),
        [start, end] => (start, end, None),
        [start, end, step, ..] => (start, end, Some(step)),
        [] => return Err(wrong("it has too few arguments")),
    };
    let step = step.unwrap_or(if end < start { -1.0 } else { 1.0 });
    let count = if start == end { 0.0 } else { ((end - start) / step).ceil() };
    if (end - start) * step < 0.0 || !(0.0..=MAX_RANGE as f64).contains(&count) {
        return Err(wrong(format!("its step must reach the end within {MAX_RANGE} numbers")));
    }
    Value::list(Shape::Uniform, (0..count as usize).map(|nth| finite(start + step * nth as f64)))
}
