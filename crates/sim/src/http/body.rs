//! Reads a request's body within limits.

use std::time::Duration;

use axum::body::Body;
use axum::http::StatusCode;
use futures_util::StreamExt;

use super::reply::Problem;
use crate::budget::{Budget, SMALL_REQUEST, Share};

/// How long a client may take over a body.
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// How much of a body that is refused is read and thrown away. Closing on a client that is still sending
/// resets the connection, and it never sees why it was refused.
const MAX_DISCARDED: usize = 16 << 20;

pub struct Buffered {
    pub bytes: Vec<u8>,
    pub memory: Share,
}

pub async fn read_body(
    body: Body,
    limit: usize,
    budget: &'static Budget,
) -> Result<Buffered, Problem> {
    let read = async {
        let (mut chunks, mut length) = (body.into_data_stream(), 0);
        let mut kept = Some(Buffered { bytes: Vec::new(), memory: budget.empty_share() });
        while let Some(chunk) = chunks.next().await.filter(|_| length <= limit + MAX_DISCARDED) {
            let chunk = chunk.map_err(|error| Problem::bad("InvalidBody", error))?;
            length += chunk.len();
            kept.take_if(|it| {
                length > limit || length > SMALL_REQUEST && !it.memory.grow_to(length)
            });
            kept.iter_mut().for_each(|it| it.bytes.extend_from_slice(&chunk));
        }
        if length > limit {
            let message =
                format!("The body is too large: the limit is {} MiB ({limit} bytes).", limit >> 20);
            return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "RequestTooLarge", message));
        }
        kept.ok_or_else(Problem::too_many_large_requests)
    };
    let late =
        |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "RequestTimeout", "The body took too long.");
    tokio::time::timeout(BODY_TIMEOUT, read).await.map_err(late)?
}
