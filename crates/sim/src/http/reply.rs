//! Answers, and errors in the shape of the ROS API.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use ros_engine::Rejection;
use serde::Serialize;
use serde_json::json;

use crate::budget;
use crate::refusal::Refusal;
use crate::store::NotStored;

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

    pub fn not_found(code: &'static str, message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, code, message)
    }

    pub fn conflict(code: &'static str, message: impl ToString) -> Self {
        Self::new(StatusCode::CONFLICT, code, message)
    }

    pub fn forbidden(message: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, "Forbidden", message)
    }

    /// `load` is what the server has too much of. It will pass, so the client is asked to try again.
    pub fn busy(load: &str) -> Self {
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "ServerBusy",
            format!("The server has too many {load}. Try again."),
        )
    }

    pub(super) fn too_many_large_requests() -> Self {
        Self::busy("large requests on their way in")
    }

    pub(super) fn too_many_large_answers() -> Self {
        Self::busy("large answers that clients have yet to read")
    }

    pub fn no_stack(name: &str) -> Self {
        Self::not_found("StackNotFound", format!("The Stack ({name}) could not be found."))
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
            Rejection::NoHandle(_) => Self::not_found("ResourceNotFound", rejection),
            Rejection::NoTask => Self::not_found("InvocationNotFound", rejection),
            // Not 429: trying again will not help.
            Rejection::Full => Self::bad("LimitExceeded", rejection),
            Rejection::Unchanged => Self::bad("NotSupported", rejection),
            Rejection::Template(error) => error.into(),
        }
    }
}

impl From<NotStored> for Problem {
    fn from(error: NotStored) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "InternalError", error)
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Rejected(rejection) => rejection.into(),
            Refusal::NotStored(error) => error.into(),
            Refusal::Full | Refusal::TooManyMachines(_) => Self::bad("LimitExceeded", refusal),
            Refusal::Enrolled(_) => Self::conflict("HostExists", refusal),
            Refusal::NotEnrolled(_) => Self::not_found("HostNotFound", refusal),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let body = json!({"Code": self.code, "Message": self.message, "RequestId": request_id()});
        let mut response = (self.status, json(&body)).into_response();
        if self.code == "ServerBusy" {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }
}

/// Unlike axum's, it holds no more memory than its length, which is what its budget counts.
pub fn json(value: &impl Serialize) -> Response {
    let body = serde_json::to_vec(value).expect("our answers have only strings as keys");
    ([(header::CONTENT_TYPE, "application/json")], body.into_boxed_slice()).into_response()
}

/// Call it before the work of making an answer of about this size, which would only be refused.
pub fn check_room_for_an_answer(bytes: usize) -> Result<(), Problem> {
    budget::for_an_answer(bytes).map(drop).ok_or_else(Problem::too_many_large_answers)
}

/// A RequestId. It guards nothing, so it need not cost a system call.
pub fn request_id() -> String {
    format!("{:X}", uuid::Builder::from_random_bytes(fastrand::u128(..).to_be_bytes()).into_uuid())
}
