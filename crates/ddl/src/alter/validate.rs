//! Tests a table's rows against constraints that they were not written under.
//!
//! The writers of the table and of its parents are locked out, so one snapshot has every row.

use reckon_catalog::{Check, Decoder, Encoder, Field, ForeignKey, KeyRef, Table, for_each_page};
use reckon_error::Result;
use reckon_expr::Expr;
use reckon_sql::ast::{AlterAction, Constraint};
use reckon_store::{Entries, Snapshot};
use reckon_types::Batch;

use super::Alteration;
use crate::Ddl;
use crate::define::check_parent;
use crate::index_build::charge_read;

/// How much of the parent is read at a time.
const PARENT_BYTES: usize = 1 << 20;

impl Alteration<'_> {
    fn added_checks(&self) -> impl Iterator<Item = &Check> {
        self.new.checks.iter().filter(|check| check.enforced && !self.old.checks.contains(check))
    }

    fn added_foreign_keys(&self) -> impl Iterator<Item = &ForeignKey> {
        let adds = self
            .actions
            .iter()
            .any(|it| matches!(it, AlterAction::AddConstraint(Constraint::ForeignKey(_))));
        self.new.foreign_keys.iter().filter(move |key| adds && !self.old.foreign_keys.contains(key))
    }
}

impl Ddl<'_> {
    pub(super) fn validates(&self, alteration: &Alteration) -> bool {
        alteration.added_checks().next().is_some()
            || self.foreign_key_checks && alteration.added_foreign_keys().next().is_some()
    }

    /// The rows and indexes of the new definition are stored. Returns how many rows it has read for the
    /// sake of new constraints. Rows that were `rewritten` must pass the old checks again, too.
    pub(super) fn validate(&self, alteration: &Alteration, rewritten: bool) -> Result<u64> {
        let table = &alteration.new;
        let mut rows = 0;
        for check in table.checks.iter().filter(|check| check.enforced) {
            if alteration.added_checks().any(|added| added == check) {
                rows = self.validate_check(table, check)?;
            } else if rewritten {
                self.validate_check(table, check)?;
            }
        }
        let schema = self.schema();
        for key in alteration.added_foreign_keys().filter(|_| self.foreign_key_checks) {
            let parent = if key.refers_to(table) {
                Some(table)
            } else {
                schema.parent_of(key).map(|it| &**it)
            };
            if let Some(parent) = parent {
                check_parent(table, key, parent, None)?;
                rows = self.validate_foreign_key(table, key, parent)?;
            }
        }
        Ok(rows)
    }

    fn validate_check(&self, table: &Table, check: &Check) -> Result<u64> {
        let fails = Expr::not((self.bind_stored)(table, &check.expr)?);
        let fields = Vec::from_iter((0..table.columns.len()).map(Field::Column));
        self.visit_rows(table, &fields, |rows, _| {
            match fails.true_rows(rows, self.cx)?.count_set_bits() {
                0 => Ok(()),
                _ => Err(check.violation()),
            }
        })
    }

    fn validate_foreign_key(&self, table: &Table, key: &ForeignKey, parent: &Table) -> Result<u64> {
        let positions = key.columns.iter().filter_map(|name| table.column_position(name));
        let fields = Vec::from_iter(positions.map(Field::Utc));
        let parts = Vec::from_iter(0..key.columns.len());
        let encoder = Encoder::new(parent);
        let index = parent.unique_key_of(&key.parent_columns).unwrap_or(KeyRef::Primary);
        self.visit_rows(table, &fields, |rows, snapshot| {
            let referred = |row| {
                let mut referred = Vec::new();
                encoder.search_key(index, rows, &parts, row, &mut referred);
                rows.columns().iter().all(|values| !values.is_null(row)).then_some(referred)
            };
            let mut wanted: Vec<Vec<u8>> = (0..rows.len()).filter_map(referred).collect();
            wanted.sort_unstable();
            wanted.dedup();
            let keys = Vec::from_iter(wanted.iter().map(Vec::as_slice));
            let mut found = Entries::new();
            let mut rest = &keys[..];
            while !rest.is_empty() {
                found.clear();
                let done = snapshot.get_many(rest, PARENT_BYTES, &mut found)?;
                charge_read(&found, self.cx);
                if found.len() < done {
                    return Err(key.missing_parent(Some(table)));
                }
                rest = &rest[done..];
            }
            Ok(())
        })
    }

    /// Returns how many there are.
    fn visit_rows(
        &self,
        table: &Table,
        fields: &[Field],
        visit: impl Fn(&Batch, &dyn Snapshot) -> Result<()>,
    ) -> Result<u64> {
        let snapshot = self.store.snapshot()?;
        let decoder = Decoder::new(table, KeyRef::Primary, fields);
        let mut count = 0;
        for_each_page(&*snapshot, &table.range_of(KeyRef::Primary), |page| {
            charge_read(page, self.cx);
            self.cx.check()?;
            count += page.len() as u64;
            visit(&decoder.decode(page, 0..page.len(), &self.cx.time_zone)?, &*snapshot)
        })?;
        Ok(count)
    }
}
