//! How a supervisor learns that its script has signalled the handle itself.
//!
//! The supervisor listens on an abstract socket named after its process id and the handle. Whoever
//! is about to signal tells each of its own ancestors. That needs no writable folder, and survives
//! the `sudo` or `env -i` that would drop a variable. Any user can list such sockets, so a message
//! starts with a proof that its sender knows the handle.

use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::process::Command;

use ros_signal::{Body, Handle};

use crate::tree;

/// The supervisor's process id, for a script in a root that has no /proc.
const SUPERVISOR: &str = "ROS_NOTIFY_PID";
/// Linux's usual limit on one datagram.
const MAX_MESSAGE: usize = 212_992;

/// What a script has done about the handle.
#[derive(Debug, Default)]
pub struct Claims {
    /// It has signalled, or has set out to.
    pub signalled: bool,
    /// The signals that it could not deliver in time, and left to us.
    pub undelivered: Vec<Body>,
}

/// The supervisor's end.
pub struct Listener {
    socket: Option<UnixDatagram>,
    proof: String,
}

impl Listener {
    pub fn new(handle: &Handle) -> Self {
        let bind = || {
            let address = address(&handle.fingerprint("socket"), std::process::id())?;
            let socket = UnixDatagram::bind_addr(&address)?;
            socket.set_nonblocking(true).map(|()| socket)
        };
        let socket = bind()
            .inspect_err(|error| tracing::warn!("cannot see the script's own signals: {error}"));
        Self { socket: socket.ok(), proof: handle.fingerprint("proof") }
    }

    /// All that was said since [`Self::new`].
    pub fn claims(self) -> Claims {
        let mut claims = Claims::default();
        let mut buffer = vec![0; MAX_MESSAGE];
        while let Some(Ok(length)) = self.socket.as_ref().map(|socket| socket.recv(&mut buffer)) {
            if let Some(rest) = buffer[..length].strip_prefix(self.proof.as_bytes()) {
                claims.signalled = true;
                claims.undelivered.extend(serde_json::from_slice(rest).ok());
            }
        }
        claims
    }
}

/// Gives a supervised command the handle, so that a bare `ros-notify` works in it.
pub fn share(handle: &Handle, command: &mut Command) {
    // A variable that already names this handle keeps the form that the script expects.
    let inherited = std::env::var("ROS_HANDLE").ok().filter(|text| !text.starts_with('@'));
    if inherited.and_then(|text| Handle::parse(&text).ok()).as_ref() != Some(handle) {
        command.env("ROS_HANDLE", handle.to_command());
    }
    command.env(SUPERVISOR, std::process::id().to_string());
}

/// Tells any supervisor above us that we are signalling `handle`, so that it adds no SUCCESS.
pub fn announce(handle: &Handle) {
    tell(handle, b"", supervisors()).count();
}

/// Leaves a signal that could not be delivered to the nearest supervisor, if there is one.
pub fn hand_over(handle: &Handle, body: &Body) -> bool {
    serde_json::to_vec(body).is_ok_and(|json| tell(handle, &json, supervisors()).next().is_some())
}

fn supervisors() -> Vec<u32> {
    let mut pids = tree::ancestors();
    let named = std::env::var(SUPERVISOR).ok().and_then(|pid| pid.parse().ok());
    pids.extend(named.filter(|pid| !pids.contains(pid)));
    pids
}

/// Sends `news` to each of `pids` in turn, and yields those that were listening.
fn tell(handle: &Handle, news: &[u8], pids: Vec<u32>) -> impl Iterator<Item = u32> {
    let name = handle.fingerprint("socket");
    let message = [handle.fingerprint("proof").as_bytes(), news].concat();
    let socket = UnixDatagram::unbound().ok().filter(|socket| socket.set_nonblocking(true).is_ok());
    pids.into_iter().filter(move |&pid| {
        let send = |socket: &UnixDatagram| socket.send_to_addr(&message, &address(&name, pid)?);
        socket.as_ref().is_some_and(|socket| send(socket).is_ok())
    })
}

fn address(fingerprint: &str, pid: u32) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("ros-notify/{pid}/{fingerprint}"))
}
