//! What every route has at hand.

use std::sync::Arc;

use reckon_accounts::Accounts;
use reckon_insight::Insight;
use reckon_profiler::Profiler;

use crate::database::Database;
use crate::http_error::HttpError;

/// What the routes report on.
pub(crate) struct PortState {
    pub(crate) insight: Arc<Insight>,
    pub(crate) database: Arc<dyn Database>,
    pub(crate) profiler: Option<Arc<Profiler>>,
    pub(crate) version: String,
    pub(crate) accounts: Arc<Accounts>,
    pub(crate) is_loopback: bool,
    pub(crate) advertised_host: Option<String>,
}

/// Runs `work` off the thread that serves requests.
pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, HttpError> {
    tokio::task::spawn_blocking(work).await.map_err(HttpError::internal)
}
