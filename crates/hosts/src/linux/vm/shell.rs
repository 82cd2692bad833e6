//! `--shell`: joins our terminal to a root shell on a virtual machine.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::{Result, ensure};
use ros_link::link::ToVm;
use rustix::termios::{self, OptionalActions, Termios};
use tokio::io::AsyncReadExt;

use super::machine::Running;

/// What the serial port has yet to pass on when the shell ends comes within this.
const LAST_OUTPUT: Duration = Duration::from_millis(300);

/// Keeps the terminal raw, so that Ctrl-C and the like are the guest's.
struct Raw(Termios);

impl Raw {
    /// `None` if stdin is no terminal.
    fn enter() -> Option<Self> {
        let before = termios::tcgetattr(std::io::stdin()).ok()?;
        let mut raw = before.clone();
        raw.make_raw();
        termios::tcsetattr(std::io::stdin(), OptionalActions::Now, &raw).ok().map(|()| Self(before))
    }
}

impl Drop for Raw {
    fn drop(&mut self) {
        let _ = termios::tcsetattr(std::io::stdin(), OptionalActions::Now, &self.0);
    }
}

/// Its output goes to stderr, since stdout is the result's.
pub(super) async fn open(host: &Running) -> Result<()> {
    let mut port = tokio::net::UnixStream::connect(&host.shell_socket).await?;
    let size = termios::tcgetwinsize(std::io::stdin()).ok().filter(|it| it.ws_row > 0);
    let (rows, columns) = size.map_or((24, 80), |it| (it.ws_row, it.ws_col));
    let terminal = std::env::var("TERM").ok().filter(|_| size.is_some()).unwrap_or("dumb".into());
    let label = ros_model::text::one_line(&host.server.label(), 80);
    let is_up = host.link.send(&ToVm::OpenShell { terminal, rows, columns }).await;
    ensure!(is_up, "{label} has not booted");
    let _ = writeln!(std::io::stderr(), "A shell on {label}. `exit` ends it, and the run.");

    let (_raw, mut buffer) = (Raw::enter(), [0; 4096]);
    let mut keys = Some(UnixStream::from(std::os::fd::AsFd::as_fd(&port).try_clone_to_owned()?));
    let mut ended = std::pin::pin!(async {
        host.link.shell_ended.notified().await;
        tokio::time::sleep(LAST_OUTPUT).await;
    });
    loop {
        let length = tokio::select! {
            read = port.read(&mut buffer) => read?,
            () = &mut ended => 0,
        };
        if length == 0 {
            return Ok(());
        }
        std::io::stderr().write_all(&buffer[..length])?;
        // Only now, since a port that nobody has open loses what it is sent.
        if let Some(keys) = keys.take() {
            std::thread::spawn(move || pass_keys(keys));
        }
    }
}

/// On a thread that is never joined, since a read of stdin cannot be called off.
fn pass_keys(port: UnixStream) -> std::io::Result<()> {
    let keys = std::io::stdin().lock().chain(&b"\nexit\n"[..]);
    for key in std::io::BufReader::new(keys).bytes() {
        let key = [key?];
        // The descriptor is shared with tokio, and so does not block.
        while let Err(error) = (&port).write_all(&key) {
            if error.kind() != std::io::ErrorKind::WouldBlock {
                return Err(error);
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }
    Ok(())
}
