//! HTTP Basic, with the SQL accounts.

use std::sync::Arc;

use axum::http::{HeaderValue, StatusCode};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reckon_accounts::{Rights, may_be_open_root};
use reckon_sql::ast::{AccountName, Privileges};

use crate::connections::Peer;
use crate::http_error::HttpError;
use crate::state::PortState;

const ADVICE: &str = "Log in with a SQL account that has the PROCESS privilege";
const ADVICE_WHILE_ROOT_IS_OPEN: &str = "Log in with a SQL account that has the PROCESS privilege. \
    While root has no password, only the system user who runs the server and the superuser need none";

/// The rights of whoever asks, who holds PROCESS.
pub(crate) async fn log_in(
    server: &PortState,
    Peer { origin, uid }: Peer,
    authorization: Option<&HeaderValue>,
) -> Result<Rights, HttpError> {
    let root_is_open = server.is_loopback && server.accounts.root_is_open();
    if root_is_open && uid.is_some_and(may_be_open_root) {
        let mut rights = Rights::unlimited();
        rights.client = AccountName { user: "root".into(), host: "localhost".into() };
        return Ok(rights);
    }
    let unauthorized = |reason: &str| HttpError(StatusCode::UNAUTHORIZED, reason.into());
    // First, so that a browser does not ask for a password that it would send in the clear.
    server.accounts.check_transport(origin).map_err(|it| HttpError::forbidden(it.message()))?;
    let advice = if root_is_open { ADVICE_WHILE_ROOT_IS_OPEN } else { ADVICE };
    let (user, password) =
        authorization.and_then(credentials).ok_or_else(|| unauthorized(advice))?;
    let accounts = Arc::clone(&server.accounts);
    let hashing =
        tokio::task::spawn_blocking(move || accounts.log_in(&user, origin, &mut &password[..]));
    let rights =
        hashing.await.map_err(HttpError::internal)?.map_err(|it| unauthorized(it.message()))?;
    rights.require_any(Privileges::PROCESS).map_err(|it| HttpError::forbidden(it.message()))?;
    Ok(rights)
}

fn credentials(header: &HeaderValue) -> Option<(String, Vec<u8>)> {
    let (scheme, encoded) = header.to_str().ok()?.split_once(' ')?;
    let pair = BASE64_STANDARD.decode(encoded.trim()).ok()?;
    let colon = pair.iter().position(|byte| *byte == b':')?;
    let user = str::from_utf8(&pair[..colon]).ok()?;
    scheme.eq_ignore_ascii_case("Basic").then(|| (user.into(), pair[colon + 1..].into()))
}
