//! The operators between two values.

use super::ast::Operator;
use super::problem::{Class, Result, lacking, wrong};
use super::value::Value;

/// `right` is evaluated only where it is needed.
pub(super) fn apply(
    operator: Operator,
    left: Result<Value>,
    right: impl FnOnce() -> Result<Value>,
) -> Result<Value> {
    if let Operator::And | Operator::Or = operator {
        // Either side can decide alone, even if the other has no value. Older versions of Terraform refuse that.
        let deciding = operator == Operator::Or;
        let left = left.and_then(|it| it.to_bool());
        if left == Ok(deciding) {
            return Ok(Value::Bool(deciding));
        }
        let right = right().and_then(|it| it.to_bool());
        let decides =
            right == Ok(deciding) && !left.as_ref().is_err_and(|it| it.class == Class::TooLarge);
        return if decides { right } else { left.and(right) }.map(Value::Bool);
    }
    let (left, right) = (left?, right()?);
    if let Operator::Eq | Operator::NotEq = operator {
        return Ok(Value::Bool(left.equals(&right)? == (operator == Operator::Eq)));
    }
    let (a, b) = (left.to_number()?, right.to_number()?);
    let number = match operator {
        Operator::Less => return Ok(Value::Bool(a < b)),
        Operator::LessEq => return Ok(Value::Bool(a <= b)),
        Operator::Greater => return Ok(Value::Bool(a > b)),
        Operator::GreaterEq => return Ok(Value::Bool(a >= b)),
        Operator::Plus => a + b,
        Operator::Minus => a - b,
        Operator::Mul => a * b,
        Operator::Div if a == 0.0 && b == 0.0 => {
            return Err(wrong("zero cannot be divided by zero"));
        }
        Operator::Div => a / b,
        _ if b == 0.0 => a,
        _ => a % b,
    };
    finite(number)
}

pub(super) fn finite(number: f64) -> Result<Value> {
    if number.is_finite() {
        Ok(Value::Number(number))
    } else {
        Err(lacking("an infinite number is not simulated"))
    }
}
