//! Alibaba Cloud's provider, as of its version 1.289.

use ros_model::spec::{Command, Instances, Invocation, Patience, Repeat};
use ros_model::{Kind, SizeLimit, Spec};

use super::arguments::Arguments;
use super::r#type::{self, Base64, MAX_HOSTS, MachineKeys, ScriptKey, Type, group, servers};
use crate::hcl::problem::Result;
use crate::hcl::value::Value;

/// Both a command's timeout and an invocation's wait, unless they are given.
const MINUTE: u32 = 60;
const INSTANCE: MachineKeys =
    MachineKeys { images: &["image_id"], sizes: &["instance_type"], disks: "data_disks" };

pub(super) const ALL: &[Type] = &[
    Type {
        script: Some(ScriptKey::user_data("user_data")),
        lower: instance,
        machine: INSTANCE,
        attributes: &[
            ("id", "id"),
            ("private_ip", "private_ip"),
            ("primary_ip_address", "private_ip"),
            ("public_ip", "public_ip"),
            ("host_name", "host_name"),
        ],
        ..Type::new("alicloud_instance", Kind::Instance)
    },
    Type {
        lower: instance_set,
        machine: INSTANCE,
        attributes: &[("instance_ids", "ids")],
        ..Type::new("alicloud_ecs_instance_set", Kind::InstanceGroup)
    },
    // It is the configuration that enables its group, and so launches the hosts.
    Type {
        link: Some("scaling_group_id"),
        script: Some(ScriptKey::user_data("user_data")),
        lower: scaling_configuration,
        machine: MachineKeys {
            images: &["image_id", "image_name"],
            sizes: &["instance_type", "instance_types"],
            disks: "data_disk",
        },
        ..Type::new("alicloud_ess_scaling_configuration", Kind::InstanceGroup)
    },
    Type {
        link: Some("launch_template_id"),
        script: Some(ScriptKey {
            is_in_the_link: true,
            base64: Base64::Required,
            ..ScriptKey::user_data("user_data")
        }),
        lower: scaling_group,
        machine: MachineKeys {
            images: &["link.image_id"],
            sizes: &["link.instance_type"],
            disks: "link.data_disks",
        },
        ..Type::new("alicloud_ess_scaling_group", Kind::InstanceGroup)
    },
    Type {
        script: Some(ScriptKey {
            base64: Base64::Required,
            limit: SizeLimit::COMMAND,
            ..ScriptKey::user_data("command_content")
        }),
        lower: command,
        ..Type::new("alicloud_ecs_command", Kind::Command)
    },
    Type {
        link: Some("command_id"),
        lower: invocation,
        ..Type::new("alicloud_ecs_invocation", Kind::Invocation)
    },
    Type::new("alicloud_ecs_disk", Kind::Disk),
    Type::new("alicloud_disk", Kind::Disk),
    Type::new("alicloud_ecs_disk_attachment", Kind::DiskAttachment),
    Type::new("alicloud_disk_attachment", Kind::DiskAttachment),
    Type::new("alicloud_oos_execution", Kind::Installer),
    Type::new("alicloud_ros_stack", Kind::Installer),
];

fn instance(it: &dyn Arguments, user_data: Option<String>) -> Result<Spec> {
    Ok(Spec::Instances(Instances {
        host_name: it.hint("host_name"),
        instance_name: it.hint("instance_name"),
        private_ip: it.hint("private_ip"),
        zone_id: it.hint("availability_zone"),
        ..servers(None, user_data, it.hint("image_id"))
    }))
}

fn instance_set(it: &dyn Arguments, _: Option<String>) -> Result<Spec> {
    Ok(group(it.number("amount", 1..=100)?.unwrap_or(1), None, it.hint("image_id")))
}

fn size_of(group: &dyn Arguments) -> Result<u32> {
    Ok(group
        .number("desired_capacity", 0..=2 * MAX_HOSTS)?
        .or(group.number("min_size", 0..=2 * MAX_HOSTS)?)
        .unwrap_or(0))
}

fn scaling_configuration(it: &dyn Arguments, user_data: Option<String>) -> Result<Spec> {
    let is_in_use = it.flag("enable")? == Some(true) && it.flag("active")? != Some(false);
    let size = it.link().filter(|_| is_in_use).map_or(Ok(0), size_of)?;
    Ok(group(size, user_data, it.hint("image_id")))
}

fn scaling_group(it: &dyn Arguments, user_data: Option<String>) -> Result<Spec> {
    let size = it.link().map_or(Ok(0), |_| size_of(it))?;
    Ok(group(size, user_data, it.link().and_then(|it| it.hint("image_id"))))
}

fn timeout_of(command: &dyn Arguments) -> Result<u32> {
    Ok(command.number("timeout", 1..=i32::MAX as u32)?.unwrap_or(MINUTE))
}

fn command(it: &dyn Arguments, content: Option<String>) -> Result<Spec> {
    it.require(&["type", "command_content"])?;
    Ok(Spec::Command(Command {
        r#type: it.choice("type", &Command::TYPES.map(|it| (it, it)))?.into(),
        content: content.unwrap_or_default(),
        timeout: timeout_of(it)?,
        working_dir: it.text("working_dir")?,
        enable_parameter: it.flag("enable_parameter")?.unwrap_or(false),
        launcher: it.text("launcher")?,
    }))
}

fn invocation(it: &dyn Arguments, _: Option<String>) -> Result<Spec> {
    it.require(&["command_id", "instance_id"])?;
    let hosts =
        it.read("instance_id", |all| all.items()?.iter().map(Value::to_string).collect())?;
    let parameter = |(name, value): (&String, &Value)| Ok((name.clone(), value.to_string()?));
    let repeat = if it.text("frequency")?.is_some() {
        Repeat::Period
    } else {
        it.choice("repeat_mode", &Repeat::MODES)?
    };
    Ok(Spec::Invocation(Invocation {
        command_id: it.text("command_id")?,
        // One that is scheduled passes at once.
        sync: repeat == Repeat::Once,
        timeout: it.link().map(timeout_of).transpose()?,
        username: it.text("username")?,
        launcher: it.text("launcher")?,
        parameters: it
            .read("parameters", |all| all.entries()?.iter().map(parameter).collect())?
            .unwrap_or_default(),
        repeat,
        ..r#type::invocation(
            it,
            hosts.unwrap_or_default(),
            Patience { seconds: MINUTE, then_fails: true },
        )?
    }))
}
