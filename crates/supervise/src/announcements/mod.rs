//! How a supervisor learns that its script has signalled the handle itself.
//!
//! The supervisor listens under a name made of its process id and the handle. Whoever is about to signal
//! tells the ancestors that may be one. That needs no writable folder. Any user can list such names, so a
//! message starts with a proof that its sender knows the handle. Its [`News`] follows, as JSON.

mod rejection;

use std::sync::atomic::{AtomicBool, Ordering};

use ros_signal::{Answer, Body, Destination, Handle, Status, Undelivered, text};

pub use crate::claims::Claims;
use crate::claims::News;
use crate::system::{Listener, Stragglers, possible_supervisors, send};
pub use rejection::reject;

/// The supervisor's process id, for a script that cannot look at its ancestors.
pub(crate) const SUPERVISOR: &str = "ROS_NOTIFY_PID";
/// Linux's usual limit on one datagram.
const MAX_MESSAGE: usize = 212_992;
/// How many characters of a cause join the supervisor's reason.
const MAX_CAUSE: usize = 400;

impl Claims {
    /// Runs `work`, and meanwhile takes in what our descendants say about `handle`. Reading cannot
    /// wait for the end, because the kernel may queue as few as ten messages.
    pub async fn gather_during<T>(&mut self, handle: &Handle, work: impl Future<Output = T>) -> T {
        self.gather_and_show(handle, work, &AtomicBool::default()).await
    }

    /// The same, with `has_signalled` kept up to date meanwhile.
    pub async fn gather_and_show<T>(
        &mut self,
        handle: &Handle,
        work: impl Future<Output = T>,
        has_signalled: &AtomicBool,
    ) -> T {
        let socket =
            match Listener::bind(&address(&handle.fingerprint("socket"), std::process::id())) {
                Ok(socket) => socket,
                Err(error) => {
                    tracing::warn!("cannot see the script's own signals: {error}");
                    return work.await;
                }
            };
        let (proof, mut buffer) = (handle.fingerprint("proof"), vec![0; MAX_MESSAGE]);
        let stragglers = Stragglers::default();
        let mut take = |message: &[u8]| {
            let json = message.strip_prefix(proof.as_bytes());
            match json.and_then(|json| serde_json::from_slice(json).ok()) {
                Some(News::Sending(pid)) => stragglers.add_sender(pid),
                Some(news) => self.note(news),
                None => {}
            }
            has_signalled.store(self.signalled(), Ordering::Relaxed);
        };
        let mut work = std::pin::pin!(async {
            let result = work.await;
            stragglers.wait().await;
            result
        });
        let result = loop {
            tokio::select! {
                biased;
                result = &mut work => break result,
                Ok(length) = socket.recv(&mut buffer) => take(&buffer[..length]),
            }
        };
        socket.take_the_rest(&mut buffer, take);
        result
    }
}

/// Tells any supervisor above us that we are signalling `handle`, so that it adds no SUCCESS.
pub fn announce(handle: &Handle) {
    tell_all(handle, &News::Signalling);
}

/// Delivers `body`, in concert with any supervisor above us, and returns the server's answer.
pub async fn deliver(to: &Destination, body: &Body) -> Result<Answer, Undelivered> {
    let listeners: Vec<u32> = tell(&to.handle, &News::Signalling, supervisors()).collect();
    let tell = |news| tell(&to.handle, &news, listeners.clone());
    tell(News::Sending(std::process::id())).for_each(drop);
    let handed_over = || tell(News::HandedOver(body.clone())).next().is_some();
    let result = to.deliver(body).await;
    if result.is_ok() && body.status == Status::Failure {
        tell(News::Failed).for_each(drop);
    }
    result.inspect_err(|error| match error {
        // It may have arrived, and a second one would count twice.
        Undelivered::Unsure(_) => {}
        // The supervisor has more time, and perhaps a certificate or a proxy that we lack.
        Undelivered::OutOfTime { .. } | Undelivered::Hopeless(_) if handed_over() => {
            tracing::warn!("this script's supervisor will try again when the script has ended");
        }
        _ => {
            let why = text::one_line(&format!("its own signal was {error}"), MAX_CAUSE);
            tell(News::Withdrawn(why)).for_each(drop);
        }
    })
}

/// The nearest comes first.
fn supervisors() -> Vec<u32> {
    let mut pids = possible_supervisors();
    let named = std::env::var(SUPERVISOR).ok().and_then(|pid| pid.parse().ok());
    pids.extend(named.filter(|pid| !pids.contains(pid)));
    pids
}

/// Whether a supervisor above us has `handle`. It then waits for us, even if its script has ended.
#[cfg(target_os = "linux")]
pub(crate) fn is_supervised(handle: &Handle) -> bool {
    tell(handle, &News::Sending(std::process::id()), supervisors()).count() > 0
}

pub(crate) fn tell_all(handle: &Handle, news: &News) {
    tell(handle, news, supervisors()).for_each(drop);
}

/// Sends `news` to one of `pids` after another, and yields each that was listening.
fn tell(handle: &Handle, news: &News, pids: Vec<u32>) -> impl Iterator<Item = u32> + use<> {
    let json = serde_json::to_string(news).expect("news has no keys but strings");
    let (name, message) = (handle.fingerprint("socket"), handle.fingerprint("proof") + &json);
    pids.into_iter().filter(move |&pid| send(&address(&name, pid), message.as_bytes()).is_ok())
}

fn address(fingerprint: &str, pid: u32) -> String {
    format!("ros-notify/{pid}/{fingerprint}")
}
