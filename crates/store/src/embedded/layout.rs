//! Which memtables and runs make up the store at one moment.

use std::io;
use std::sync::Arc;

use super::files::StoredFile;
use super::memtable::Memtable;
use super::run::{Part, Run};
use super::table::{Caching, Chunk};
use crate::{Direction, KeyRange, Version};

/// Newest first, so the first layer that has a key decides. Commits go into the top one.
///
/// A run has one write for each key, and no versions. An old snapshot keeps its own layout instead.
#[derive(Clone)]
pub(super) struct Layout {
    pub(super) layers: Vec<Layer>,
}

#[derive(Clone)]
pub(super) enum Layer {
    Memtable(Arc<Memtable>),
    Run(Arc<Run>),
}

/// How layers are read.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    /// A memtable also has later commits.
    pub(super) version: Version,
    pub(super) direction: Direction,
    pub(super) caching: Caching,
}

impl Layer {
    pub(super) fn of_parts(parts: Vec<Part>) -> Self {
        Self::Run(Arc::new(Run::new(parts)))
    }

    pub(super) fn as_memtable(&self) -> Option<&Arc<Memtable>> {
        match self {
            Self::Memtable(memtable) => Some(memtable),
            Self::Run(_) => None,
        }
    }

    pub(super) fn as_run(&self) -> Option<&Arc<Run>> {
        match self {
            Self::Memtable(_) => None,
            Self::Run(run) => Some(run),
        }
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Memtable(a), Self::Memtable(b)) => Arc::ptr_eq(a, b),
            (Self::Run(a), Self::Run(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }

    /// Its first writes in `range`, if it has any. A memtable has to copy them, and stops at `enough`.
    pub(super) fn chunk(
        &self,
        range: &KeyRange,
        reading: Reading,
        enough: usize,
    ) -> io::Result<Option<Chunk>> {
        match self {
            _ if range.is_empty() => Ok(None),
            Self::Memtable(memtable) => memtable.chunk(range, reading, enough),
            Self::Run(run) => run.chunk(range, reading.direction, reading.caching),
        }
    }
}

impl Layout {
    /// The memtable that takes the commits.
    pub(super) fn active(&self) -> Option<&Arc<Memtable>> {
        self.layers.first()?.as_memtable()
    }

    pub(super) fn memtables(&self) -> impl Iterator<Item = &Arc<Memtable>> {
        self.layers.iter().filter_map(Layer::as_memtable)
    }

    pub(super) fn runs(&self) -> impl Iterator<Item = &Arc<Run>> {
        self.layers.iter().filter_map(Layer::as_run)
    }

    pub(super) fn oldest_memtable(&self) -> Option<usize> {
        self.layers.iter().rposition(|layer| layer.as_memtable().is_some())
    }

    /// The runs that lie below all memtables.
    pub(super) fn settled(&self) -> &[Layer] {
        &self.layers[self.oldest_memtable().map_or(0, |at| at + 1)..]
    }

    pub(super) fn position(&self, layer: &Layer) -> Option<usize> {
        self.layers.iter().position(|it| it.is(layer))
    }

    /// A table that has several parts comes once for each.
    pub(super) fn files(&self) -> impl Iterator<Item = &StoredFile> {
        let tables = self.runs().flat_map(|run| &run.parts).map(|part| &part.table.file);
        self.memtables().map(|memtable| &*memtable.journal).chain(tables)
    }

    /// Without the keys of `range` in its runs, or `None` if they have none.
    ///
    /// A run above a memtable that has such keys keeps its own, because they may be the deletions.
    pub(super) fn without(&self, range: &KeyRange) -> io::Result<Option<Self>> {
        if range.is_empty() {
            return Ok(None);
        }
        let reading = Reading {
            version: Version::MAX,
            direction: Direction::Forward,
            caching: Caching::Bypass,
        };
        let mut next = self.clone();
        let mut has_changed = false;
        for layer in next.layers.iter_mut().rev() {
            match layer {
                Layer::Memtable(memtable) if memtable.chunk(range, reading, 1)?.is_some() => break,
                Layer::Run(run) if !run.overlapping(range).is_empty() => {
                    *run = Arc::new(run.replacing(range, Vec::new()));
                    has_changed = true;
                }
                _ => {}
            }
        }
        Ok(has_changed.then_some(next))
    }
}
