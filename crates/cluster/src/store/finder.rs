//! Finds the blocks that hold keys, at a snapshot's time or inside a commit's transaction.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};
use std::sync::Arc;

use mongodb::ClientSession;
use mongodb::bson::{Document, RawDocumentBuf, Timestamp, doc};
use reckon_error::corrupt;
use reckon_store::{Direction, Key, Version};

use super::block::{END, StoredBlock, StoredValue, fence, id_of, piece_id};
use super::block_store::{BLOCKS, BlockStore, PIECES};
use crate::engine::{Attempt, Failure, Waiter, documents, find, with};

/// How many fences are learnt at once, where the directory has none.
const SURVEYED_FENCES: usize = 1024;
/// After this many wrong guesses, each block is searched for alone.
const ROUNDS_OF_GUESSES: usize = 3;

pub(super) enum At<'a> {
    Snapshot { time: Timestamp, version: Version, waiter: Waiter<'a> },
    Transaction(&'a mut ClientSession),
}

pub(super) struct Finder<'a> {
    pub(super) blocks: &'a BlockStore,
    pub(super) at: At<'a>,
}

/// Gives the least wanted key at or after its argument.
pub(super) type Wanted<'a> = &'a dyn Fn(&[u8]) -> Option<Key>;

impl Finder<'_> {
    /// The first `most` of the blocks that hold the wanted keys from `start` on, in order.
    pub(super) fn locate(
        &mut self,
        wanted: Wanted,
        start: &[u8],
        most: usize,
    ) -> Attempt<Vec<Arc<StoredBlock>>> {
        let directory = &self.blocks.directory;
        let mut held = BTreeMap::<Key, Arc<StoredBlock>>::new();
        for round in 0.. {
            let mut found = Vec::new();
            let mut guessed = Vec::new();
            let mut next = wanted(start);
            while let Some(key) = next.take_if(|_| found.len() + guessed.len() < most) {
                let nearest = held.range::<[u8], _>((Unbounded, Included(&*key))).next_back();
                let known = nearest.map(|it| it.1.clone()).filter(|it| it.range.contains(&key));
                let known = known.or_else(|| self.recent(&key, Direction::Forward));
                let guess = || directory.holding(&key).filter(|_| round < ROUNDS_OF_GUESSES);
                if known.is_none()
                    && let Some(range) = guess()
                {
                    next = wanted(&range.end);
                    guessed.push(range.start);
                    continue;
                }
                let is_search = known.is_none();
                let block = known.map_or_else(|| self.search(&key), Ok)?;
                next = wanted(&block.range.end);
                if is_search && next.as_ref().is_some_and(|next| directory.holding(next).is_none())
                {
                    self.survey(&block.range.end)?;
                }
                held.insert(block.range.start.clone(), block.clone());
                found.push(block);
            }
            if guessed.is_empty() {
                return Ok(found);
            }
            held.extend(
                self.by_start(&guessed)?.into_iter().map(|it| (it.range.start.clone(), it)),
            );
            guessed.iter().filter(|it| !held.contains_key(*it)).for_each(|it| directory.forget(it));
        }
        unreachable!("the rounds do not end")
    }

    /// The block in which a scan from `key` begins, as the [cache](super::cache::BlockCache::get) has
    /// it. Up to `count` are fetched, none of them beyond `bound`.
    pub(super) fn read_ahead(
        &mut self,
        key: &[u8],
        direction: Direction,
        bound: &[u8],
        count: usize,
    ) -> Attempt<Arc<StoredBlock>> {
        let known = |key| self.blocks.directory.nearest(key);
        let (range, order) = match direction {
            Direction::Backward => {
                let first = known(bound).map(|it| it.start).unwrap_or_default();
                (doc! { "$gte": id_of(&first), "$lt": id_of(key) }, -1)
            }
            Direction::Forward => match known(key).filter(|it| *key <= *it.end) {
                Some(it) if *key < *it.end => {
                    (doc! { "$gte": id_of(&it.start), "$lt": id_of(bound) }, 1)
                }
                Some(_) => (doc! { "$gte": id_of(key), "$lt": id_of(bound) }, 1),
                None => return self.search(key),
            },
        };
        let fetched = self.fetch(in_order(range, order, count))?;
        match direction {
            Direction::Forward => fetched
                .into_iter()
                .find(|it| it.range.contains(key))
                .map_or_else(|| self.search(key), Ok),
            Direction::Backward => match fetched.into_iter().next() {
                Some(block) => Ok(block),
                None => {
                    self.fetch(in_order(doc! { "$lt": id_of(key) }, -1, 1))?.pop().ok_or_else(gap)
                }
            },
        }
    }

    /// Those that exist.
    pub(super) fn by_start(&mut self, starts: &[Key]) -> Attempt<Vec<Arc<StoredBlock>>> {
        let ids: Vec<_> = starts.iter().map(|start| id_of(start)).collect();
        self.fetch(find(BLOCKS, doc! { "_id": { "$in": ids } }, starts.len()))
    }

    pub(super) fn recent(&self, key: &[u8], direction: Direction) -> Option<Arc<StoredBlock>> {
        let At::Snapshot { version, .. } = self.at else { return None };
        self.blocks.cache.get(version, key, direction)
    }

    #[inline]
    pub(super) fn value<'v>(
        &mut self,
        key: &[u8],
        stored: StoredValue<'v>,
    ) -> Attempt<Cow<'v, [u8]>> {
        match stored {
            StoredValue::Inline(value) => Ok(value.into()),
            StoredValue::Pieces(count) => self.join_pieces(key, count).map(Cow::Owned),
        }
    }

    pub(super) fn run(&mut self, command: Document) -> Attempt<RawDocumentBuf> {
        match &mut self.at {
            At::Snapshot { time, waiter, .. } => {
                self.blocks.engine.read(at_time(command, *time), *waiter)
            }
            At::Transaction(session) => self.blocks.engine.run_in(session, command),
        }
    }

    fn join_pieces(&mut self, key: &[u8], count: u32) -> Attempt<Vec<u8>> {
        let mut value = Vec::new();
        for number in 0..count {
            let reply = self.run(find(PIECES, doc! { "_id": piece_id(key, number) }, 1))?;
            let piece =
                documents(&reply)?.pop().ok_or_else(|| corrupt("a piece of a long value"))?;
            value.extend_from_slice(piece.get_binary("data")?.bytes);
        }
        Ok(value)
    }

    /// Without a lower bound, the query would go to every shard that has lesser keys.
    fn search(&mut self, key: &[u8]) -> Attempt<Arc<StoredBlock>> {
        let near = self.blocks.directory.nearest(key).map(|it| it.start);
        for first in near.into_iter().chain([Key::default()]) {
            let range = doc! { "$gte": id_of(&first), "$lte": id_of(key) };
            if let Some(block) = self.fetch(in_order(range, -1, 1))?.pop() {
                return Some(block).filter(|block| block.range.contains(key)).ok_or_else(gap);
            }
        }
        Err(gap())
    }

    /// Teaches the directory the blocks from `start` on. It reads only the index.
    fn survey(&mut self, start: &[u8]) -> Attempt<()> {
        let query = in_order(doc! { "$gte": id_of(start), "$lt": id_of(END) }, 1, SURVEYED_FENCES);
        let reply = self.run(with(query, doc! { "projection": { "_id": 1 } }))?;
        let fences = documents(&reply)?.into_iter().map(|it| fence(it, "_id"));
        for pair in fences.collect::<Attempt<Vec<_>>>()?.windows(2) {
            self.blocks
                .directory
                .learn(&reckon_store::KeyRange::new(pair[0].clone(), pair[1].clone()));
        }
        Ok(())
    }

    fn fetch(&mut self, query: Document) -> Attempt<Vec<Arc<StoredBlock>>> {
        let reply = self.run(query)?;
        let read = |document| {
            let block = Arc::new(StoredBlock::read(document)?);
            self.blocks.directory.learn(&block.range);
            if let At::Snapshot { version, .. } = self.at {
                self.blocks.cache.insert(version, &block);
            }
            Ok(block)
        };
        documents(&reply)?.into_iter().map(read).collect()
    }
}

pub(super) fn at_time(query: Document, time: Timestamp) -> Document {
    with(query, doc! { "readConcern": { "level": "snapshot", "atClusterTime": time } })
}

fn in_order(range: Document, order: i32, count: usize) -> Document {
    with(find(BLOCKS, doc! { "_id": range }, count), doc! { "sort": { "_id": order } })
}

/// A transaction reads each shard at its own time, and may meet another commit halfway.
fn gap() -> Failure {
    Failure::transient("no block holds a key")
}
