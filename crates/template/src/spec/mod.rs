//! The properties of the resource types that are simulated, typed and validated.

mod assertion;
mod fields;
mod read;

pub use ros_model::spec::{
    Command, Handle, Instances, Invocation, Progress, Repeat, ScalingConfiguration, ScalingGroup,
    ScalingGroupEnable, ScalingRule, WaitCondition,
};

pub(crate) use self::fields::Fields;
#[doc(hidden)]
pub use self::fields::Invalid;
use crate::Template;

/// The limit on UserData that ROS documents. ECS itself takes up to [`MAX_USER_DATA_BYTES`].
pub const DOCUMENTED_USER_DATA_BYTES: usize = 16 << 10;
pub const MAX_USER_DATA_BYTES: usize = 32 << 10;
/// The limit on CommandContent, in Base64, that ROS documents. ECS takes [`MAX_COMMAND_BYTES`].
pub const DOCUMENTED_COMMAND_BYTES: usize = 16 << 10;
pub const MAX_COMMAND_BYTES: usize = 24 << 10;

pub type Spec = ros_model::spec::Spec<Template>;
/// Its template's positions are those of the file, unless TemplateBody was text.
pub type NestedStack = ros_model::spec::NestedStack<Template>;

/// The length by which CommandContent is limited.
pub fn base64_length(content: &str) -> usize {
    content.len().div_ceil(3) * 4
}
