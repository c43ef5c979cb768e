//! Writes rows to tables. Statements and DDL both build on it.
//!
//! A write has three steps:
//!
//! 1. An [`Assigner`] makes values fit their columns, and computes generated ones.
//! 2. The rows go to the statement's [`RowWriter`] as a [`RowChange`]. That upholds the foreign keys,
//!    whose cascades are further changes.
//! 3. [`encode_rows`] and [`IndexEntries`] turn the change into keys and values for the transaction.
//!
//! A rebuild or an index build stores rows that the table already has, so it has no second step.
//!
//! Batches here have all of a table's columns as they are stored, with TIMESTAMPs in UTC.

mod assign;
mod change;
mod change_log;
mod context;
mod encode;
mod errors;
mod foreign_keys;
mod foresee;
mod foreseen;
mod new_keys;
mod old_snapshot;
mod row_writer;
mod table_reader;
mod table_writer;
mod target;

pub use assign::{Assigner, Purpose};
pub use change::{ChangeCounts, Refusal, Row, RowChange, row_keys};
pub use context::WriteContext;
pub use encode::{IndexEntries, IndexEntry, encode_rows};
pub use foresee::ComingRows;
pub use row_writer::RowWriter;
pub use table_reader::TableReader;
pub use target::{KeyOf, Link, Target, TargetId};
