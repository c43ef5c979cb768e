//! The statements and connections that were last stopped for their memory.

use std::collections::VecDeque;

use jiff::Timestamp;
use reckon_insight::Consumer;
use reckon_meter::Ledger;

use super::victim::Remedy;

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
    /// By the statement at its peak, or by the connection that was closed.
    pub(super) held_bytes: u64,
    pub(super) disk_bytes: u64,
    pub(super) host: String,
    pub(super) schema: Option<String>,
    pub(super) user: String,
    pub(super) sql_digest: Option<String>,
    pub(super) sql: Option<String>,
}

impl History {
    pub(super) fn add_over_quota(&mut self, consumer: &Consumer, statement: &Ledger) {
        let limit_bytes = statement.quota_bytes();
        self.add(Cancellation::new("QuotaKill", consumer, limit_bytes, statement.refused_bytes()));
    }

    pub(super) fn add_at_limit(
        &mut self,
        consumer: &Consumer,
        remedy: Remedy,
        limit: u64,
        resident: u64,
    ) {
        let connection = consumer.connection_id;
        match remedy {
            Remedy::AwaitStatement => return,
            Remedy::CancelStatement => {
                tracing::warn!(connection, limit, resident, "cancelled the largest statement");
                self.add(Cancellation::new("SessionKill", consumer, limit, resident));
            }
            Remedy::CloseConnection => {
                let held_bytes = consumer.connection.reserved_bytes();
                tracing::warn!(
                    connection,
                    held_bytes,
                    limit,
                    resident,
                    "closed the connection that held the most memory"
                );
                self.add(Cancellation {
                    held_bytes,
                    ..Cancellation::new("SessionClose", consumer, limit, resident)
                });
            }
        }
        self.at_limit = (self.at_limit.0 + 1, Some(Timestamp::now()));
    }

    fn add(&mut self, cancellation: Cancellation) {
        if self.latest.len() == KEPT {
            self.latest.pop_front();
        }
        self.latest.push_back(cancellation);
    }
}

impl Cancellation {
    fn new(kind: &'static str, consumer: &Consumer, limit_bytes: u64, current_bytes: u64) -> Self {
        let totals = consumer.statement.as_ref().map(|ledger| ledger.totals()).unwrap_or_default();
        Self {
            time: Timestamp::now(),
            kind,
            limit_bytes,
            current_bytes,
            connection_id: consumer.connection_id,
            held_bytes: totals.mem_peak_bytes,
            disk_bytes: totals.disk_peak_bytes,
            host: consumer.host.clone(),
            schema: consumer.schema.clone(),
            user: consumer.user.clone(),
            sql_digest: consumer.sql.as_ref().map(|sql| sql.digest.to_string()),
            sql: consumer.sql.as_ref().map(|sql| sql.sample.clone()),
        }
    }
}
