//! How a supervisor learns that its script has signalled the handle itself.
//!
//! The supervisor listens on an abstract socket named after its process id and the handle. Whoever
//! is about to signal tells the ancestors that may be one. That needs no writable folder, and survives
//! the `sudo` or `env -i` that would drop a variable. Any user can list such sockets, so a message
//! starts with a proof that its sender knows the handle.

mod rejection;
mod stragglers;

use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ros_signal::{Body, Destination, Handle, Status, Undelivered, text};
use serde::{Deserialize, Serialize};

use crate::tree;
pub use rejection::reject;
use stragglers::Stragglers;

/// The supervisor's process id, for a script in a root that has no /proc.
pub(crate) const SUPERVISOR: &str = "ROS_NOTIFY_PID";
/// Linux's usual limit on one datagram.
const MAX_MESSAGE: usize = 212_992;
/// How many characters of a cause join the supervisor's reason.
const MAX_CAUSE: usize = 400;
/// How long a sender waits for room at a supervisor that is not reading.
const PATIENCE: Duration = Duration::from_secs(10);

/// What follows the proof in a message, as JSON.
#[derive(Serialize, Deserialize)]
enum News {
    /// The sender is about to signal.
    Signalling,
    /// This process is sending the signal that it announced.
    Sending(u32),
    /// The signal that it announced has arrived, and was a FAILURE.
    Failed,
    /// The signal that it announced did not get through, and is now the supervisor's to send.
    HandedOver(Body),
    /// The signal that it announced will never arrive, for this reason.
    Withdrawn(String),
    /// It announced nothing, because of this bad input.
    Rejected(String),
}

/// What a script has done about the handle.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Claims {
    /// The signals that it has sent, or set out to send.
    signals: u32,
    /// Those of them that it could not deliver, and left to us.
    pub undelivered: Vec<Body>,
    /// Why the first of its calls that came to nothing did so.
    failed_call: Option<String>,
    #[serde(default)]
    delivered_failure: bool,
}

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
        let socket = match listen(handle) {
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
        // The runtime may not have noticed the last ones yet.
        if let Ok(socket) = socket.into_std() {
            while let Ok(length) = socket.recv(&mut buffer) {
                take(&buffer[..length]);
            }
        }
        result
    }

    pub fn signalled(&self) -> bool {
        self.signals > 0
    }

    /// Whether one of the script's own signals is a FAILURE.
    pub fn include_a_failure(&self) -> bool {
        self.delivered_failure || self.undelivered.iter().any(|body| body.status == Status::Failure)
    }

    /// Why the script's calls came to nothing, if it made some and all of them did.
    pub(crate) fn failure(&self) -> Option<&str> {
        self.failed_call.as_deref().filter(|_| !self.signalled())
    }

    fn note(&mut self, news: News) {
        match news {
            News::Signalling => self.signals = self.signals.saturating_add(1),
            News::Sending(_) => {}
            News::Failed => self.delivered_failure = true,
            News::HandedOver(body) => self.undelivered.push(body),
            News::Withdrawn(why) => {
                self.signals = self.signals.saturating_sub(1);
                self.failed_call.get_or_insert(why);
            }
            News::Rejected(why) => _ = self.failed_call.get_or_insert(why),
        }
    }
}

fn listen(handle: &Handle) -> io::Result<tokio::net::UnixDatagram> {
    let address = address(&handle.fingerprint("socket"), std::process::id())?;
    let socket = UnixDatagram::bind_addr(&address)?;
    socket.set_nonblocking(true)?;
    tokio::net::UnixDatagram::from_std(socket)
}

/// Tells any supervisor above us that we are signalling `handle`, so that it adds no SUCCESS.
pub fn announce(handle: &Handle) {
    tell_all(handle, &News::Signalling);
}

/// Delivers `body`, in concert with any supervisor above us, and returns the server's answer.
pub async fn deliver(to: &Destination, body: &Body) -> Result<Vec<u8>, Undelivered> {
    let listeners: Vec<u32> = tell(&to.handle, &News::Signalling, supervisors()).collect();
    let tell = |news| tell(&to.handle, &news, listeners.clone());
    tell(News::Sending(std::process::id())).for_each(drop);
    let handed_over = || tell(News::HandedOver(body.clone())).next().is_some();
    let result = to.deliver(body).await;
    if result.is_ok() && body.status == Status::Failure {
        tell(News::Failed).for_each(drop);
    }
    result.inspect_err(|error| match error {
        // It may have arrived, and the user wants no second signal.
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
    let mut pids = tree::possible_supervisors();
    let named = std::env::var(SUPERVISOR).ok().and_then(|pid| pid.parse().ok());
    pids.extend(named.filter(|pid| !pids.contains(pid)));
    pids
}

fn tell_all(handle: &Handle, news: &News) {
    tell(handle, news, supervisors()).for_each(drop);
}

/// Sends `news` to one of `pids` after another, and yields each that was listening.
fn tell(handle: &Handle, news: &News, pids: Vec<u32>) -> impl Iterator<Item = u32> + use<> {
    let letter = (!pids.is_empty()).then(|| {
        let socket = UnixDatagram::unbound().ok()?;
        socket.set_write_timeout(Some(PATIENCE)).ok()?;
        let json = serde_json::to_string(news).expect("news has no keys but strings");
        Some((socket, handle.fingerprint("socket"), handle.fingerprint("proof") + &json))
    });
    let letter = letter.flatten();
    pids.into_iter().filter(move |&pid| {
        letter.as_ref().is_some_and(|(socket, name, message)| {
            address(name, pid).and_then(|to| socket.send_to_addr(message.as_bytes(), &to)).is_ok()
        })
    })
}

fn address(fingerprint: &str, pid: u32) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("ros-notify/{pid}/{fingerprint}"))
}
