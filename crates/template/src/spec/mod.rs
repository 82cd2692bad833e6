//! The properties of the resource types that are simulated, typed and validated.

mod assertion;
mod fields;
mod read;

pub(crate) use self::fields::Fields;
