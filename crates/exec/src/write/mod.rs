//! INSERT, UPDATE and DELETE. Rows pass through in batches that have the table's columns.
//!
//! A statement works out its rows and hands them to a [`Writer`], which upholds the foreign keys
//! between tables. Below that, a [`TableWriter`](table::TableWriter) keeps one table's keys in step.

mod assign;
mod auto_increment;
mod catch_up;
mod current;
mod delete;
mod delimited;
mod errors;
mod foreign_keys;
mod insert;
mod load;
mod table;
mod update;
mod upsert;
mod writer;

pub use load::Stage;
use reckon_catalog::StorageId;
use reckon_error::Result;
use reckon_plan::{Write, WriteKind};
use reckon_types::{Batch, Column, Completion};
use writer::Writer;

use crate::Execution;

/// What a statement did.
pub struct Written {
    /// Also the tables that foreign keys passed it on to.
    pub tables: Vec<(StorageId, Changes)>,
    /// The first AUTO_INCREMENT value that was generated for a row that was inserted.
    pub generated_id: Option<u64>,
    pub completion: Completion,
}

/// Counts of rows.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Changes {
    pub added: u64,
    pub removed: u64,
    pub updated: u64,
}

/// The session's variables that steer a write.
#[derive(Clone, Copy)]
pub struct WriteOptions {
    pub foreign_key_checks: bool,
    pub auto_increment_step: u64,
    pub auto_increment_offset: u64,
    /// The client counts the rows that an update finds as affected, even if they do not change.
    pub found_rows: bool,
}

impl Execution {
    pub fn write(&self, plan: &Write, options: WriteOptions) -> Result<Written> {
        let writer = &mut Writer::new(self, plan, options);
        let (completion, generated_id) = match &plan.kind {
            WriteKind::Insert(insert) => insert::run(writer, insert)?,
            WriteKind::Update(chosen, assignments) => {
                (update::run(writer, chosen, assignments)?, None)
            }
            WriteKind::Delete(chosen) => (delete::run(writer, chosen)?, None),
        };
        Ok(Written { tables: writer.changes(), generated_id, completion })
    }
}

/// The key of a row, which is NULL where an outer join found none.
fn row_key(rows: &Batch, column: usize, row: usize) -> Option<&[u8]> {
    match rows.column(column) {
        all @ Column::Bytes(keys) if !all.is_null(row) => Some(keys.value(row)),
        _ => None,
    }
}
