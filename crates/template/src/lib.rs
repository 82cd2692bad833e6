//! The template language of Alibaba Cloud ROS, without I/O.
//!
//! [`Template::parse`] reads a file. [`Template::plan`] settles all that is known before anything
//! is created: parameters, rules, conditions, counts and the order of resources. The [`Plan`] then
//! evaluates properties and outputs on demand, asking a [`Resolver`] about resources that exist.
//!
//! ```
//! use ros_template::{Inputs, Template};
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

mod bind;
mod error;
mod eval;
#[doc(hidden)]
pub mod inspect;
mod invent;
mod node;
mod parameter;
mod pattern;
mod plan;
mod plausible;
mod scan;
mod scope;
mod source;
pub mod spec;
mod template;
mod text;
mod value;
mod yaml;

pub use bind::{Binding, Inputs, Origin, parse_parameters};
pub use error::{Error, ErrorKind};
pub use parameter::Parameter;
pub use plan::{Output, Plan, Resolver, Resource};
pub use source::{MAX_TEMPLATE_BYTES, Position};
pub use spec::Spec;
pub use template::Template;
