//! One statement's writes to all of its tables.

use reckon_catalog::{KeyRef, StorageId};
use reckon_error::{Error, Kind, Result};
use reckon_plan::Write;
use reckon_table::{Link, Target, TargetId};
use reckon_types::Batch;

use super::table::TableWriter;
use super::{Changes, WriteOptions};
use crate::Execution;

/// Its batches have a table's columns as they are stored. Those of rows that exist are followed by
/// the row's key, and those rows are locked.
pub(super) struct Writer<'a> {
    pub(super) run: &'a Execution,
    pub(super) plan: &'a Write,
    pub(super) options: WriteOptions,
    /// One for each of the plan's targets.
    pub(super) tables: Vec<TableWriter<'a>>,
    /// The changes that the running cascade comes from: each one's table, and whether it deletes.
    pub(super) cascade: Vec<(TargetId, bool)>,
}

/// Why rows were not inserted: the first that breaks a key.
pub(super) struct Refusal {
    pub(super) row: usize,
    pub(super) error: Error,
    /// The key that it repeats, if that is its fault.
    pub(super) repeats: Option<KeyRef>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(run: &'a Execution, plan: &'a Write, options: WriteOptions) -> Self {
        let table = |target: &'a Target| TableWriter::new(run, &target.table);
        let mut tables: Vec<_> = plan.targets.iter().map(table).collect();
        for link in plan.targets.iter().flat_map(|target| &target.children) {
            tables[link.child.target].watch(link.child.index);
        }
        Self { run, plan, options, tables, cascade: Vec::new() }
    }

    /// Inserts all of the rows or none.
    pub(super) fn insert(&mut self, target: TargetId, rows: &Batch) -> Result<Option<Refusal>> {
        let (encoded, duplicate) = self.tables[target].claim_rows(rows)?;
        // InnoDB goes through a row's keys in order, and for each looks at its foreign keys first.
        let mut faults: Vec<(usize, KeyRef, Option<&Link>)> = Vec::new();
        for link in self.parents(target) {
            faults.extend(
                self.first_orphan(link, rows)?.map(|row| (row, link.child.index, Some(link))),
            );
        }
        faults.extend(duplicate.map(|(row, index)| (row, index, None)));
        Ok(match faults.into_iter().min_by_key(|(row, index, _)| (*row, *index)) {
            None => self.tables[target].insert(&encoded).map(|()| None)?,
            Some((row, _, Some(link))) => {
                Some(Refusal { row, error: self.orphan(link), repeats: None })
            }
            Some((row, index, None)) => {
                let error = self.tables[target].duplicate(rows, row, index);
                Some(Refusal { row, error, repeats: Some(index) })
            }
        })
    }

    /// Changes one row. `touched` are the columns that may differ.
    pub(super) fn update(
        &mut self,
        target: TargetId,
        (old, new): (&Batch, &Batch),
        row: usize,
        touched: &[usize],
    ) -> Result<()> {
        if self.parents(target).is_empty() && self.children(target).is_empty() {
            return self.tables[target].update(old, new, row, touched);
        }
        self.update_with_relatives(target, &old.slice(row, 1), &new.slice(row, 1), touched)
    }

    pub(super) fn delete(&mut self, target: TargetId, rows: &Batch) -> Result<()> {
        if self.children(target).is_empty() {
            return self.tables[target].delete(rows);
        }
        (0..rows.len()).try_for_each(|row| self.delete_with_children(target, &rows.slice(row, 1)))
    }

    /// Makes the changes for one row. Under IGNORE they are taken back if they break a constraint.
    pub(super) fn attempt<T>(
        &mut self,
        change: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        if !self.plan.ignore {
            return change(self).map(Some);
        }
        self.tables.iter_mut().for_each(TableWriter::mark);
        let outcome = change(self);
        let error = match outcome {
            Ok(made) => return Ok(Some(made)),
            Err(error) => error,
        };
        self.tables.iter_mut().for_each(TableWriter::return_to_mark);
        self.skip(error).map(|()| None)
    }

    /// Under IGNORE a broken constraint is only a warning.
    pub(super) fn skip(&self, error: Error) -> Result<()> {
        if !(self.plan.ignore && error.is(Kind::Violation)) {
            return Err(error);
        }
        self.run.cx.warn(error);
        Ok(())
    }

    pub(super) fn changes(&self) -> Vec<(StorageId, Changes)> {
        let all = self
            .plan
            .targets
            .iter()
            .zip(&self.tables)
            .map(|(it, of)| (it.table.storage(), of.changes));
        all.filter(|(_, changes)| *changes != Changes::default()).collect()
    }

    pub(super) fn parents(&self, target: TargetId) -> &'a [Link] {
        if self.options.foreign_key_checks { &self.plan.targets[target].parents } else { &[] }
    }

    pub(super) fn children(&self, target: TargetId) -> &'a [Link] {
        if self.options.foreign_key_checks { &self.plan.targets[target].children } else { &[] }
    }
}
