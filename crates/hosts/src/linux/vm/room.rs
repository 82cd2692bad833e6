//! Whether this machine has the memory for a stack's virtual machines.

use anyhow::{Result, ensure};
use procfs::{Current, Meminfo};
use ros_model::text::count;

use crate::settings::Settings;

/// What QEMU takes besides, most of it for translated code.
const OVERHEAD_MIB: u64 = 256;

/// Refuses `hosts` virtual machines that would not fit. Sandboxes always do.
pub fn check_room(settings: &Settings, hosts: usize) -> Result<()> {
    if settings.uses_vms() { fit(settings, hosts, free_mib()) } else { Ok(()) }
}

pub(super) fn fit(settings: &Settings, hosts: usize, free: u64) -> Result<()> {
    let each = u64::from(settings.vm_memory_mib());
    let needed = (each + OVERHEAD_MIB) * hosts as u64;
    ensure!(
        needed <= free,
        "the stack does not fit: {} of {each} MiB would take {needed} MiB of memory, and {free} MiB is free. \
         Lower --memory, or the number of hosts",
        count(hosts, "virtual machine")
    );
    Ok(())
}

pub(super) fn free_mib() -> u64 {
    let available = Meminfo::current().ok().and_then(|it| it.mem_available);
    // A container sees all of the machine's memory, and its own limit here.
    let limit = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok();
    let limit = limit.and_then(|it| it.trim().parse().ok());
    available.into_iter().chain(limit).min().unwrap_or(u64::MAX) >> 20
}
