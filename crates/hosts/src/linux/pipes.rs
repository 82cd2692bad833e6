//! Talking to the process that is a host.

use ros_model::text;
use serde::Serialize;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// Room for a job's output, with every byte escaped.
pub(crate) const MAX_LINE: usize = 32 * ros_protocol::OUTPUT_LIMIT;

/// A host that has gone shows that by closing its output, so a failed write needs no handling.
pub(crate) async fn send(input: &mut (impl AsyncWrite + Unpin), message: &impl Serialize) {
    if let Ok(line) = serde_json::to_string(message) {
        let _ = input.write_all((line + "\n").as_bytes()).await;
    }
}

/// The last lines of a stream, in constant memory.
pub(crate) async fn last_words(mut stream: impl AsyncRead + Unpin) -> String {
    let mut tail = Vec::with_capacity(2048);
    while stream.read_buf(&mut tail).await.is_ok_and(|read| read > 0) {
        tail.drain(..tail.len().saturating_sub(1024));
    }
    text::last_lines(&String::from_utf8_lossy(&tail), 3).join("; ")
}
