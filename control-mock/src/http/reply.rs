//! Errors in the shape of the ROS API, and reading a body within limits.

use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use serde_json::json;

/// How long a client may take over a body.
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// How much of an oversized body is read and thrown away. Closing on a client that is still sending
/// resets the connection, and it never sees why it was refused.
const MAX_DISCARDED: usize = 16 << 20;

#[derive(Debug)]
pub(crate) struct Problem {
    pub status: StatusCode,
    pub code: &'static str,
    pub message: String,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, code: &'static str, message: impl ToString) -> Self {
        Self { status, code, message: message.to_string() }
    }

    pub(crate) fn bad(code: &'static str, message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, message)
    }

    pub(crate) fn forbidden(message: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, "Forbidden", message)
    }

    pub(crate) fn no_stack(name: &str) -> Self {
        Self::new(
            StatusCode::NOT_FOUND,
            "StackNotFound",
            format!("The Stack ({name}) could not be found."),
        )
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let body =
            json!({"Code": self.code, "Message": self.message, "RequestId": crate::ids::request()});
        (self.status, Json(body)).into_response()
    }
}

pub(crate) async fn read_body(body: Body, limit: usize) -> Result<Vec<u8>, Problem> {
    let read = async {
        let (mut chunks, mut bytes, mut length) = (body.into_data_stream(), Vec::new(), 0);
        while let Some(chunk) = chunks.next().await.filter(|_| length <= limit + MAX_DISCARDED) {
            let chunk = chunk.map_err(|error| Problem::bad("InvalidBody", error))?;
            length += chunk.len();
            if length <= limit {
                bytes.extend_from_slice(&chunk);
            }
        }
        if length > limit {
            let message =
                format!("The body is too large: the limit is {} MiB ({limit} bytes).", limit >> 20);
            return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "RequestTooLarge", message));
        }
        Ok(bytes)
    };
    let late =
        |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "RequestTimeout", "The body took too long.");
    tokio::time::timeout(BODY_TIMEOUT, read).await.map_err(late)?
}
