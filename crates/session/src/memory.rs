//! A statement's quota of memory: setting it, and explaining why it was passed.

use reckon_error::{Error, Result};
use reckon_expr::Spilling;
use reckon_meter::{Interrupt, Totals};
use reckon_types::Completion;

use crate::Session;
use crate::statement::Statement;
use crate::variables::OomAction;

reckon_error::sql_errors! {
    transaction_too_large(bytes, quota) = 8004, "HY000", "Transaction is too large: its writes and locks take {bytes} bytes, and tidb_mem_quota_query is {quota}";
    over_quota(variable, quota, bytes, holder) = 8175, "HY000", "The statement was cancelled because it needed {bytes} bytes of memory, and {variable} is {quota}. Most was held by {holder}";
}

/// After a statement that used this much, its thread returns free memory to the system.
const LARGE_STATEMENT_BYTES: u64 = 4 << 20;

/// What a statement is busy with. An error names it when no operator held much.
#[derive(Clone, Copy)]
pub(crate) enum Phase {
    Parsing,
    Planning,
    Running,
    Analyzing,
}

impl Session {
    /// Call it again whenever a hint has changed the variables.
    pub(crate) fn limit_memory(&self, statement: &Statement) {
        self.set_quota(statement, self.variables.tidb_mem_quota_query.count() as u64);
    }

    /// Zero means no limit.
    pub(crate) fn set_quota(&self, statement: &Statement, bytes: u64) {
        let cancels = self.variables.tidb_mem_oom_action == OomAction::Cancel;
        statement.cx.ledger.set_quota(if bytes == 0 { u64::MAX } else { bytes }, cancels);
    }

    pub(crate) fn spilling(&self) -> Option<Spilling> {
        self.variables.tidb_enable_tmp_storage_on_oom.then(|| Spilling {
            dir: self.server.temp_dir,
            limit_bytes: self.server.temp_limit_bytes(),
            forced: self.variables.reckon_force_spill,
        })
    }

    pub(crate) fn transaction_bytes(&self) -> u64 {
        self.transaction.as_ref().map_or(0, |open| open.inner.lock().held_bytes() as u64)
    }

    /// Puts the figures into the error of a statement that passed its quota. Call it before the
    /// statement's writes are undone.
    pub(crate) fn explain_memory(
        &self,
        statement: &Statement,
        outcome: Result<Completion>,
    ) -> Result<Completion> {
        let ledger = &statement.cx.ledger;
        if ledger.refused_bytes() == 0 {
            return outcome;
        }
        let error = self.quota_error(statement);
        if outcome.is_err() && ledger.cancelled() == Some(Interrupt::OverQuota) {
            self.server.memory.note_over_quota(ledger);
            return Err(error);
        }
        let (bytes, quota) = (ledger.totals().mem_peak_bytes, ledger.quota_bytes());
        tracing::warn!(connection = self.id(), bytes, quota, "a statement passed its memory quota");
        outcome
    }

    fn quota_error(&self, statement: &Statement) -> Error {
        let ledger = &statement.cx.ledger;
        let (quota, needed) = (ledger.quota_bytes(), ledger.refused_bytes());
        let operator = ledger.largest_holder().filter(|holder| holder.bytes >= needed / 8);
        let written = self.transaction_bytes();
        if written >= needed / 4 && operator.is_none_or(|holder| holder.bytes < written) {
            return transaction_too_large(written, quota);
        }
        let holder = match (operator, statement.phase) {
            (Some(operator), _) => format!("{} ({} bytes)", operator.name, operator.bytes),
            (None, Phase::Parsing) => "the parser".into(),
            (None, Phase::Planning) => "the planner".into(),
            (None, Phase::Running) => "the values of one batch".into(),
            (None, Phase::Analyzing) => "ANALYZE".into(),
        };
        let variable = match statement.phase {
            Phase::Analyzing if self.analyze_quota().is_some() => "tidb_mem_quota_analyze",
            _ => "tidb_mem_quota_query",
        };
        over_quota(variable, quota, needed, holder)
    }

    /// `None` leaves ANALYZE to the quota of any statement.
    pub(crate) fn analyze_quota(&self) -> Option<u64> {
        let global = self.server.globals.get().tidb_mem_quota_analyze;
        let quotas = [self.variables.tidb_mem_quota_analyze, global];
        quotas.into_iter().map(|quota| quota.count() as u64).find(|quota| *quota > 0)
    }

    /// For a statement that has ended.
    pub(crate) fn give_back_memory(&mut self, totals: &Totals) {
        if totals.disk_peak_bytes > 0 {
            self.server.memory.note_spilled();
        }
        if totals.mem_peak_bytes >= LARGE_STATEMENT_BYTES {
            reckon_meter::release_free_memory();
            self.connection.command_finished();
        }
    }
}
