//! CREATE TABLE.

use reckon_catalog::{
    Column, Edit, Schema, Table, Unlisted, database_name, same_name, system_database,
};
use reckon_error::Result;
use reckon_sql::ast::{Constraint, CreateTable, IndexKind, TableName};

use crate::define::{
    NameOf, check_column_count, check_name, check_table, copy_constraints, first_repeated,
    relatives,
};
use crate::statement::Target;
use crate::{Ddl, Done, errors};

impl Ddl<'_> {
    pub(crate) fn create_table(&self, definition: &CreateTable) -> Result<Done> {
        let target = self.target(&definition.name)?;
        let table = self.define_table(target, definition, Vec::new())?;
        self.add_table(table, definition.if_not_exists, definition.options.auto_increment)
    }

    pub(crate) fn create_table_like(
        &self,
        target: Target,
        temporary: bool,
        if_not_exists: bool,
        source: &TableName,
    ) -> Result<Done> {
        if let Some(system) =
            system_database(database_name(source.schema.as_deref(), self.database)?)
        {
            return Err(errors::not_base_table(system, &source.name));
        }
        let source = self.target(source)?;
        if source == target {
            return Err(errors::table_named_twice(target.name));
        }
        let source = source.require(&self.schema())?;
        let mut copy = Table {
            database: target.database.into(),
            name: target.name.into(),
            temporary,
            ..Table::clone(&source)
        };
        copy_constraints(&mut copy);
        self.add_table(copy, if_not_exists, None)
    }

    pub(crate) fn with_new_ids(&self, mut table: Table) -> Result<Table> {
        let ids = self.catalog.allocate_ids(1 + table.indexes.len())?;
        table.set_new_id(ids.start);
        table.created = self.cx.now.as_second();
        table.indexes.iter_mut().zip(ids.skip(1)).for_each(|(index, id)| index.id = id);
        Ok(table)
    }

    /// The table and its indexes have no ids yet. The `selected` columns of a query come last, unless
    /// the statement defines them itself.
    pub(crate) fn define_table(
        &self,
        target: Target,
        definition: &CreateTable,
        selected: Vec<Column>,
    ) -> Result<Table> {
        let mut table = Table::new(0, target.database, target.name, Vec::new());
        table.temporary = definition.temporary;
        table.collation = self.catalog.schema().require_database(target.database)?.collation;
        self.apply_options(&mut table, &definition.options)?;
        let primary_key = definition.constraints.iter().find_map(|constraint| match constraint {
            Constraint::Index(key) if key.kind == IndexKind::Primary => Some(key),
            _ => None,
        });
        let primary_key = primary_key.map_or(&[][..], |key| &key.parts);
        let is_selected = |name: &str| selected.iter().any(|column| same_name(&column.name, name));
        let (retyped, own): (Vec<_>, Vec<_>) =
            definition.columns.iter().partition(|it| is_selected(&it.name));
        if let Some(name) = first_repeated(retyped.iter().map(|column| &column.name)) {
            return Err(errors::duplicate_column(name));
        }
        check_column_count(own.len() + selected.len())?;
        own.iter().try_for_each(|column| self.add_column(&mut table, column, primary_key))?;
        for mut column in selected {
            if let Some(written) = retyped.iter().find(|it| same_name(&it.name, &column.name)) {
                self.add_column(&mut table, written, primary_key)?;
                continue;
            }
            check_name(NameOf::Column, &column.name)
                .map_err(|_| errors::wrong_column_name(&column.name))?;
            column.nullable &=
                !primary_key.iter().any(|part| same_name(&part.column, &column.name));
            table.columns.push(Column { id: table.next_column_id, ..column });
            table.next_column_id += 1;
        }
        self.settle_expressions(&mut table)?;
        self.add_constraints(&mut table, &Vec::from_iter(&definition.constraints))?;
        check_table(&table)?;
        Ok(table)
    }

    fn add_table(&self, table: Table, if_not_exists: bool, first: Option<u64>) -> Result<Done> {
        let table = self.with_new_ids(table)?;
        self.change_locked(
            |schema| relatives(schema, &table),
            |edit| {
                if self.is_to_create(
                    edit.schema(),
                    Target::of(&table),
                    table.temporary,
                    if_not_exists,
                )? {
                    first.inspect(|first| edit.start_auto_increment(&table, *first));
                    self.publish(edit, &table, None)?;
                }
                Ok(Done::default())
            },
        )
    }

    pub(crate) fn publish(
        &self,
        edit: &mut Edit,
        table: &Table,
        storage: Option<Unlisted>,
    ) -> Result<()> {
        // Cloned here, so that the lasting copy is charged to the server.
        edit.create_table(table.clone());
        self.check_references(edit.schema(), table, None)?;
        self.adopt(edit, table, storage)
    }

    /// False, with a note, if the name is taken and the statement allows for that.
    pub(crate) fn is_to_create(
        &self,
        schema: &Schema,
        target: Target,
        temporary: bool,
        if_not_exists: bool,
    ) -> Result<bool> {
        schema.require_database(target.database)?;
        match target.require_free(schema, temporary) {
            Err(_) if if_not_exists => self.note(errors::table_exists(target.name)),
            free => return free.map(|()| true),
        }
        Ok(false)
    }
}
