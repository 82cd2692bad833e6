//! What makes one host itself: its names, its metadata and its agent's settings.

use ros_link::layout::{IMAGE, INSTALLS, LATE_DISKS, METADATA, OWN_UNITS, PREPARED, RUN};
use ros_link::link::Boot;
use ros_model::{HostSpec, Server};
use ros_shell::images::{Image, System, may_install_a_package};
use ros_shell::refusals::units_written_by;

use crate::interface::Uplink;
use crate::linux::metadata::metadata;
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
    files.extend(facts_for_stubs(host, settings));
    files.extend(metadata(host).map(|(path, text)| (format!("{METADATA}/{path}"), text)));
    Boot {
        first_files: if host.is_first_boot { identity(&host.server, settings) } else { Vec::new() },
        port: (!settings.network).then_some(uplink.address.port()),
        skipped: uplink.skipped,
        sends_output: uplink.wants_output,
        has_commands: host.has_commands,
        has_a_stock_image: host.server.has_a_stock_image(),
        made_up: host.made_up.clone(),
        disk_mib: settings.disk.unwrap_or(1024).into(),
        memory_mib: settings.memory.unwrap_or(2048).into(),
        ..settings.boot(host, files)
    }
}

fn facts_for_stubs(host: &HostSpec, settings: &Settings) -> Vec<(String, String)> {
    let is_known = host.image().is_some() && settings.rootfs.is_none();
    let units = host.texts.iter().flat_map(|text| units_written_by(text));
    let disks =
        ('b'..='z').take(host.data_disks.len()).skip(host.data_disks.len() - host.late_disks);
    let files = [
        (IMAGE, is_known.then(|| host.server.image.clone())),
        (PREPARED, host.is_prepared().then(String::new)),
        (INSTALLS, host.texts.iter().any(|it| may_install_a_package(it)).then(String::new)),
        (OWN_UNITS, Some(Vec::from_iter(units).join("\n"))),
        (LATE_DISKS, (host.late_disks > 0).then(|| disks.map(|it| format!("vd{it}\n")).collect())),
    ];
    files.into_iter().filter_map(|(path, text)| Some((path.to_owned(), text?))).collect()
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
        // Most templates are written for CentOS.
        let usual = Image { system: System::CentOs, version: None, is_plain: false };
        let image = Image::named(&host.image).unwrap_or(usual);
        files.extend(release_files(image));
        // Whether a script can leave work for the next boot depends on the image. Before 18.04, Ubuntu's
        // rc.local was executable from the start, and had these lines for scripts to replace.
        if ["ubuntu_14", "ubuntu_16"]
            .iter()
            .any(|old| host.image.to_ascii_lowercase().contains(old))
        {
            let stock = "#!/bin/sh -e\n# By default this script does nothing.\nexit 0\n";
            files.push(("/etc/rc.local", stock.into()));
        }
    }
    files.into_iter().map(|(path, text)| (path.to_owned(), text)).collect()
}

/// Scripts choose between yum and apt-get by these.
fn release_files(image: Image) -> [(&'static str, String); 2] {
    let [id, title, like] = image.names();
    let (version, codename) = match (image.system, image.version) {
        (System::Ubuntu, Some(18)) => ("18.04".into(), "bionic"),
        (System::Ubuntu, Some(20)) => ("20.04".into(), "focal"),
        (System::Ubuntu, Some(24)) => ("24.04".into(), "noble"),
        (System::Ubuntu, Some(22) | None) => ("22.04".into(), "jammy"),
        (System::Ubuntu, Some(year)) => (format!("{year}.04"), ""),
        (System::Debian, Some(11)) => ("11".into(), "bullseye"),
        (System::Debian, Some(12) | None) => ("12".into(), "bookworm"),
        (_, Some(major)) => (major.to_string(), ""),
        (System::Alibaba, None) => ("3".into(), ""),
        (_, None) => ("7".into(), ""),
    };
    let release = format!(
        "NAME=\"{title}\"\nID=\"{id}\"\nID_LIKE=\"{like}\"\nVERSION_ID=\"{version}\"\n\
         VERSION_CODENAME={codename}\nPRETTY_NAME=\"{title} {version}\"\n"
    );
    let minor = if version == "7" { ".9.2009 (Core)" } else { "" };
    let own = match image.is_debians() {
        true => ("/etc/debian_version", "12\n".into()),
        false => ("/etc/redhat-release", format!("{title} release {version}{minor}\n")),
    };
    [("/etc/os-release", release), own]
}
