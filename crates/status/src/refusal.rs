//! An answer other than the one asked for.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

/// A status, and the reason in plain text.
#[derive(Debug)]
pub(crate) struct Refusal(pub(crate) StatusCode, pub(crate) String);

impl Refusal {
    pub(crate) fn bad_request(reason: impl Into<String>) -> Refusal {
        Refusal(StatusCode::BAD_REQUEST, reason.into())
    }

    pub(crate) fn forbidden(reason: &str) -> Refusal {
        Refusal(StatusCode::FORBIDDEN, reason.into())
    }

    pub(crate) fn unavailable(reason: &str) -> Refusal {
        Refusal(StatusCode::SERVICE_UNAVAILABLE, reason.into())
    }

    pub(crate) fn internal(error: impl std::fmt::Display) -> Refusal {
        Refusal(StatusCode::INTERNAL_SERVER_ERROR, format!("Internal error: {error}"))
    }
}

/// A table that could not be read, or a statement that failed.
impl From<reckon_error::Error> for Refusal {
    fn from(error: reckon_error::Error) -> Refusal {
        let status = match error.kind() {
            reckon_error::Kind::Denied => StatusCode::FORBIDDEN,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        Refusal(status, format!("{} (error {})", error.message(), error.code()))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, self.1 + "\n").into_response()
    }
}
