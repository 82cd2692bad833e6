//! Keeps a runaway script from taking the real machine's disk or memory.
//!
//! A user namespace has no quota and no cgroup to give. So a file has a size limit, and the rest is
//! measured: only when the real machine has lost a good deal, since most hosts never come near.

use std::os::unix::fs::MetadataExt;

use procfs::process::{Process, all_processes};
use ros_model::Lack;
use rustix::process::{Pid, Resource, Rlimit, Signal};

use crate::layout::DISK;
use crate::link::Boot;

const MIB: u64 = 1 << 20;
/// With less than this left on the real machine, a disk is full at [`SMALL_DISK`].
const RESERVE: u64 = 512 * MIB;
const SMALL_DISK: u64 = 64 * MIB;

/// Processes and threads on one host.
const MAX_THREADS: u64 = 2000;

/// One resource of the real machine.
struct Gauge {
    limit: u64,
    /// The most that has been free since the host's share was measured.
    free: u64,
}

impl Gauge {
    fn has_fallen(&mut self, free: u64) -> bool {
        let has_fallen = self.free.saturating_sub(free) >= self.limit / 8;
        self.free = if has_fallen { free } else { self.free.max(free) };
        has_fallen
    }
}

pub(super) struct Limits {
    disk: Gauge,
    memory: Gauge,
}

impl Limits {
    /// Everything on the host inherits what this sets.
    pub(super) fn impose(boot: &Boot) -> Self {
        // Should memory run out, the kernel kills something here rather than the user's own programs.
        let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
        // Before Linux 5.14 the limit would count all of the user's processes, on every host and outside.
        let system = rustix::system::uname();
        let release = system.release().to_string_lossy();
        if release.split('.').map_while(|part| part.parse::<u32>().ok()).ge([5, 14]) {
            let _ = rustix::process::setrlimit(Resource::Nproc, at_most(MAX_THREADS));
        }
        let _ = rustix::process::setrlimit(Resource::Fsize, at_most(boot.disk_mib * MIB));
        // A writer that meets that limit would leave a core as well.
        let _ = rustix::process::setrlimit(Resource::Core, at_most(0));
        Self {
            disk: Gauge { limit: boot.disk_mib * MIB, free: free_disk() },
            memory: Gauge { limit: boot.memory_mib * MIB, free: free_memory() },
        }
    }

    /// Stops what has passed a limit, and says which that was.
    pub(super) fn enforce(&mut self, is_disk_in_doubt: bool) -> Option<Lack> {
        let free = free_disk();
        let limit = if free < RESERVE { self.disk.limit.min(SMALL_DISK) } else { self.disk.limit };
        if (self.disk.has_fallen(free) || is_disk_in_doubt) && used_disk() >= limit {
            // Their next write to a file fails, and so does that of all that they start.
            for pid in scripts().filter_map(|process| Pid::from_raw(process.pid)) {
                let _ = rustix::process::prlimit(Some(pid), Resource::Fsize, at_most(0));
            }
            return Some(Lack::Disk(limit / MIB));
        }
        if !self.memory.has_fallen(free_memory()) {
            return None;
        }
        let own = |it: Process| {
            Some((
                it.statm().map(|it| it.resident.saturating_sub(it.shared)).ok()?
                    * procfs::page_size(),
                it.pid,
            ))
        };
        let sizes = Vec::from_iter(scripts().filter_map(own));
        let is_over = sizes.iter().map(|(size, _)| size).sum::<u64>() > self.memory.limit;
        let (_, largest) = sizes.into_iter().max().filter(|_| is_over)?;
        rustix::process::kill_process(Pid::from_raw(largest)?, Signal::KILL).ok()?;
        Some(Lack::Memory(self.memory.limit / MIB))
    }
}

fn at_most(most: u64) -> Rlimit {
    Rlimit { current: Some(most), maximum: Some(most) }
}

/// All processes but ours, which must live to report.
fn scripts() -> impl Iterator<Item = Process> {
    let all = all_processes().into_iter().flatten().flatten();
    all.filter(|it| it.exe().is_ok_and(|program| !program.starts_with(crate::layout::BIN)))
}

fn free_disk() -> u64 {
    rustix::fs::statvfs(DISK).map_or(0, |it| it.f_bavail * it.f_frsize)
}

fn free_memory() -> u64 {
    let system = rustix::system::sysinfo();
    system.freeram * u64::from(system.mem_unit)
}

fn used_disk() -> u64 {
    let entries = [DISK, "/dev/shm"].into_iter().flat_map(walkdir::WalkDir::new).flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|it| it.blocks() * 512).sum()
}
