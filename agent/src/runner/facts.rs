//! What the state of the host adds to a failure.

use sysinfo::{DiskRefreshKind, Disks, System};

const MIB: u64 = 1024 * 1024;
/// A disk is full when less than this is free, and also less than a hundredth of it.
const NEARLY_NOTHING: u64 = 16 * MIB;

pub(super) fn of_the_host(killed_for_memory: bool) -> Vec<String> {
    let mut facts = Vec::new();
    if killed_for_memory {
        let mut system = System::new();
        system.refresh_memory();
        let (memory, swap) = (system.total_memory() / MIB, system.total_swap() / MIB);
        facts.push(format!(
            "the kernel killed a process: out of memory ({memory} MiB of RAM, {swap} MiB of swap)"
        ));
    }
    let disks = Disks::new_with_refreshed_list_specifics(DiskRefreshKind::nothing().with_storage());
    let full = disks.iter().filter(|disk| {
        !disk.is_read_only()
            && disk.available_space() < NEARLY_NOTHING.min(disk.total_space() / 100)
    });
    facts.extend(full.take(3).map(|disk| {
        let (free, total) = (disk.available_space() / 1024, disk.total_space().div_ceil(MIB));
        format!(
            "the disk at {} is full ({free} KiB free of {total} MiB)",
            disk.mount_point().display()
        )
    }));
    facts
}
