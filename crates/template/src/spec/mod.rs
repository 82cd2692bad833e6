//! The properties of the resource types that are simulated, typed and validated.

mod assertion;
mod fields;
mod read;

pub use ros_model::spec::{
    Command, Handle, Instances, Invocation, Progress, Repeat, ScalingConfiguration, ScalingGroup,
    ScalingGroupEnable, ScalingRule, WaitCondition,
};

pub(crate) use self::fields::Fields;
use crate::Template;

pub type Spec = ros_model::spec::Spec<Template>;
/// Its template's positions are those of the file, unless TemplateBody was text.
pub type NestedStack = ros_model::spec::NestedStack<Template>;
