//! What makes one host itself: its names, its metadata and its agent's settings.

use ros_link::layout::{METADATA, RUN};
use ros_link::link::Boot;
use ros_model::{HostSpec, Server, System};

use crate::interface::Uplink;
use crate::linux::metadata::metadata;
use crate::overrides;
use crate::rehearsal::Rehearsal;
use crate::settings::Settings;

/// The first that a host's init is told.
pub(super) fn message(host: &HostSpec, uplink: &Uplink, settings: &Settings) -> Boot {
    let mut files = vec![
        (format!("{RUN}/agent.toml"), agent_settings()),
        (format!("{RUN}/assistant.toml"), agent_settings() + &uplink.agent_settings()),
        (format!("{RUN}/boot-id"), uuid::Uuid::new_v4().to_string()),
    ];
    if settings.preinstalled {
        files.push((format!("{RUN}/preinstalled"), String::new()));
    }
    if settings.network {
        files.push((format!("{RUN}/network"), String::new()));
        files.extend(
            std::fs::read_to_string("/etc/resolv.conf")
                .map(|text| ("/etc/resolv.conf".into(), text)),
        );
    }
    files.extend(metadata(host).map(|(path, text)| (format!("{METADATA}/{path}"), text)));
    files.extend(overrides::files(&settings.overrides, host));
    files.extend(settings.rehearsal.iter().flat_map(Rehearsal::files));
    Boot {
        lists_steps: matches!(settings.rehearsal, Some(Rehearsal::ListSteps)),
        files,
        first_files: if host.is_first_boot { identity(&host.server, settings) } else { Vec::new() },
        users: host.users.clone(),
        port: (!settings.network).then_some(uplink.address.port()),
        environment: host.environment.clone(),
        skipped: uplink.skipped,
        sends_output: uplink.wants_output,
        user_data_job: host.user_data_job.clone(),
        has_a_stock_image: host.server.has_a_stock_image(),
        made_up: host.made_up.clone(),
        disk_mib: settings.disk.unwrap_or(1024).into(),
        memory_mib: settings.memory.unwrap_or(2048).into(),
    }
}

fn agent_settings() -> String {
    format!(
        "reboot_command = ['/usr/sbin/reboot']\n\
         poweroff_command = ['/usr/sbin/poweroff']\n\
         boot_id_file = '{RUN}/boot-id'\n"
    )
}

fn identity(host: &Server, settings: &Settings) -> Vec<(String, String)> {
    let name = &host.host_name;
    let mut files = vec![
        ("/etc/hostname", format!("{name}\n")),
        ("/etc/hosts", format!("127.0.0.1 localhost\n::1 localhost\n{} {name}\n", host.private_ip)),
    ];
    if settings.rootfs.is_none() {
        // Scripts choose between yum and apt-get by these.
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
        // Whether a script can leave work for the next boot depends on the image. Before 18.04, Ubuntu's
        // rc.local was executable from the start, and had these lines for scripts to replace.
        if ["ubuntu_14", "ubuntu_16"]
            .iter()
            .any(|old| host.image.to_ascii_lowercase().contains(old))
        {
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
