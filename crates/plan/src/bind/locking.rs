//! `FOR UPDATE` and `FOR SHARE`.

use reckon_catalog::Field;
use reckon_error::Result;
use reckon_sql::ast::LockClause;
use reckon_types::DataType;

use super::binder::Binder;
use super::block::{QueryBlock, Relation};
use crate::columns::{ColumnId, Origin};
use crate::logical::{Logical, Scan};
use crate::{RowLock, errors};

impl Binder<'_> {
    /// A lock for each table that the clauses cover, with the column of its rows' keys. As in MySQL,
    /// they reach into a view or a derived table only if its rows are those of stored tables.
    pub(super) fn row_locks(
        &mut self,
        block: &QueryBlock,
        clauses: &[LockClause],
        from: &mut Logical,
    ) -> Result<Vec<(RowLock, ColumnId)>> {
        let mut locks = Vec::new();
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
                    let lock = RowLock { exclusive: clause.exclusive, wait: clause.wait };
                    locks.push(self.lock_scan(scan, lock));
                }
            }
        }
        Ok(locks)
    }

    /// Makes the scan yield its rows' keys, so that they can be locked.
    pub(super) fn lock_scan(&mut self, scan: &mut Scan, lock: RowLock) -> (RowLock, ColumnId) {
        for used in
            self.dependencies.tables.iter_mut().filter(|used| used.table.id == scan.table.id)
        {
            used.locks_rows |= lock.exclusive;
            used.shares_rows |= !lock.exclusive;
        }
        let key =
            self.columns.add(DataType::varbinary(3072), false, Origin::Named("row key".into()));
        scan.fields.push((key, Field::RowKey));
        (lock, key)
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
