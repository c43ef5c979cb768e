//! The connections and their ledgers, for whoever holds them to a limit.

use std::sync::Arc;

use reckon_meter::Ledger;

use crate::collect::registry::Process;
use crate::identity::SqlInfo;

/// A connection at one moment.
pub struct Consumer {
    pub connection_id: u32,
    pub host: String,
    pub user: String,
    pub schema: Option<String>,
    /// It has been told to close.
    pub is_killed: bool,
    pub connection: Arc<Ledger>,
    /// `None` between statements.
    pub statement: Option<Arc<Ledger>>,
    /// `None` until the statement has been parsed.
    pub sql: Option<Arc<SqlInfo>>,
}

impl Consumer {
    pub(crate) fn of(process: &Process) -> Consumer {
        let activity = process.activity.lock();
        let statement = activity.statement.as_ref();
        Consumer {
            connection_id: process.id,
            host: process.host.clone(),
            user: activity.client.user.clone(),
            schema: activity.client.schema.clone(),
            is_killed: activity.is_killed,
            connection: process.ledger.clone(),
            statement: statement.map(|it| it.ledger.clone()),
            sql: statement.and_then(|it| it.sql.clone()),
        }
    }
}
