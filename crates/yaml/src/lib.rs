//! Reads YAML, and JSON as a part of it, into a tree in which everything knows where it was written.
//!
//! The parser is one that, like PyYAML, lets brackets and quoted text run on at any indentation. Both
//! ROS and cloud-init use PyYAML. Strict YAML refuses the usual layout of an `Fn::Join`, whose `]]`
//! stands under its key.

mod node;
mod plain;
mod reader;
mod scalar;

pub use node::{Entry, Kind, Node, Style, Written};
pub use reader::{Error, KeyOfTag, Rules, parse, standard_tags};
pub use scalar::Scalar;
