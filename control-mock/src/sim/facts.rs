//! What makes one host itself: its names, its metadata and its agent's settings.

use serde_json::json;

use super::{Settings, overrides};
use crate::ids;
use crate::stack::{Host, ScriptKind, Stack, System};
use crate::time::Millis;
use ros_guest::layout::RUN;
use ros_guest::link::Boot;

/// How a host reaches its control plane.
pub(super) struct Uplink<'a> {
    pub port: u16,
    pub token: &'a str,
}

pub(super) fn boot(
    stack: &Stack,
    host: &Host,
    settings: &Settings,
    uplink: &Uplink,
    skipped: Millis,
) -> Boot {
    let mut files = vec![
        (format!("{RUN}/agent.toml"), agent_settings(uplink)),
        (format!("{RUN}/boot-id"), ids::random()),
    ];
    if settings.network {
        files.push((format!("{RUN}/network"), String::new()));
        files.extend(
            std::fs::read_to_string("/etc/resolv.conf")
                .map(|text| ("/etc/resolv.conf".into(), text)),
        );
    }
    files
        .extend(metadata(stack, host).map(|(path, text)| (format!("{RUN}/metadata/{path}"), text)));
    files.extend(overrides::files(&settings.overrides, stack, host));

    let handles = stack.resources.keys().filter_map(|path| stack.handle_url(path));
    let environment = handles
        .filter(|_| stack.options.user_data.is_some())
        .flat_map(|handle| handle.variables(&stack.identity.region));
    Boot {
        files,
        first_files: if host.boots == 0 { identity(host, settings) } else { Vec::new() },
        users: users(stack, host),
        port: (!settings.network).then_some(uplink.port),
        environment: environment.collect(),
        skipped,
        user_data_job: stack
            .host_scripts(&host.id)
            .find(|it| it.kind == ScriptKind::UserData && it.is_open() && host.boots == 0)
            .map(|it| ros_model::JobId::new(&it.job)),
    }
}

/// ECS makes `ecs-user` when asked to. Of an existing instance we know nothing, so we take the
/// template's word that the users whom it names are there.
fn users(stack: &Stack, host: &Host) -> Vec<String> {
    let Some(owner) = &host.owner else {
        let named =
            stack.resources.values().filter_map(|it| it.properties.get("Username")?.as_str());
        return named
            .filter(|name| !name.is_empty() && !name.contains([':', '/', '\n']))
            .map(str::to_owned)
            .collect();
    };
    let option = stack
        .resources
        .get(owner)
        .and_then(|it| it.properties.get("ImageOptions")?.get("LoginAsNonRoot"));
    let asked = option.is_some_and(|value| value.to_string().to_ascii_lowercase().contains("true"));
    asked.then(|| "ecs-user".to_owned()).into_iter().collect()
}

fn agent_settings(Uplink { port, token }: &Uplink) -> String {
    format!(
        "state_dir = '/var/lib/ros-agent'\n\
         reboot_command = ['/usr/sbin/reboot']\n\
         poweroff_command = ['/usr/sbin/poweroff']\n\
         boot_id_file = '{RUN}/boot-id'\n\
         [control]\n\
         url = 'http://127.0.0.1:{port}'\n\
         token = '{token}'\n\
         emulate = true\n"
    )
}

fn identity(host: &Host, settings: &Settings) -> Vec<(String, String)> {
    let name = &host.host_name;
    let mut files = vec![
        ("/etc/hostname", format!("{name}\n")),
        ("/etc/hosts", format!("127.0.0.1 localhost\n::1 localhost\n{} {name}\n", host.private_ip)),
    ];
    if settings.rootfs.is_none() {
        // Scripts choose between yum and apt-get by these.
        let image = host.image.to_ascii_lowercase();
        let (id, title, like, version, codename) = match host.system() {
            System::Ubuntu => ("ubuntu", "Ubuntu", "debian", "22.04", "jammy"),
            System::Debian => ("debian", "Debian GNU/Linux", "debian", "12", "bookworm"),
            System::Alibaba => {
                ("alinux", "Alibaba Cloud Linux", "rhel fedora centos anolis", "3", "")
            }
            System::CentOs => ("centos", "CentOS Linux", "rhel fedora", "7", ""),
        };
        let release = format!(
            "NAME=\"{title}\"\nID=\"{id}\"\nID_LIKE=\"{like}\"\nVERSION_ID=\"{version}\"\nVERSION_CODENAME={codename}\nPRETTY_NAME=\"{title} {version}\"\n"
        );
        files.push(("/etc/os-release", release));
        if ["ubuntu_14", "ubuntu_16"].iter().any(|old| image.contains(old)) {
            // These came with an executable one, and scripts put their own lines after its comment.
            let stock = "#!/bin/sh -e\n# By default this script does nothing.\nexit 0\n";
            files.push(("/etc/rc.local", stock.into()));
        }
        files.push(match host.system() {
            System::CentOs | System::Alibaba => {
                ("/etc/redhat-release", "CentOS Linux release 7.9.2009 (Core)\n".into())
            }
            System::Ubuntu | System::Debian => ("/etc/debian_version", "12\n".into()),
        });
    }
    files.into_iter().map(|(path, text)| (path.to_owned(), text)).collect()
}

/// The ECS metadata service's answers, by their paths below `latest/`.
fn metadata(stack: &Stack, host: &Host) -> impl Iterator<Item = (String, String)> {
    let (region, id) = (&stack.identity.region, &stack.identity.id);
    let [.., high, low] =
        host.private_ip.parse().map_or([0; 4], |ip: std::net::Ipv4Addr| ip.octets());
    let credentials = json!({
        "AccessKeyId": "STS.simulated", "AccessKeySecret": "simulated", "SecurityToken": "simulated",
        "Expiration": "2099-01-01T00:00:00Z", "LastUpdated": "2020-01-01T00:00:00Z", "Code": "Success",
    });
    let facts = [
        ("instance-id", host.id.clone()),
        ("hostname", host.host_name.clone()),
        ("private-ipv4", host.private_ip.clone()),
        ("eipv4", host.public_ip.clone()),
        ("public-ipv4", host.public_ip.clone()),
        ("region-id", region.clone()),
        ("zone-id", host.zone.clone()),
        ("vpc-id", ids::derived("vpc", &[id])),
        ("vswitch-id", ids::derived("vsw", &[id])),
        ("mac", format!("00:16:3e:00:{high:02x}:{low:02x}")),
        ("image-id", host.image.clone()),
        ("owner-account-id", stack.account_id()),
        ("instance/instance-type", host.instance_type.clone()),
        ("instance/instance-name", host.instance_name.clone()),
    ];
    let document: serde_json::Value =
        facts.iter().map(|(path, text)| (path.trim_start_matches("instance/"), &**text)).collect();
    let user_data = stack.host_scripts(&host.id).find(|script| script.kind == ScriptKind::UserData);
    let others = [
        ("meta-data/ram/security-credentials/role", Some(format!("{credentials:#}"))),
        ("dynamic/instance-identity/document", Some(document.to_string())),
        ("api/token", Some("simulated-token".to_owned())),
        ("user-data", user_data.map(|script| script.text())),
    ];
    let facts = facts.into_iter().map(|(path, text)| (format!("meta-data/{path}"), text));
    facts.chain(others.into_iter().filter_map(|(path, text)| Some((path.to_owned(), text?))))
}
