//! The running statements, for whoever holds them to a limit.

use std::sync::Arc;

use reckon_meter::Ledger;

use crate::collect::recorder::Recorder;
use crate::collect::registry::Process;
use crate::identity::SqlInfo;

pub struct RunningStatement {
    pub connection_id: u32,
    pub host: String,
    pub user: String,
    pub schema: Option<String>,
    pub ledger: Arc<Ledger>,
    /// `None` while it is being parsed.
    pub sql: Option<Arc<SqlInfo>>,
}

pub(crate) fn running_statements(recorder: &Recorder) -> Vec<RunningStatement> {
    let describe = |process: &Process| {
        let activity = process.activity.lock();
        let statement = activity.statement.as_ref()?;
        Some(RunningStatement {
            connection_id: process.id,
            host: process.host.clone(),
            user: activity.client.user.clone(),
            schema: activity.client.schema.clone(),
            ledger: statement.ledger.clone(),
            sql: statement.sql.clone(),
        })
    };
    recorder.watched_processes().iter().filter_map(|process| describe(process)).collect()
}
