//! The one type of AOS that runs a script, under both of its names.

use ros_model::spec::Instances;
use ros_model::{Kind, Spec};

use super::arguments::Arguments;
use super::r#type::{MAX_HOSTS, MachineKeys, ScriptKey, Type, servers};
use crate::hcl::problem::Result;

pub(super) const ALL: &[Type] =
    &[server("HuaweiCloud.ECS.CloudServer"), server("Cloud.ECS.CloudServer")];

const fn server(name: &'static str) -> Type {
    Type {
        script: Some(ScriptKey::user_data("userData")),
        lower,
        machine: MachineKeys { images: &["imageId"], sizes: &["flavor"], disks: "dataVolumes" },
        attributes: &[
            ("refID", "id"),
            ("refName", "name"),
            ("publicIps", "public_ips"),
            ("privateIps", "private_ips"),
        ],
        ..Type::new(name, Kind::InstanceGroup)
    }
}

fn lower(it: &dyn Arguments, user_data: Option<String>) -> Result<Spec> {
    Ok(Spec::Instances(Instances {
        instance_name: it.hint("name"),
        zone_id: it.hint("availabilityZone"),
        ..servers(
            Some(it.number("instances", 1..=MAX_HOSTS)?.unwrap_or(1)),
            user_data,
            it.hint("imageId"),
        )
    }))
}
