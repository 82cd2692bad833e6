//! The QEMU of one host, and its disks. It runs in the host's folder, so that no path of the user's
//! goes into an option, and those of sockets stay short.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use ros_link::layout::VM_PORT;
use ros_model::HostSpec;
use rustix::process::Signal;

use super::router::{DNS, METADATA_INSIDE, PLANE, USER_NETWORK};
use super::services::RELAY_FLAG;
use crate::settings::Settings;
use crate::vm_settings::VmImage;

/// The folder of the disks and the console's log, which `--keep` keeps.
pub(super) const KEPT: &str = "kept";
pub(super) const SEED: &str = "seed.img";
/// A link to this program.
pub(super) const RELAY: &str = "./relay";

/// The sockets in a host's folder.
pub(super) mod socket {
    pub(in crate::linux::vm) const CARD: &str = "card";
    pub(in crate::linux::vm) const GATEWAY: &str = "gateway";
    pub(in crate::linux::vm) const LINK: &str = "link";
    pub(in crate::linux::vm) const METADATA: &str = "metadata";
    pub(in crate::linux::vm) const PLANE: &str = "plane";
    pub(in crate::linux::vm) const SHELL: &str = "shell";
}

const HOW_TO_GET_IT: &str =
    "--vm needs QEMU 7.2 or later: apt-get install qemu-system-x86 qemu-utils";
const DEFAULT_DISK_MIB: u32 = 10_240;

pub(super) struct Qemu {
    system: PathBuf,
    img: PathBuf,
    /// Why there is no hardware acceleration, if so.
    pub emulates: Option<String>,
}

impl Qemu {
    pub(super) fn find(settings: &Settings) -> Result<Self> {
        let find = |name| {
            which::which(name)
                .ok()
                .with_context(|| format!("{name} is not on PATH. {HOW_TO_GET_IT}"))
        };
        let emulates = match std::env::consts::ARCH {
            _ if settings.vm.no_accel => Some("--no-accel".into()),
            // Some machines have a /dev/kvm all the same, on which a guest never starts.
            "x86_64" if !processor_can_virtualize() => {
                Some("the processor has no vmx or svm flag".into())
            }
            "x86_64" => File::options()
                .read(true)
                .write(true)
                .open("/dev/kvm")
                .err()
                .map(|error| format!("/dev/kvm: {error}")),
            other => Some(format!("this is {other}, and the hosts are x86_64")),
        };
        Ok(Self { system: find("qemu-system-x86_64")?, img: find("qemu-img")?, emulates })
    }

    /// The system disk takes the writes, and reads the rest from `image`.
    pub(super) fn make_disks(
        &self,
        folder: &Path,
        image: &VmImage,
        host: &HostSpec,
        settings: &Settings,
    ) -> Result<()> {
        let size = image.size.max(u64::from(settings.disk.unwrap_or(DEFAULT_DISK_MIB)) << 20);
        let mut create = Command::new(&self.img);
        create.args(["create", "-q", "-f", "qcow2", "-F", image.format, "-b"]).arg(&image.path);
        let output = create.arg(disk(0)).arg(size.to_string()).current_dir(folder).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        for (number, &gib) in (1..).zip(&host.data_disks) {
            File::create(folder.join(disk(number)))?.set_len(u64::from(gib) << 30)?;
        }
        Ok(())
    }

    /// The console is its stdout.
    pub(super) fn command(&self, folder: &Path, host: &HostSpec, settings: &Settings) -> Command {
        let mut command = Command::new(&self.system);
        // Its own process group, so that Ctrl-C reaches only ros-mock, which stops the hosts in order.
        command.current_dir(folder).process_group(0);
        command
            .args(self.arguments(host, settings).split_whitespace().map(|it| it.replace('~', " ")));
        #[expect(unsafe_code)]
        // SAFETY: it is one bare system call.
        unsafe {
            command.pre_exec(|| {
                Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?)
            });
        }
        command
    }

    /// Blanks part them, and `~` stands for a blank inside one.
    fn arguments(&self, host: &HostSpec, settings: &Settings) -> String {
        // The least on which RHEL 9 runs. It is AMD's, so Linux does not swap page tables at each system call.
        let processor = match self.emulates {
            Some(_) => "-accel tcg,tb-size=192 -cpu qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt",
            None => "-accel kvm -accel tcg -cpu max",
        };
        let (memory, cpus, mac) =
            (settings.vm_memory_mib(), settings.vm.cpus.unwrap_or(1), host.mac_address());
        // They die with the run, so nothing need reach this machine's disk.
        let disks = String::from_iter((0..=host.data_disks.len()).map(|number| {
            let format = if number == 0 { "qcow2" } else { "raw" };
            format!(
                " -drive if=none,id=disk{number},file={},format={format},cache=unsafe,discard=unmap \
                  -device virtio-blk-pci,drive=disk{number},bootindex={number}",
                disk(number)
            )
        }));
        // The router lets nothing out of a closed host. This is a second lock.
        let restrict = if settings.network { "off" } else { "on" };
        use socket::{CARD, GATEWAY, LINK, METADATA, SHELL};
        // With graphics off, the BIOS writes to the serial port. Some boot loaders still need a screen.
        // The seed is on a bus of its own, so that data disks are /dev/vdb and on, as on ECS.
        format!(
            "-nodefaults -no-user-config -machine pc,graphics=off {processor} -m {memory} -smp {cpus}
             -display none -device VGA -device virtio-rng-pci -boot strict=on
             -serial stdio -chardev socket,id=shell,path={SHELL},server=on,wait=off -serial chardev:shell
             -chardev socket,id=link,path={LINK} -device virtio-serial-pci -device virtserialport,chardev=link,name={VM_PORT}
             {disks}
             -drive if=none,id=seed,file={SEED},format=raw,readonly=on -device virtio-scsi-pci -device scsi-hd,drive=seed
             -netdev stream,id=card,server=off,addr.type=unix,addr.path={CARD}
             -device virtio-net-pci,netdev=card,mac={mac},romfile=
             -netdev stream,id=gateway,server=off,addr.type=unix,addr.path={GATEWAY}
             -netdev user,id=user,ipv6=off,restrict={restrict},net={USER_NETWORK},dns={DNS},\
               guestfwd=tcp:{PLANE}-cmd:{RELAY}~{RELAY_FLAG}~{},guestfwd=tcp:{METADATA_INSIDE}-cmd:{RELAY}~{RELAY_FLAG}~{METADATA}
             -netdev hubport,id=in,hubid=0,netdev=gateway -netdev hubport,id=out,hubid=0,netdev=user",
            socket::PLANE
        )
    }
}

fn processor_can_virtualize() -> bool {
    let about = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    about.split_whitespace().any(|flag| flag == "vmx" || flag == "svm")
}

fn disk(number: usize) -> String {
    match number {
        0 => format!("{KEPT}/system.qcow2"),
        _ => format!("{KEPT}/data-{number}.raw"),
    }
}
