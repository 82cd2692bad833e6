//! The client of a simulated host's clock.

use std::io::{self, Read, Write};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};

pub(super) fn ask(socket: &str, pause: Duration) -> io::Result<Duration> {
    let mut stream = std::os::unix::net::UnixStream::connect(socket)?;
    stream.write_all(request(pause).as_bytes())?;
    let mut answer = String::new();
    stream.read_to_string(&mut answer)?;
    parse(&answer)
}

pub(super) async fn sleep(socket: &str, pause: Duration) -> io::Result<Duration> {
    let mut stream = tokio::net::UnixStream::connect(socket).await?;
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
