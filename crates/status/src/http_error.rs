//! An answer other than the one asked for.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

/// A status, and the reason in plain text.
#[derive(Debug)]
pub(crate) struct HttpError(pub(crate) StatusCode, pub(crate) String);

impl HttpError {
    pub(crate) fn bad_request(reason: impl Into<String>) -> HttpError {
        HttpError(StatusCode::BAD_REQUEST, reason.into())
    }

    pub(crate) fn forbidden(reason: &str) -> HttpError {
        HttpError(StatusCode::FORBIDDEN, reason.into())
    }

    pub(crate) fn unavailable(reason: &str) -> HttpError {
        HttpError(StatusCode::SERVICE_UNAVAILABLE, reason.into())
    }

    pub(crate) fn internal(error: impl std::fmt::Display) -> HttpError {
        HttpError(StatusCode::INTERNAL_SERVER_ERROR, format!("Internal error: {error}"))
    }
}

/// A table that could not be read, or a statement that failed.
impl From<reckon_error::Error> for HttpError {
    fn from(error: reckon_error::Error) -> HttpError {
        let status = match error.kind() {
            reckon_error::Kind::Denied => StatusCode::FORBIDDEN,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        HttpError(status, format!("{} (error {})", error.message(), error.code()))
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        (self.0, self.1 + "\n").into_response()
    }
}
