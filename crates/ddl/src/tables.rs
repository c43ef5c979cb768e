//! DROP, TRUNCATE and RENAME TABLE.

use reckon_catalog::{Edit, Schema, Table, View};
use reckon_error::Result;
use reckon_sql::ast::TableName;

use crate::define::{change_references, relatives, rename};
use crate::locks::Use;
use crate::statement::Target;
use crate::{Ddl, Done, errors};

impl Ddl<'_> {
    pub(crate) fn drop_tables(
        &self,
        names: &[TableName],
        only_temporary: bool,
        if_exists: bool,
    ) -> Result<Done> {
        let targets = self.distinct_targets(names)?;
        let find_one = |target: &Target, schema: &Schema| {
            target.find(schema).filter(|table| table.temporary || !only_temporary)
        };
        let find =
            |schema: &Schema| Vec::from_iter(targets.iter().filter_map(|it| find_one(it, schema)));
        let (dropped, missing) = self.change_locked(find, |edit| {
            let missing = targets.iter().filter(|target| find_one(target, edit.schema()).is_none());
            let missing: Vec<_> = missing.map(Target::to_string).collect();
            if !missing.is_empty() && !if_exists {
                return Err(errors::unknown_tables(missing.join(",")));
            }
            let tables = find(edit.schema());
            tables.iter().for_each(|table| edit.drop_table(table));
            tables.iter().try_for_each(|table| self.check_unreferenced(edit.schema(), table))?;
            Ok((tables.iter().map(|table| table.storage()).collect(), missing))
        })?;
        missing.iter().for_each(|name| self.note(errors::unknown_tables(name)));
        Ok(Done { dropped, ..Done::default() })
    }

    /// Puts an empty table in the old one's place, so it takes no longer for many rows.
    pub(crate) fn truncate_table(&self, target: Target) -> Result<Done> {
        if target.find(&self.schema()).is_none() {
            return Err(errors::no_such_table(target.database, target.name));
        }
        let (_definition, old) = self.lock_definition(target, |_, _| Vec::new())?;
        let _use = self.lock_uses(&[Use::Nothing(old.clone())])?;
        let empty = self.with_new_ids(Table::clone(&old))?;
        self.change(|edit| {
            self.check_truncatable(edit.schema(), &old)?;
            edit.drop_table(&old);
            edit.create_table(empty.clone());
            self.adopt(edit, &empty, None)
        })?;
        Ok(Done { dropped: vec![old.storage()], ..Done::default() })
    }

    /// Each pair sees the names that the pairs before it left, so two tables can swap. As in MySQL,
    /// temporary tables are not seen.
    pub(crate) fn rename_tables(&self, pairs: &[(TableName, TableName)]) -> Result<Done> {
        let pairs = pairs.iter().map(|(from, to)| Ok((self.target(from)?, self.target(to)?)));
        let pairs = pairs.collect::<Result<Vec<_>>>()?;
        let find = |target: &Target, schema: &Schema| {
            schema.stored_table(target.database, target.name).cloned()
        };
        self.change_locked(
            |schema| {
                let tables = pairs.iter().filter_map(|(from, _)| find(from, schema));
                tables.flat_map(|table| [relatives(schema, &table), vec![table]].concat()).collect()
            },
            |edit| {
                for (from, to) in &pairs {
                    if let Some(view) = edit.schema().stored_view(from.database, from.name).cloned()
                    {
                        rename_view(edit, &view, *to)?;
                        continue;
                    }
                    let missing = || edit.schema().missing_table(from.database, from.name);
                    let table = find(from, edit.schema()).ok_or_else(missing)?;
                    to.require_free(edit.schema(), false)?;
                    self.replace_table(edit, &table, renamed(&table, *to))?;
                }
                Ok(())
            },
        )?;
        Ok(Done::default())
    }

    /// Publishes a table's new definition. Foreign keys that refer to it follow it to a new name.
    pub(crate) fn replace_table(&self, edit: &mut Edit, old: &Table, new: Table) -> Result<()> {
        if (&old.database, &old.name) != (&new.database, &new.name) {
            change_references(edit, old, |key| {
                key.parent_database = new.database.clone();
                key.parent_table = new.name.clone();
            });
        }
        edit.replace_table(old, new.clone());
        self.check_references(edit.schema(), &new, Some(old))
    }
}

/// A copy of `table` under another name.
pub(crate) fn renamed(table: &Table, to: Target) -> Table {
    let mut copy = table.clone();
    rename(&mut copy, to.database, to.name);
    copy
}

fn rename_view(edit: &mut Edit, view: &View, to: Target) -> Result<()> {
    to.require_free(edit.schema(), false)?;
    if to.database != view.database {
        return Err(errors::view_changes_database(&view.database, to.database));
    }
    edit.drop_view(view);
    edit.put_view(View { name: to.name.into(), ..view.clone() });
    Ok(())
}
