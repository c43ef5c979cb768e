//! The dashboard's files, and the JSON that its views ask for. `docs/dashboard.md` describes it.
//!
//! Each view makes one request to refresh itself. No route takes SQL from the page.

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

use crate::database::Reader;
use crate::refusal::Refusal;
use crate::routes::{Server, aside};

const SERVER_TIMING: HeaderName = HeaderName::from_static("server-timing");

type Answer = Result<Json, Refusal>;

pub(crate) fn routes() -> Router<Arc<Server>> {
    files::routes()
        .route("/api/top-sql", view(views::top_sql))
        .route("/api/statement", view(views::statement))
        .route("/api/slow-runs", view(views::slow_runs))
        .route("/api/flame", view(flame::flame))
        .route("/api/now", view(views::now))
        .route("/api/memory", view(views::memory))
        .route("/api/groups", view(views::groups))
        .route("/api/statistics", view(views::statistics))
        .route("/api/kill", post(actions::kill))
        .route("/api/add-watch", post(actions::add_watch))
        .route("/api/remove-watch", post(actions::remove_watch))
}

/// The answer says how much CPU time it took, and the page asks the less often the more that is.
fn view<P: DeserializeOwned + Send + 'static>(
    answer: fn(&Server, &Reader, P) -> Answer,
) -> MethodRouter<Arc<Server>> {
    let respond = move |server: Arc<Server>, rights, parameters| {
        let before_ns = thread_cpu_ns();
        let reader = Reader { database: &*server.database, rights: Arc::new(rights) };
        let body = answer(&server, &reader, parameters)?.to_string();
        let timing = format!("cpu;dur={:.3}", (thread_cpu_ns() - before_ns) as f64 / 1e6);
        let headers = [(CONTENT_TYPE, "application/json".into()), (SERVER_TIMING, timing)];
        Ok::<_, Refusal>((headers, body).into_response())
    };
    get(async move |State(server), Extension::<Rights>(rights), Query::<P>(parameters)| {
        aside(move || respond(server, rights, parameters)).await?
    })
}
