//! Looks up keys. In each layer, what one key has shown spares the next some of the work.

use std::io;

use reckon_meter::ServerArc;
use smallvec::SmallVec;

use super::EmbeddedSnapshot;
use crate::embedded::layout::{Layer, Reading};
use crate::embedded::run::{Part, Run};
use crate::embedded::table::{Block, Caching, KeyHash};
use crate::{Direction, Entries, KeyRange, Version};

/// After this many misses in a row, a layer is asked for its next key, and all keys before that
/// one skip it. Asking at every miss would read blocks that a filter would have spared.
const MISSES_BEFORE_SKIPPING: u32 = 8;

pub(super) fn get_many(
    snapshot: &EmbeddedSnapshot,
    keys: &[&[u8]],
    max_bytes: usize,
    out: &mut Entries,
) -> io::Result<usize> {
    let layers = &snapshot.layout.layers;
    let mut finders: SmallVec<[Finder; 8]> = layers.iter().map(Finder::new).collect();
    // Most keys lie in the oldest layer.
    finders.last_mut().into_iter().for_each(|oldest| oldest.misses = 0);
    let bytes_before = out.bytes();
    for (index, key) in keys.iter().enumerate() {
        let entries_before = out.len();
        for finder in &mut finders {
            if finder.find(key, snapshot.version, out)? {
                break;
            }
        }
        if out.len() > entries_before && out.bytes() - bytes_before >= max_bytes {
            return Ok(index + 1);
        }
    }
    Ok(keys.len())
}

struct Finder<'a> {
    layer: &'a Layer,
    /// Since the last hit.
    misses: u32,
    /// The layer has no key in here.
    empty: Option<Box<KeyRange>>,
    last_block: Option<(&'a Part, ServerArc<Block>)>,
}

impl<'a> Finder<'a> {
    fn new(layer: &'a Layer) -> Self {
        Self { layer, misses: 1, empty: None, last_block: None }
    }

    /// Adds the key's entry to `out`, unless it is a deletion. Returns whether the layer has either.
    fn find(&mut self, key: &[u8], version: Version, out: &mut Entries) -> io::Result<bool> {
        if self.empty.as_ref().is_some_and(|empty| empty.contains(key)) {
            return Ok(false);
        }
        let add = |value: Option<&[u8]>| value.into_iter().for_each(|value| out.push(key, value));
        let is_found = match self.layer {
            Layer::Memtable(memtable) => memtable.get(key, version, add)?,
            Layer::Run(run) => self.find_in_run(run, key)?.map(add).is_some(),
        };
        self.misses = if is_found { 0 } else { self.misses + 1 };
        // Asking gets rarer for as long as it does not end the misses.
        if self.misses >= MISSES_BEFORE_SKIPPING && self.misses.is_power_of_two() {
            let mut rest = KeyRange::new(key, KeyRange::all().end);
            let reading =
                Reading { version, direction: Direction::Forward, caching: Caching::Keep };
            if let Some(next) = self.layer.chunk(&rest, reading, 1)? {
                rest.end = next.block.key(next.entries.start);
            }
            self.empty = Some(Box::new(rest));
        }
        Ok(is_found)
    }

    fn find_in_run(&mut self, run: &'a Run, key: &[u8]) -> io::Result<Option<Option<&[u8]>>> {
        let nearby = self.last_block.as_ref().and_then(|(part, block)| match block.search(key) {
            Err(at) if at == 0 || at == block.len() => None,
            found => part.range.contains(key).then_some(found),
        });
        let found = match nearby {
            Some(found) => found,
            None => {
                let Some(part) = run.part_holding(key) else { return Ok(None) };
                let Some(block) = self.block_for(part, key)? else { return Ok(None) };
                self.last_block.insert((part, block)).1.search(key)
            }
        };
        Ok(self.last_block.as_ref().zip(found.ok()).map(|((_, block), at)| block.value(at)))
    }

    fn block_for(&self, part: &Part, key: &[u8]) -> io::Result<Option<ServerArc<Block>>> {
        let table = &part.table;
        // After a hit another is likely, and the filter would only add its own cache misses.
        if self.misses == 0
            && let Some(block) = table.cached_block(table.index.block_from(key))
        {
            return Ok(Some(block));
        }
        if !table.may_hold(KeyHash::of(key)) {
            return Ok(None);
        }
        table.block(table.index.block_from(key), Caching::Keep).map(Some)
    }
}
