//! What the types of resources mean.

use serde_json::{Map, Value};

use crate::created::Created;

/// What a dialect knows of its resource types. `properties` are always those of [`crate::Evaluated`].
pub trait Types: Send + Sync {
    fn kind(&self, r#type: &str) -> Kind;
    /// What a resource that makes servers asks of them.
    fn machine(&self, r#type: &str, properties: &Map<String, Value>) -> Machine;
    /// The size in GiB of a [`Kind::Disk`].
    fn disk_size(&self, r#type: &str, properties: &Map<String, Value>) -> u32;
    fn change(
        &self,
        r#type: &str,
        before: &Map<String, Value>,
        after: &Map<String, Value>,
    ) -> Change;
    /// The attributes that follow from what exists, by name.
    fn attributes(&self, r#type: &str, created: &Created) -> Map<String, Value>;
}

/// The size in GiB that a disk's property gives it.
pub fn disk_size(property: Option<&Value>) -> u32 {
    /// For a disk that is made from a snapshot, or has yet to be evaluated.
    const USUAL: u32 = 40;
    let size = property.and_then(|it| it.to_string().trim_matches('"').parse().ok());
    size.filter(|&size| size > 0).unwrap_or(USUAL)
}

/// What a resource's type means to a simulation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    Handle,
    Wait,
    Instance,
    InstanceGroup,
    /// It runs a command, its own or a [`Kind::Command`].
    Invocation,
    Command,
    ScalingGroup,
    ScalingConfiguration,
    ScalingRule,
    ScalingGroupEnable,
    Stack,
    Disk,
    /// It gives a [`Kind::Disk`] to a server.
    DiskAttachment,
    /// It runs someone's code, which may install things on hosts.
    Installer,
    /// It runs someone's code, so that no made-up attribute can stand for what it gives.
    Opaque,
    #[default]
    Other,
}

impl Kind {
    /// Whether a stack of these kinds and types holds something that may install software on its
    /// hosts, and that is neither run nor read here.
    pub fn may_prepare_hosts<'a>(all: impl Iterator<Item = (Self, &'a str)> + Clone) -> bool {
        let has_commands = all.clone().any(|(kind, _)| kind == Self::Command);
        all.into_iter().any(|(kind, name)| match kind {
            Self::Installer | Self::Opaque | Self::Stack => true,
            // It runs a public command.
            Self::Invocation => !has_commands && name.to_lowercase().ends_with("invocation"),
            _ => false,
        })
    }

    pub fn has_hosts(self) -> bool {
        matches!(
            self,
            Self::Instance | Self::InstanceGroup | Self::Invocation | Self::ScalingGroupEnable
        )
    }
}

#[derive(Default)]
pub struct Machine {
    pub image: Option<String>,
    pub instance_type: Option<String>,
    /// The accounts that it has from the start, apart from root.
    pub users: Vec<String>,
    /// The size of each, in GiB.
    pub data_disks: Vec<u32>,
}

/// How an update has changed a resource's properties.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// At most the list of the hosts that it runs on.
    OnlyHosts,
    InPlace,
    /// This property, which cannot change without replacing the resource.
    Replacement(&'static str),
}
