//! CREATE TABLE.

use reckon_catalog::{Table, database_name, system_database};
use reckon_error::{Result, unsupported};
use reckon_sql::ast::{Constraint, CreateTable, IndexKind, TableName};

use crate::define::{check_column_count, check_table, copy_constraints, relatives};
use crate::statement::Target;
use crate::{Ddl, Done, errors};

impl Ddl<'_> {
    pub(crate) fn create_table(&self, definition: &CreateTable) -> Result<Done> {
        if definition.temporary {
            return Err(unsupported("TEMPORARY tables"));
        }
        if definition.query.is_some() {
            return Err(unsupported("CREATE TABLE ... SELECT"));
        }
        let target = self.target(&definition.name)?;
        let table = self.define_table(target, definition)?;
        self.add_table(table, definition.if_not_exists, definition.options.auto_increment)
    }

    pub(crate) fn create_table_like(
        &self,
        target: Target,
        if_not_exists: bool,
        source: &TableName,
    ) -> Result<Done> {
        if system_database(database_name(source.schema.as_deref(), self.database)?).is_some() {
            return Err(unsupported("CREATE TABLE LIKE a system table"));
        }
        let source = self.target(source)?;
        if source == target {
            return Err(errors::table_named_twice(target.name));
        }
        let source = source.require(&self.catalog.schema())?;
        let mut copy = Table {
            database: target.database.into(),
            name: target.name.into(),
            ..Table::clone(&source)
        };
        copy_constraints(&mut copy);
        self.add_table(copy, if_not_exists, None)
    }

    pub(crate) fn with_new_ids(&self, mut table: Table) -> Result<Table> {
        let ids = self.catalog.allocate_ids(1 + table.indexes.len())?;
        table.id = ids.start;
        table.indexes.iter_mut().zip(ids.skip(1)).for_each(|(index, id)| index.id = id);
        Ok(table)
    }

    /// The table and its indexes have no ids yet.
    fn define_table(&self, target: Target, definition: &CreateTable) -> Result<Table> {
        let mut table = Table::new(0, target.database, target.name, Vec::new());
        table.collation = self.catalog.schema().require_database(target.database)?.collation;
        self.apply_options(&mut table, &definition.options)?;
        let primary_key = definition.constraints.iter().find_map(|constraint| match constraint {
            Constraint::Index(key) if key.kind == IndexKind::Primary => Some(key),
            _ => None,
        });
        check_column_count(definition.columns.len())?;
        for column in &definition.columns {
            self.add_column(&mut table, column, primary_key.map_or(&[], |key| &key.parts))?;
        }
        self.settle_expressions(&mut table)?;
        self.add_constraints(&mut table, &Vec::from_iter(&definition.constraints))?;
        check_table(&table)?;
        Ok(table)
    }

    fn add_table(&self, table: Table, if_not_exists: bool, first: Option<u64>) -> Result<Done> {
        let table = self.with_new_ids(table)?;
        let target = Target { database: &table.database, name: &table.name };
        let existed = self.change_locked(
            |schema| relatives(schema, &table),
            |edit| {
                if if_not_exists && target.find(edit.schema()).is_some() {
                    return Ok(true);
                }
                target.require_free(edit.schema())?;
                // Cloned here, so that the lasting copy is charged to the server.
                edit.create_table(table.clone());
                self.check_references(edit.schema(), &table, None)?;
                if let (Some(first), Some(_)) = (first, table.auto_increment_column()) {
                    edit.start_auto_increment(table.id, first);
                }
                Ok(false)
            },
        )?;
        if existed {
            self.note(errors::table_exists(target.name));
        }
        Ok(Done::default())
    }
}
