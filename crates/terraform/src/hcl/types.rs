//! The type of a variable, and the conversion of a value to it.

use super::ast::{Expr, Form, Part};
use super::problem::{Result, wrong};
use super::value::{Shape, Value, deferred};

#[derive(Debug, Clone, Default)]
pub(crate) enum Type {
    #[default]
    Any,
    String,
    Number,
    Bool,
    List(Shape, Box<Type>),
    Map(Box<Type>),
    Tuple(Vec<Type>),
    /// Each attribute, with its default if it is optional.
    Object(Vec<(String, Type, Option<Value>)>),
}

impl Type {
    /// `constant` evaluates the default of an optional attribute.
    pub(crate) fn read(expr: &Expr, constant: &dyn Fn(&Expr) -> Result<Value>) -> Result<Self> {
        let refuse = || wrong("this is not a type").at(expr.at);
        let inner = |it: &Expr| Self::read(it, constant);
        let (name, argument) = match &expr.form {
            Form::Name(name) => (name.as_str(), None),
            Form::Call { name, arguments, .. } if arguments.len() == 1 => {
                (name.as_str(), arguments.first())
            }
            Form::Template(parts) => match &parts[..] {
                [Part::Value(only)] => return inner(only),
                _ => (expr.as_literal().ok_or_else(refuse)?, None),
            },
            _ => return Err(refuse()),
        };
        let item = || argument.map_or(Ok(Self::Any), inner).map(Box::new);
        Ok(match (name, argument.map(|it| &it.form)) {
            ("any", None) => Self::Any,
            ("string", None) => Self::String,
            ("number", None) => Self::Number,
            ("bool", None) => Self::Bool,
            ("list", _) => Self::List(Shape::Uniform, item()?),
            ("set", _) => Self::List(Shape::Set, item()?),
            ("map", _) => Self::Map(item()?),
            ("tuple", Some(Form::Tuple(items))) => {
                Self::Tuple(items.iter().map(inner).collect::<Result<_>>()?)
            }
            ("object", Some(Form::Object(entries))) => {
                let attribute = |(key, value): &(Expr, Expr)| {
                    let key = key.as_literal().ok_or_else(refuse)?.to_owned();
                    match &value.form {
                        Form::Call { name, arguments, .. } if name == "optional" => {
                            let default = arguments.get(1).map_or(Ok(Value::Null), constant)?;
                            Ok((key, inner(arguments.first().ok_or_else(refuse)?)?, Some(default)))
                        }
                        _ => Ok((key, inner(value)?, None)),
                    }
                };
                Self::Object(entries.iter().map(attribute).collect::<Result<_>>()?)
            }
            _ => return Err(refuse()),
        })
    }

    pub(crate) fn is_primitive(&self) -> bool {
        matches!(self, Self::Any | Self::String | Self::Number | Self::Bool)
    }

    pub(crate) fn convert(&self, value: &Value) -> Result<Value> {
        match (self, value) {
            (Self::Any, _) | (_, Value::Null | Value::Unknown(_)) => Ok(value.clone()),
            // It has every attribute that can be asked for.
            (Self::Object(_) | Self::Map(_), Value::Instance(_) | Value::MadeUp(..)) => {
                Ok(value.clone())
            }
            (Self::String, _) => value.to_text().map(Value::Text),
            (Self::Number, _) => value.to_number().map(Value::Number),
            (Self::Bool, _) => value.to_bool().map(Value::Bool),
            (Self::List(shape, item), _) => {
                Value::list(*shape, value.items()?.iter().map(|it| deferred(item.convert(it))))
            }
            (Self::Map(item), _) => {
                let entries =
                    value.entries()?.iter().map(|(key, it)| Ok((key.clone(), item.convert(it)?)));
                Value::map(Shape::Uniform, entries)
            }
            (Self::Tuple(types), _) if value.items()?.len() == types.len() => Value::tuple(
                types.iter().zip(&*value.items()?).map(|(r#type, it)| r#type.convert(it)),
            ),
            (Self::Tuple(types), _) => {
                Err(wrong(format!("a tuple of {} items is needed", types.len())))
            }
            (Self::Object(attributes), _) => {
                let given = value.entries()?;
                let attribute = |(name, r#type, default): &(String, Self, Option<Value>)| {
                    let own = given.get(name).filter(|it| !it.is_null() || default.is_none());
                    let value = own
                        .or(default.as_ref())
                        .ok_or_else(|| wrong(format!("the attribute {name} is required")))?;
                    Ok((name.clone(), r#type.convert(value).map_err(|it| it.of(name))?))
                };
                Value::object(attributes.iter().map(attribute))
            }
        }
    }
}
