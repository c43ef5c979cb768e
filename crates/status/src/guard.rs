//! Keeps other sites' pages out. A browser on this machine can reach a loopback port for them.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::header::{CACHE_CONTROL, HOST, ORIGIN, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderMap, HeaderValue};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::refusal::Refusal;

pub(crate) async fn guard(request: Request, next: Next) -> Response {
    let mut response = match check(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    let headers = response.headers_mut();
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

fn check(headers: &HeaderMap) -> Result<(), Refusal> {
    let hosts: Vec<_> = headers.get_all(HOST).iter().map(HeaderValue::to_str).collect();
    let [Ok(host)] = hosts[..] else {
        return Err(Refusal::bad_request("The request needs one Host header"));
    };
    if !is_loopback(host) {
        return Err(Refusal::forbidden("The Host header must be localhost or a loopback address"));
    }
    let own_origin = format!("http://{host}");
    let is_own =
        |origin: &HeaderValue| origin.as_bytes().eq_ignore_ascii_case(own_origin.as_bytes());
    if !headers.get_all(ORIGIN).iter().all(is_own) {
        return Err(Refusal::forbidden("The Origin header must be the status port's own"));
    }
    Ok(())
}

/// Any port will do, since a tunnel changes it. No other name will: its owner can point it here.
fn is_loopback(host: &str) -> bool {
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    };
    let address = name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name);
    name.eq_ignore_ascii_case("localhost")
        || address.parse().is_ok_and(|address: IpAddr| address.to_canonical().is_loopback())
}
