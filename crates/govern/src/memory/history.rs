//! The statements that were last cancelled for their memory.

use std::collections::VecDeque;

use jiff::Timestamp;
use reckon_insight::RunningStatement;

const KEPT: usize = 50;

#[derive(Default)]
pub(super) struct History {
    pub(super) latest: VecDeque<Cancellation>,
    /// Of those at the server's limit: how many, and the time of the last.
    pub(super) at_limit: (u64, Option<Timestamp>),
}

#[derive(Clone)]
pub(super) struct Cancellation {
    pub(super) time: Timestamp,
    pub(super) kind: &'static str,
    pub(super) limit_bytes: u64,
    /// What counted against that limit.
    pub(super) current_bytes: u64,
    pub(super) connection_id: u32,
    pub(super) statement_bytes: u64,
    pub(super) disk_bytes: u64,
    pub(super) host: String,
    pub(super) schema: Option<String>,
    pub(super) user: String,
    pub(super) sql_digest: Option<String>,
    pub(super) sql: Option<String>,
}

impl History {
    pub(super) fn add_over_quota(&mut self, statement: &RunningStatement) {
        let ledger = &statement.ledger;
        self.add("QuotaKill", statement, ledger.quota_bytes(), ledger.refused_bytes());
    }

    pub(super) fn add_at_limit(&mut self, statement: &RunningStatement, limit: u64, resident: u64) {
        self.at_limit = (self.at_limit.0 + 1, Some(Timestamp::now()));
        let connection = statement.connection_id;
        tracing::warn!(connection, limit, resident, "cancelled the largest statement");
        self.add("SessionKill", statement, limit, resident);
    }

    fn add(&mut self, kind: &'static str, statement: &RunningStatement, limit: u64, current: u64) {
        if self.latest.len() == KEPT {
            self.latest.pop_front();
        }
        let totals = statement.ledger.totals();
        self.latest.push_back(Cancellation {
            time: Timestamp::now(),
            kind,
            limit_bytes: limit,
            current_bytes: current,
            connection_id: statement.connection_id,
            statement_bytes: totals.mem_peak_bytes,
            disk_bytes: totals.disk_peak_bytes,
            host: statement.host.clone(),
            schema: statement.schema.clone(),
            user: statement.user.clone(),
            sql_digest: statement.sql.as_ref().map(|sql| sql.digest.to_string()),
            sql: statement.sql.as_ref().map(|sql| sql.sample.clone()),
        });
    }
}
