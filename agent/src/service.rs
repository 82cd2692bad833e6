//! What a command asks of systemd about our service.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use ros_signal::text;

pub(crate) const UNIT: &str = "ros-agent.service";

pub(crate) fn systemctl(arguments: &[&str]) -> Result<()> {
    let output = Command::new("systemctl").args(arguments).stdin(Stdio::null()).output();
    let output = output.context("cannot run systemctl")?;
    let said = text::one_line(&String::from_utf8_lossy(&output.stderr), 400);
    ensure!(output.status.success(), "`systemctl {}` failed: {said}", arguments.join(" "));
    Ok(())
}

/// `verb` is `start` or `restart`. In the order of the boot, the service comes after bootcmd and
/// boothooks, so a call from there would wait for itself.
pub(crate) fn start_at_once(verb: &str) -> Result<()> {
    systemctl(&["--job-mode=ignore-dependencies", verb, UNIT])
}

/// Whether the host is still booting, and will start the service on its way.
pub(crate) fn is_yet_to_start() -> bool {
    let state = || Command::new("systemctl").arg("is-system-running").stdin(Stdio::null()).output();
    Path::new("/run/systemd/system").exists()
        && state()
            .is_ok_and(|state| matches!(state.stdout.trim_ascii(), b"initializing" | b"starting"))
        && systemctl(&["is-enabled", UNIT]).is_ok()
}
