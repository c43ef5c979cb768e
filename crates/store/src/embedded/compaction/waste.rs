//! Estimates how much of the disk holds nothing that a new snapshot can read.
//!
//! Counting deletions would not do: one of ten bytes can outdate a row of ten megabytes. So the
//! keys of the tables' indexes are sampled by size, and looked for in the filters of newer runs.

use std::io;

use hashbrown::HashMap;

use super::step::may_hold;
use crate::Version;
use crate::embedded::layout::{Layer, Layout};

/// That makes the estimate right to about 2% of the total.
const SAMPLES: u64 = 512;

pub(super) struct Waste {
    /// Of the tables.
    pub(super) total_bytes: u64,
    /// What a merge of all runs would free.
    pub(super) in_runs: u64,
    /// The journals, and what their commits have outdated.
    pub(super) until_flushed: u64,
}

impl Waste {
    pub(super) fn estimate(layout: &Layout) -> io::Result<Self> {
        let parts = || layout.runs().flat_map(|run| &run.parts);
        let files = parts().map(|part| (part.table.file.id, part.table.file.bytes()));
        let total_bytes: u64 = files.collect::<HashMap<_, _>>().values().sum();
        let mut waste = Self {
            total_bytes,
            in_runs: total_bytes.saturating_sub(parts().map(|part| part.bytes()).sum()),
            until_flushed: layout.memtables().map(|memtable| memtable.journal.bytes()).sum(),
        };
        let stride = total_bytes / SAMPLES + 1;
        let mut passed = fastrand::u64(..stride);
        for (position, layer) in layout.layers.iter().enumerate() {
            let newer = &layout.layers[..position];
            let parts = layer.as_run().into_iter().flat_map(|run| &run.parts);
            for part in parts.filter(|part| !part.table.is_damaged()) {
                let index = &part.table.index;
                let deletions = index.deletion_bytes as f64 / index.entry_bytes as f64;
                waste.in_runs += (deletions * part.bytes() as f64) as u64;
                for block in part.blocks() {
                    passed += index.ends[block] - index.start_of(block);
                    let weight = passed / stride * stride;
                    passed %= stride;
                    if weight > 0 {
                        waste.add_sample(newer, &index.last_keys[block], weight)?;
                    }
                }
            }
        }
        Ok(waste)
    }

    fn add_sample(&mut self, newer: &[Layer], key: &[u8], weight: u64) -> io::Result<()> {
        if may_hold(newer, key) {
            self.in_runs += weight;
            return Ok(());
        }
        for memtable in newer.iter().filter_map(Layer::as_memtable) {
            if memtable.get(key, Version::MAX, |_| ())? {
                self.until_flushed += weight;
                break;
            }
        }
        Ok(())
    }
}
