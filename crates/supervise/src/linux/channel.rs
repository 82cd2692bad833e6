//! Messages to a supervisor, on an abstract socket. That survives the `sudo` or `env -i` which would drop a variable.

use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::time::Duration;

/// How long a sender waits for room at a supervisor that is not reading.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Listener(tokio::net::UnixDatagram);

impl Listener {
    pub(crate) fn bind(name: &str) -> io::Result<Self> {
        let socket = UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(name)?)?;
        socket.set_nonblocking(true)?;
        tokio::net::UnixDatagram::from_std(socket).map(Self)
    }

    pub(crate) fn recv(&self, buffer: &mut [u8]) -> impl Future<Output = io::Result<usize>> {
        self.0.recv(buffer)
    }

    /// The runtime may not have noticed the last ones yet.
    pub(crate) fn take_the_rest(self, buffer: &mut [u8], mut take: impl FnMut(&[u8])) {
        let Ok(socket) = self.0.into_std() else { return };
        while let Ok(length) = socket.recv(buffer) {
            take(&buffer[..length]);
        }
    }
}

pub(crate) fn send(name: &str, message: &[u8]) -> io::Result<()> {
    let socket = UnixDatagram::unbound()?;
    socket.set_write_timeout(Some(PATIENCE))?;
    socket.send_to_addr(message, &SocketAddr::from_abstract_name(name)?).map(drop)
}
