//! How one resource type is lowered to the model.

use ros_model::spec::{Instances, Invocation, Patience, is_windows_image};
use ros_model::{Kind, SizeLimit, Spec};

use super::arguments::Arguments;
use crate::hcl::problem::Result;

/// The property that holds the arguments of a resource's link.
pub(crate) const LINK: &str = "link";
/// How long a provider waits for a resource to be created.
pub(crate) const WAIT: &str = "timeouts.create";
/// The most hosts that a group may have.
pub(super) const MAX_HOSTS: u32 = 1000;

pub(crate) struct Type {
    pub name: &'static str,
    pub kind: Kind,
    /// The argument with the id of a resource that holds a part of this one's description.
    pub link: Option<&'static str>,
    pub script: Option<ScriptKey>,
    /// It is given the script, decoded.
    pub lower: fn(&dyn Arguments, Option<String>) -> Result<Spec>,
    pub machine: MachineKeys,
    /// The provider's name for each attribute that is simulated, and ours.
    pub attributes: &'static [(&'static str, &'static str)],
    /// A password, beside the user data, that has no effect where there is any.
    pub voided_password: Option<&'static str>,
}

pub(crate) struct ScriptKey {
    pub key: &'static str,
    pub is_in_the_link: bool,
    pub base64: Base64,
    pub limit: SizeLimit,
    /// Whether the limit is of characters.
    pub counts_characters: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Base64 {
    /// What decodes is sent as it is, and the rest is encoded.
    Detected,
    Required,
    Never,
}

/// Paths among the properties. Of several, the first that has a value counts.
pub(crate) struct MachineKeys {
    pub images: &'static [&'static str],
    pub sizes: &'static [&'static str],
    pub disks: &'static str,
}

impl Type {
    pub(super) const fn new(name: &'static str, kind: Kind) -> Self {
        let machine = MachineKeys { images: &[], sizes: &[], disks: "" };
        Self {
            name,
            kind,
            link: None,
            script: None,
            lower: |_, _| Ok(Spec::Other),
            machine,
            attributes: &[],
            voided_password: None,
        }
    }
}

impl ScriptKey {
    pub(super) const fn user_data(key: &'static str) -> Self {
        Self {
            key,
            is_in_the_link: false,
            base64: Base64::Detected,
            limit: SizeLimit::USER_DATA,
            counts_characters: false,
        }
    }
}

/// `size` is given for a group.
pub(super) fn servers(
    size: Option<u32>,
    user_data: Option<String>,
    image: Option<String>,
) -> Instances {
    Instances {
        group: size.is_some(),
        amount: size.unwrap_or(1),
        user_data,
        windows: image.is_some_and(|it| is_windows_image(&it)),
        ..Instances::default()
    }
}

/// A group of which only this much is known.
pub(super) fn group(size: u32, user_data: Option<String>, image: Option<String>) -> Spec {
    Spec::Instances(servers(Some(size), user_data, image))
}

/// One that runs once, and is waited for with `patience` unless its resource has a wait of its own.
pub(super) fn invocation(
    arguments: &dyn Arguments,
    instance_ids: Vec<String>,
    patience: Patience,
) -> Result<Invocation> {
    let seconds = arguments.seconds(WAIT)?.unwrap_or(patience.seconds);
    let patience = Some(Patience { seconds, ..patience });
    Ok(Invocation { instance_ids, sync: true, patience, ..Invocation::default() })
}
