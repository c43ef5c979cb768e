//! CHECK TABLE, CHECKSUM TABLE and BACKUP.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use reckon_catalog::{SystemTable, Table, database_name, system_database};
use reckon_check::Checker;
use reckon_error::{Kind, Level, Result, sql_errors};
use reckon_expr::Context;
use reckon_meter::{Counts, Usage};
use reckon_sql::ast::{Maintenance, TableName};
use reckon_store::Entries;
use reckon_types::DataType;

use crate::Session;
use crate::prepared::Bound;
use crate::statement::Statement;
use crate::table_locks::named_twice;

sql_errors! {
    backups_are_off() = 1290, "HY000",
        "The server is running without the --backup-dir option so it cannot execute this statement";
    outside_backup_dir(name) = 1290, "HY000",
        "The backup '{name}' would not lie directly in the server's --backup-dir";
}

/// A line of CHECK TABLE's result: its kind and its text.
type Message = (&'static str, String);

impl Session {
    pub(crate) fn maintain(
        &mut self,
        statement: &mut Statement,
        command: &Maintenance,
        bound: Option<&Bound>,
    ) -> Result<()> {
        let cx = statement.cx.clone();
        let current = bound.map_or(&self.database, |bound| &bound.template.database).clone();
        let (current, ledger) = (current.as_deref(), &*cx.ledger);
        let result = match command {
            Maintenance::LockTables(wanted) => return self.lock_tables(wanted, current, ledger),
            Maintenance::UnlockTables => return self.unlock_tables(ledger),
            Maintenance::FlushTables { tables, read_lock } => {
                return self.flush_tables(tables, *read_lock, current, ledger);
            }
            Maintenance::CheckTables(tables) => {
                self.check_tables(&qualify(tables, current)?, &cx)?
            }
            Maintenance::ChecksumTables { tables, quick } => {
                self.checksum_tables(&qualify(tables, current)?, *quick, &cx)?
            }
            Maintenance::Backup(name) => self.back_up(name, &cx)?,
        };
        self.send_table(statement, result, None, bound)
    }

    /// As in MySQL, it commits the open transaction first.
    fn check_tables(&mut self, names: &[(&str, &str)], cx: &Context) -> Result<Arc<SystemTable>> {
        self.commit(&cx.ledger)?;
        let next_transaction = self.next_transaction;
        let mut rows = Vec::new();
        let checked = names.iter().try_for_each(|&(database, name)| {
            let messages = self.check_table(database, name, cx)?;
            rows.extend(
                messages.into_iter().map(|message| (format!("{database}.{name}"), message)),
            );
            Ok(())
        });
        (self.transaction, self.next_transaction) = (None, next_transaction);
        checked.map(|()| reckon_analyze::reply("check", rows))
    }

    fn check_table(&mut self, database: &str, name: &str, cx: &Context) -> Result<Vec<Message>> {
        let sound = || vec![("status", "OK".into())];
        let Some(table) = self.lock_alone(database, name, &cx.ledger)? else {
            let schema = self.schema();
            let found = match schema.view(database, name) {
                Some(view) => self.server.describe_view(view).map(drop),
                None => schema.require_table(database, name).map(drop),
            };
            return Ok(match found {
                Err(error) if self.server.system_table(database, name).is_none() => {
                    vec![("Error", error.message().into()), ("status", "Operation failed".into())]
                }
                _ => sound(),
            });
        };
        let snapshot = &*self.server.store.snapshot()?;
        let faults = match (Checker { snapshot, table: &table, on_read: &reading(cx) }).check() {
            Ok(report) if report.faults.is_empty() => return Ok(sound()),
            Ok(report) => report.faults,
            Err(error) if error.is(Kind::Damaged) => vec![error.message().into()],
            Err(error) => return Err(error),
        };
        let faults = faults.into_iter().map(|fault| ("Warning", fault));
        Ok(faults.chain([("error", "Corrupt".into())]).collect())
    }

    /// QUICK asks for a checksum that is kept up to date. InnoDB keeps none either.
    fn checksum_tables(
        &mut self,
        names: &[(&str, &str)],
        quick: bool,
        cx: &Context,
    ) -> Result<Arc<SystemTable>> {
        let mut rows = Vec::new();
        for &(database, name) in names {
            let checksum = match self.table_to_sum(database, name, cx)? {
                Some(table) if !quick => {
                    let snapshot = &*self.transaction().inner.lock().consistent_view()?;
                    if snapshot.version() < table.readable_from {
                        return Err(reckon_exec::definition_changed());
                    }
                    Some(Checker { snapshot, table: &table, on_read: &reading(cx) }.checksum()?)
                }
                _ => None,
            };
            rows.push((format!("{database}.{name}"), checksum.map(i64::from)));
        }
        let result = SystemTable::of(rows).column("Table", |row| row.0.clone());
        Ok(result.column("Checksum", |row| row.1).finish())
    }

    /// A missing table is only a condition, as in MySQL.
    fn table_to_sum(
        &mut self,
        database: &str,
        name: &str,
        cx: &Context,
    ) -> Result<Option<Arc<Table>>> {
        loop {
            let table = match self.schema().require_table(database, name) {
                Ok(table) => table.clone(),
                Err(_) if system_database(database).is_some() => return Ok(None),
                Err(missing) => {
                    cx.warnings.push(Level::Error, missing);
                    return Ok(None);
                }
            };
            self.lock_to_inspect(&table, &cx.ledger)?;
            if self.schema().table(database, name) == Some(&table) {
                return Ok(Some(table));
            }
        }
    }

    /// It copies the latest commit, takes no lock, and leaves the session's transaction alone.
    fn back_up(&self, name: &str, cx: &Context) -> Result<Arc<SystemTable>> {
        let root = self.server.backup_dir.as_deref().ok_or_else(backups_are_off)?;
        let path = backup_path(root, Path::new(name)).ok_or_else(|| outside_backup_dir(name))?;
        let (snapshot, mut bytes) = (self.server.store.snapshot()?, 0);
        reckon_store::write_backup(&*snapshot, &path, |page| {
            bytes += page.bytes() as u64;
            reading(cx)(page)
        })?;
        let row = (path.display().to_string(), bytes, snapshot.version());
        Ok(SystemTable::of(vec![row])
            .typed_column("Destination", DataType::TEXT, |row| row.0.clone())
            .column("Size", |row| row.1)
            .column("BackupTS", |row| row.2)
            .finish())
    }
}

/// `root` is canonical. A backup is a new entry of it, so no link or `..` can lead elsewhere, and no
/// backup can be written into another.
fn backup_path(root: &Path, given: &Path) -> Option<PathBuf> {
    let path = root.join(given);
    let Component::Normal(name) = path.components().next_back()? else { return None };
    (path.parent()?.canonicalize().ok()? == root).then(|| root.join(name))
}

fn qualify<'a>(
    tables: &'a [TableName],
    current: Option<&'a str>,
) -> Result<Vec<(&'a str, &'a str)>> {
    let mut names = Vec::new();
    for table in tables {
        let name = (database_name(table.schema.as_deref(), current)?, &*table.name);
        if names.contains(&name) {
            return Err(named_twice(name.1));
        }
        names.push(name);
    }
    Ok(names)
}

/// Charges a page to the statement, and stops one that is killed.
fn reading(cx: &Context) -> impl Fn(&Entries) -> Result<()> {
    |page| {
        cx.ledger.charge(Usage::new(Counts {
            processed_keys: page.len() as u64,
            read_bytes: page.bytes() as u64,
            storage_requests: 1,
            ..Counts::default()
        }));
        cx.check()
    }
}
