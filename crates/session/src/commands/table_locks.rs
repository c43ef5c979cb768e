//! LOCK TABLES and FLUSH TABLES WITH READ LOCK.
//!
//! Both take the locks that readers and writers hold in an intention mode, so other statements pay
//! nothing for them.

use std::sync::Arc;

use reckon_catalog::{Schema, Table, TableId, database_name, system_database};
use reckon_error::{Result, sql_errors};
use reckon_meter::Reservation;
use reckon_sql::ast::{self, TableName};
use reckon_txn::{LockMode, LockTarget, Transaction};

use crate::frame::Frame;
use crate::state::table_locks::{HELD_LOCK_BYTES, LockedTable, holds_read_lock};
use crate::transaction::{self, metadata_wait};

sql_errors! {
    pub(crate) named_twice(name) = 1066, "42000", "Not unique table/alias: '{name}'";
    tables_are_locked() = 1192, "HY000",
        "Can't execute the given command because you have active locked tables or an active transaction";
}

pub(crate) fn lock(frame: &mut Frame, wanted: &[ast::TableLock]) -> Result<()> {
    let database = frame.database.clone();
    let current = database.as_deref();
    let mut aliases = Vec::new();
    for ast::TableLock { table, alias, .. } in wanted {
        let database = database_name(table.schema.as_deref(), current)?;
        let alias = (database, alias.as_ref().unwrap_or(&table.name));
        if aliases.contains(&alias) {
            return Err(named_twice(alias.1));
        } else if let Some(system) = system_database(database) {
            return Err(frame.rights.database_denied(system));
        }
        aliases.push(alias);
    }
    transaction::commit(frame)?;
    frame.session.table_locks.unlock_tables();
    if wanted.iter().any(|lock| lock.write) {
        check_definable(frame)?;
    }
    let find = |schema: &Schema| -> Result<Vec<(Arc<Table>, bool)>> {
        let mut found = Vec::new();
        for (lock, (database, _)) in wanted.iter().zip(&aliases) {
            let tables = schema.tables_under(database, &lock.table.name)?.into_iter();
            found.extend(tables.filter(|table| !table.temporary).map(|table| (table, lock.write)));
        }
        // The order that DDL locks in, with the stronger lock first.
        found.sort_by_key(|(table, write)| (table.id, !write));
        Ok(found)
    };
    loop {
        let tables = find(&frame.session.schema())?;
        let locked = tables.iter().map(|(table, write)| lock_whole(frame, table, *write));
        let locked = locked.collect::<Result<_>>()?;
        // DDL may have changed them during the wait.
        frame.session.server.refresh_from_cluster()?;
        if find(&frame.session.schema())? == tables {
            frame.session.table_locks.locked = Some(locked);
            return Ok(());
        }
    }
}

/// It commits only if it ends a LOCK TABLES, so a dump can open its snapshot under the read lock.
pub(crate) fn unlock(frame: &mut Frame) -> Result<()> {
    let locks = std::mem::take(&mut frame.session.table_locks);
    if locks.locked.is_some() { transaction::commit(frame) } else { Ok(()) }
}

/// There is nothing to flush, since every commit is on disk.
pub(crate) fn flush(frame: &mut Frame, tables: &[TableName], read_lock: bool) -> Result<()> {
    transaction::commit(frame)?;
    if !read_lock {
        return Ok(());
    } else if frame.session.table_locks.locked.is_some() {
        return Err(tables_are_locked());
    } else if !tables.is_empty() {
        let to_read =
            |table: &TableName| ast::TableLock { table: table.clone(), alias: None, write: false };
        return lock(frame, &tables.iter().map(to_read).collect::<Vec<_>>());
    }
    let mut holder = frame.session.transactions.begin();
    let wait = metadata_wait(frame);
    holder.survive_deadlocks();
    holder.lock(LockTarget::Schema, LockMode::Shared, &wait)?;
    frame.session.server.refresh_from_cluster()?;
    for table in frame.session.server.catalog.schema().tables() {
        holder.lock(LockTarget::Table(table.id), LockMode::Shared, &wait)?;
    }
    frame.session.table_locks.global_read_lock = Some(holder);
    Ok(())
}

/// Commits, and checks DDL against the session's locks. What it returns keeps the global read
/// lock out.
pub(crate) fn begin_ddl(frame: &mut Frame, ddl: &ast::Ddl) -> Result<Transaction> {
    transaction::commit(frame)?;
    check_definable(frame)?;
    if frame.session.table_locks.locked.is_some() {
        let changed: Vec<&TableName> = match ddl {
            ast::Ddl::CreateTable(create) => vec![&create.name],
            ast::Ddl::CreateTableLike { name, .. }
            | ast::Ddl::AlterTable { name, .. }
            | ast::Ddl::TruncateTable(name) => vec![name],
            ast::Ddl::DropTable { names, .. } => names.iter().collect(),
            // A name that an earlier pair gave is a locked table's too.
            ast::Ddl::RenameTable(pairs) => (pairs.iter().enumerate())
                .filter(|(at, (from, _))| !pairs[..*at].iter().any(|(_, to)| to == from))
                .map(|(_, (from, _))| from)
                .collect(),
            _ => return Err(tables_are_locked()),
        };
        for table in changed {
            let database = database_name(table.schema.as_deref(), frame.database.as_deref())?;
            if frame.session.schema().temporary_table(database, &table.name).is_none() {
                frame.session.table_locks.admit(database, &table.name, true)?;
            }
        }
    }
    let mut holder = frame.session.transactions.begin();
    holder.lock(LockTarget::Schema, LockMode::IntentionExclusive, &metadata_wait(frame))?;
    Ok(holder)
}

/// After DDL: a lock stays with a table that was renamed, and passes to one that took its place.
pub(crate) fn follow_ddl(frame: &mut Frame) -> Result<()> {
    let Some(before) = frame.session.table_locks.locked.take() else { return Ok(()) };
    let schema = frame.session.server.catalog.schema();
    let with_id = |id: TableId| schema.tables().find(|table| table.id == id);
    let after = before.iter().filter_map(|LockedTable { table, write, .. }| {
        let now = with_id(table.id).or_else(|| schema.table(&table.database, &table.name))?;
        Some(lock_whole(frame, now, *write))
    });
    match after.collect::<Result<Vec<_>>>() {
        Ok(after) => {
            frame.session.table_locks.locked = Some(after).filter(|after| !after.is_empty())
        }
        Err(error) => {
            frame.session.table_locks.locked = Some(before);
            return Err(error);
        }
    }
    Ok(())
}

fn check_definable(frame: &Frame) -> Result<()> {
    transaction::check_writable(frame.session)?;
    frame.session.table_locks.global_read_lock.as_ref().map_or(Ok(()), |_| Err(holds_read_lock()))
}

fn lock_whole(frame: &Frame, table: &Arc<Table>, write: bool) -> Result<LockedTable> {
    let _memory = Reservation::try_new(&frame.session.memory.state, HELD_LOCK_BYTES)?;
    let mut holder = frame.session.transactions.begin();
    let wait = metadata_wait(frame);

    holder.survive_deadlocks();
    if write {
        // With what DDL would take first, so that its own DDL cannot deadlock with another's.
        holder.lock(LockTarget::Schema, LockMode::IntentionExclusive, &wait)?;
        holder.lock(LockTarget::TableDefinition(table.id), LockMode::Exclusive, &wait)?;
        holder.lock(LockTarget::Table(table.id), LockMode::Exclusive, &wait)?;
    } else {
        holder.lock(LockTarget::Table(table.id), LockMode::Shared, &wait)?;
    }
    Ok(LockedTable { table: table.clone(), write, _holder: holder, _memory })
}
