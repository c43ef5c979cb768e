//! ALTER TABLE, which CREATE INDEX and DROP INDEX are forms of.
//!
//! As in MySQL, the order of the actions hardly matters. What is dropped, changed or renamed goes by
//! its name in the old table, so two names can swap, and what is added goes by the names in the new.
//!
//! The statement first works out the whole new definition. Comparing that with the old one says what
//! has to be stored: nothing, some indexes, or all rows again. One commit then publishes it.

mod columns;
mod constraints;
mod convert;
mod keys;
mod method;
mod rebuild;
mod validate;

use std::sync::Arc;

use reckon_catalog::{Edit, Schema, Table, TableCounter, Unlisted};
use reckon_error::Result;
use reckon_sql::ast::{AlterAction, Constraint};
use reckon_txn::{LockMode, Transaction};

use crate::define::{check_table, relatives};
use crate::statement::Target;
use crate::tables::renamed;
use crate::{Ddl, Done, errors};
use convert::Converter;

/// One statement, once its new definition is known.
struct Alteration<'a> {
    actions: &'a [AlterAction],
    old: Arc<Table>,
    /// Under its old name and id.
    new: Table,
    destination: Target<'a>,
    locks: Transaction,
}

impl Alteration<'_> {
    fn says(&self, action: &AlterAction) -> bool {
        self.actions.contains(action)
    }

    fn last<'a, T>(&'a self, find: impl Fn(&'a AlterAction) -> Option<T>) -> Option<T> {
        self.actions.iter().rev().find_map(find)
    }

    fn auto_increment(&self) -> Option<u64> {
        self.last(|action| match action {
            AlterAction::Options(options) => options.auto_increment,
            _ => None,
        })
    }

    fn order(&self) -> &[(String, bool)] {
        let order = self.last(|action| match action {
            AlterAction::OrderBy(order) => Some(&order[..]),
            _ => None,
        });
        order.unwrap_or_default()
    }

    /// Their positions in the new definition.
    fn added_indexes(&self) -> Vec<usize> {
        let is_kept = |id| self.old.indexes.iter().any(|index| index.id == id);
        (0..self.new.indexes.len()).filter(|at| !is_kept(self.new.indexes[*at].id)).collect()
    }
}

impl Ddl<'_> {
    pub(crate) fn alter_table(&self, target: Target, actions: &[AlterAction]) -> Result<Done> {
        let (locks, old) =
            self.lock_definition(target, |schema, old| involved(schema, old, actions))?;
        let actions = &constraints::name_kinds(&old, actions)?[..];
        let mut destination = target;
        for action in actions {
            if let AlterAction::RenameTable(name) = action {
                destination = self.target(name)?;
            }
        }
        let new = self.redefine(&old, actions)?;
        let mut alteration = Alteration { actions, old, new, destination, locks };
        alteration.check_destination(&self.schema())?;

        let validates = self.validates(&alteration);
        let copies = alteration.mysql_copies() || validates;
        let rebuilds =
            alteration.is_forced() || self.needs_rebuild(&alteration.old, &alteration.new);
        if alteration.says(&AlterAction::Algorithm("INSTANT")) {
            alteration.check_instant(rebuilds, validates)?;
        }
        let mut done = match rebuilds {
            true => self.alter_by_rebuild(&mut alteration, copies)?,
            false => self.alter_in_place(&mut alteration)?,
        };
        if alteration.says(&AlterAction::SwitchKeys) {
            self.note(errors::engine_lacks_option(target.name));
        }
        if !actions
            .iter()
            .all(|it| matches!(it, AlterAction::RenameTable(_) | AlterAction::SwitchKeys))
        {
            let rows = done.affected_rows;
            let warnings = self.cx.warnings.count();
            done.info = format!("Records: {rows}  Duplicates: 0  Warnings: {warnings}");
        }
        Ok(done)
    }

    fn redefine(&self, old: &Table, actions: &[AlterAction]) -> Result<Table> {
        let mut new = old.clone();
        for action in actions {
            if let AlterAction::Options(options) = action {
                self.apply_options(&mut new, options)?;
            }
        }
        self.alter_columns(old, &mut new, actions)?;
        constraints::check_dependents(old, &new, actions)?;
        self.settle_expressions(&mut new)?;
        self.alter_keys(old, &mut new, actions)?;
        self.alter_constraints(old, &mut new, actions)?;
        check_table(&new)?;
        Ok(new)
    }

    fn alter_in_place(&self, alteration: &mut Alteration) -> Result<Done> {
        let reads = !alteration.added_indexes().is_empty() || self.validates(alteration);
        self.lock_writers_out(
            alteration,
            if reads { LockMode::Shared } else { LockMode::Exclusive },
        )?;
        self.set_absent_values(&alteration.old, &mut alteration.new)?;
        // Storing the counter again also makes it see a wider column.
        let next = match (alteration.auto_increment(), alteration.old.auto_increment_column()) {
            (_, None) => None,
            (None, Some(_)) => Some(self.next_auto_increment(&alteration.old)?),
            (Some(wanted), Some(column)) => {
                Some(wanted.max(self.greatest_value(&alteration.old, column)?.saturating_add(1)))
            }
        };
        let mut built = self.build_indexes(&alteration.new, &alteration.added_indexes())?;
        let affected_rows = self.validate(alteration, false)?;
        // Readers need not wait for indexes and constraints that they do not know of.
        if !alteration.actions.iter().all(|action| {
            matches!(action, AlterAction::AddConstraint(_) | AlterAction::Algorithm(_))
        }) {
            self.lock_uses(&mut alteration.locks, [&*alteration.old], LockMode::Exclusive)?;
        }
        self.change(|edit| {
            self.publish_alteration(edit, alteration, None, next)?;
            // A commit that reports failure may yet prove durable. If not, the next start reclaims.
            built.keep();
            Ok(Done { affected_rows, ..Done::default() })
        })
    }

    fn alter_by_rebuild(&self, alteration: &mut Alteration, copies: bool) -> Result<Done> {
        self.lock_writers_out(alteration, LockMode::Shared)?;
        // Indexes and columns keep their ids, so their statistics and regions can follow.
        alteration.new.set_new_id(self.catalog.allocate_ids(1)?.start);
        alteration.new.created = self.cx.now.as_second();
        alteration.new.columns.iter_mut().for_each(|column| column.absent = None);
        let Alteration { old, new, .. } = &*alteration;
        let next = alteration.auto_increment().map_or_else(|| self.next_auto_increment(old), Ok)?;
        let storage = self.catalog.unlisted(new.storage())?;
        self.follower.rebuilding(old, new)?;
        let converter = Converter::new(self, old, new, copies, next.max(1))?;
        let rebuilt = self.rebuild(old, new, converter, alteration.order())?;
        self.validate(alteration, true)?;
        self.follower.rebuilt(old, new, rebuilt.rows)?;
        self.lock_uses(&mut alteration.locks, [&*alteration.old], LockMode::Exclusive)?;
        let next = Some(rebuilt.next_auto_increment);
        self.change(|edit| self.publish_alteration(edit, alteration, Some(storage), next))?;
        let affected_rows = if copies { rebuilt.rows } else { 0 };
        Ok(Done { affected_rows, dropped: vec![alteration.old.storage()], ..Done::default() })
    }

    /// Also those of related tables, if what ties them to this one changes.
    fn lock_writers_out(&self, alteration: &mut Alteration, mode: LockMode) -> Result<()> {
        let Alteration { old, new, destination, locks, .. } = alteration;
        self.lock_uses(locks, [&**old], mode)?;
        if *destination == Target::of(old)
            && old.foreign_keys == new.foreign_keys
            && columns::renamed(old, new).next().is_none()
        {
            return Ok(());
        }
        let schema = self.schema();
        let related = [relatives(&schema, old), relatives(&schema, new)].concat();
        self.lock_uses(locks, related.iter().map(|table| &**table), LockMode::Shared)
    }

    fn publish_alteration(
        &self,
        edit: &mut Edit,
        alteration: &Alteration,
        storage: Option<Unlisted>,
        next_auto_increment: Option<u64>,
    ) -> Result<()> {
        let Alteration { old, new, destination, .. } = alteration;
        alteration.check_destination(edit.schema())?;
        columns::rename_in_children(edit, old, new);
        self.replace_table(edit, old, renamed(new, *destination))?;
        next_auto_increment.inspect(|next| edit.start_auto_increment(new, *next));
        storage.map_or(Ok(()), |storage| self.adopt(edit, new, Some(storage)))
    }

    /// 1 for a table that has no such column.
    fn next_auto_increment(&self, table: &Table) -> Result<u64> {
        let next = |_| self.catalog.counter(table, TableCounter::AutoIncrement)?.peek();
        table.auto_increment_column().map_or(Ok(1), next)
    }
}

impl Alteration<'_> {
    fn check_destination(&self, schema: &Schema) -> Result<()> {
        match self.destination == Target::of(&self.old) {
            true => Ok(()),
            false => self.destination.require_free(schema, self.old.temporary),
        }
    }
}

/// The other tables whose definitions must hold still: its relatives, and the parents that it gets.
fn involved(schema: &Schema, table: &Table, actions: &[AlterAction]) -> Vec<Arc<Table>> {
    let parents = actions.iter().filter_map(|action| match action {
        AlterAction::AddConstraint(Constraint::ForeignKey(key)) => {
            let database = key.parent.schema.as_ref().unwrap_or(&table.database);
            schema.stored_table(database, &key.parent.name).cloned()
        }
        _ => None,
    });
    parents.chain(relatives(schema, table)).collect()
}
