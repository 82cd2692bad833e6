//! Huawei Cloud's provider, as of its version 1.97.

use ros_model::spec::{Command, Instances, Invocation, Patience};
use ros_model::{Kind, SizeLimit, Spec};

use super::arguments::Arguments;
use super::r#type::{Base64, MAX_HOSTS, MachineKeys, ScriptKey, Type, group, invocation, servers};
use crate::hcl::problem::Result;
use crate::hcl::value::Value;

const USER_DATA: SizeLimit = SizeLimit { bytes: [32 << 10; 2], is_of_base64: false };
const SCRIPT: SizeLimit = SizeLimit { bytes: [4096; 2], is_of_base64: false };
/// When this has passed, the provider reports no error.
const PATIENCE: Patience = Patience { seconds: 600, then_fails: false };

pub(super) const ALL: &[Type] = &[
    Type {
        script: Some(ScriptKey { limit: USER_DATA, ..ScriptKey::user_data("user_data") }),
        lower: instance,
        machine: MachineKeys {
            images: &["image_id", "image_name"],
            sizes: &["flavor_id", "flavor_name"],
            disks: "data_disks",
        },
        attributes: &[
            ("id", "id"),
            ("access_ip_v4", "private_ip"),
            ("public_ip", "public_ip"),
            ("hostname", "host_name"),
        ],
        voided_password: Some("admin_pass"),
        ..Type::new("huaweicloud_compute_instance", Kind::Instance)
    },
    Type {
        link: Some("scaling_configuration_id"),
        script: Some(ScriptKey {
            is_in_the_link: true,
            limit: USER_DATA,
            ..ScriptKey::user_data("instance_config.user_data")
        }),
        lower: scaling_group,
        machine: MachineKeys {
            images: &["link.instance_config.image"],
            sizes: &["link.instance_config.flavor"],
            disks: "link.instance_config.disk",
        },
        attributes: &[("instances", "ids")],
        ..Type::new("huaweicloud_as_group", Kind::InstanceGroup)
    },
    Type {
        link: Some("script_id"),
        script: Some(ScriptKey {
            key: "content",
            is_in_the_link: true,
            base64: Base64::Never,
            limit: SCRIPT,
            counts_characters: true,
        }),
        lower: execution,
        ..Type::new("huaweicloud_coc_script_execute", Kind::Invocation)
    },
    Type::new("huaweicloud_evs_volume", Kind::Disk),
    Type::new("huaweicloud_compute_volume_attach", Kind::DiskAttachment),
];

fn instance(it: &dyn Arguments, user_data: Option<String>) -> Result<Spec> {
    Ok(Spec::Instances(Instances {
        host_name: it.hint("hostname").or_else(|| it.hint("name").map(|name| host_name(&name))),
        instance_name: it.hint("name"),
        private_ip: it.hint("network.fixed_ip_v4"),
        zone_id: it.hint("availability_zone"),
        ..servers(None, user_data, it.hint("image_id").or_else(|| it.hint("image_name")))
    }))
}

fn host_name(name: &str) -> String {
    name.chars()
        .take(63)
        .map(|it| if it.is_ascii_alphanumeric() { it.to_ascii_lowercase() } else { '-' })
        .collect()
}

fn scaling_group(it: &dyn Arguments, user_data: Option<String>) -> Result<Spec> {
    let size = |key| it.number(key, 0..=MAX_HOSTS);
    let wanted = size("desire_instance_number")?.max(size("min_instance_number")?).unwrap_or(0);
    let size = if it.flag("enable")? == Some(false) { 0 } else { wanted };
    Ok(group(size, user_data, it.link().and_then(|it| it.hint("instance_config.image"))))
}

fn execution(it: &dyn Arguments, content: Option<String>) -> Result<Spec> {
    it.require(&["script_id", "instance_id", "timeout"])?;
    let timeout = it.number("timeout", 5..=1800)?;
    let mut run = Invocation {
        timeout,
        username: it.text("execute_user")?,
        ..invocation(it, Vec::from_iter(it.text("instance_id")?), PATIENCE)?
    };
    let Some(script) = it.link() else {
        return Ok(Spec::Invocation(Invocation { command_id: it.text("script_id")?, ..run }));
    };
    // Those of the execution come last, and so count.
    run.environment = [parameters(script)?, parameters(it)?].concat();
    let types = [
        ("SHELL", ("RunShellScript", "")),
        ("PYTHON", ("RunShellScript", "#!/usr/bin/env python3\n")),
        ("BAT", ("RunBatScript", "")),
    ];
    let (r#type, first_line) = script.choice("type", &types)?;
    let content = content.unwrap_or_default();
    let content =
        if content.starts_with("#!") { content } else { format!("{first_line}{content}") };
    let timeout = timeout.unwrap_or(PATIENCE.seconds);
    let command = Command { r#type: r#type.into(), content, timeout, ..Command::default() };
    Ok(Spec::RunCommand(command, run))
}

fn parameters(it: &dyn Arguments) -> Result<Vec<(String, String)>> {
    let pair = |block: &Value| {
        let field = |key| block.field(key)?.map_or(Ok(String::new()), Value::to_string);
        Ok((field("name")?, field("value")?))
    };
    Ok(it.read("parameters", |all| all.items()?.iter().map(pair).collect())?.unwrap_or_default())
}
