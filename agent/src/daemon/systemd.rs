//! What a Type=notify service tells systemd. Outside systemd, each of these does nothing.

use std::time::Duration;

use sd_notify::NotifyState;

/// Also starts feeding the watchdog, from the one thread that does all the daemon's work, so that
/// a hang stops the feeding.
pub(super) fn ready() {
    tell(NotifyState::Ready);
    let mut microseconds = 0;
    if sd_notify::watchdog_enabled(false, &mut microseconds) {
        tokio::task::spawn_local(async move {
            loop {
                tell(NotifyState::Watchdog);
                tokio::time::sleep(Duration::from_micros(microseconds / 3)).await;
            }
        });
    }
}

pub(super) fn status(line: &str) {
    tell(NotifyState::Status(line));
}

pub(super) fn stopping() {
    tell(NotifyState::Stopping);
}

fn tell(state: NotifyState<'_>) {
    if let Err(error) = sd_notify::notify(false, &[state]) {
        tracing::warn!("cannot reach systemd: {error}");
    }
}
