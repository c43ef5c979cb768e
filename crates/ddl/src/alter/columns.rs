//! The columns of the new definition. One that is changed keeps its id, which ties it to its old self.

use std::collections::HashSet;

use reckon_catalog::{Column, ColumnDefault, Edit, Table, Visibility, same_name};
use reckon_error::Result;
use reckon_sql::ast::{AlterAction, ColumnDef, ColumnPosition};

use crate::define::{NameOf, change_references, check_column_count, check_name, constraint_errors};
use crate::{Ddl, errors};

impl Ddl<'_> {
    /// It leaves the keys alone, so their positions are those in `old`.
    pub(super) fn alter_columns(
        &self,
        old: &Table,
        new: &mut Table,
        actions: &[AlterAction],
    ) -> Result<()> {
        let mut claimed = HashSet::new();
        let mut claim = |name: &str| {
            let position = old.column_position(name);
            position.filter(|at| {
                old.columns[*at].visibility != Visibility::Hidden && claimed.insert(*at)
            })
        };
        let mut dropped = Vec::new();
        for action in actions {
            if let AlterAction::DropColumn(name) = action {
                dropped.push(
                    old.columns[claim(name).ok_or_else(|| errors::nothing_to_drop(name))?].id,
                );
            }
        }
        let mut claim = |name| claim(name).ok_or_else(|| errors::unknown_column(name, &old.name));
        let mut placed = Vec::new();
        for action in actions {
            match action {
                AlterAction::AddColumn { column, position } => {
                    placed.push((self.define_column(new, column)?, position.as_ref()));
                }
                AlterAction::ChangeColumn { old_name, column, position } => {
                    let at = claim(old_name)?;
                    new.columns[at] = self.change_column(new, &old.columns[at], column)?;
                    placed.extend(position.as_ref().map(|to| (new.columns[at].clone(), Some(to))));
                }
                AlterAction::RenameColumn { from, to } => {
                    check_name(NameOf::Column, to)?;
                    new.columns[claim(from)?].name = to.clone();
                }
                AlterAction::SetDefault { column, default } => {
                    let column = &mut new.columns[claim(column)?];
                    column.default = match default {
                        Some(_) if column.generated.is_some() => {
                            return Err(constraint_errors::not_for_generated("DEFAULT"));
                        }
                        Some(default) => self.default_of(old, column, default)?,
                        None if column.nullable && column.generated.is_none() => {
                            ColumnDefault::Dropped
                        }
                        None => ColumnDefault::None,
                    };
                }
                AlterAction::SetColumnVisible { column, visible } => {
                    new.columns[claim(column)?].visibility =
                        if *visible { Visibility::Visible } else { Visibility::Invisible };
                }
                _ => {}
            }
        }
        new.columns.retain(|column| !dropped.contains(&column.id));
        placed.into_iter().try_for_each(|(column, position)| place(new, column, position))?;
        new.columns.sort_by_key(|column| column.visibility == Visibility::Hidden);
        if new.columns.iter().all(|column| column.visibility == Visibility::Hidden) {
            return Err(errors::drops_all_columns());
        }
        check_column_count(new.columns.len())?;
        for action in actions {
            if let AlterAction::ConvertTo(encoding) = action {
                self.convert_text(new, encoding)?;
            }
        }
        rename_in_own_keys(old, new);
        Ok(())
    }

    fn define_column(&self, table: &mut Table, definition: &ColumnDef) -> Result<Column> {
        self.add_column(table, definition, &[])?;
        Ok(table.columns.pop().expect("just added"))
    }

    fn change_column(
        &self,
        table: &mut Table,
        old: &Column,
        definition: &ColumnDef,
    ) -> Result<Column> {
        let column = self.define_column(table, definition)?;
        table.next_column_id -= 1;
        if column.is_virtual() != old.is_virtual() {
            return Err(constraint_errors::unsupported_for_generated("Changing the STORED status"));
        }
        Ok(Column { id: old.id, absent: old.absent.clone(), ..column })
    }
}

fn place(table: &mut Table, column: Column, position: Option<&ColumnPosition>) -> Result<()> {
    table.columns.retain(|other| other.id != column.id);
    let at = match position {
        None => table.columns.len(),
        Some(ColumnPosition::First) => 0,
        Some(ColumnPosition::After(name)) => {
            1 + table
                .column_position(name)
                .ok_or_else(|| errors::unknown_column(name, &table.name))?
        }
    };
    table.columns.insert(at, column);
    Ok(())
}

/// The old and the new name of each column that has two.
pub(super) fn renamed<'a>(
    old: &'a Table,
    new: &'a Table,
) -> impl Iterator<Item = (&'a str, &'a str)> {
    let names =
        |column: &'a Column| Some((&*column.name, &*new.columns[new.position_of(column.id)?].name));
    old.columns.iter().filter_map(names).filter(|(from, to)| from != to)
}

fn follow(renames: &[(&str, &str)], names: &mut [String]) {
    for name in names {
        if let Some((_, to)) = renames.iter().find(|(from, _)| same_name(from, name)) {
            *name = (*to).into();
        }
    }
}

fn rename_in_own_keys(old: &Table, new: &mut Table) {
    let mut keys = std::mem::take(&mut new.foreign_keys);
    let renames = Vec::from_iter(renamed(old, new));
    for key in &mut keys {
        follow(&renames, &mut key.columns);
        if key.refers_to(old) {
            follow(&renames, &mut key.parent_columns);
        }
    }
    new.foreign_keys = keys;
}

pub(super) fn rename_in_children(edit: &mut Edit, old: &Table, new: &Table) {
    let renames = Vec::from_iter(renamed(old, new));
    if !renames.is_empty() {
        change_references(edit, old, |key| follow(&renames, &mut key.parent_columns));
    }
}
