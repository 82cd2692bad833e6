//! Evidence that the kernel killed something for lack of memory. SIGKILL alone is none.

use std::fs::read_to_string;

/// How many processes have been killed for memory: in our cgroup if it counts them, since a kill
/// elsewhere on the host says nothing of our script; otherwise on the whole host.
pub(crate) fn kills() -> Option<u64> {
    let count = |path: &str| counter(&read_to_string(path).ok()?);
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    let own = groups.lines().find_map(|line| match line.split_once(':')?.1.split_once(':')? {
        ("", path) => count(&format!("/sys/fs/cgroup{path}/memory.events")),
        ("memory", path) => count(&format!("/sys/fs/cgroup/memory{path}/memory.oom_control")),
        _ => None,
    });
    own.or_else(|| count("/proc/vmstat"))
}

fn counter(text: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_count_of_kills_is_read() {
        assert_eq!(super::counter("oom_kill_disable 1\noom 9\noom_kill 2\n"), Some(2));
        assert_eq!(super::counter("oom 9\n"), None);
    }
}
