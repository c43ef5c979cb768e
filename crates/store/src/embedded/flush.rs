//! The thread that writes full memtables as runs, and frees what has been replaced.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use reckon_meter::NextRound;

use super::compaction::merge_into;
use super::engine::Engine;
use super::layout::Layer;
use super::table::Compression;
use crate::{KeyRange, Version};

const IDLE_PAUSE: Duration = Duration::from_secs(1);

pub(super) fn start(engine: &Arc<Engine>) -> io::Result<()> {
    let round = |engine: &Arc<Engine>| {
        let has_more = engine.status.flush.watch(|| {
            // In this order, a short transaction has until the next round to end.
            let freed = archive_flushed(engine);
            flush_oldest(engine).and_then(|has_more| freed.map(|()| has_more))
        });
        if has_more == Some(true) { NextRound::Now } else { NextRound::After(IDLE_PAUSE) }
    };
    engine.flush_worker.start_on(engine, NextRound::Now, round)
}

/// The first of `layers`, which is a memtable, as a run to lay over the others.
pub(super) fn write_run(engine: &Engine, layers: &[Layer], version: Version) -> io::Result<Layer> {
    let (memtable, older) = layers.split_at(1);
    let mut writer = engine.run_writer(Compression::None);
    merge_into(&mut writer, memtable, older, KeyRange::all(), version, None)?;
    writer.finish().map(Layer::of_parts)
}

/// Returns whether another memtable waits.
fn flush_oldest(engine: &Engine) -> io::Result<bool> {
    let committer = engine.committer.lock();
    let Some(oldest) = committer.layout.oldest_memtable().filter(|at| *at > 0) else {
        return Ok(false);
    };
    let layers = committer.layout.layers[oldest..].to_vec();
    let version = committer.version;
    drop(committer);
    let run = write_run(engine, &layers, version)?;

    let mut committer = engine.committer.lock();
    let mut layout = (*committer.layout).clone();
    // A recovery may have flushed it meanwhile.
    if let Some(position) = layout.position(&layers[0]) {
        layout.layers[position] = run;
        committer.rearrange(layout)?;
        engine.compaction_worker.wake();
    }
    Ok(committer.layout.memtables().count() > 1)
}

/// An old snapshot may keep files, but no memtable: memory would grow with the number of snapshots.
fn archive_flushed(engine: &Engine) -> io::Result<()> {
    engine.free_unread_layouts();
    let committer = engine.committer.lock();
    let old_layouts = committer.old_layouts.clone();
    let snapshots: Vec<_> = committer.old_snapshots.iter().map(|it| it.version).collect();
    let current = committer.layout.clone();
    drop(committer);

    let memtables = old_layouts.iter().flat_map(|layout| layout.memtables());
    let mut flushed = memtables.filter(|old| !current.memtables().any(|it| Arc::ptr_eq(it, old)));
    flushed.try_for_each(|memtable| {
        memtable.journal.delete_unless_listed();
        memtable.archive(&snapshots)
    })
}
