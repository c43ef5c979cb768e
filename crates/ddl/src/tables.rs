//! DROP, TRUNCATE and RENAME TABLE.

use std::collections::HashSet;

use reckon_catalog::{Edit, Schema, Table};
use reckon_error::Result;
use reckon_sql::ast::TableName;
use reckon_txn::LockMode;

use crate::define::{change_references, relatives};
use crate::statement::Target;
use crate::{Ddl, Done, errors};

impl Ddl<'_> {
    pub(crate) fn drop_tables(&self, names: &[TableName], if_exists: bool) -> Result<Done> {
        let targets = names.iter().map(|name| self.target(name)).collect::<Result<Vec<_>>>()?;
        let mut seen = HashSet::new();
        if let Some(again) = targets.iter().find(|target| !seen.insert(**target)) {
            return Err(errors::table_named_twice(again.name));
        }
        let find = |schema: &Schema| -> Vec<_> {
            targets.iter().filter_map(|target| target.find(schema)).collect()
        };
        let (dropped, missing) = self.change_locked(find, |edit| {
            let missing = targets.iter().filter(|target| target.find(edit.schema()).is_none());
            let missing: Vec<_> =
                missing.map(|target| format!("{}.{}", target.database, target.name)).collect();
            if !missing.is_empty() && !if_exists {
                return Err(errors::unknown_tables(missing.join(",")));
            }
            let tables = find(edit.schema());
            tables.iter().for_each(|table| edit.drop_table(table));
            tables.iter().try_for_each(|table| self.check_unreferenced(edit.schema(), table))?;
            Ok((tables.iter().map(|table| table.id).collect(), missing))
        })?;
        missing.iter().for_each(|name| self.note(errors::unknown_tables(name)));
        Ok(Done { dropped, ..Done::default() })
    }

    /// Puts an empty table in the old one's place, so it takes no longer for many rows.
    pub(crate) fn truncate_table(&self, target: Target) -> Result<Done> {
        if self.catalog.schema().database(target.database).is_none() {
            return Err(errors::no_such_table(target.database, target.name));
        }
        let (_locks, old) = self.lock_table(target, LockMode::Exclusive)?;
        let empty = self.with_new_ids(Table::clone(&old))?;
        self.catalog.change(|edit| {
            self.check_truncatable(edit.schema(), &old)?;
            edit.drop_table(&old);
            edit.create_table(empty.clone());
            Ok(())
        })?;
        Ok(Done { dropped: vec![old.id], ..Done::default() })
    }

    /// Each pair sees the names that the pairs before it left, so two tables can swap.
    pub(crate) fn rename_tables(&self, pairs: &[(TableName, TableName)]) -> Result<Done> {
        let pairs = pairs.iter().map(|(from, to)| Ok((self.target(from)?, self.target(to)?)));
        let pairs = pairs.collect::<Result<Vec<_>>>()?;
        self.change_locked(
            |schema| {
                let renamed = pairs.iter().filter_map(|(from, _)| from.find(schema));
                renamed
                    .flat_map(|table| [relatives(schema, &table), vec![table]].concat())
                    .collect()
            },
            |edit| {
                for (from, to) in &pairs {
                    let table = from.require(edit.schema())?;
                    to.require_free(edit.schema())?;
                    self.replace_table(edit, &table, to.naming(&table))?;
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
                (key.parent_database, key.parent_table) = (new.database.clone(), new.name.clone());
            });
        }
        edit.replace_table(old, new.clone());
        self.check_references(edit.schema(), &new, Some(old))
    }
}
