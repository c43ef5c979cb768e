//! Which reads lock: those with `FOR UPDATE` or `FOR SHARE`, and those that a write depends on.

use reckon_error::Result;
use reckon_sql::ast::{self, LockClause, LockWait};

use super::binder::Binder;
use super::block::{QueryBlock, Relation};
use crate::logical::{Logical, Scan};
use crate::{LockReach, RowLock, errors};

impl Binder<'_> {
    /// As in InnoDB, what a write only reads must stay as it is, too. READ COMMITTED exempts the
    /// source of `INSERT ... SELECT`, and the subqueries in an UPDATE of one table.
    pub(super) fn lock_implied_by(&self, statement: &ast::Statement) -> Option<RowLock> {
        let is_exempt = match statement {
            ast::Statement::Insert(insert) => matches!(insert.source, ast::InsertSource::Query(_)),
            ast::Statement::Update(update) => !matches!(update.from, ast::TableRef::Join(_)),
            _ => false,
        };
        let locks = match statement {
            ast::Statement::Query(_) => self.settings.queries_lock,
            _ => self.settings.locks_ranges || !is_exempt,
        };
        locks.then(|| self.row_lock(false, LockWait::Wait))
    }

    pub(super) fn row_lock(&self, exclusive: bool, wait: LockWait) -> RowLock {
        let reach =
            if self.settings.locks_ranges { LockReach::Scanned } else { LockReach::Matching };
        RowLock { exclusive, wait, reach }
    }

    /// Locks the tables that the clauses cover. They reach into a view or a derived table only
    /// if its rows are those of stored tables.
    pub(super) fn lock_tables(
        &mut self,
        block: &QueryBlock,
        clauses: &[LockClause],
        from: &mut Logical,
    ) -> Result<()> {
        let mut covered = Vec::<&Relation>::new();
        let mut scans = Vec::new();
        for clause in clauses {
            for relation in relations_of(clause, block)? {
                if covered.iter().any(|other| std::ptr::eq(*other, relation)) {
                    return Err(errors::locked_twice(&relation.alias));
                }
                covered.push(relation);
                for &id in &relation.ids {
                    let Some(scan) = from.scan_of(id) else { continue };
                    if scans.contains(&scan.column_id(0)) {
                        continue;
                    }
                    scans.push(scan.column_id(0));
                    if clause.exclusive {
                        self.authorize_row_locks(scan)?;
                    }
                    self.lock_scan(scan, self.row_lock(clause.exclusive, clause.wait));
                }
            }
        }
        Ok(())
    }

    pub(super) fn lock_scan(&mut self, scan: &mut Scan, lock: RowLock) {
        for used in
            self.dependencies.tables.iter_mut().filter(|used| used.table.id == scan.table.id)
        {
            used.locks_rows |= lock.exclusive;
        }
        // A clause of an outer query must not weaken that of a derived table.
        if lock.exclusive || scan.lock.is_none_or(|inner| !inner.exclusive) {
            scan.lock = Some(lock);
        }
    }
}

fn relations_of<'b>(clause: &LockClause, block: &'b QueryBlock) -> Result<Vec<&'b Relation>> {
    if clause.of.is_empty() {
        return Ok(block.relations.iter().collect());
    }
    let named = clause.of.iter().map(|name| {
        let is_it = |relation: &&Relation| relation.is_named(name.schema.as_deref(), &name.name);
        block.relations.iter().find(is_it).ok_or_else(|| errors::unknown_locked_table(&name.name))
    });
    named.collect()
}
