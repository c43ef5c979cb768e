use std::ops::Range;

use reckon_error::{Result, corrupt};
use reckon_store::Entries;
use reckon_types::{Batch, Class, Column, ColumnBuilder, DataType, TimeZone};
use serde::{Deserialize, Serialize};

use super::cells::{self, Cell, StoredValue};
use super::{HANDLE_CELL, is_readable, words};
use crate::keys::PREFIX_BYTES;
use crate::{KeyPart, KeyRef, Table};

/// One column of a [`Decoder`]'s output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Field {
    /// A column by position, as a statement sees it.
    Column(usize),
    /// A column as it is stored. That differs only for a TIMESTAMP, whose local time may not lead
    /// back to the same instant.
    Utc(usize),
    /// The key of the row.
    RowKey,
}

/// Turns a table's rows, or the entries of one of its indexes, into batches.
pub struct Decoder {
    outputs: Vec<Output>,
    /// What is decoded: each wanted column once, and the row's key.
    classes: Vec<Class>,
    /// Columns that are read from the key's parts, and then from the handle.
    from_key: Vec<Word>,
    from_handle: Vec<Word>,
    /// The slot in `classes` for each column id that is read from the value's cells.
    from_cells: Vec<Option<usize>>,
    /// For each slot, what a row holds that has no cell for it.
    absent: Vec<Option<StoredValue>>,
    row_key: Option<usize>,
    row_prefix: [u8; PREFIX_BYTES],
    handle: Handle,
}

struct Output {
    slot: usize,
    localize: bool,
}

struct Word {
    slot: Option<usize>,
    descending: bool,
    signed: bool,
}

/// Where an entry keeps its row's handle.
#[derive(PartialEq)]
enum Handle {
    /// After the key's parts, or as the whole value if the key ends there.
    AfterKeyParts,
    InCell,
}

impl Decoder {
    /// An index gives only its own columns and those of the primary key.
    pub fn new(table: &Table, key: KeyRef, fields: &[Field]) -> Self {
        let mut sources: Vec<Option<usize>> = Vec::new();
        let output = |field: &Field| {
            let source = match field {
                Field::Column(position) | Field::Utc(position) => Some(*position),
                Field::RowKey => None,
            };
            let slot = sources.iter().position(|known| *known == source).unwrap_or_else(|| {
                sources.push(source);
                sources.len() - 1
            });
            let is_timestamp =
                |at: usize| matches!(table.columns[at].data_type, DataType::Timestamp { .. });
            Output { slot, localize: matches!(field, Field::Column(at) if is_timestamp(*at)) }
        };
        let outputs = fields.iter().map(output).collect();
        let class = |source: &Option<usize>| {
            source.map_or(Class::Bytes, |at| table.columns[at].data_type.class())
        };
        let classes = sources.iter().map(class).collect();

        // Each wanted column is claimed by the first place that can give it.
        let mut unclaimed: Vec<(usize, usize)> = sources
            .iter()
            .enumerate()
            .filter_map(|(slot, source)| Some(((*source)?, slot)))
            .collect();
        let mut words = |parts: &[KeyPart]| -> Vec<Word> {
            let word = |part: &KeyPart| {
                let claimed = unclaimed.iter().position(|(column, _)| *column == part.column);
                let signed = table.columns[part.column].data_type.class() != Class::UInt;
                Word {
                    slot: claimed.map(|at| unclaimed.remove(at).1),
                    descending: part.descending,
                    signed,
                }
            };
            parts.iter().map(word).collect()
        };
        let key_parts = table.index(key).map_or(&[][..], |index| &index.parts);
        let readable = is_readable(table, &table.primary_key) && is_readable(table, key_parts);
        let from_key = if readable { words(key_parts) } else { Vec::new() };
        let mut from_handle = if readable { words(&table.primary_key) } else { Vec::new() };
        while from_handle.pop_if(|word| word.slot.is_none()).is_some() {}
        let mut from_cells = Vec::new();
        for (column, slot) in unclaimed {
            let id = table.columns[column].id as usize;
            from_cells.resize(from_cells.len().max(id + 1), None);
            from_cells[id] = Some(slot);
        }

        Self {
            outputs,
            classes,
            from_key,
            from_handle,
            from_cells,
            absent: sources.iter().map(|at| table.columns[(*at)?].absent.clone()).collect(),
            row_key: sources.iter().position(Option::is_none),
            row_prefix: table.prefix_of(KeyRef::Primary),
            handle: if readable || key == KeyRef::Primary {
                Handle::AfterKeyParts
            } else {
                Handle::InCell
            },
        }
    }

    pub fn decode(&self, entries: &Entries, rows: Range<usize>, zone: &TimeZone) -> Result<Batch> {
        let count = rows.len();
        let mut builders: Vec<ColumnBuilder> =
            self.classes.iter().map(|class| ColumnBuilder::of_class(*class, count)).collect();
        if !builders.is_empty() {
            for (done, row) in rows.enumerate() {
                let (key, value) = entries.get(row);
                self.decode_entry(key, value, done, &mut builders)?;
            }
        }
        let decoded: Vec<Column> = builders.into_iter().map(ColumnBuilder::finish).collect();
        if self.outputs.len() == decoded.len() && self.outputs.iter().all(|output| !output.localize)
        {
            return Ok(Batch::new(decoded, count));
        }
        let column = |output: &Output| match &decoded[output.slot] {
            column if output.localize => column.from_utc(zone),
            column => column.clone(),
        };
        Ok(Batch::new(self.outputs.iter().map(column).collect(), count))
    }

    /// Adds one cell to each builder. They hold `done` cells.
    #[inline]
    fn decode_entry(
        &self,
        key: &[u8],
        value: &[u8],
        done: usize,
        builders: &mut [ColumnBuilder],
    ) -> Result<()> {
        let mut handle = key.get(PREFIX_BYTES..).ok_or_else(|| corrupt("a key"))?;
        read_words(&self.from_key, &mut handle, builders)?;
        if handle.is_empty() {
            handle = value;
        }
        read_words(&self.from_handle, &mut { handle }, builders)?;

        if !self.from_cells.is_empty() || self.handle == Handle::InCell {
            let mut cells = cells::body(value)?;
            while !cells.is_empty() {
                let (id, cell) = cells::read(&mut cells).ok_or_else(|| corrupt("a row"))?;
                if let Some(Some(slot)) = self.from_cells.get(id as usize) {
                    let first = builders[*slot].len() == done;
                    let pushed =
                        first.then(|| cell.push_to(self.classes[*slot], &mut builders[*slot]));
                    pushed.flatten().ok_or_else(|| corrupt("a row's cell"))?;
                } else if let (Cell::Bytes(bytes), true) = (cell, id == u64::from(HANDLE_CELL)) {
                    handle = bytes;
                }
            }
        }
        if let Some(slot) = self.row_key {
            builders[slot].push_written(|key| {
                key.extend_from_slice(&self.row_prefix);
                key.extend_from_slice(handle);
            });
        }
        // A row has no cell for a column that was added after it was written.
        for (slot, builder) in builders.iter_mut().enumerate().filter(|(_, it)| it.len() == done) {
            match &self.absent[slot] {
                Some(value) => value.push_to(self.classes[slot], builder)?,
                None => builder.push_null(),
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn read_words(words: &[Word], key: &mut &[u8], builders: &mut [ColumnBuilder]) -> Result<()> {
    for word in words {
        match (words::read(key, word.descending, word.signed)?, word.slot) {
            (Some(bits), Some(slot)) => builders[slot].push_int(bits),
            (None, Some(slot)) => builders[slot].push_null(),
            (_, None) => {}
        }
    }
    Ok(())
}
