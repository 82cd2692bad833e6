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

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use tokio::io::{AsyncReadExt, AsyncWriteExt};

/// Where a simulated host serves its clock. A path, not a variable, so that `env -i` cannot hide it.
pub const SOCKET: &str = "/.ros-mock/run/clock";

static SIMULATED: LazyLock<bool> = LazyLock::new(|| Path::new(SOCKET).exists());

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
    if !*SIMULATED || simulated_sleep(pause).await.is_err() {
        tokio::time::sleep(pause).await;
    }
}

/// Waits until [`now`] reaches `deadline`.
pub async fn sleep_until(deadline: Instant) {
    sleep(deadline.saturating_duration_since(now())).await;
}

/// [`sleep`] for a program that has no runtime.
pub fn sleep_blocking(pause: Duration) {
    if !*SIMULATED || ask(pause).is_err() {
        std::thread::sleep(pause);
    }
}

fn skipped() -> Duration {
    if *SIMULATED { ask(Duration::ZERO).unwrap_or_default() } else { Duration::ZERO }
}

fn ask(pause: Duration) -> io::Result<Duration> {
    let mut stream = std::os::unix::net::UnixStream::connect(SOCKET)?;
    stream.write_all(request(pause).as_bytes())?;
    let mut answer = String::new();
    stream.read_to_string(&mut answer)?;
    parse(&answer)
}

async fn simulated_sleep(pause: Duration) -> io::Result<Duration> {
    let mut stream = tokio::net::UnixStream::connect(SOCKET).await?;
    stream.write_all(request(pause).as_bytes()).await?;
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await?;
    parse(&answer)
}

fn request(pause: Duration) -> String {
    // Rounded up, so that nobody wakes just short of a deadline and has to ask again.
    format!("{}\n", pause.as_nanos().div_ceil(1_000_000))
}

fn parse(answer: &str) -> io::Result<Duration> {
    answer.trim().parse().map(Duration::from_millis).map_err(io::Error::other)
}
