//! The functions on numbers.

use super::functions::{Arguments, Fault, Outcome};
use crate::convert;
use crate::value::Val;

const MAX_NESTING: usize = 50;

/// Integers stay integers until they meet a fraction.
#[derive(Clone, Copy)]
enum Num {
    Integer(i64),
    Float(f64),
}

impl Num {
    fn of(value: &Val) -> Outcome<Self> {
        if let Val::Bool(flag) = value {
            return Ok(Self::Integer((*flag).into()));
        }
        let number = convert::number(&value.to_json()).ok_or(Fault::Usage)?;
        number.as_i64().map(Self::Integer).or(number.as_f64().map(Self::Float)).ok_or(Fault::Usage)
    }

    fn float(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }

    fn apply(self, operator: &str, other: Self) -> Outcome<Self> {
        let result = if let (Self::Integer(a), Self::Integer(b)) = (self, other) {
            // As in Python, a remainder takes the divisor's sign.
            let modulo = || a.checked_rem(b)?.checked_add(b)?.checked_rem(b);
            match operator {
                "+" => a.checked_add(b),
                "-" => a.checked_sub(b),
                "*" => a.checked_mul(b),
                "/" => a.checked_div(b),
                "//" => modulo().and_then(|rest| a.checked_sub(rest)?.checked_div(b)),
                _ => modulo(),
            }
            .map(Self::Integer)
        } else {
            let (a, b) = (self.float(), other.float());
            let float = match operator {
                "+" => a + b,
                "-" => a - b,
                "*" => a * b,
                "/" => a / b,
                "//" => (a / b).floor(),
                _ => a - b * (a / b).floor(),
            };
            float.is_finite().then_some(Self::Float(float))
        };
        result.ok_or_else(|| Fault::Plain("divides by zero or overflows".into()))
    }

    /// As Python rounds: a half goes to the even side.
    fn rounded(self, digits: i64) -> Self {
        match self {
            Self::Float(float) if digits == 0 && float.abs() < 1e15 => {
                Self::Integer(float.round_ties_even() as i64)
            }
            Self::Float(float) => {
                let digits = digits.clamp(0, 15) as usize;
                Self::Float(format!("{float:.digits$}").parse().unwrap_or(float))
            }
            integer => integer,
        }
    }
}

struct Formula<'a> {
    rest: &'a str,
    numbers: &'a [Val],
}

impl Formula<'_> {
    fn take(&mut self, tokens: &[&'static str]) -> Option<&'static str> {
        self.rest = self.rest.trim_start();
        let token = tokens.iter().find(|token| self.rest.starts_with(**token))?;
        self.rest = &self.rest[token.len()..];
        Some(token)
    }

    fn unreadable(&self) -> Fault {
        Fault::Quoting(format!("cannot read its expression at {:?}", self.rest))
    }

    fn sum(&mut self, depth: usize) -> Outcome<Num> {
        let mut value = self.product(depth)?;
        while let Some(operator) = self.take(&["+", "-"]) {
            value = value.apply(operator, self.product(depth)?)?;
        }
        Ok(value)
    }

    fn product(&mut self, depth: usize) -> Outcome<Num> {
        let mut value = self.operand(depth)?;
        while let Some(operator) = self.take(&["*", "//", "/", "%"]) {
            value = value.apply(operator, self.operand(depth)?)?;
        }
        Ok(value)
    }

    fn operand(&mut self, depth: usize) -> Outcome<Num> {
        if depth > MAX_NESTING {
            return Err(Fault::Plain(format!("nests deeper than the limit of {MAX_NESTING}")));
        }
        let (value, close) = match self.take(&["(", "{", "-", "+"]) {
            Some("(") => (self.sum(depth + 1)?, ")"),
            Some("{") => {
                let index = self.literal()?.float();
                let missing = || Fault::Plain(format!("has no number for {{{index}}}"));
                (Num::of(self.numbers.get(index as usize).ok_or_else(missing)?)?, "}")
            }
            Some(sign) => return Num::Integer(0).apply(sign, self.operand(depth + 1)?),
            None => return self.literal(),
        };
        self.take(&[close]).map(|_| value).ok_or_else(|| self.unreadable())
    }

    fn literal(&mut self) -> Outcome<Num> {
        let rest = self.rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let digits = &self.rest[..self.rest.len() - rest.len()];
        let value = Num::of(&Val::text(digits, 0)).map_err(|_| self.unreadable())?;
        self.rest = rest;
        Ok(value)
    }
}

fn total(numbers: &[Val]) -> Outcome<Num> {
    let mut given = numbers.iter().filter(|number| !number.is_null());
    given.try_fold(Num::Integer(0), |sum, number| sum.apply("+", Num::of(number)?))
}

impl Arguments<'_> {
    fn number(&self, number: Num) -> Val {
        match number {
            Num::Integer(integer) => self.made(integer),
            Num::Float(float) => self.made(float),
        }
    }

    pub(super) fn calculate(&self, expression: &str, digits: i64, numbers: &[Val]) -> Outcome {
        let mut formula = Formula { rest: expression, numbers };
        let value = formula.sum(0)?;
        if !formula.rest.is_empty() {
            return Err(formula.unreadable());
        }
        Ok(self.number(value.rounded(digits)))
    }

    pub(super) fn sum(&self, numbers: &[Val]) -> Outcome {
        Ok(self.number(total(numbers)?))
    }

    pub(super) fn average(&self, digits: i64, numbers: &[Val]) -> Outcome {
        Ok(self
            .number(total(numbers)?.apply("/", Num::Float(numbers.len() as f64))?.rounded(digits)))
    }

    pub(super) fn extreme(&self, numbers: &[Val], largest: bool) -> Outcome {
        let mut numbers = numbers.iter().map(Num::of).collect::<Outcome<Vec<_>>>()?;
        numbers.sort_by(|a, b| a.float().total_cmp(&b.float()));
        let found = if largest { numbers.last() } else { numbers.first() };
        Ok(found.map_or(Val::Null, |&number| self.number(number)))
    }
}
