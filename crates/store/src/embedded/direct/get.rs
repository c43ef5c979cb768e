//! Looks up ascending keys.

use lsm_tree::table::DataBlock;
use lsm_tree::table::block::decoder::ParsedItem;
use lsm_tree::table::filter::standard_bloom::Builder as Bloom;
use lsm_tree::{InternalValue, Result, SeqNo, Slice};

use super::SnapshotRuns;
use super::blocks::TableBlocks;
use super::warm::warm;
use crate::batch::can_be_stored;

/// How many keys are looked up together.
pub(in crate::embedded) const WINDOW_KEYS: usize = 16;

/// After this many misses in a row, a source is asked for its next key, and all keys before that
/// one skip it. Asking at every miss would read blocks that a filter would have spared.
const MISSES_BEFORE_SKIPPING: u32 = 8;
const AFTER_ALL_KEYS: &[u8] = &[0xFF];

pub(in crate::embedded) struct Getter<'a> {
    sources: &'a SnapshotRuns,
    memtable: Misses,
    runs: Vec<(TableBlocks<'a>, Misses)>,
    /// Keys of the window, by index, with the blocks in which they are about to be looked up.
    look_ups: Vec<(usize, DataBlock)>,
}

#[derive(Default)]
struct Misses {
    in_a_row: u32,
    /// The source has no key from the last one looked up to this one.
    next_key: Option<Slice>,
}

impl Misses {
    #[inline]
    fn rule_out(&mut self, key: &[u8]) -> bool {
        self.next_key.take_if(|next| **next <= *key);
        self.next_key.is_some()
    }

    /// Counts a miss, and tells whether it is time to ask for the next key. That gets rarer as long
    /// as it does not end the misses.
    fn add(&mut self) -> bool {
        self.in_a_row += 1;
        self.in_a_row >= MISSES_BEFORE_SKIPPING && self.in_a_row.is_power_of_two()
    }
}

impl SnapshotRuns {
    pub(in crate::embedded) fn getter(&self) -> Getter<'_> {
        // Starting as after a miss puts the first key through the filter.
        let misses = || Misses { in_a_row: 1, next_key: None };
        let runs =
            self.runs.runs.iter().map(|run| (TableBlocks::new(self.runs.tree, run), misses()));
        Getter { sources: self, memtable: misses(), runs: runs.collect(), look_ups: Vec::new() }
    }
}

impl Getter<'_> {
    /// The values of at most [`WINDOW_KEYS`] keys, which go on ascending from the last call's.
    pub(in crate::embedded) fn get(
        &mut self,
        keys: &[&[u8]],
    ) -> Result<[Option<Slice>; WINDOW_KEYS]> {
        let mut found: [Option<InternalValue>; WINDOW_KEYS] = Default::default();
        let Some(last) = keys.last() else { return Ok(Default::default()) };
        let stored = || keys.iter().enumerate().filter(|(_, key)| can_be_stored(key));
        for (index, key) in stored() {
            found[index] = self.get_from_memtable(key);
        }
        for (blocks, misses) in &mut self.runs {
            if misses.next_key.as_ref().is_some_and(|next| **next > **last) {
                continue;
            }
            for (index, key) in stored() {
                if found[index].is_some() || misses.rule_out(key) {
                    continue;
                }
                // After a hit another is likely, and the filter would only add its own misses.
                if misses.in_a_row > 0 {
                    found[index] = get_through_filter(blocks, misses, key)?;
                } else if let Some(block) = blocks.block_from(key)? {
                    self.look_ups.push((index, block.clone()));
                }
            }
            if !self.look_ups.is_empty() {
                warm(&self.look_ups, keys);
            }
            for (index, block) in self.look_ups.drain(..) {
                found[index] = block.point_read(keys[index], SeqNo::MAX);
                misses.in_a_row = u32::from(found[index].is_none());
            }
        }
        Ok(found.map(|entry| entry.filter(|it| !it.key.is_tombstone()).map(|it| it.value)))
    }

    fn get_from_memtable(&mut self, key: &[u8]) -> Option<InternalValue> {
        if self.memtable.rule_out(key) {
            return None;
        }
        let found = self.sources.memtable.get(key, self.sources.seqno);
        if found.is_some() {
            self.memtable.in_a_row = 0;
        } else if self.memtable.add() {
            let next_key = self.memtable.next_key.insert(AFTER_ALL_KEYS.into());
            self.sources.visit_memtable(key, AFTER_ALL_KEYS, |(key, _)| {
                *next_key = key.into();
                false
            });
        }
        found
    }
}

fn get_through_filter(
    blocks: &mut TableBlocks,
    misses: &mut Misses,
    key: &[u8],
) -> Result<Option<InternalValue>> {
    let found = match blocks.table_from(key) {
        Some(table) if **table.metadata.key_range.min() <= *key => {
            table.get(key, SeqNo::MAX, Bloom::get_hash(key))?
        }
        _ => None,
    };
    if found.is_some() {
        misses.in_a_row = 0;
    } else if misses.add() {
        misses.next_key = match blocks.block_from(key)? {
            Some(block) => {
                let mut items = block.iter();
                items.seek(key);
                items.next().map(|item| item.materialize(block.as_slice()).key.user_key)
            }
            None => Some(AFTER_ALL_KEYS.into()),
        };
    }
    Ok(found)
}
