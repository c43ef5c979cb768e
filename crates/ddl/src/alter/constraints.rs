//! The CHECK constraints and foreign keys of the new definition, and what they need of its columns.

use reckon_catalog::{Column, ColumnDefault, Table, same_name};
use reckon_error::Result;
use reckon_sql::ast::AlterAction;

use crate::Ddl;
use crate::define::{column_names, constraint_errors as errors};

/// Finds out which kind of constraint each DROP CONSTRAINT means.
pub(super) fn name_kinds(table: &Table, actions: &[AlterAction]) -> Result<Vec<AlterAction>> {
    let resolve = |action: &AlterAction| {
        let AlterAction::DropConstraint(name) = action else { return Ok(action.clone()) };
        let kinds = [
            (
                table.checks.iter().any(|it| same_name(&it.name, name)),
                AlterAction::DropCheck as fn(_) -> _,
            ),
            (
                table.foreign_keys.iter().any(|it| same_name(&it.name, name)),
                AlterAction::DropForeignKey,
            ),
            (is_unique_key(table, name), AlterAction::DropIndex),
        ];
        match Vec::from_iter(kinds.into_iter().filter(|(is_one, _)| *is_one))[..] {
            [] => Err(errors::no_such_constraint(name)),
            [(_, drop)] => Ok(drop(name.clone())),
            _ => Err(errors::ambiguous_constraint(name)),
        }
    };
    actions.iter().map(resolve).collect()
}

/// No column may go, or change its name, while an expression that stays reads it.
pub(super) fn check_dependents(old: &Table, new: &Table, actions: &[AlterAction]) -> Result<()> {
    let gone = |text: &str| -> Result<Option<String>> {
        let stays = |name: &String| {
            let now = old.column_position(name).and_then(|at| new.position_of(old.columns[at].id));
            now.is_some_and(|at| same_name(&new.columns[at].name, name))
        };
        Ok(column_names(text)?.into_iter().find(|name| !stays(name)))
    };
    let is_dropped = |index: &str| {
        actions
            .iter()
            .any(|it| matches!(it, AlterAction::DropIndex(name) if same_name(name, index)))
    };
    for (at, before) in old.columns.iter().enumerate() {
        let after = new.position_of(before.id).map(|at| &new.columns[at]);
        let text = expression_of(before).filter(|text| after.and_then(expression_of) == Some(text));
        let Some(name) = text.map(gone).transpose()?.flatten() else { continue };
        let mut users =
            old.indexes.iter().filter(|it| it.parts.iter().any(|part| part.column == at));
        return Err(match before.generated {
            None => errors::needed_by_default(name, &old.name),
            Some(_) if !before.is_hidden() => errors::needed_by_generated(name),
            Some(_) if users.all(|index| is_dropped(&index.name)) => continue,
            Some(_) => errors::needed_by_index(name),
        });
    }
    Ok(())
}

impl Ddl<'_> {
    /// It comes last, so that no name that is made up repeats one that is dropped.
    pub(super) fn alter_constraints(
        &self,
        old: &Table,
        new: &mut Table,
        actions: &[AlterAction],
    ) -> Result<()> {
        for action in actions {
            let check = |name: &String| {
                let at = new.checks.iter().position(|it| same_name(&it.name, name));
                at.ok_or_else(|| errors::no_such_check(name))
            };
            match action {
                AlterAction::DropCheck(name) => drop(new.checks.remove(check(name)?)),
                AlterAction::SetCheckEnforced { name, enforced } => {
                    let at = check(name)?;
                    new.checks[at].enforced = *enforced;
                }
                AlterAction::DropForeignKey(name) => {
                    let at = new.foreign_keys.iter().position(|it| same_name(&it.name, name));
                    new.foreign_keys
                        .remove(at.ok_or_else(|| crate::errors::nothing_to_drop(name))?);
                }
                _ => {}
            }
        }
        for before in &old.columns {
            match new.position_of(before.id) {
                Some(at) if same_name(&new.columns[at].name, &before.name) => {}
                Some(_) => release_from_checks(old, new, &before.name, false)?,
                None => {
                    release_from_checks(old, new, &before.name, true)?;
                    self.check_not_in_foreign_key(old, new, &before.name)?;
                }
            }
        }
        Ok(())
    }

    fn check_not_in_foreign_key(&self, old: &Table, new: &Table, column: &str) -> Result<()> {
        let is_in = |names: &[String]| names.iter().any(|name| same_name(name, column));
        let stays = |name: &String| new.foreign_keys.iter().any(|key| key.name == *name);
        if let Some(key) =
            old.foreign_keys.iter().find(|key| is_in(&key.columns) && stays(&key.name))
        {
            return Err(errors::needed_by_foreign_key(column, &key.name));
        }
        for (child, key) in self.schema().references_to(old) {
            if is_in(&key.parent_columns) && (child.id != old.id || stays(&key.name)) {
                return Err(errors::needed_by_child(column, &key.name, &child.name));
            }
        }
        Ok(())
    }
}

/// A check that reads nothing else is dropped with its column. Any other holds on to it.
fn release_from_checks(old: &Table, new: &mut Table, column: &str, is_dropped: bool) -> Result<()> {
    for check in &old.checks {
        let read = column_names(&check.expr)?;
        let is_it = |name: &String| same_name(name, column);
        let at = new.checks.iter().position(|it| it.name == check.name && it.expr == check.expr);
        match at.filter(|_| read.iter().any(is_it)) {
            Some(at) if is_dropped && read.iter().all(is_it) => drop(new.checks.remove(at)),
            Some(_) => return Err(errors::needed_by_check(&check.name, column)),
            None => {}
        }
    }
    Ok(())
}

fn expression_of(column: &Column) -> Option<&str> {
    match (&column.generated, &column.default) {
        (Some(generated), _) => Some(&generated.expr),
        (None, ColumnDefault::Expr(text)) => Some(text),
        _ => None,
    }
}

fn is_unique_key(table: &Table, name: &str) -> bool {
    table.key_named(name).is_some_and(|key| table.is_unique(key))
}
