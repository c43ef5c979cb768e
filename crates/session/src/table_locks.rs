//! LOCK TABLES and FLUSH TABLES WITH READ LOCK.
//!
//! Both take the locks that readers and writers hold in an intention mode, so other statements pay
//! nothing for them. A session's locks never hold up its own statements, which are checked instead.

use std::sync::Arc;

use reckon_catalog::{Schema, Table, TableId, database_name, keys, system_database};
use reckon_error::{Result, sql_errors};
use reckon_meter::Ledger;
use reckon_sql::ast::{self, TableName};
use reckon_txn::{LockMode, LockWait, Transaction};

use crate::Session;

/// DDL holds this lock in an intention mode, and the global read lock holds it shared.
pub(crate) const SCHEMA_LOCK: &[u8] = b"schema";

sql_errors! {
    pub(crate) named_twice(name) = 1066, "42000", "Not unique table/alias: '{name}'";
    locked_to_read(name) = 1099, "HY000", "Table '{name}' was locked with a READ lock and can't be updated";
    not_locked(name) = 1100, "HY000", "Table '{name}' was not locked with LOCK TABLES";
    tables_are_locked() = 1192, "HY000",
        "Can't execute the given command because you have active locked tables or an active transaction";
    holds_read_lock() = 1223, "HY000", "Can't execute the query because you have a conflicting read lock";
}

#[derive(Default)]
pub(crate) struct TableLocks {
    /// While this is set, the session may use no other table.
    locked: Option<Vec<LockedTable>>,
    global_read_lock: Option<Transaction>,
}

struct LockedTable {
    table: Arc<Table>,
    write: bool,
    _holder: Transaction,
}

impl TableLocks {
    /// Whether the session's own locks let it use a table.
    pub(crate) fn admit(&self, database: &str, name: &str, to_write: bool) -> Result<()> {
        if to_write && self.global_read_lock.is_some() {
            return Err(holds_read_lock());
        }
        let Some(locked) = &self.locked else { return Ok(()) };
        let own =
            locked.iter().filter(|own| own.table.database == database && own.table.name == name);
        match own.map(|own| own.write).max() {
            None => Err(not_locked(name)),
            Some(false) if to_write => Err(locked_to_read(name)),
            Some(_) => Ok(()),
        }
    }

    pub(crate) fn any(&self) -> bool {
        self.locked.is_some() || self.global_read_lock.is_some()
    }

    /// Leaves the global read lock alone, as BEGIN does.
    pub(crate) fn unlock_tables(&mut self) {
        self.locked = None;
    }
}

impl Session {
    pub(crate) fn lock_tables(
        &mut self,
        wanted: &[ast::TableLock],
        current: Option<&str>,
        ledger: &Ledger,
    ) -> Result<()> {
        let mut aliases = Vec::new();
        for ast::TableLock { table, alias, .. } in wanted {
            let database = database_name(table.schema.as_deref(), current)?;
            let alias = (database, alias.as_ref().unwrap_or(&table.name));
            if aliases.contains(&alias) {
                return Err(named_twice(alias.1));
            } else if let Some(system) = system_database(database) {
                return Err(self.rights.database_denied(system));
            }
            aliases.push(alias);
        }
        self.commit(ledger)?;
        self.table_locks.unlock_tables();
        if wanted.iter().any(|lock| lock.write) {
            self.check_definable()?;
        }
        let find = |schema: &Schema| -> Result<Vec<(Arc<Table>, bool)>> {
            let mut found = Vec::new();
            for (lock, (database, _)) in wanted.iter().zip(&aliases) {
                let tables = schema.tables_under(database, &lock.table.name)?.into_iter();
                found.extend(
                    tables.filter(|table| !table.temporary).map(|table| (table, lock.write)),
                );
            }
            // The order that DDL locks in, with the stronger lock first.
            found.sort_by_key(|(table, write)| (table.id, !write));
            Ok(found)
        };
        loop {
            let tables = find(&self.schema())?;
            let locked = tables.iter().map(|(table, write)| self.lock_whole(table, *write, ledger));
            let locked = locked.collect::<Result<_>>()?;
            // DDL may have changed them during the wait.
            self.server.catch_up()?;
            if find(&self.schema())? == tables {
                self.table_locks.locked = Some(locked);
                return Ok(());
            }
        }
    }

    /// It commits only if it ends a LOCK TABLES, so a dump can open its snapshot under the read lock.
    pub(crate) fn unlock_tables(&mut self, ledger: &Ledger) -> Result<()> {
        let locks = std::mem::take(&mut self.table_locks);
        if locks.locked.is_some() { self.commit(ledger) } else { Ok(()) }
    }

    /// There is nothing to flush, since every commit is on disk.
    pub(crate) fn flush_tables(
        &mut self,
        tables: &[TableName],
        read_lock: bool,
        current: Option<&str>,
        ledger: &Ledger,
    ) -> Result<()> {
        self.commit(ledger)?;
        if !read_lock {
            return Ok(());
        } else if self.table_locks.locked.is_some() {
            return Err(tables_are_locked());
        } else if !tables.is_empty() {
            let to_read = |table: &TableName| ast::TableLock {
                table: table.clone(),
                alias: None,
                write: false,
            };
            return self.lock_tables(
                &tables.iter().map(to_read).collect::<Vec<_>>(),
                current,
                ledger,
            );
        }
        let (mut holder, wait) = (self.transactions.begin(), self.metadata_wait(ledger));
        holder.insist();
        holder.lock(&[SCHEMA_LOCK], LockMode::Shared, &wait)?;
        self.server.catch_up()?;
        for table in self.server.catalog.schema().tables() {
            holder.lock(&[&keys::table_range(table.id).start], LockMode::Shared, &wait)?;
        }
        self.table_locks.global_read_lock = Some(holder);
        Ok(())
    }

    /// Commits, and checks DDL against the session's locks. What it returns keeps the global read
    /// lock out.
    pub(crate) fn begin_ddl(&mut self, ddl: &ast::Ddl, ledger: &Ledger) -> Result<Transaction> {
        self.commit(ledger)?;
        self.check_definable()?;
        if self.table_locks.locked.is_some() {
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
                let database = database_name(table.schema.as_deref(), self.database.as_deref())?;
                if self.schema().temporary_table(database, &table.name).is_none() {
                    self.table_locks.admit(database, &table.name, true)?;
                }
            }
        }
        let mut holder = self.transactions.begin();
        holder.lock(&[SCHEMA_LOCK], LockMode::IntentionExclusive, &self.metadata_wait(ledger))?;
        Ok(holder)
    }

    /// After DDL: a lock stays with a table that was renamed, and passes to one that took its place.
    pub(crate) fn follow_locked_tables(&mut self, ledger: &Ledger) -> Result<()> {
        let Some(before) = self.table_locks.locked.take() else { return Ok(()) };
        let schema = self.server.catalog.schema();
        let with_id = |id: TableId| schema.tables().find(|table| table.id == id);
        let after = before.iter().filter_map(|LockedTable { table, write, .. }| {
            let now = with_id(table.id).or_else(|| schema.table(&table.database, &table.name))?;
            Some(self.lock_whole(now, *write, ledger))
        });
        match after.collect::<Result<Vec<_>>>() {
            Ok(after) => self.table_locks.locked = Some(after).filter(|after| !after.is_empty()),
            Err(error) => {
                self.table_locks.locked = Some(before);
                return Err(error);
            }
        }
        Ok(())
    }

    pub(crate) fn metadata_wait<'a>(&self, ledger: &'a Ledger) -> LockWait<'a> {
        LockWait { timeout: self.variables.lock_wait_timeout.seconds(), ledger }
    }

    fn check_definable(&self) -> Result<()> {
        self.check_writable()?;
        self.table_locks.global_read_lock.as_ref().map_or(Ok(()), |_| Err(holds_read_lock()))
    }

    fn lock_whole(&self, table: &Arc<Table>, write: bool, ledger: &Ledger) -> Result<LockedTable> {
        let (mut holder, wait) = (self.transactions.begin(), self.metadata_wait(ledger));
        let key = keys::table_range(table.id).start;
        holder.insist();
        if write {
            // With what DDL would take first, so that its own DDL cannot deadlock with another's.
            holder.lock(&[SCHEMA_LOCK], LockMode::IntentionExclusive, &wait)?;
            holder.lock(&[&key.successor(), &key], LockMode::Exclusive, &wait)?;
        } else {
            holder.lock(&[&key], LockMode::Shared, &wait)?;
        }
        Ok(LockedTable { table: table.clone(), write, _holder: holder })
    }
}
