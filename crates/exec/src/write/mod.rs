//! INSERT, UPDATE and DELETE. Rows pass through in batches that have the table's columns.
//!
//! A statement works out its rows, and hands them to a [`RowWriter`](reckon_table::RowWriter).

mod auto_increment;
mod by_row;
mod delete;
mod delimited;
mod errors;
mod insert;
mod load;
mod update;
mod upsert;
mod writer;

use reckon_catalog::StorageId;
use reckon_error::Result;
use reckon_plan::{Write, WriteKind};
use reckon_table::ChangeCounts;
use reckon_types::Completion;
pub use writer::WriteOptions;
use writer::Writer;

use crate::Execution;

/// What a statement did.
pub struct Written {
    /// Also the tables that foreign keys passed it on to.
    pub tables: Vec<(StorageId, ChangeCounts)>,
    /// The first AUTO_INCREMENT value that was generated for a row that was inserted.
    pub generated_id: Option<u64>,
    pub completion: Completion,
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
        Ok(Written { tables: writer.rows.finish()?, generated_id, completion })
    }
}
