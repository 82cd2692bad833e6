//! Messages to a supervisor, through a local mailslot.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::windows::io::{HandleOrInvalid, OwnedHandle};
use std::time::Duration;

use windows_sys::Win32::System::Mailslots::CreateMailslotW;

/// The runtime cannot wait for a mailslot. It holds any number of messages, so none is lost meanwhile.
const LOOK_AGAIN: Duration = Duration::from_millis(50);

pub(crate) struct Listener(File);

impl Listener {
    #[expect(unsafe_code)]
    pub(crate) fn bind(name: &str) -> io::Result<Self> {
        let path = Vec::from_iter(path(name).encode_utf16().chain([0]));
        // SAFETY: the path ends in NUL, and nothing else owns the new handle. A read of it never waits.
        let handle = unsafe {
            HandleOrInvalid::from_raw_handle(CreateMailslotW(path.as_ptr(), 0, 0, std::ptr::null()))
        };
        let handle = OwnedHandle::try_from(handle).map_err(|_| io::Error::last_os_error())?;
        Ok(Self(handle.into()))
    }

    pub(crate) async fn recv(&self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Ok(length @ 1..) = (&self.0).read(buffer) {
                return Ok(length);
            }
            tokio::time::sleep(LOOK_AGAIN).await;
        }
    }

    pub(crate) fn take_the_rest(mut self, buffer: &mut [u8], mut take: impl FnMut(&[u8])) {
        while let Ok(length @ 1..) = self.0.read(buffer) {
            take(&buffer[..length]);
        }
    }
}

pub(crate) fn send(name: &str, message: &[u8]) -> io::Result<()> {
    File::options().write(true).open(path(name))?.write_all(message)
}

fn path(name: &str) -> String {
    format!(r"\\.\mailslot\{}", name.replace('/', "-"))
}

/// A process does not keep its ancestors here, so only a variable names the supervisor.
pub(crate) fn possible_supervisors() -> Vec<u32> {
    Vec::new()
}

/// A signal that a script leaves in the background as it ends is not waited for here.
#[derive(Default)]
pub(crate) struct Stragglers {}

impl Stragglers {
    pub(crate) fn add_sender(&self, _pid: u32) {}

    pub(crate) async fn wait(&self) {}
}
