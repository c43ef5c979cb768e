//! The keys of the new definition. An index whose entries change gets a new id, and so is built anew.

use std::collections::HashSet;

use reckon_catalog::{Decoder, Field, KeyPart, KeyRef, PRIMARY, Table, Visibility, same_name};
use reckon_error::Result;
use reckon_sql::ast::AlterAction;
use reckon_store::{Direction, Entries, ReadLimit};

use super::method::same_parts;
use crate::define::{NameOf, check_name, constraint_errors, refit_parts, sort_indexes};
use crate::index_build::charge_read;
use crate::{Ddl, errors};

impl Ddl<'_> {
    /// `new` has its final columns, and still the keys of `old`.
    pub(super) fn alter_keys(
        &self,
        old: &Table,
        new: &mut Table,
        actions: &[AlterAction],
    ) -> Result<()> {
        alter_existing(old, new, actions)?;
        let is_used = |at| new.indexes.iter().flat_map(|it| &it.parts).any(|it| it.column == at);
        let unused = (0..old.columns.len()).filter(|at| !is_used(*at)).map(|at| old.columns[at].id);
        let unused: Vec<_> = unused.collect();
        new.columns.retain(|it| it.visibility != Visibility::Hidden || !unused.contains(&it.id));
        self.retype_hidden_columns(new)?;

        new.primary_key = refit_parts(old, new, &new.primary_key)?;
        for at in 0..new.indexes.len() {
            let parts = refit_parts(old, new, &new.indexes[at].parts)?;
            if !same_parts((old, &new.indexes[at].parts), (new, &parts)) {
                new.indexes[at].id = 0;
            }
            new.indexes[at].parts = parts;
        }
        new.indexes.retain(|index| !index.parts.is_empty());
        if new.primary_key.is_empty() {
            new.primary_comment.clear();
            new.primary_names_btree = false;
        }

        let added = actions.iter().filter_map(|action| match action {
            AlterAction::AddConstraint(constraint) => Some(constraint),
            _ => None,
        });
        self.add_constraints(new, &Vec::from_iter(added))?;
        forbid_nulls_in_primary_key(new, actions)?;
        sort_indexes(new);
        for index in new.indexes.iter_mut().filter(|index| index.id == 0) {
            index.id = self.catalog.allocate_ids(1)?.start;
        }
        Ok(())
    }

    /// The type of an expression in a key follows those of the columns that it reads.
    fn retype_hidden_columns(&self, table: &mut Table) -> Result<()> {
        for at in 0..table.columns.len() {
            let column = &table.columns[at];
            if let (Some(generated), Visibility::Hidden) = (&column.generated, column.visibility) {
                table.columns[at].data_type = (self.bind_stored)(table, &generated.expr)?.data_type;
            }
        }
        Ok(())
    }

    /// Of the AUTO_INCREMENT column, from one end of the key that it leads. At least 0.
    pub(super) fn greatest_value(&self, table: &Table, column: usize) -> Result<u64> {
        let leading = |index| match table.parts_of(index) {
            [KeyPart { column: first, descending, .. }, ..] if *first == column => {
                Some((index, if *descending { Direction::Forward } else { Direction::Backward }))
            }
            _ => None,
        };
        let key = table.index_keys().chain([KeyRef::Primary]).find_map(leading);
        let (index, direction) = key.ok_or_else(errors::wrong_auto_column)?;
        let range = table.range_of(index);
        let mut end = Entries::new();
        self.store.snapshot()?.scan(&range, direction, ReadLimit::keys(1), &mut end)?;
        charge_read(&end, self.cx);
        if end.is_empty() {
            return Ok(0);
        }
        let decoder = Decoder::new(table, index, &[Field::Column(column)]);
        let value = decoder.decode(&end, 0..1, &self.cx.time_zone)?.column(0).value(0);
        Ok(value.as_integer().and_then(|value| value.try_into().ok()).unwrap_or(0))
    }
}

fn alter_existing(old: &Table, new: &mut Table, actions: &[AlterAction]) -> Result<()> {
    let mut claimed = HashSet::new();
    let mut dropped = Vec::new();
    let mut claim = |name: &str| old.index_position(name).filter(|at| claimed.insert(*at));
    let is_primary =
        |name: &str, table: &Table| same_name(name, PRIMARY) && !table.primary_key.is_empty();
    for action in actions {
        match action {
            AlterAction::DropIndex(name) if is_primary(name, new) => new.primary_key.clear(),
            AlterAction::DropIndex(name) => {
                dropped.push(
                    old.indexes[claim(name).ok_or_else(|| errors::nothing_to_drop(name))?].id,
                );
            }
            AlterAction::RenameIndex { from, to } => {
                check_name(NameOf::Index, from)?;
                check_name(NameOf::Index, to)?;
                let at = claim(from).ok_or_else(|| errors::unknown_key(from, &old.name))?;
                new.indexes[at].name = to.clone();
                new.indexes[at].implicit = false;
            }
            AlterAction::SetIndexVisible { index, visible } if is_primary(index, old) => {
                visible.then_some(()).ok_or_else(constraint_errors::invisible_primary_key)?;
            }
            AlterAction::SetIndexVisible { index, visible } => {
                let at = claim(index).ok_or_else(|| errors::unknown_key(index, &old.name))?;
                new.indexes[at].invisible = !visible;
            }
            _ => {}
        }
    }
    new.indexes.retain(|index| !dropped.contains(&index.id));
    Ok(())
}

/// A column becomes NOT NULL by itself, unless the statement says NULL.
fn forbid_nulls_in_primary_key(table: &mut Table, actions: &[AlterAction]) -> Result<()> {
    for part in &table.primary_key {
        let column = &mut table.columns[part.column];
        let says_null = |action: &AlterAction| match action {
            AlterAction::AddColumn { column: written, .. }
            | AlterAction::ChangeColumn { column: written, .. } => {
                written.name == column.name && written.says_null()
            }
            _ => false,
        };
        if column.nullable && actions.iter().any(says_null) {
            return Err(errors::nullable_primary_key());
        }
        column.nullable = false;
    }
    Ok(())
}
