//! ALTER TABLE, which CREATE INDEX and DROP INDEX are forms of.
//!
//! As in MySQL, the order of the actions hardly matters. What is dropped or renamed goes by its name
//! in the old table, so two names can swap, and new indexes go by the names in the new one.

use std::collections::HashSet;

use reckon_catalog::{ColumnDefault, Decoder, Field, Index, KeyPart, Table, keys, same_name};
use reckon_error::{Result, unsupported};
use reckon_sql::ast::{AlterAction, Constraint};
use reckon_store::{Direction, Entries, ReadLimit};
use reckon_txn::LockMode;

use crate::define::{NameOf, PRIMARY, check_name, check_table};
use crate::statement::Target;
use crate::{Ddl, Done, errors};

impl Ddl<'_> {
    pub(crate) fn alter_table(&self, target: Target, actions: &[AlterAction]) -> Result<Done> {
        actions.iter().try_for_each(check_supported)?;
        let only_adds = actions.iter().all(|one| matches!(one, AlterAction::AddConstraint(_)));
        let mode = if only_adds { LockMode::Shared } else { LockMode::Exclusive };
        let (_locks, old) = self.lock_table(target, mode)?;

        let mut new = Table::clone(&old);
        self.alter_columns(&old, &mut new, actions)?;
        self.settle_expressions(&mut new)?;
        self.alter_indexes(&old, &mut new, actions)?;
        let (mut destination, mut auto_increment) = (target, None);
        for action in actions {
            match action {
                AlterAction::RenameTable(name) => destination = self.target(name)?,
                AlterAction::Options(options) => {
                    self.apply_options(&mut new, options)?;
                    auto_increment = options.auto_increment.or(auto_increment);
                }
                _ => {}
            }
        }
        check_table(&new)?;
        let check_destination = |schema: &_| match destination == target {
            true => Ok(()),
            false => destination.require_free(schema),
        };
        check_destination(&self.catalog.schema())?;
        let auto_increment = match (auto_increment, old.auto_increment_column()) {
            (Some(wanted), Some(column)) => {
                Some(wanted.max(self.greatest_value(&old, column)?.saturating_add(1)))
            }
            _ => None,
        };

        let is_new = |index: &&Index| old.indexes.iter().all(|kept| kept.id != index.id);
        let added: Vec<&Index> = new.indexes.iter().filter(is_new).collect();
        let mut built = self.build_indexes(&new, &added)?;
        self.catalog.change(|edit| {
            check_destination(edit.schema())?;
            self.replace_table(edit, &old, destination.naming(&new))?;
            auto_increment.inspect(|first| edit.start_auto_increment(old.id, *first));
            // A commit that reports failure may yet prove durable. If not, the next start reclaims.
            built.keep();
            Ok(())
        })?;

        let mut done = Done::default();
        done.indexed.extend(added.first().map(|_| old.id));
        if actions.iter().any(|action| !matches!(action, AlterAction::RenameTable(_))) {
            done.info =
                format!("Records: 0  Duplicates: 0  Warnings: {}", self.cx.warnings.count());
        }
        Ok(done)
    }

    fn alter_columns(&self, old: &Table, new: &mut Table, actions: &[AlterAction]) -> Result<()> {
        let mut altered = HashSet::new();
        let mut claim = |name: &str| {
            let position = old.column_position(name).filter(|at| altered.insert(*at));
            position.ok_or_else(|| errors::unknown_column(name, &old.name))
        };
        for action in actions {
            match action {
                AlterAction::RenameColumn { from, to } => {
                    check_name(NameOf::Column, to)?;
                    new.columns[claim(from)?].name = to.clone();
                }
                AlterAction::SetDefault { column, default } => {
                    let column = &mut new.columns[claim(column)?];
                    column.default = match default {
                        Some(default) => self.default_of(old, column, default)?,
                        None => ColumnDefault::None,
                    };
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn alter_indexes(&self, old: &Table, new: &mut Table, actions: &[AlterAction]) -> Result<()> {
        let (mut altered, mut dropped) = (HashSet::new(), Vec::new());
        let mut claim = |name: &str| old.index_position(name).filter(|at| altered.insert(*at));
        for action in actions {
            match action {
                AlterAction::DropIndex(name) => {
                    if same_name(name, PRIMARY) && !old.primary_key.is_empty() {
                        return Err(unsupported("dropping a primary key"));
                    }
                    let at = claim(name).ok_or_else(|| errors::nothing_to_drop(name))?;
                    dropped.push(old.indexes[at].id);
                }
                AlterAction::RenameIndex { from, to } => {
                    check_name(NameOf::Index, from)?;
                    check_name(NameOf::Index, to)?;
                    let at = claim(from).ok_or_else(|| errors::unknown_key(from, &old.name))?;
                    new.indexes[at].name = to.clone();
                }
                _ => {}
            }
        }
        new.indexes.retain(|index| !dropped.contains(&index.id));

        let added = actions.iter().filter_map(|action| match action {
            AlterAction::AddConstraint(constraint) => Some(constraint),
            _ => None,
        });
        self.add_constraints(new, &Vec::from_iter(added))?;
        if new.primary_key != old.primary_key {
            return Err(unsupported("adding a primary key"));
        }
        for index in new.indexes.iter_mut().filter(|index| index.id == 0) {
            index.id = self.catalog.allocate_ids(1)?.start;
        }
        Ok(())
    }

    /// Of the AUTO_INCREMENT column, from one end of the key that it leads. At least 0.
    fn greatest_value(&self, table: &Table, column: usize) -> Result<u64> {
        let leading = |index| match table.key_parts(index) {
            [KeyPart { column: first, descending, .. }, ..] if *first == column => {
                Some((index, if *descending { Direction::Forward } else { Direction::Backward }))
            }
            _ => None,
        };
        let key = table.indexes.iter().map(Some).chain([None]).find_map(leading);
        let (index, direction) = key.ok_or_else(errors::wrong_auto_column)?;
        let (range, mut end) = (keys::range(table.id, index), Entries::new());
        self.store.snapshot()?.scan(&range, direction, ReadLimit::keys(1), &mut end)?;
        self.charge_read(&end);
        if end.is_empty() {
            return Ok(0);
        }
        let decoder = Decoder::new(table, index, &[Field::Column(column)]);
        let value = decoder.decode(&end, 0..1, &self.cx.time_zone)?.column(0).value(0);
        Ok(value.as_integer().and_then(|value| value.try_into().ok()).unwrap_or(0))
    }
}

fn check_supported(action: &AlterAction) -> Result<()> {
    use AlterAction::*;
    Err(unsupported(match action {
        RenameColumn { .. } | SetDefault { .. } | DropIndex(_) | RenameIndex { .. } => {
            return Ok(());
        }
        RenameTable(_) | Options(_) => return Ok(()),
        AddConstraint(Constraint::Index(key))
            if key.parts.iter().all(|part| part.expr.is_none()) =>
        {
            return Ok(());
        }
        AddConstraint(_) => "adding a constraint or a functional index",
        AddColumn { .. } => "ALTER TABLE ... ADD COLUMN",
        ChangeColumn { .. } => "ALTER TABLE ... CHANGE or MODIFY COLUMN",
        DropColumn(_) => "ALTER TABLE ... DROP COLUMN",
        DropConstraint(_) => "ALTER TABLE ... DROP CONSTRAINT",
        ConvertTo(_) => "ALTER TABLE ... CONVERT TO CHARACTER SET",
        SetColumnVisible { .. } => "invisible columns",
        SetIndexVisible { .. } => "invisible indexes",
        DropForeignKey(_) => "foreign keys",
        DropCheck(_) | SetCheckEnforced { .. } => "CHECK constraints",
    }))
}
