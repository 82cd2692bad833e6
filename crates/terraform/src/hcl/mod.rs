//! The language of Terraform's expressions. It knows nothing of resources.
//!
//! hcl-edit parses it, and we evaluate a tree of our own, in which each byte of a literal knows
//! where it stands in the user's file.

pub(crate) mod ast;
pub(crate) mod eval;
pub(crate) mod file;
pub(crate) mod functions;
pub(crate) mod json;
mod literal;
pub(crate) mod native;
mod operators;
pub(crate) mod problem;
pub(crate) mod types;
pub(crate) mod value;
