//! The time as ros-notify and ros-agent see it.
//!
//! On a server this is the system's clock. On a host simulated by ros-mock, the clock jumps ahead
//! whenever every script is asleep, and `ros-notify run --timeout 50 -- sleep 180` must still time
//! out first. So every deadline and pause that can decide an outcome goes through this crate.
//!
//! A simulated host serves [`SOCKET`]. A client writes a pause in milliseconds and a newline. When
//! that much simulated time has passed, the host answers with the milliseconds skipped so far and
//! closes the connection. Hanging up cancels the pause.

pub mod duration;
#[cfg(unix)]
mod simulated;

use std::time::{Duration, Instant, SystemTime};

/// Where a simulated host serves its clock. A path, not a variable, so that `env -i` cannot hide it.
pub const SOCKET: &str = "/.ros-mock/run/clock";

#[cfg(unix)]
static SIMULATED: std::sync::LazyLock<bool> =
    std::sync::LazyLock::new(|| std::path::Path::new(SOCKET).exists());

/// The monotonic time. Subtract two of these; `Instant::elapsed` would miss a jump.
pub fn now() -> Instant {
    Instant::now() + skipped()
}

/// The time of day, for what must outlast a reboot.
pub fn wall() -> SystemTime {
    SystemTime::now() + skipped()
}

/// Waits for `pause`.
pub async fn sleep(pause: Duration) {
    #[cfg(unix)]
    if *SIMULATED && simulated::sleep(SOCKET, pause).await.is_ok() {
        return;
    }
    tokio::time::sleep(pause).await;
}

/// Waits until [`now`] reaches `deadline`.
pub async fn sleep_until(deadline: Instant) {
    sleep(deadline.saturating_duration_since(now())).await;
}

/// [`sleep`] for a program that has no runtime.
pub fn sleep_blocking(pause: Duration) {
    #[cfg(unix)]
    if *SIMULATED && simulated::ask(SOCKET, pause).is_ok() {
        return;
    }
    std::thread::sleep(pause);
}

fn skipped() -> Duration {
    #[cfg(unix)]
    if *SIMULATED {
        return simulated::ask(SOCKET, Duration::ZERO).unwrap_or_default();
    }
    Duration::ZERO
}
