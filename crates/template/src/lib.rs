//! The template language of Alibaba Cloud ROS, without I/O.
//!
//! [`Template::parse`] reads a file. [`Template::plan`] settles all that is known before anything
//! is created: parameters, rules, conditions, counts and the order of resources. The [`Plan`] then
//! evaluates properties and outputs on demand, asking a [`Resolver`] about resources that exist.
//!
//! ```
//! use ros_template::{Blueprint, Inputs, Template};
//!
//! let template = Template::parse(b"
//! ROSTemplateFormatVersion: 2015-09-01
//! Resources:
//!   Ready:
//!     Type: ALIYUN::ROS::WaitCondition
//!     Properties: {Handle: !Ref Handle, Timeout: 300}
//!   Handle:
//!     Type: ALIYUN::ROS::WaitConditionHandle
//! ")?;
//! let plan = template.plan(&Inputs::default())?;
//! assert_eq!(plan.resources()[0].depends_on, ["Handle"]);
//! # Ok::<(), ros_template::Error>(())
//! ```

mod attributes;
mod bind;
mod blueprint;
mod compute_nest;
mod convert;
mod dialect;
mod error;
mod eval;
mod function_names;
#[doc(hidden)]
pub mod inspect;
mod invent;
mod node;
mod parameter;
mod pattern;
mod plan;
mod prepare;
mod resource_types;
mod scan;
mod schema;
mod scope;
mod spec;
mod template;
mod value;

pub use bind::parse_parameters;
pub use compute_nest::stand_ins;
pub use dialect::{DIALECT, Ros};
pub use parameter::Parameter;
pub use plan::Plan;
pub use ros_model::{
    Binding, Blueprint, Error, ErrorKind, Inputs, Origin, Output, Position, Resolver, Resource,
    Spec,
};
pub use template::{Shipped, Template};
