//! A statement's quota of memory: setting it, and explaining why it was passed.

use reckon_error::{Error, Result};
use reckon_meter::{Interrupt, Totals};
use reckon_types::Completion;

use crate::frame::{Frame, Phase};
use crate::session::Session;
use crate::state::transaction::OpenTransaction;
use crate::variables::OomAction;

reckon_error::sql_errors! {
    transaction_too_large(bytes, quota) = 8004, "HY000", "Transaction is too large: its writes and locks take {bytes} bytes, and tidb_mem_quota_query is {quota}";
    over_quota(variable, quota, bytes, holder) = 8175, "HY000", "The statement was cancelled because it needed {bytes} bytes of memory, and {variable} is {quota}. Most was held by {holder}";
}

/// After a statement that used this much, its thread returns free memory to the system.
const LARGE_STATEMENT_BYTES: u64 = 4 << 20;

/// For a statement of the client's. What its session holds already counts in its quota.
pub(crate) fn begin(frame: &mut Frame) {
    follow_variables(frame);
    let ledger = &frame.cx.ledger;
    let quota = if ledger.quota_cancels() { ledger.quota_bytes() } else { u64::MAX };
    frame.session.memory.limit(quota.min(frame.session.server.memory.limit_bytes()));
    let transaction = frame.session.transaction.as_mut();
    if let Some(idle) = transaction.and_then(|open| open.idle_memory.as_mut()) {
        ledger.add_held_elsewhere(idle.bytes());
        idle.resize(0);
    }
}

/// Sets the quota. Call it again whenever a hint has changed the variables.
pub(crate) fn follow_variables(frame: &Frame) {
    set_quota(frame, frame.session.variables.tidb_mem_quota_query.count() as u64);
}

/// Zero means no limit.
pub(crate) fn set_quota(frame: &Frame, bytes: u64) {
    let bytes = if bytes == 0 { u64::MAX } else { bytes };
    let cancels = frame.session.variables.tidb_mem_oom_action == OomAction::Cancel;
    frame.cx.ledger.set_quota(bytes, cancels);
    // A session may have kept more under an earlier quota, and must still be able to free it.
    frame.cx.ledger.set_inherited(frame.session.memory.state.reserved_bytes().min(bytes / 2));
}

/// Puts the figures into the error of a statement that passed its quota. Call it before the
/// statement's writes are undone.
pub(crate) fn explain(frame: &Frame, outcome: Result<Completion>) -> Result<Completion> {
    let ledger = &frame.cx.ledger;
    if ledger.refused_bytes() == 0 {
        return outcome;
    }
    if outcome.is_err() && ledger.cancelled() == Some(Interrupt::OverQuota) {
        frame.session.server.memory.note_over_quota(ledger);
        return Err(quota_error(frame));
    }
    tracing::warn!(
        connection = frame.session.id(),
        bytes = ledger.totals().mem_peak_bytes,
        quota = ledger.quota_bytes(),
        "a statement passed its memory quota"
    );
    outcome
}

fn quota_error(frame: &Frame) -> Error {
    let ledger = &frame.cx.ledger;
    let quota = ledger.quota_bytes();
    let needed = ledger.refused_bytes();
    let operator = ledger.largest_holder().filter(|holder| holder.bytes >= needed / 8);
    let written = frame.session.transaction.as_ref().map_or(0, OpenTransaction::held_bytes);
    if written >= needed / 4 && operator.is_none_or(|holder| holder.bytes < written) {
        return transaction_too_large(written, quota);
    }
    let kept = frame.session.memory.state.reserved_bytes();
    let holder = match (operator, frame.phase) {
        (Some(operator), _) => format!("{} ({} bytes)", operator.name, operator.bytes),
        (None, _) if kept >= needed / 3 => {
            format!("what the connection keeps, such as variables ({kept} bytes)")
        }
        (None, Phase::Parsing) => "the parser".into(),
        (None, Phase::Planning) => "the planner".into(),
        (None, Phase::Running) => "the values of one batch".into(),
        (None, Phase::Analyzing) => "ANALYZE".into(),
    };
    let variable = match frame.phase {
        Phase::Analyzing if analyze_quota(frame.session).is_some() => "tidb_mem_quota_analyze",
        _ => "tidb_mem_quota_query",
    };
    over_quota(variable, quota, needed, holder)
}

/// `None` leaves ANALYZE to the quota of any statement.
pub(crate) fn analyze_quota(session: &Session) -> Option<u64> {
    let global = session.server.globals.get().tidb_mem_quota_analyze;
    let quotas = [session.variables.tidb_mem_quota_analyze, global];
    quotas.into_iter().map(|quota| quota.count() as u64).find(|quota| *quota > 0)
}

/// For a statement that has ended.
pub(crate) fn end(session: &mut Session, totals: &Totals) {
    session.memory.return_what_was_freed();
    if totals.disk_peak_bytes > 0 {
        session.server.memory.note_spilled();
    }
    if totals.mem_peak_bytes >= LARGE_STATEMENT_BYTES {
        reckon_meter::release_free_memory();
        session.connection.command_finished();
    }
}
