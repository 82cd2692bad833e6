//! Makes this program a running service, on a host that has no package of it.

use std::fs::{self, OpenOptions, Permissions};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::config;
use crate::service::{self, UNIT};

const PROGRAM: &str = "/usr/bin/ros-agent";
const UNIT_FOLDER: &str = "/etc/systemd/system";
/// Where our packages put the units.
const PACKAGE_FOLDER: &str = "/usr/lib/systemd/system";
const UNITS: [(&str, &str); 3] = [
    (UNIT, include_str!("../../systemd/ros-agent.service")),
    ("ros-agent-cloud-init.path", include_str!("../../systemd/ros-agent-cloud-init.path")),
    ("ros-agent-cloud-init.service", include_str!("../../systemd/ros-agent-cloud-init.service")),
];
const SETTINGS: &str = include_str!("../../config/config.toml");

pub(crate) fn install() -> Result<()> {
    ensure!(rustix::process::geteuid().is_root(), "only root can install the service");
    service::systemctl(&["--version"]).context("the service needs systemd")?;
    let mut has_changed = false;
    if Path::new(PACKAGE_FOLDER).join(UNIT).exists() && Path::new(PROGRAM).exists() {
        tracing::info!("a package has installed ros-agent, so its files stay as they are");
    } else {
        let program = fs::read("/proc/self/exe").context("cannot read this program")?;
        has_changed |= put(Path::new(PROGRAM), &program, 0o755)?;
        for (name, text) in UNITS {
            has_changed |= put(&Path::new(UNIT_FOLDER).join(name), text.as_bytes(), 0o644)?;
        }
    }
    let settings = Path::new(config::DEFAULT_PATH);
    if !settings.exists() {
        put(settings, SETTINGS.as_bytes(), 0o600)?;
    }

    service::systemctl(&["daemon-reload"])?;
    service::systemctl(&["enable", UNIT])?;
    // Running jobs outlive a restart.
    service::start_at_once(if has_changed { "restart" } else { "start" })?;
    tracing::info!("{UNIT} is enabled and started");
    Ok(())
}

/// Makes `path` hold `bytes`, and says whether it did not before. The file appears whole, so a
/// program that is running from it goes on.
fn put(path: &Path, bytes: &[u8], mode: u32) -> Result<bool> {
    let is_the_same = fs::read(path).is_ok_and(|present| present == bytes);
    let write = || {
        if !is_the_same {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let draft = path.with_extension(ros_signal::random_hex());
            let mut file =
                OpenOptions::new().write(true).create_new(true).mode(mode).open(&draft)?;
            let written = file.write_all(bytes).and_then(|()| file.sync_all());
            written
                .and_then(|()| fs::rename(&draft, path))
                .inspect_err(|_| _ = fs::remove_file(&draft))?;
        }
        fs::set_permissions(path, Permissions::from_mode(mode))
    };
    write().with_context(|| format!("cannot write {}", path.display()))?;
    Ok(!is_the_same)
}
