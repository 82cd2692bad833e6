//! Errors in the shape of the ROS API, and reading a body within limits.

use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use ros_engine::Rejection;
use serde_json::json;

use crate::plane::NotStored;

/// How long a client may take over a body.
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// How much of an oversized body is read and thrown away. Closing on a client that is still sending
/// resets the connection, and it never sees why it was refused.
const MAX_DISCARDED: usize = 16 << 20;

#[derive(Debug)]
pub struct Problem {
    pub status: StatusCode,
    pub code: &'static str,
    pub message: String,
}

impl Problem {
    pub fn new(status: StatusCode, code: &'static str, message: impl ToString) -> Self {
        Self { status, code, message: message.to_string() }
    }

    pub fn bad(code: &'static str, message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, message)
    }

    pub fn forbidden(message: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, "Forbidden", message)
    }

    pub fn no_stack(name: &str) -> Self {
        Self::new(
            StatusCode::NOT_FOUND,
            "StackNotFound",
            format!("The Stack ({name}) could not be found."),
        )
    }
}

impl From<ros_model::Error> for Problem {
    fn from(error: ros_model::Error) -> Self {
        let place = error.position.map(|at| format!(" (line {}, column {})", at.line, at.column));
        Self::bad(error.kind.code(), format!("{error}{}", place.unwrap_or_default()))
    }
}

impl From<Rejection> for Problem {
    fn from(rejection: Rejection) -> Self {
        match rejection {
            Rejection::StackGone(name) => Self::no_stack(&name),
            Rejection::NoHandle(_) => {
                Self::new(StatusCode::NOT_FOUND, "ResourceNotFound", rejection)
            }
            Rejection::NoTask => Self::new(StatusCode::NOT_FOUND, "InvocationNotFound", rejection),
            // Not 429: trying again will not help.
            Rejection::Full(_) => Self::bad("LimitExceeded", rejection),
            Rejection::Template(error) => error.into(),
        }
    }
}

impl From<NotStored> for Problem {
    fn from(NotStored(why): NotStored) -> Self {
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "InternalError",
            format!("The state cannot be stored: {why}"),
        )
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let body = json!({"Code": self.code, "Message": self.message, "RequestId": request_id()});
        (self.status, Json(body)).into_response()
    }
}

/// A RequestId. It guards nothing, so it need not cost a system call.
pub fn request_id() -> String {
    format!("{:X}", uuid::Builder::from_random_bytes(fastrand::u128(..).to_be_bytes()).into_uuid())
}

pub async fn read_body(body: Body, limit: usize) -> Result<Vec<u8>, Problem> {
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
