//! Prepares one boot, before cloud-init goes on to the user data.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::first_boot;
use crate::layout::{ASSISTANT_STATE, BIN, CALLS, HOME, RUN, VM_BOOT, VM_REPORTER_FLAG};
use crate::link::VmBoot;
use crate::stubs::append;
use crate::stubs::machine::write_stub;

/// Exists from the first boot on. It says whether the latest boot was for the image's script.
const HAS_BOOTED: &str = "/var/lib/ros-mock-booted";
/// Exists during the first boot alone. It is not empty if an image has been built on the same disk.
pub(super) const IS_FIRST_BOOT: &str = "/.ros-mock/run/first-boot";
const UNITS: &str = "/run/systemd/system";
/// Root's PATH starts with the one, and other users' with the other.
const STUB_FOLDERS: [&str; 2] = ["/usr/local/sbin", "/usr/local/bin"];

pub(super) fn read_boot() -> Result<VmBoot> {
    Ok(serde_json::from_slice(&fs::read(VM_BOOT)?)?)
}

pub(crate) fn set_up() -> Result<ExitCode> {
    let vm = read_boot()?;
    first_boot::write_files(&vm.boot)?;
    let (before, now) = (fs::read_to_string(HAS_BOOTED).ok(), vm.builds_its_image.to_string());
    if before.as_ref() != Some(&now) {
        fs::write(HAS_BOOTED, now)?;
        fs::write(IS_FIRST_BOOT, before.as_deref().unwrap_or_default())?;
    }
    if before.is_none() {
        set_up_once(&vm)?;
        first_boot::supply(&vm.boot)?;
    }
    let environment = environment(&vm)?;
    let settings = String::from_iter(environment.iter().map(|(name, value)| setting(name, value)));
    // A reload takes seconds under emulation, so most runs go without.
    if !settings.is_empty() {
        let job = setting("ROS_AGENT_JOB", vm.boot.user_data_job.as_deref().unwrap_or_default());
        let folder = Path::new(UNITS).join("cloud-final.service.d");
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("ros-mock.conf"), format!("[Service]\n{settings}{job}"))?;
        run("systemctl", &["daemon-reload"])?;
    }
    let reporter = format!(
        "[Unit]\nDefaultDependencies=no\n[Service]\nExecStart={BIN}/ros-mock {VM_REPORTER_FLAG}\n\
         StandardError=journal+console\nOOMScoreAdjust=-900\n"
    );
    let assistant = format!(
        "[Service]\nExecStart={BIN}/ros-agent --state-dir {ASSISTANT_STATE} daemon --config {RUN}/assistant.toml\n\
         Restart=always\nKillMode=process\nOOMPolicy=continue\nTasksMax=infinity\n{settings}"
    );
    let units = [("ros-mock.service", reporter), ("ros-mock-assistant.service", assistant)];
    units.iter().try_for_each(|(name, text)| fs::write(Path::new(UNITS).join(name), text))?;
    run("systemctl", &["start", "--no-block", units[0].0, units[1].0])?;
    // Stubs and shells write to it.
    let is_listening = (0..600).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        Path::new(CALLS).exists()
    });
    ensure!(is_listening, "ros-mock.service did not start");
    Ok(ExitCode::SUCCESS)
}

fn set_up_once(vm: &VmBoot) -> Result<()> {
    append("/etc/hosts", &vm.hosts_line)?;
    for user in &vm.boot.users {
        if run("id", &["--", user]).is_err() {
            run("useradd", &["--create-home", "--shell", "/bin/bash", "--", user])?;
            fs::create_dir_all("/etc/sudoers.d")?;
            append("/etc/sudoers.d/ros-mock", &format!("{user} ALL=(ALL) NOPASSWD:ALL"))?;
        }
    }
    if vm.preinstalled {
        fs::copy(format!("{BIN}/ros-notify"), "/usr/bin/ros-notify")?;
        run(&format!("{BIN}/ros-agent"), &["install"])?;
    }
    for folder in STUB_FOLDERS {
        fs::create_dir_all(folder)?;
        for name in &vm.stubs {
            write_stub(&Path::new(folder).join(name), name)?;
        }
    }
    Ok(())
}

/// What scripts get beyond what they would have on a server.
fn environment(vm: &VmBoot) -> Result<Vec<(String, String)>> {
    let overrides = format!("{RUN}/overrides.bash");
    let first_file = if vm.watches_shells {
        // The system's own scripts, such as a package's, are not the template's.
        let theirs =
            "$0 == @(/bin|/sbin|/lib|/etc|/usr/@(sbin|lib*|share)|/var/lib/dpkg)/* && $0 != */bash";
        let file = format!("{RUN}/watch.bash");
        fs::write(&file, format!("[[ {theirs} ]] || . {HOME}/prelude.bash\n"))?;
        Some(file)
    } else {
        Some(overrides).filter(|it| Path::new(it).exists())
    };
    let first_file = first_file.map(|file| ("BASH_ENV".to_owned(), file));
    Ok(vm.boot.environment.iter().cloned().chain(first_file).collect())
}

/// The line of a unit that sets a variable.
fn setting(name: &str, value: &str) -> String {
    let value = value.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%");
    format!("Environment=\"{name}={value}\"\n")
}

fn run(program: &str, arguments: &[&str]) -> Result<()> {
    let output = Command::new(program).args(arguments).output();
    let output = output.with_context(|| format!("cannot run {program}"))?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program} {}: {}", arguments.join(" "), said.trim());
    Ok(())
}
