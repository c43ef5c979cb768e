//! Merges neighbouring runs into the oldest of them.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use crate::embedded::engine::Engine;
use crate::embedded::layout::{Layer, Reading};
use crate::embedded::read::Merge;
use crate::embedded::run::{Part, Run, RunWriter};
use crate::embedded::table::{Caching, Compression};
use crate::{Direction, Key, KeyRange, Version};

/// A step that mostly drops entries ends after reading this many tables' worth.
const MOST_TABLES_READ: u64 = 4;

pub(super) struct RunMerge {
    /// Their ids.
    runs: Vec<u64>,
    /// The keys that are still to be merged.
    rest: KeyRange,
    /// Parts that need not be written again, in key order.
    movable: VecDeque<KeyRange>,
}

impl RunMerge {
    /// `inputs` are some of the `settled` runs.
    pub(super) fn plan(engine: &Engine, inputs: &[Layer], settled: &[Layer]) -> Self {
        let reaches_bottom = inputs.last().zip(settled.last()).is_some_and(|(a, b)| a.is(b));
        let mut movable = Vec::new();
        for run in runs(inputs) {
            let is_alone = |range: &KeyRange| {
                runs(inputs).filter(|other| other.id != run.id).all(|other| {
                    matches!(other.chunk(range, Direction::Forward, Caching::Bypass), Ok(None))
                })
            };
            let sound = run.parts.iter().filter(|part| is_sound(part, engine, reaches_bottom));
            movable.extend(sound.map(|part| part.range.clone()).filter(is_alone));
        }
        movable.sort_by(|a, b| a.start.cmp(&b.start));
        // A part that has been narrowed need not end with a key, so it can reach into another.
        movable.dedup_by(|later, earlier| later.overlaps(earlier));
        let runs = runs(inputs).map(|run| run.id).collect();
        Self { runs, rest: KeyRange::all(), movable: movable.into() }
    }

    pub(super) fn has(&self, layer: &Layer) -> bool {
        layer.as_run().is_some_and(|run| self.runs.contains(&run.id))
    }

    pub(super) fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    pub(super) fn debt_bytes(&self, settled: &[Layer]) -> u64 {
        let inputs = runs(settled).filter(|run| self.runs.contains(&run.id));
        inputs.flat_map(|run| run.within(self.rest.clone())).map(|part| part.bytes()).sum()
    }

    pub(super) fn step(&mut self, engine: &Engine, settled: &[Layer]) -> io::Result<()> {
        let first = settled.iter().take_while(|layer| !self.has(layer)).count();
        let count = settled[first..].iter().take_while(|layer| self.has(layer)).count();
        let (inputs, older) = settled[first..].split_at(count);
        // Around a damaged table the runs stay as they are.
        let parts = runs(inputs).flat_map(|run| run.overlapping(&self.rest));
        let damaged = parts.filter(|it| it.table.is_damaged()).min_by_key(|it| &it.range.start);
        let limit = match damaged.map(|part| &part.range) {
            Some(range) if range.start <= self.rest.start => {
                self.advance_to(range.end.clone());
                return Ok(());
            }
            Some(range) => &range.start,
            None => &self.rest.end,
        };
        let compression = if older.is_empty() { Compression::Lz4 } else { Compression::None };
        let mut writer = engine.run_writer(compression);
        let end = self.write(&mut writer, inputs, older, limit, engine.options.memtable_bytes)?;
        let mut output = writer.finish()?;
        let done = KeyRange::new(self.rest.start.clone(), end);

        let mut committer = engine.committer.lock();
        let mut layout = (*committer.layout).clone();
        for run in runs(inputs).rev() {
            // A discarded range has changed it, so the step is made again.
            let Some(position) = layout.position(&Layer::Run(run.clone())) else { return Ok(()) };
            let run = run.replacing(&done, std::mem::take(&mut output));
            layout.layers[position] = Layer::Run(Arc::new(run));
        }
        committer.rearrange(layout)?;
        self.advance_to(done.end);
        Ok(())
    }

    fn advance_to(&mut self, start: Key) {
        self.movable.retain(|range| range.start >= start);
        self.rest.start = start;
    }

    /// Returns how far it got towards `limit`.
    fn write(
        &self,
        writer: &mut RunWriter,
        inputs: &[Layer],
        older: &[Layer],
        limit: &Key,
        table_bytes: u64,
    ) -> io::Result<Key> {
        let mut start = self.rest.start.clone();
        let mut budget = MOST_TABLES_READ * table_bytes;
        for moved in self.movable.iter().take_while(|it| it.end <= *limit).map(Some).chain([None]) {
            let end = moved.map_or(limit, |range| &range.start);
            let range = KeyRange::new(start, end.clone());
            if let Some(stop) =
                merge_into(writer, inputs, older, range, Version::MAX, Some(&mut budget))?
            {
                return Ok(stop);
            }
            let Some(moved) = moved else { break };
            // Another run's part may span that range, but it has no keys there.
            for run in runs(inputs) {
                if run.chunk(moved, Direction::Forward, Caching::Bypass)?.is_some() {
                    writer.take_over(run.within(moved.clone()))?;
                }
            }
            start = moved.end.clone();
        }
        Ok(limit.clone())
    }
}

/// Writes the newest entry of each key that `inputs` have in `range`, but no deletion of a key that
/// the `older` runs lack.
///
/// With a `budget` of bytes to read, it stops at the end of that or of a table, and returns where.
pub(in crate::embedded) fn merge_into(
    writer: &mut RunWriter,
    inputs: &[Layer],
    older: &[Layer],
    range: KeyRange,
    version: Version,
    mut budget: Option<&mut u64>,
) -> io::Result<Option<Key>> {
    let reading = Reading { version, direction: Direction::Forward, caching: Caching::Bypass };
    let mut merge = Merge::new(inputs, range, reading)?;
    // Every step reads the first blocks. Counting them could end it after a single entry.
    merge.read_bytes = 0;
    while let Some((block, stretch)) = merge.next()? {
        let last = block.key(stretch.end - 1);
        for at in stretch {
            let key = block.key(at);
            let value = block.value(at);
            if (value.is_some() || may_hold(older, &key))
                && writer.push(&key, value)?
                && budget.is_some()
            {
                return Ok(Some(key.successor()));
            }
        }
        if let Some(budget) = &mut budget {
            **budget = budget.saturating_sub(std::mem::take(&mut merge.read_bytes));
            if **budget == 0 {
                return Ok(Some(last.successor()));
            }
        }
    }
    Ok(None)
}

/// Whether one of the runs among `layers` may have a write of `key`.
pub(super) fn may_hold(layers: &[Layer], key: &[u8]) -> bool {
    runs(layers).rev().any(|run| run.may_hold(key))
}

/// Whether writing the part again would gain nothing, unless others have keys among its own.
fn is_sound(part: &Part, engine: &Engine, reaches_bottom: bool) -> bool {
    let table = &part.table;
    table.index.entry_bytes >= engine.options.memtable_bytes / 4
        && part.bytes() >= table.file.bytes() / 20 * 19
        && (table.index.deletion_bytes == 0 || !reaches_bottom)
}

fn runs(layers: &[Layer]) -> impl DoubleEndedIterator<Item = &Arc<Run>> {
    layers.iter().filter_map(Layer::as_run)
}
