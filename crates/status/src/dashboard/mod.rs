//! The dashboard's files, and the JSON that its views ask for. `docs/dashboard.md` describes it.
//!
//! Each view makes one request to refresh itself, beside the page's own for the store's state. No
//! route takes SQL from the page.

mod actions;
mod files;
mod flame;
mod views;

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::HeaderName;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, get, post};
use axum::{Extension, Router};
use reckon_accounts::Rights;
use reckon_meter::thread_cpu_ns;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::database::TableReader;
use crate::http_error::HttpError;
use crate::state::{PortState, off_thread};

const SERVER_TIMING: HeaderName = HeaderName::from_static("server-timing");

type ViewResult = Result<Json, HttpError>;

pub(crate) fn routes() -> Router<Arc<PortState>> {
    files::routes()
        .route("/api/top-sql", view(views::top_sql))
        .route("/api/statement", view(views::statement))
        .route("/api/slow-runs", view(views::slow_runs))
        .route("/api/flame", view(flame::flame))
        .route("/api/now", view(views::now))
        .route("/api/memory", view(views::memory))
        .route("/api/store", view(views::store))
        .route("/api/groups", view(views::groups))
        .route("/api/statistics", view(views::statistics))
        .route("/api/kill", post(actions::kill))
        .route("/api/add-watch", post(actions::add_watch))
        .route("/api/remove-watch", post(actions::remove_watch))
}

/// The answer says how much CPU time it took, and the page asks the less often the more that is.
fn view<P: DeserializeOwned + Send + 'static>(
    answer: fn(&PortState, &TableReader, P) -> ViewResult,
) -> MethodRouter<Arc<PortState>> {
    let respond = move |server: Arc<PortState>, rights, parameters| {
        let before_ns = thread_cpu_ns();
        let reader = TableReader { database: &*server.database, rights: Arc::new(rights) };
        let body = answer(&server, &reader, parameters)?.to_string();
        let timing = format!("cpu;dur={:.3}", (thread_cpu_ns() - before_ns) as f64 / 1e6);
        let headers = [(CONTENT_TYPE, "application/json".into()), (SERVER_TIMING, timing)];
        Ok::<_, HttpError>((headers, body).into_response())
    };
    get(async move |State(server), Extension::<Rights>(rights), Query::<P>(parameters)| {
        off_thread(move || respond(server, rights, parameters)).await?
    })
}
