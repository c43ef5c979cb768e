//! What each path gives.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Extension, Router, middleware};
use reckon_accounts::Rights;

use crate::database::{TableReader, store_problem};
use crate::http_error::HttpError;
use crate::state::PortState;
use crate::{dashboard, guard, metrics, profiles};

pub(crate) fn router(server: PortState) -> Router {
    let server = Arc::new(server);
    dashboard::routes()
        .route("/debug/flamegraph", get(profiles::flamegraph))
        .route("/debug/pprof/profile", get(profiles::pprof))
        .route("/metrics", get(metrics::metrics))
        .route("/status", get(status))
        .fallback(async || {
            HttpError(StatusCode::NOT_FOUND, "No such page; / is the dashboard".into())
        })
        .layer(middleware::from_fn_with_state(server.clone(), guard::guard))
        .with_state(server)
}

async fn status(
    State(server): State<Arc<PortState>>,
    Extension(rights): Extension<Rights>,
) -> Result<impl IntoResponse, HttpError> {
    let store =
        TableReader { database: &*server.database, rights: Arc::new(rights) }.store_status()?;
    let reason = store_problem(&store);
    let code = reason.map_or(StatusCode::OK, |_| StatusCode::SERVICE_UNAVAILABLE);
    let counters = server.insight.counters();
    let status = serde_json::json!({
        "status": store.get("status"),
        "reason": reason,
        "version": server.version,
        "uptime_seconds": counters.uptime_seconds,
        "connections": counters.connected,
        "running_statements": counters.running,
        "sampling": server.profiler.as_ref().is_some_and(|profiler| !profiler.is_paused()),
    });
    Ok((code, [(CONTENT_TYPE, "application/json")], format!("{status}\n")))
}
