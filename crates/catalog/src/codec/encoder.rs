use reckon_types::{Array, Batch, Column, DataType, Value, key};

use super::cells::{self, ROW_FORMAT};
use super::{HANDLE_CELL, is_readable};
use crate::keys::{self, PREFIX_BYTES};
use crate::{Index, KeyPart, KeyRef, Table};

/// Encodes rows of a table. Its batches have the table's columns, with TIMESTAMPs in UTC.
///
/// Every method replaces what its output buffers held.
pub struct Encoder<'a> {
    table: &'a Table,
    readable_handle: bool,
    /// The positions of the columns that a row's value holds.
    in_value: Vec<usize>,
}

impl<'a> Encoder<'a> {
    pub fn new(table: &'a Table) -> Self {
        let readable_handle = is_readable(table, &table.primary_key);
        let in_key =
            |at: &usize| readable_handle && table.primary_key.iter().any(|part| part.column == *at);
        let in_value = (0..table.columns.len()).filter(|at| !in_key(at)).collect();
        Self { table, readable_handle, in_value }
    }

    /// For a table with a primary key.
    pub fn row_key(&self, rows: &Batch, row: usize, key: &mut Vec<u8>) {
        start_key(self.table.prefix_of(KeyRef::Primary), key);
        self.write_parts(&self.table.primary_key, rows, row, key);
    }

    /// For a table without a primary key.
    pub fn hidden_row_key(&self, row_id: u64, key: &mut Vec<u8>) {
        start_key(self.table.prefix_of(KeyRef::Primary), key);
        key::write_value(&Value::Int(row_id as i64), &DataType::BIGINT, false, key);
    }

    pub fn row_value(&self, rows: &Batch, row: usize, value: &mut Vec<u8>) {
        value.clear();
        value.push(ROW_FORMAT);
        for &at in &self.in_value {
            cells::write(self.table.columns[at].id, rows.column(at), row, value);
        }
    }

    /// Returns whether the key is *distinct*: one that no other row may have. Other keys end in the
    /// row's handle.
    pub fn index_key(
        &self,
        index: &Index,
        rows: &Batch,
        row: usize,
        row_key: &[u8],
        key: &mut Vec<u8>,
    ) -> bool {
        start_key(keys::index_prefix(self.table.storage(), index.id), key);
        self.write_parts(&index.parts, rows, row, key);
        let distinct = is_distinct(index, rows, row);
        if !distinct {
            key.extend_from_slice(&row_key[PREFIX_BYTES..]);
        }
        distinct
    }

    pub fn index_value(
        &self,
        index: &Index,
        rows: &Batch,
        row: usize,
        row_key: &[u8],
        value: &mut Vec<u8>,
    ) {
        let handle = &row_key[PREFIX_BYTES..];
        value.clear();
        if !(self.readable_handle && is_readable(self.table, &index.parts)) {
            value.push(ROW_FORMAT);
            cells::write_bytes(HANDLE_CELL, handle, value);
            for at in self.table.columns_in(index) {
                let id = self.table.columns[at].id;
                let cut =
                    index.parts.iter().chain(&self.table.primary_key).find(|it| it.column == at);
                match cut.and_then(|part| self.prefix(part, rows.column(at), row)) {
                    Some(prefix) if !self.table.covers(index, at) => {
                        cells::write_bytes(id, prefix, value);
                    }
                    _ => cells::write(id, rows.column(at), row, value),
                }
            }
        } else if is_distinct(index, rows, row) {
            value.extend_from_slice(handle);
        }
    }

    /// What the entries of `searched` begin with if their leading parts have the values in `columns`.
    /// The batch may be another table's, if its types have the same keys.
    pub fn search_key(
        &self,
        searched: KeyRef,
        rows: &Batch,
        columns: &[usize],
        row: usize,
        key: &mut Vec<u8>,
    ) {
        start_key(self.table.prefix_of(searched), key);
        for (part, &column) in self.table.parts_of(searched).iter().zip(columns) {
            self.write_part(part, rows.column(column), row, key);
        }
    }

    fn write_parts(&self, parts: &[KeyPart], rows: &Batch, row: usize, key: &mut Vec<u8>) {
        parts.iter().for_each(|part| self.write_part(part, rows.column(part.column), row, key));
    }

    #[inline]
    fn write_part(&self, part: &KeyPart, values: &Column, row: usize, key: &mut Vec<u8>) {
        let data_type = &self.table.columns[part.column].data_type;
        match self.prefix(part, values, row) {
            None => key::write_cell(values, row, data_type, part.descending, key),
            Some(cut) => {
                key::write_value(&Value::Bytes(cut.into()), data_type, part.descending, key)
            }
        }
    }

    /// What the part keeps of a string, if it is a prefix.
    #[inline]
    fn prefix<'r>(&self, part: &KeyPart, values: &'r Column, row: usize) -> Option<&'r [u8]> {
        let (chars, Column::Bytes(texts)) = (part.prefix?, values) else {
            return None;
        };
        let charset = self.table.columns[part.column].data_type.collation().charset();
        texts.is_valid(row).then(|| charset.prefix(texts.value(row), chars as usize))
    }
}

fn start_key(prefix: [u8; PREFIX_BYTES], key: &mut Vec<u8>) {
    key.clear();
    key.extend_from_slice(&prefix);
}

fn is_distinct(index: &Index, rows: &Batch, row: usize) -> bool {
    index.is_unique() && index.parts.iter().all(|part| !rows.column(part.column).is_null(row))
}
