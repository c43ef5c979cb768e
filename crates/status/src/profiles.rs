//! CPU profiles. Every request reads the one sampler, so none is refused because of another.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Query, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use reckon_insight::SQL_DIGEST_LABEL;
use reckon_profiler::{Profile, Profiler};
use reckon_sql::Digest;

use crate::http_error::HttpError;
use crate::state::{PortState, off_thread};

const DEFAULT_SECONDS: u64 = 30;
const MAX_SECONDS: u64 = 300;

type Parameters = HashMap<String, String>;

/// A client that goes away drops this future, and with it the subscription.
pub(crate) async fn pprof(
    State(server): State<Arc<PortState>>,
    Query(parameters): Query<Parameters>,
) -> Result<impl IntoResponse, HttpError> {
    let duration = duration(&parameters)?;
    let digest = sql_digest(&parameters)?;
    let profiler = running_profiler(&server)?;
    let subscription = off_thread(move || profiler.subscribe()).await?;
    tokio::time::sleep(duration).await;
    let body = off_thread(move || narrow(subscription.finish(), digest).to_pprof()).await?;
    let headers = [
        (CONTENT_TYPE, "application/octet-stream"),
        (CONTENT_DISPOSITION, "attachment; filename=\"reckondb.pb.gz\""),
    ];
    Ok((headers, body))
}

pub(crate) async fn flamegraph(
    State(server): State<Arc<PortState>>,
    Query(parameters): Query<Parameters>,
) -> Result<impl IntoResponse, HttpError> {
    let digest = sql_digest(&parameters)?;
    let profiler = running_profiler(&server)?;
    let svg = off_thread(move || match digest {
        // Older samples are kept for each digest, and would distort a graph of several.
        None => profiler.latest().to_flamegraph("ReckonDB"),
        Some(one) => narrow(profiler.recent(), digest).to_flamegraph(&format!("SQL digest {one}")),
    });
    Ok(([(CONTENT_TYPE, "image/svg+xml")], svg.await?))
}

fn duration(parameters: &Parameters) -> Result<Duration, HttpError> {
    match parameters.get("seconds").map_or(Ok(DEFAULT_SECONDS), |text| text.parse()) {
        Ok(seconds @ 1..=MAX_SECONDS) => Ok(Duration::from_secs(seconds)),
        _ => Err(HttpError::bad_request(format!(
            "seconds must be a whole number from 1 to {MAX_SECONDS}"
        ))),
    }
}

fn sql_digest(parameters: &Parameters) -> Result<Option<Digest>, HttpError> {
    parameters.get("sql_digest").map(|text| parse_digest(text)).transpose()
}

pub(crate) fn parse_digest(text: &str) -> Result<Digest, HttpError> {
    text.parse().map_err(|_| HttpError::bad_request("sql_digest must be 64 hexadecimal digits"))
}

pub(crate) fn running_profiler(server: &PortState) -> Result<Arc<Profiler>, HttpError> {
    match &server.profiler {
        None => Err(HttpError::unavailable("CPU sampling is unavailable on this server")),
        Some(profiler) if profiler.is_paused() => {
            Err(HttpError::unavailable("CPU sampling is paused while tidb_enable_top_sql is OFF"))
        }
        Some(profiler) => Ok(Arc::clone(profiler)),
    }
}

pub(crate) fn narrow(mut profile: Profile, digest: Option<Digest>) -> Profile {
    if let Some(digest) = digest.map(|digest| digest.to_string()) {
        profile.retain(|labels| labels.get(SQL_DIGEST_LABEL) == Some(&digest));
    }
    profile
}
