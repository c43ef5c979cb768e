//! The commits of one journal, in key order and with their versions.

mod gaps;
mod versions;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::RwLock;
use reckon_meter::MemoryScope;

use self::gaps::Gaps;
use super::files::StoredFile;
use super::layout::Reading;
use super::run::{Run, RunWriter};
use super::table::{BlockBuilder, Caching, Chunk, Compression};
use crate::{Direction, Key, KeyRange, Version, Write};

/// A key's share of the tree, whose nodes are a little over half full.
const TREE_BYTES_PER_KEY: usize = 104;
/// Readers get a turn after this many writes.
const WRITES_PER_TURN: usize = 256;

pub(super) struct Memtable {
    pub(super) journal: Arc<StoredFile>,
    state: RwLock<State>,
    bytes: AtomicU64,
}

#[derive(Default)]
struct State {
    /// With their [`versions`].
    keys: BTreeMap<Key, Vec<u8>>,
    /// Takes the place of `keys` once only old snapshots read them.
    archive: Option<Arc<Run>>,
    /// They hold for every snapshot that has this memtable on top.
    gaps: Gaps,
    latest: Version,
}

impl Memtable {
    pub(super) fn new(journal: Arc<StoredFile>) -> Arc<Self> {
        Arc::new(Self { journal, state: RwLock::default(), bytes: 0.into() })
    }

    /// The memory that it takes.
    pub(super) fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    /// The version of its last commit, or 0.
    pub(super) fn latest(&self) -> Version {
        self.state.read().latest
    }

    pub(super) fn apply<'a>(&self, version: Version, writes: impl Iterator<Item = Write<'a>>) {
        let mut writes = writes.peekable();
        while writes.peek().is_some() {
            let mut state = self.state.write();
            let mut added = 0;
            state.latest = version;
            for (key, value) in writes.by_ref().take(WRITES_PER_TURN) {
                if value.is_some() {
                    state.gaps.cut(key);
                }
                let key = Key::from(key);
                let key_bytes = TREE_BYTES_PER_KEY + key.heap_bytes();
                let written = state.keys.entry(key).or_default();
                let before = written.capacity();
                versions::push(written, version, value);
                added += written.capacity() - before + if before == 0 { key_bytes } else { 0 };
            }
            self.bytes.fetch_add(added as u64, Relaxed);
            self.journal.files.memtable_bytes.fetch_add(added as u64, Relaxed);
        }
    }

    /// Shows `visit` the write of `key` that a snapshot of `version` sees. Returns whether there is one.
    #[inline]
    pub(super) fn get(
        &self,
        key: &[u8],
        version: Version,
        visit: impl FnOnce(Option<&[u8]>),
    ) -> io::Result<bool> {
        let seen = |written: Option<&[u8]>| {
            written.and_then(|it| versions::seen_at(it, version)).map(visit).is_some()
        };
        let state = self.state.read();
        let Some(archive) = &state.archive else {
            return Ok(seen(state.keys.get(key).map(Vec::as_slice)));
        };
        let chunk = archive.chunk(&KeyRange::point(key), Direction::Forward, Caching::Keep)?;
        Ok(seen(chunk.as_ref().and_then(|chunk| chunk.block.value(chunk.entries.start))))
    }

    /// A copy of its first writes in `range`, which must not be empty.
    pub(super) fn chunk(
        &self,
        range: &KeyRange,
        Reading { version, direction, caching }: Reading,
        enough: usize,
    ) -> io::Result<Option<Chunk>> {
        let mut copy = BlockBuilder::default();
        let mut add = |key: &[u8], written: &[u8]| {
            versions::seen_at(written, version)
                .is_none_or(|value| copy.push(key, value) && copy.len() < enough)
        };
        let state = self.state.read();
        if let Some(archive) = &state.archive {
            let mut rest = range.clone();
            'chunks: while let Some(mut chunk) = archive.chunk(&rest, direction, caching)? {
                while let Some(at) = direction.next(&mut chunk.entries) {
                    let key = chunk.block.key(at);
                    if !add(&key, chunk.block.value(at).unwrap_or_default()) {
                        break 'chunks;
                    }
                    rest.resume_after(&key, direction);
                }
            }
        } else {
            let mut keys = state.keys.range::<Key, _>(&range.start..&range.end);
            while direction.next(&mut keys).is_some_and(|(key, written)| add(key, written)) {}
        }
        drop(state);
        Ok(copy.into_chunk(direction))
    }

    /// Where a scan at `version` that has reached the deleted `key` can go on, if that is known.
    pub(super) fn end_of_gap(
        &self,
        key: &[u8],
        version: Version,
        direction: Direction,
    ) -> Option<Key> {
        self.state.read().gaps.far_side(key, version, direction)
    }

    /// Remembers that a scan at `version` found no key in `range`.
    pub(super) fn note_gap(&self, range: &KeyRange, version: Version) {
        let _server = MemoryScope::server();
        let State { keys, archive: None, gaps, latest } = &mut *self.state.write() else { return };
        for unknown in gaps.unknown_in(range) {
            gaps.add(&unknown, version);
            for (key, written) in keys.range(unknown.start..unknown.end) {
                let mut since = versions::newest_first(written).take_while(|(it, _)| *it > version);
                if since.any(|(_, value)| value.is_some()) {
                    gaps.cut(key);
                }
            }
        }
        gaps.join(range, *latest);
    }

    /// For a new memtable, which lies over `run`, and that over `older`.
    pub(super) fn inherit_gaps(&self, older: &Self, run: &Run) {
        let mut gaps = older.state.read().gaps.clone();
        gaps.retain(|gap| matches!(run.chunk(gap, Direction::Forward, Caching::Bypass), Ok(None)));
        self.state.write().gaps = gaps;
    }

    /// Moves what the ascending `snapshots` read of it to a file, and frees its memory. It must have
    /// been flushed, and have no other readers.
    pub(super) fn archive(&self, snapshots: &[Version]) -> io::Result<()> {
        if self.bytes() == 0 {
            return Ok(());
        }
        let mut writer = RunWriter::new(&self.journal.files, u64::MAX, Compression::None);
        for (key, written) in &self.state.read().keys {
            let seen = versions::seen_by(written, snapshots);
            if !seen.is_empty() {
                writer.push(key, Some(&seen))?;
            }
        }
        let archive = Arc::new(Run::new(writer.finish()?));
        archive.parts.iter().for_each(|part| part.table.file.mark_replaced());
        let archived = State { archive: Some(archive), ..State::default() };
        let in_memory = std::mem::replace(&mut *self.state.write(), archived);
        drop(in_memory);
        self.forget_bytes();
        Ok(())
    }

    fn forget_bytes(&self) {
        self.journal.files.memtable_bytes.fetch_sub(self.bytes.swap(0, Relaxed), Relaxed);
    }
}

impl Drop for Memtable {
    fn drop(&mut self) {
        // Freeing takes a while, and the memory counts as the memtables' until then.
        self.state.get_mut().keys.clear();
        self.forget_bytes();
    }
}
