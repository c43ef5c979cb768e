//! `TABLES`, SHOW TABLES and SHOW TABLE STATUS. Sizes and times are not recorded, so they are NULL.

use std::sync::Arc;

use jiff::Timestamp;
use reckon_catalog::{SystemTable, SystemTableBuilder, Table};
use reckon_error::Result;
use reckon_types::DataType;

use super::listing::is_system;
use super::{CATALOG, EXACT_NAME, Form, Metadata};
use crate::define::ENGINE;

/// What MySQL 8 reports for every table.
const DEFINITION_VERSION: i64 = 10;

#[derive(Clone)]
struct Status {
    table: Arc<Table>,
    rows: Option<u64>,
    auto_increment: Option<u64>,
}

impl Status {
    fn if_stored(&self, text: &'static str) -> Option<&'static str> {
        (!is_system(&self.table)).then_some(text)
    }
}

pub(super) fn table(metadata: Metadata) -> Arc<SystemTable> {
    let names = SystemTable::build("TABLES", move || statuses(&metadata, metadata.tables()))
        .column("TABLE_CATALOG", |_| CATALOG)
        .typed_column("TABLE_SCHEMA", EXACT_NAME, |row| row.table.database.clone())
        .typed_column("TABLE_NAME", EXACT_NAME, |row| row.table.name.clone())
        .column("TABLE_TYPE", |row| table_type(&row.table));
    with_status(names, Form::Table)
}

pub(super) fn show(tables: Vec<Arc<Table>>, heading: String, full: bool) -> Arc<SystemTable> {
    let names = SystemTable::of(tables).typed_column(heading, EXACT_NAME, |row| row.name.clone());
    if full { names.column("Table_type", |row| table_type(row)) } else { names }.finish()
}

pub(super) fn show_status(
    metadata: &Metadata,
    tables: Vec<Arc<Table>>,
) -> Result<Arc<SystemTable>> {
    let rows = SystemTable::of(statuses(metadata, tables)?);
    Ok(with_status(rows.typed_column("Name", EXACT_NAME, |row| row.table.name.clone()), Form::Show))
}

fn statuses(metadata: &Metadata, tables: Vec<Arc<Table>>) -> Result<Vec<Status>> {
    let status = |table: Arc<Table>| {
        let rows = if is_system(&table) { None } else { (metadata.row_count)(&table) };
        Ok(Status { rows, auto_increment: metadata.next_auto_increment(&table)?, table })
    };
    tables.into_iter().map(status).collect()
}

fn table_type(table: &Table) -> &'static str {
    if is_system(table) { "SYSTEM VIEW" } else { "BASE TABLE" }
}

fn with_status(names: SystemTableBuilder<Status>, form: Form) -> Arc<SystemTable> {
    names
        .column(form.name("ENGINE", "Engine"), |row| row.if_stored(ENGINE))
        .column(form.name("VERSION", "Version"), |_| DEFINITION_VERSION)
        .column(form.name("ROW_FORMAT", "Row_format"), |row| row.if_stored("Dynamic"))
        .column(form.name("TABLE_ROWS", "Rows"), |row| row.rows)
        .column(form.name("AVG_ROW_LENGTH", "Avg_row_length"), |_| None::<u64>)
        .column(form.name("DATA_LENGTH", "Data_length"), |_| None::<u64>)
        .column(form.name("MAX_DATA_LENGTH", "Max_data_length"), |_| None::<u64>)
        .column(form.name("INDEX_LENGTH", "Index_length"), |_| None::<u64>)
        .column(form.name("DATA_FREE", "Data_free"), |_| None::<u64>)
        .column(form.name("AUTO_INCREMENT", "Auto_increment"), |row| row.auto_increment)
        .column(form.name("CREATE_TIME", "Create_time"), |_| None::<Timestamp>)
        .column(form.name("UPDATE_TIME", "Update_time"), |_| None::<Timestamp>)
        .column(form.name("CHECK_TIME", "Check_time"), |_| None::<Timestamp>)
        .column(form.name("TABLE_COLLATION", "Collation"), |row| {
            row.if_stored(row.table.collation.name())
        })
        .column(form.name("CHECKSUM", "Checksum"), |_| None::<i64>)
        .column(form.name("CREATE_OPTIONS", "Create_options"), |_| "")
        .typed_column(form.name("TABLE_COMMENT", "Comment"), DataType::TEXT, |row| {
            row.table.comment.clone()
        })
        .finish()
}
