//! Numbers the distinct keys in the order in which they appear.

use std::hash::BuildHasher;

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};
use reckon_error::{Result, unsupported};
use reckon_expr::Context;
use reckon_types::{Class, Column};

use crate::key_list::KeyList;
use crate::keys::KeyColumns;

/// How many entries move to a larger table between two checks for cancellation.
const MOVES_PER_CHECK: usize = 1 << 14;

/// Stands for the group of a key that is new to a frozen table.
pub(super) const NO_GROUP: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Slot {
    /// A lone integer key itself, or else the hash of the key's bytes.
    word: u64,
    group: u32,
}

#[derive(Default)]
pub(super) struct Groups {
    table: HashTable<Slot>,
    hasher: DefaultHashBuilder,
    count: u32,
    is_frozen: bool,
    /// Of a lone integer key, for which no word is left over.
    null_group: Option<u32>,
    /// Other keys, by group.
    keys: KeyList,
    /// The current row's.
    key: Vec<u8>,
    of_rows: Vec<u32>,
    first_rows: Vec<u32>,
}

impl Groups {
    pub(super) fn len(&self) -> usize {
        self.count as usize
    }

    /// From now on it makes no groups.
    pub(super) fn freeze(&mut self) {
        self.is_frozen = true;
    }

    /// The group of each row of the last batch.
    pub(super) fn of_rows(&self) -> &[u32] {
        &self.of_rows
    }

    /// The rows of the last batch that began a group.
    pub(super) fn first_rows(&self) -> &[u32] {
        &self.first_rows
    }

    /// Finds or makes the group of each of a batch's `rows`.
    pub(super) fn assign(&mut self, keys: &KeyColumns, rows: usize, cx: &Context) -> Result<()> {
        self.reserve(rows, cx)?;
        self.of_rows.clear();
        self.first_rows.clear();
        match keys.only() {
            Some((
                column @ (Column::Int(array) | Column::DateTime(array) | Column::Time(array)),
                _,
            )) => {
                self.assign_words(array.values().iter().map(|key| key.cast_unsigned()), column);
            }
            Some((column @ Column::UInt(array), _)) => {
                self.assign_words(array.values().iter().copied(), column);
            }
            Some((column @ Column::Null(_), data_type))
                if !matches!(data_type.class(), Class::Double | Class::Decimal | Class::Bytes) =>
            {
                self.assign_words(std::iter::repeat_n(0, rows), column);
            }
            _ => (0..rows).for_each(|row| self.assign_bytes(keys, row)),
        }
        Ok(())
    }

    fn assign_words(&mut self, words: impl Iterator<Item = u64>, column: &Column) {
        let nulls = column.nulls();
        for (row, word) in words.enumerate() {
            let group = if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                self.null_group = self.null_group.or((!self.is_frozen).then_some(self.count));
                self.null_group.unwrap_or(NO_GROUP)
            } else {
                let hash = |slot: &Slot| self.hasher.hash_one(slot.word);
                let new = Slot { word, group: self.count };
                match self.table.entry(hash(&new), |slot| slot.word == word, hash) {
                    Entry::Occupied(entry) => entry.get().group,
                    Entry::Vacant(_) if self.is_frozen => NO_GROUP,
                    Entry::Vacant(entry) => entry.insert(new).get().group,
                }
            };
            self.record(row, group);
        }
    }

    fn assign_bytes(&mut self, keys: &KeyColumns, row: usize) {
        self.key.clear();
        keys.write(row, &mut self.key);
        let new = Slot { word: self.hasher.hash_one(&self.key), group: self.count };
        let hash = |slot: &Slot| self.hasher.hash_one(slot.word);
        let is_same = |slot: &Slot| slot.word == new.word && self.keys.get(slot.group) == self.key;
        let group = match self.table.entry(hash(&new), is_same, hash) {
            Entry::Occupied(entry) => entry.get().group,
            Entry::Vacant(_) if self.is_frozen => NO_GROUP,
            Entry::Vacant(entry) => {
                self.keys.push(&self.key);
                entry.insert(new).get().group
            }
        };
        self.record(row, group);
    }

    #[inline]
    fn record(&mut self, row: usize, group: u32) {
        self.of_rows.push(group);
        if group == self.count {
            self.first_rows.push(row as u32);
            self.count += 1;
        }
    }

    /// Grows a large table ahead of need, since its own rehashing could not be cancelled.
    fn reserve(&mut self, rows: usize, cx: &Context) -> Result<()> {
        cx.check()?;
        // A frozen table still needs a spare slot, or looking for a place would make it grow.
        let needed = self.len() + if self.is_frozen { 1 } else { rows };
        if needed >= NO_GROUP as usize {
            return Err(unsupported("more than 4294967294 groups"));
        }
        if needed > self.table.capacity() && needed > MOVES_PER_CHECK {
            let mut larger = HashTable::with_capacity(needed.max(self.table.capacity() * 2));
            let hash = |slot: &Slot| self.hasher.hash_one(slot.word);
            for (moved, slot) in self.table.iter().enumerate() {
                if moved % MOVES_PER_CHECK == 0 {
                    cx.check()?;
                }
                larger.insert_unique(hash(slot), *slot, hash);
            }
            self.table = larger;
        }
        Ok(())
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.table.allocation_size()
            + self.keys.held_bytes()
            + (self.of_rows.capacity() + self.first_rows.capacity()) * size_of::<u32>()
    }
}
