//! The disk that gives cloud-init a host's user data, as its NoCloud source reads it. It also holds our
//! programs, and the host mounts it as /.ros-mock.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fatfs::{FileSystem, FormatVolumeOptions, FsOptions};
use ros_guest::SHELL_FILES;
use ros_link::layout::{
    BIN, DOWNLOADS, FAULT_STUB, HOME, RUN, VM_BOOT, VM_OUTPUT, VM_SETUP_FAILED, VM_SETUP_FLAG,
};
use ros_link::link::VmBoot;
use ros_model::HostSpec;
use serde_json::json;

use crate::interface::Uplink;
use crate::linux::metadata::metadata;
use crate::linux::programs;
use crate::settings::Settings;

/// For the file system's own tables, and the ends of its clusters.
const SPARE: u64 = 64 << 20;

pub(super) fn write(
    path: &Path,
    host: &HostSpec,
    uplink: &Uplink,
    settings: &Settings,
) -> Result<()> {
    let mut texts = vec![
        ("meta-data".to_owned(), meta_data(host)),
        ("user-data".into(), host.user_data.clone().unwrap_or_default()),
        ("vendor-data".into(), vendor_data()),
        (inside(VM_BOOT), serde_json::to_string(&boot(host, uplink, settings))?),
    ];
    texts.extend(SHELL_FILES.map(|(name, text)| (name.to_owned(), text.to_owned())));
    let programs =
        programs::ours()?.into_iter().map(|(name, file)| (format!("{BIN}/{name}"), file));
    let given = settings.given_files().into_iter();
    let downloads = given.map(|(name, file)| (format!("{DOWNLOADS}/{name}"), file.to_owned()));
    let files: Vec<(String, PathBuf)> = programs.chain(downloads).collect();

    let sizes = files.iter().map(|(_, file)| Ok(file.metadata()?.len()));
    let size = sizes.sum::<io::Result<u64>>()?;
    let mut disk = File::options().read(true).write(true).create(true).truncate(true).open(path)?;
    disk.set_len((size + size / 32 + SPARE).next_multiple_of(1 << 20))?;
    let options = FormatVolumeOptions::new().volume_label(*b"cidata     ").bytes_per_cluster(8192);
    fatfs::format_volume(&mut disk, options)?;
    let system = FileSystem::new(disk, FsOptions::new())?;
    {
        let root = system.root_dir();
        [BIN, DOWNLOADS, RUN]
            .into_iter()
            .try_for_each(|it| root.create_dir(&inside(it)).map(drop))?;
        for (name, text) in texts {
            root.create_file(&name)?.write_all(text.as_bytes())?;
        }
        for (name, file) in files {
            let mut copy = root.create_file(&inside(&name))?;
            let copied = File::open(&file).and_then(|mut it| io::copy(&mut it, &mut copy));
            copied.with_context(|| format!("cannot copy {}", file.display()))?;
        }
    }
    Ok(system.unmount()?)
}

fn inside(path: &str) -> String {
    path[HOME.len() + 1..].to_owned()
}

/// JSON is YAML too. Jinja user data reads the facts as `ds.meta_data`, and the last four as `v1`.
fn meta_data(host: &HostSpec) -> String {
    let facts = metadata(host).filter_map(|(path, text)| {
        Some((path.strip_prefix("meta-data/").filter(|it| !it.contains('/'))?.to_owned(), text))
    });
    let standard = [
        ("local-hostname", &*host.server.host_name),
        ("region", &host.region),
        ("availability-zone", &host.server.zone),
        ("cloud-name", "aliyun"),
    ];
    let standard = standard.map(|(name, value)| (name.to_owned(), value.to_owned()));
    // Under another id, so that cloud-init takes the next boot for the first of a new server.
    let builder = host.builds_its_image.then(|| ("instance-id".into(), "i-builder".into()));
    serde_json::Value::from_iter(facts.chain(standard).chain(builder)).to_string()
}

/// A boothook, since a `bootcmd` in the user data would replace one here.
fn vendor_data() -> String {
    let hook = format!(
        "#!/bin/sh
mountpoint -q {RUN} && exit
{{
  mkdir -p {HOME} && mount -t vfat -o ro,umask=022 -L cidata {HOME} && mount -t tmpfs -o mode=755 tmpfs {RUN} &&
    {BIN}/ros-mock {VM_SETUP_FLAG} || echo '{VM_SETUP_FAILED}'
}} >/dev/ttyS0 2>&1
"
    );
    // Output would go to the console too, and a script would wait for that slow port.
    let config =
        json!({"ssh_quiet_keygen": true, "output": {"all": format!("| cat >>{VM_OUTPUT}")}});
    let parts = json!([
        {"type": "text/cloud-boothook", "content": hook},
        {"type": "text/cloud-config", "content": config.to_string()},
    ]);
    format!("#cloud-config-archive\n{parts}\n")
}

fn boot(host: &HostSpec, uplink: &Uplink, settings: &Settings) -> VmBoot {
    let files = vec![(format!("{RUN}/assistant.toml"), uplink.agent_settings())];
    let fetchers = ["curl", "wget"]
        .into_iter()
        .filter(|_| settings.downloads.len() + settings.shipped_downloads.len() > 0);
    let fault = settings.rehearsal.as_ref().map(|_| FAULT_STUB);
    VmBoot {
        boot: settings.boot(host, files),
        hosts_line: format!(
            "{} {}",
            host.server.private_ip,
            ros_model::text::one_line(&host.server.host_name, 253)
        ),
        stubs: settings
            .overridden_names()
            .chain(fetchers)
            .chain(fault)
            .map(str::to_owned)
            .collect(),
        builds_its_image: host.builds_its_image,
        preinstalled: settings.preinstalled,
        watches_shells: settings.vm.watches_shells || settings.rehearsal.is_some(),
    }
}
