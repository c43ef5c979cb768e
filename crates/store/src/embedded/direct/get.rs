//! Looks up ascending keys.

use lsm_tree::table::block::decoder::ParsedItem;
use lsm_tree::table::filter::standard_bloom::Builder as Bloom;
use lsm_tree::{InternalValue, Result, SeqNo, Slice};

use super::Sources;
use super::blocks::Blocks;

/// After this many misses in a row, a source is asked for its next key, and all keys before that
/// one skip it. Asking at every miss would read blocks that a filter would have spared.
const MISSES_BEFORE_SKIPPING: u32 = 8;
const AFTER_ALL_KEYS: &[u8] = &[0xFF];

pub(in crate::embedded) struct Getter<'a> {
    sources: &'a Sources,
    memtable: Misses,
    runs: Vec<(Blocks<'a>, Misses)>,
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

impl Sources {
    pub(in crate::embedded) fn getter(&self) -> Getter<'_> {
        // Starting as after a miss puts the first key through the filter.
        let misses = || Misses { in_a_row: 1, next_key: None };
        let runs = self.runs.runs.iter().map(|run| (Blocks::new(self.runs.tree, run), misses()));
        Getter { sources: self, memtable: misses(), runs: runs.collect() }
    }
}

impl Getter<'_> {
    /// `key` must not be less than the one before it.
    pub(in crate::embedded) fn get(&mut self, key: &[u8]) -> Result<Option<Slice>> {
        let mut found = self.get_from_memtable(key);
        for (blocks, misses) in &mut self.runs {
            if found.is_some() {
                break;
            }
            if !misses.rule_out(key) {
                found = get_from_run(blocks, misses, key)?;
            }
        }
        Ok(found.filter(|entry| !entry.key.is_tombstone()).map(|entry| entry.value))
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

fn get_from_run(
    blocks: &mut Blocks,
    misses: &mut Misses,
    key: &[u8],
) -> Result<Option<InternalValue>> {
    // After a hit another is likely, and the filter would only add its own cache misses.
    let found = if misses.in_a_row == 0 {
        blocks.block_from(key)?.and_then(|block| block.point_read(key, SeqNo::MAX))
    } else {
        match blocks.table_from(key) {
            Some(table) if **table.metadata.key_range.min() <= *key => {
                table.get(key, SeqNo::MAX, Bloom::get_hash(key))?
            }
            _ => None,
        }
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
