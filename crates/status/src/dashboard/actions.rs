//! What the buttons do. Each runs the real statement as the account, which needs its privilege.

use std::sync::Arc;
use std::thread;

use axum::Extension;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use reckon_accounts::Rights;
use reckon_sql::quote_identifier;
use serde::Deserialize;

use crate::http_error::HttpError;
use crate::profiles::parse_digest;
use crate::state::{PortState, off_thread};

type ActionResult = Result<StatusCode, HttpError>;

/// With a digest it ends that statement, and without one the whole connection.
#[derive(Deserialize)]
pub(super) struct KillTarget {
    id: u32,
    sql_digest: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct NewWatch {
    sql_digest: String,
    group: String,
    action: Action,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Action {
    Kill,
    Cooldown,
    Dryrun,
}

#[derive(Deserialize)]
pub(super) struct WatchId {
    id: u64,
}

pub(super) async fn kill(
    State(server): State<Arc<PortState>>,
    Extension(rights): Extension<Rights>,
    Query(KillTarget { id, sql_digest }): Query<KillTarget>,
) -> ActionResult {
    let Some(digest) = sql_digest.as_deref().map(parse_digest).transpose()? else {
        return run(server, rights, format!("KILL CONNECTION {id}")).await;
    };
    // The page is seconds old, and the connection may have gone on to an innocent statement.
    let insight = server.insight.clone();
    let latest = off_thread(move || insight.latest_statement_anywhere(id)).await??;
    if !latest.is_some_and(|it| it.text.is_some() && it.digest == Some(digest)) {
        return Err(HttpError(StatusCode::CONFLICT, "That statement has already ended".into()));
    }
    run(server, rights, format!("KILL QUERY {id}")).await
}

pub(super) async fn add_watch(
    State(server): State<Arc<PortState>>,
    Extension(rights): Extension<Rights>,
    Query(watch): Query<NewWatch>,
) -> ActionResult {
    let group = quote_identifier(&watch.group);
    let digest = parse_digest(&watch.sql_digest)?;
    let action = match watch.action {
        Action::Kill => "KILL",
        Action::Cooldown => "COOLDOWN",
        Action::Dryrun => "DRYRUN",
    };
    let sql =
        format!("QUERY WATCH ADD RESOURCE GROUP {group} ACTION {action} SQL DIGEST '{digest}'");
    run(server, rights, sql).await
}

pub(super) async fn remove_watch(
    State(server): State<Arc<PortState>>,
    Extension(rights): Extension<Rights>,
    Query(WatchId { id }): Query<WatchId>,
) -> ActionResult {
    run(server, rights, format!("QUERY WATCH REMOVE {id}")).await
}

/// The statement gets a thread to itself, since a `status` thread's CPU time is booked already.
async fn run(server: Arc<PortState>, rights: Rights, sql: String) -> ActionResult {
    let execute = move || server.database.execute(rights, &sql);
    let thread = thread::Builder::new().name("dashboard".into());
    let thread = thread.spawn(execute).map_err(HttpError::internal)?;
    off_thread(|| thread.join())
        .await?
        .map_err(|_| HttpError::internal("the statement panicked"))??;
    Ok(StatusCode::NO_CONTENT)
}
