//! Ends the change logs of statements that failed, were killed or crashed. It holds up no writer.
//!
//! First the log loses its round, so that no further statement adds to it. Open transactions may yet
//! commit records, and each holds the lock that bears the log's id. Once that is free, the log goes.

use std::sync::Arc;
use std::time::Duration;

use reckon_catalog::{Catalog, ChangeLog, TableId};
use reckon_error::{Kind, Result};
use reckon_meter::Ledger;
use reckon_txn::{LockMode, LockTarget, LockWait, Transaction, Transactions};

/// Call it now and then. A statement that is still following a table holds the table's definition.
pub fn sweep_change_logs(catalog: &Catalog, transactions: &Arc<Transactions>) -> Result<()> {
    for table in catalog.schema().tables().filter(|table| table.change_log.is_some()) {
        let definition = [
            (LockTarget::TableDefinition(table.id), LockMode::Exclusive),
            (LockTarget::Schema, LockMode::IntentionExclusive),
        ];
        if let Some(_locks) = lock_if_free(transactions, &definition)? {
            abandon(catalog, transactions, table.id)?;
        }
    }
    Ok(())
}

/// For whoever holds the table's definition. It does nothing if the table has no log.
pub(super) fn abandon(
    catalog: &Catalog,
    transactions: &Arc<Transactions>,
    table: TableId,
) -> Result<()> {
    catalog.follow(&*transactions.store().snapshot()?)?;
    let schema = catalog.schema();
    let Some(log) = schema.table_by_id(table).and_then(|it| it.change_log.clone()) else {
        return Ok(());
    };
    let set = |log: Option<ChangeLog>| {
        catalog.change(|edit| {
            edit.term = transactions.term();
            edit.set_change_log(table, log);
            Ok(())
        })
    };
    let writers = [(LockTarget::Table(log.id), LockMode::Exclusive)];
    if log.round.is_some() {
        set(Some(ChangeLog { round: None, ..log }))?;
    }
    lock_if_free(transactions, &writers)?.map_or(Ok(()), |_locks| set(None))
}

fn lock_if_free(
    transactions: &Arc<Transactions>,
    wanted: &[(LockTarget, LockMode)],
) -> Result<Option<Transaction>> {
    let wait = LockWait { timeout: Duration::ZERO, ledger: Ledger::server() };
    match transactions.lock_together(wanted, Duration::ZERO, &wait) {
        Err(busy) if busy.is(Kind::LockWaitTimeout) => Ok(None),
        locks => locks.map(Some),
    }
}
