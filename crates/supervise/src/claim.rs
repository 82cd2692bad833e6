//! How a supervisor learns that its script has signalled the handle itself.
//!
//! The supervisor listens on an abstract socket named after its process id and the handle. Whoever
//! is about to signal tells each of its own ancestors. That needs no writable folder, and survives
//! the `sudo` or `env -i` that would drop a variable. Any user can list such sockets, so a message
//! starts with a proof that its sender knows the handle.

use std::ffi::OsString;
use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::Path;

use ros_signal::{Body, Handle, text};

use crate::{inherit, tree};

/// The supervisor's process id, for a script in a root that has no /proc.
pub(crate) const SUPERVISOR: &str = "ROS_NOTIFY_PID";
/// Linux's usual limit on one datagram.
const MAX_MESSAGE: usize = 212_992;
/// The purposes of the two proofs. They differ so that an older supervisor ignores a rejection.
const SIGNALLING: &str = "proof";
const REJECTED: &str = "rejected";

/// What a script has done about the handle.
#[derive(Debug, Default)]
pub struct Claims {
    /// It has signalled, or has set out to.
    pub signalled: bool,
    /// The signals that it could not deliver in time, and left to us.
    pub undelivered: Vec<Body>,
    /// Why its first call that was bad input sent nothing.
    pub rejected: Option<String>,
}

/// The supervisor's end.
pub struct Listener {
    socket: Option<UnixDatagram>,
    handle: Handle,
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
        Self { socket: socket.ok(), handle: handle.clone() }
    }

    /// All that was said since [`Self::new`].
    pub fn claims(self) -> Claims {
        let mut claims = Claims::default();
        let [signalling, rejected] = [SIGNALLING, REJECTED].map(|it| self.handle.fingerprint(it));
        let mut buffer = vec![0; MAX_MESSAGE];
        while let Some(Ok(length)) = self.socket.as_ref().map(|socket| socket.recv(&mut buffer)) {
            if let Some(rest) = buffer[..length].strip_prefix(signalling.as_bytes()) {
                claims.signalled = true;
                claims.undelivered.extend(serde_json::from_slice(rest).ok());
            } else if let Some(why) = buffer[..length].strip_prefix(rejected.as_bytes()) {
                claims.rejected.get_or_insert_with(|| text::clean(why));
            }
        }
        claims
    }
}

/// Tells any supervisor above us that we are signalling `handle`, so that it adds no SUCCESS.
pub fn announce(handle: &Handle) {
    tell(handle, SIGNALLING, b"").count();
}

/// Leaves a signal that could not be delivered to the nearest supervisor, if there is one.
pub fn hand_over(handle: &Handle, body: &Body) -> bool {
    serde_json::to_vec(body).is_ok_and(|json| tell(handle, SIGNALLING, &json).next().is_some())
}

/// Tells any supervisor above us that `call`, our command line, was bad input and sent nothing. It
/// may have been meant as a FAILURE. `handle` is its handle, if it was read that far.
pub fn reject(call: &[OsString], handle: Option<&Handle>, error: &str) {
    let words: Vec<_> = call.iter().map(|word| word.to_string_lossy()).collect();
    let values = |option: &str| -> Vec<String> {
        let value =
            |(at, word): (usize, &std::borrow::Cow<'_, str>)| match word.strip_prefix(option)? {
                "" => words.get(at + 1).map(|next| next.to_string()),
                rest => rest.strip_prefix('=').map(String::from),
            };
        words.iter().enumerate().filter_map(value).collect()
    };
    // A pipe cannot be read a second time.
    let readable = |text: &String| text.strip_prefix('@').is_none_or(|it| Path::new(it).is_file());
    let named = values("--handle").into_iter().chain(std::env::var("ROS_HANDLE"));
    let guess = || named.filter(readable).find_map(|text| Handle::load(&text).ok());
    let Some(handle) = handle.cloned().or_else(guess) else { return };

    let mask = handle.mask().with(inherit::secrets(&values("--mask"), &values("--mask-env")));
    let error = mask.apply_to_log(error);
    // clap goes on with advice after a blank line.
    let cause = error.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    // The arguments stay out: they may hold passwords.
    let program = words.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
    let verb = words.iter().find(|word| ["send", "run", "curl", "submit"].contains(&&***word));
    let name = verb.map_or(program.to_owned(), |verb| format!("{program} {verb}"));
    let why = text::one_line(&format!("its call of `{name}` was rejected: {cause}"), 400);
    tell(&handle, REJECTED, why.as_bytes()).count();
}

fn supervisors() -> Vec<u32> {
    let mut pids = tree::ancestors();
    let named = std::env::var(SUPERVISOR).ok().and_then(|pid| pid.parse().ok());
    pids.extend(named.filter(|pid| !pids.contains(pid)));
    pids
}

/// Sends `news` to each supervisor in turn, and yields those that were listening.
fn tell(handle: &Handle, purpose: &str, news: &[u8]) -> impl Iterator<Item = u32> {
    let name = handle.fingerprint("socket");
    let message = [handle.fingerprint(purpose).as_bytes(), news].concat();
    let socket = UnixDatagram::unbound().ok().filter(|socket| socket.set_nonblocking(true).is_ok());
    supervisors().into_iter().filter(move |&pid| {
        let send = |socket: &UnixDatagram| socket.send_to_addr(&message, &address(&name, pid)?);
        socket.as_ref().is_some_and(|socket| send(socket).is_ok())
    })
}

fn address(fingerprint: &str, pid: u32) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("ros-notify/{pid}/{fingerprint}"))
}
