//! Reads the entries of one page, from cached blocks where it can and from the store where not.

use std::ops::Range;

use reckon_catalog::keys::PREFIX_BYTES;
use reckon_error::Result;
use reckon_meter::ServerArc;
use reckon_stats::Handles;
use reckon_store::{Direction, Entries, Key, KeyRange, ReadLimit, Scanned, Snapshot, Version};

use crate::blocks::{BLOCK_LIMIT, CachedBlock, ColumnCache};
use crate::regions::Region;
use crate::{PushedPlan, ScanSource};

/// A read of this much becomes a block. Smaller ones earn credit towards one instead.
const WORTH_A_BLOCK: ReadLimit = ReadLimit { keys: 256, bytes: 64 << 10 };
/// Reading this many keys from the store costs about as much as patching their block.
const WORTH_A_PATCH: usize = 64;
/// A small read that misses earns the scan of this many keys, which costs about half as much. So
/// filling the cache pays soon where reads come back, and costs little where they do not.
const KEYS_PER_MISS: usize = 4;
/// In a cluster, a miss fetches a whole block of the store.
const KEYS_PER_REMOTE_MISS: usize = 128;
/// Commits wait for no more look-ups in the cache than this.
const POINTS_PER_LOCK: usize = 256;

/// Some rows of the page: of a block, or of the entries that were read from the store.
pub(crate) struct Piece {
    pub(crate) block: Option<ServerArc<CachedBlock>>,
    pub(crate) rows: Range<usize>,
}

pub(crate) struct PageReader<'a> {
    plan: &'a PushedPlan,
    snapshot: &'a dyn Snapshot,
    /// Unless the scan runs backward, or its transaction has written to the same index.
    cache: Option<(&'a ColumnCache, &'a ScanSource)>,
    /// At which it reads the cache.
    version: Version,
    limit: ReadLimit,
    pub(crate) stored: Entries,
    pub(crate) pieces: Vec<Piece>,
    /// The entries so far, and their stored size.
    pub(crate) read: ReadLimit,
}

enum Point {
    Cached(ServerArc<CachedBlock>, usize),
    Absent,
    Missed,
}

impl<'a> PageReader<'a> {
    pub(crate) fn new(
        plan: &'a PushedPlan,
        snapshot: &'a dyn Snapshot,
        cache: &'a ColumnCache,
        limit: ReadLimit,
    ) -> Self {
        let range = plan.source.range();
        let is_cached = plan.uses_column_cache
            && plan.direction == Direction::Forward
            && snapshot.is_committed(&range);
        let version = is_cached.then(|| cache.version_for(snapshot, &range.start)).flatten();
        Self {
            plan,
            snapshot,
            cache: version.map(|_| (cache, &*plan.source)),
            version: version.unwrap_or(0),
            limit,
            stored: Entries::new(),
            pieces: Vec::new(),
            read: ReadLimit { keys: 0, bytes: 0 },
        }
    }

    /// Looks up keys in order until the page is full. Says of each that it got to whether the cache
    /// had no block for it.
    pub(crate) fn points(&mut self, keys: &[&[u8]]) -> Result<Vec<bool>> {
        let points = self.find_cached(keys);
        let is_missed = |point: &Point| matches!(point, Point::Missed);
        let missed = keys.iter().zip(&points).filter(|(_, point)| is_missed(point));
        let missed: Vec<&[u8]> = missed.map(|(key, _)| *key).collect();
        let mut next_stored = self.stored.len();
        let mut looked_up = match missed.len() {
            0 => 0,
            _ => self.snapshot.get_many(&missed, self.limit.bytes, &mut self.stored)?,
        };
        let mut misses = Vec::with_capacity(keys.len());
        for (key, point) in keys.iter().zip(points) {
            if self.read.bytes >= self.limit.bytes || is_missed(&point) && looked_up == 0 {
                break;
            }
            misses.push(is_missed(&point));
            match point {
                Point::Cached(block, row) => self.add_cached(block, row..row + 1)?,
                Point::Absent => {}
                Point::Missed => {
                    looked_up -= 1;
                    if next_stored < self.stored.len() && self.stored.get(next_stored).0 == *key {
                        self.add_stored(next_stored..next_stored + 1);
                        next_stored += 1;
                    }
                }
            }
        }
        Ok(misses)
    }

    fn find_cached(&self, keys: &[&[u8]]) -> Vec<Point> {
        let mut points = Vec::with_capacity(keys.len());
        let Some((cache, source)) = self.cache else {
            points.resize_with(keys.len(), || Point::Missed);
            return points;
        };
        for keys in keys.chunks(POINTS_PER_LOCK) {
            let blocks = cache.blocks();
            let mut last = None::<&ServerArc<CachedBlock>>;
            points.extend(keys.iter().map(|key| {
                last =
                    last.filter(|block| block.range.contains(key)).or_else(|| blocks.holding(key));
                let Some(block) =
                    last.filter(|it| it.serves(source, self.version) && it.can_give(source, key))
                else {
                    return Point::Missed;
                };
                block.row_of(key).map_or(Point::Absent, |row| Point::Cached(block.clone(), row))
            }));
        }
        // In a loop this tight, the processor waits for many rows' memory at once.
        std::hint::black_box(points.iter().fold(0, |bytes, point| match point {
            Point::Cached(block, row) => bytes + block.stored_bytes(&(*row..row + 1)),
            _ => bytes,
        }));
        points
    }

    /// Reads until the page is full, and leaves in `range` what is still to be read. Returns the
    /// credit that it earned.
    pub(crate) fn range(&mut self, range: &mut KeyRange) -> Result<usize> {
        let mut credit = 0;
        let mut follows_block = false;
        while !range.is_empty() && self.room().keys > 0 && self.room().bytes > 0 {
            let Some((cache, source)) = self.cache else {
                self.scan(range, self.room())?;
                continue;
            };
            let blocks = cache.blocks();
            let found = blocks.holding(&range.start).cloned();
            let next_start = blocks.start_after(&range.start).cloned();
            drop(blocks);
            let found = match found.filter(|it| it.serves(source, self.version)) {
                Some(block) if block.can_give_all(source, range) => Some(block),
                Some(block)
                    if block.rows_in(range).len().min(self.room().keys) >= WORTH_A_PATCH =>
                {
                    cache.patch(block, source, self.snapshot, self.version)?
                }
                _ => None,
            };
            if let Some(block) = found {
                self.take_from(block, range)?;
                follows_block = true;
                continue;
            }
            let end = next_start.filter(|next| *next < range.end).unwrap_or(range.end.clone());
            let mut gap = KeyRange { start: range.start.clone(), end };
            let Some(valid_from) = cache.admits(&gap.start, self.version) else {
                self.scan(&mut gap, self.room())?;
                range.start = gap.start;
                continue;
            };
            let room = self.room();
            let limit = ReadLimit {
                keys: room.keys.min(BLOCK_LIMIT.keys),
                bytes: self.limit.bytes.min(BLOCK_LIMIT.bytes),
            };
            let (entries, covered) = self.scan_apart(gap, limit)?;
            let is_large =
                entries.len() >= WORTH_A_BLOCK.keys || entries.bytes() >= WORTH_A_BLOCK.bytes;
            follows_block |= is_large;
            if follows_block {
                let block = CachedBlock::new(cache, source, &covered, valid_from, &entries)?;
                cache.insert(&block);
                self.add_cached(block, 0..entries.len())?;
            } else {
                let first = self.stored.len();
                self.stored.extend_from(&entries, 0..entries.len());
                self.add_stored(first..self.stored.len());
                credit += self.keys_per_miss() + entries.len() / KEYS_PER_MISS;
            }
            range.start = covered.end;
        }
        Ok(credit)
    }

    /// Caches the first stretch of the region that has no whole block yet. Returns the keys that it read.
    pub(crate) fn fill(&self, region: &Region) -> Result<usize> {
        let Some((cache, source)) = self.cache else {
            return Ok(0);
        };
        let mut gap = region.range.intersect(&source.range());
        let Some(valid_from) = cache.admits(&gap.start, self.version) else { return Ok(0) };
        let blocks = cache.blocks();
        let usable = |key: &Key| blocks.holding(key).filter(|it| it.serves(source, self.version));
        while let Some(block) =
            usable(&gap.start).filter(|it| it.is_unwritten() && it.has_columns(source))
        {
            gap.start = block.range.end.clone();
        }
        let lacking = usable(&gap.start).cloned();
        gap.end =
            blocks.start_after(&gap.start).map_or(&gap.end, |next| next.min(&gap.end)).clone();
        drop(blocks);
        if gap.is_empty() {
            return Ok(0);
        }
        if let Some(block) = lacking {
            if block.is_unwritten() {
                CachedBlock::add_columns(&block, source, self.snapshot)?;
                cache.stay_within_capacity();
                return Ok(block.rows_in(&block.range).len());
            } else if cache.patch(block, source, self.snapshot, self.version)?.is_some() {
                return Ok(0);
            }
        }
        let (entries, covered) = self.scan_apart(gap, BLOCK_LIMIT)?;
        cache.insert(&CachedBlock::new(cache, source, &covered, valid_from, &entries)?);
        Ok(entries.len())
    }

    /// The credit that a small read earns when it misses.
    pub(crate) fn keys_per_miss(&self) -> usize {
        if self.snapshot.address().is_some() { KEYS_PER_REMOTE_MISS } else { KEYS_PER_MISS }
    }

    fn room(&self) -> ReadLimit {
        ReadLimit {
            keys: self.limit.keys.saturating_sub(self.read.keys),
            bytes: self.limit.bytes.saturating_sub(self.read.bytes),
        }
    }

    /// Adds entries from the store, and leaves in `range` what is still to be read.
    fn scan(&mut self, range: &mut KeyRange, limit: ReadLimit) -> Result<()> {
        let first = self.stored.len();
        let direction = self.plan.direction;
        match (self.snapshot.scan(range, direction, limit, &mut self.stored)?, self.stored.last()) {
            (Scanned::Paused, Some((last, _))) => range.resume_after(last, direction),
            _ => range.start = range.end.clone(),
        }
        self.add_stored(first..self.stored.len());
        Ok(())
    }

    /// The first entries of `range`, and the part of it that they are all of.
    fn scan_apart(&self, mut range: KeyRange, limit: ReadLimit) -> Result<(Entries, KeyRange)> {
        let mut entries = Entries::new();
        let scanned = self.snapshot.scan(&range, Direction::Forward, limit, &mut entries)?;
        if let (Scanned::Paused, Some((last, _))) = (scanned, entries.last()) {
            range.end = Key::from(last).successor();
        }
        Ok((entries, range))
    }

    fn take_from(&mut self, block: ServerArc<CachedBlock>, range: &mut KeyRange) -> Result<()> {
        let mut rows = block.rows_in(range);
        if rows.len() > self.room().keys {
            rows.end = rows.start + self.room().keys;
            range.start = block.key(rows.end);
        } else {
            range.start = block.range.end.clone();
        }
        self.add_cached(block, rows)
    }

    #[inline]
    fn add_cached(&mut self, block: ServerArc<CachedBlock>, rows: Range<usize>) -> Result<()> {
        let Some((cache, source)) = self.cache.filter(|_| !rows.is_empty()) else { return Ok(()) };
        if !block.has_columns(source) {
            CachedBlock::add_columns(&block, source, self.snapshot)?;
            cache.stay_within_capacity();
        }
        self.read.keys += rows.len();
        self.read.bytes += block.stored_bytes(&rows);
        self.pieces.push(Piece { block: Some(block), rows });
        Ok(())
    }

    fn add_stored(&mut self, rows: Range<usize>) {
        self.read.keys += rows.len();
        self.read.bytes += self.stored.bytes_of(&rows);
        match self.pieces.last_mut() {
            Some(Piece { block: None, rows: before }) => before.end = rows.end,
            _ if rows.is_empty() => {}
            _ => self.pieces.push(Piece { block: None, rows }),
        }
    }
}

impl Handles for PageReader<'_> {
    fn visit(&self, mut visit: impl FnMut(&[u8])) {
        for Piece { block, rows } in &self.pieces {
            match block {
                Some(block) => block.visit_suffixes(rows.clone(), &mut visit),
                None => rows.clone().for_each(|row| visit(&self.stored.get(row).0[PREFIX_BYTES..])),
            }
        }
    }
}
