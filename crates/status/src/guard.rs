//! Keeps out strangers, and other sites' pages: a browser on this machine can reach a loopback port
//! for them.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{ConnectInfo, Request, State};
use axum::http::header::{
    AUTHORIZATION, CACHE_CONTROL, HOST, ORIGIN, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::connections::Peer;
use crate::http_error::HttpError;
use crate::login::log_in;
use crate::state::PortState;

/// A request that passes carries its [`Rights`](reckon_accounts::Rights) as an extension.
pub(crate) async fn guard(
    State(server): State<Arc<PortState>>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    mut request: Request,
    next: Next,
) -> Response {
    let headers = request.headers();
    let only_reads = request.method().is_safe();
    let admitted = async {
        // A browser names the page's origin on every POST, so one without it proves nothing.
        if !only_reads && !headers.contains_key(ORIGIN) {
            return Err(HttpError::forbidden("An action needs an Origin header"));
        }
        check(&server, headers, if peer.origin.has_tls { "https" } else { "http" })?;
        log_in(&server, peer, headers.get(AUTHORIZATION)).await
    };
    let mut response = match admitted.await {
        Ok(rights) => {
            request.extensions_mut().insert(rights);
            next.run(request).await
        }
        Err(http_error) => http_error.into_response(),
    };
    if response.status() == StatusCode::UNAUTHORIZED {
        let challenge = HeaderValue::from_static(r#"Basic realm="ReckonDB", charset="UTF-8""#);
        response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
    }
    let headers = response.headers_mut();
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

fn check(server: &PortState, headers: &HeaderMap, scheme: &str) -> Result<(), HttpError> {
    let hosts: Vec<_> = headers.get_all(HOST).iter().map(HeaderValue::to_str).collect();
    let [Ok(host)] = hosts[..] else {
        return Err(HttpError::bad_request("The request needs one Host header"));
    };
    if !is_own_host(server, host) {
        let reason = "The Host header must be localhost, this port's address or --advertise-host";
        return Err(HttpError::forbidden(reason));
    }
    let own_origin = format!("{scheme}://{host}");
    let is_own =
        |origin: &HeaderValue| origin.as_bytes().eq_ignore_ascii_case(own_origin.as_bytes());
    if !headers.get_all(ORIGIN).iter().all(is_own) {
        return Err(HttpError::forbidden("The Origin header must be the status port's own"));
    }
    Ok(())
}

/// Any port will do, since a tunnel changes it. No other name will: its owner can point it here.
fn is_own_host(server: &PortState, host: &str) -> bool {
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    };
    let address = name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name);
    let is_reachable =
        |address: IpAddr| !server.is_loopback || address.to_canonical().is_loopback();
    name.eq_ignore_ascii_case("localhost")
        || server.advertised_host.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(address))
        || address.parse().is_ok_and(is_reachable)
}
