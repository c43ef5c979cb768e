//! INSERT, UPDATE and DELETE. Rows pass through in batches that have the table's columns.

mod assign;
mod auto_increment;
mod catch_up;
mod insert;
mod update;
mod writer;

use reckon_catalog::Table;
use reckon_error::Result;
use reckon_plan::Node;
use writer::Writer;

use crate::Execution;
use crate::read::row_keys;

/// What a statement did to its table.
#[derive(Clone, Copy, Default)]
pub struct Written {
    pub added: u64,
    pub removed: u64,
    pub updated: u64,
    /// The rows that an UPDATE chose, whether or not they changed.
    pub matched: u64,
    /// The first AUTO_INCREMENT value that was generated.
    pub generated_id: Option<u64>,
    /// The last value that was given for the AUTO_INCREMENT column.
    pub given_id: Option<u64>,
}

impl Execution {
    pub fn delete(&self, table: &Table, source: &Node) -> Result<Written> {
        let (mut source, mut writer, mut removed) =
            (self.build(source)?, Writer::new(self, table), 0);
        while let Some(rows) = source.next(&self.cx)? {
            writer.delete(&rows, row_keys(&rows, table.columns.len()))?;
            removed += rows.len() as u64;
        }
        Ok(Written { removed, ..Written::default() })
    }
}
