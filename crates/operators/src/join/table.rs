//! The storage of a hash join's build side.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};
use reckon_error::{Result, unsupported};
use reckon_expr::Context;
use reckon_types::Batch;

use super::JoinKey;
use super::spilled::Keys;
use crate::key_list::KeyList;
use crate::spill::{cell_bytes, rows_within};

const END_OF_CHAIN: u32 = u32::MAX;

/// Rows by key. Those with one key form a chain, in the order in which they came.
#[derive(Default)]
pub(super) struct JoinTable {
    /// The rows, until they are joined into `rows`.
    pushed: Vec<Batch>,
    rows: Batch,
    row_bytes: usize,
    /// Each distinct key once.
    keys: KeyList,
    chains: HashTable<Chain>,
    hasher: DefaultHashBuilder,
    next_in_chain: Vec<u32>,
}

struct Chain {
    /// See [`word`].
    word: u64,
    is_whole: bool,
    key: u32,
    first: u32,
    last: u32,
}

/// A key's hash. For a lone number it is the whole key, which spares a visit to the list.
#[inline]
fn word(key: &[u8], hasher: &DefaultHashBuilder) -> (u64, bool) {
    match as_number(key) {
        Some(number) => (number, true),
        None => (hasher.hash_one(key), false),
    }
}

#[inline]
fn as_number(key: &[u8]) -> Option<u64> {
    key.strip_prefix(&[1])?.try_into().ok().map(u64::from_ne_bytes)
}

impl Chain {
    #[inline]
    fn has(&self, key: &[u8], word: u64, keys: &KeyList) -> bool {
        self.word == word
            && (self.is_whole && as_number(key).is_some() || keys.get(self.key) == key)
    }
}

impl JoinTable {
    /// The batch's keys are the right sides of `keys`.
    pub(super) fn push(&mut self, batch: Batch, keys: &[JoinKey], cx: &Context) -> Result<()> {
        if self.next_in_chain.len() + batch.len() >= END_OF_CHAIN as usize {
            return Err(unsupported("2^32 rows on the build side of a join"));
        }
        JoinKey::for_each_row(keys, |key| &key.right, &batch, cx, |key| self.link(key))?;
        self.row_bytes += batch.heap_bytes();
        self.pushed.push(batch);
        Ok(())
    }

    /// Makes it ready to be read.
    pub(super) fn finish(&mut self, cx: &Context) -> Result<()> {
        cx.reserve(self.pushed.iter().skip(1).map(cell_bytes).sum())?;
        self.rows = Batch::concat(&std::mem::take(&mut self.pushed));
        self.row_bytes = self.rows.heap_bytes();
        Ok(())
    }

    /// Instead of `finish`: gives back each batch with its keys, which are not evaluated again.
    pub(super) fn drain(mut self, mut visit: impl FnMut(Batch, Keys) -> Result<()>) -> Result<()> {
        let mut chain_of_rows = vec![None; self.next_in_chain.len()];
        let pushed = std::mem::take(&mut self.pushed);
        for chain in &self.chains {
            let rows = std::iter::successors(Some(chain.first), |row| self.after(*row));
            rows.for_each(|row| chain_of_rows[row as usize] = Some(chain));
        }
        let mut chains = chain_of_rows.into_iter();
        pushed.into_iter().try_for_each(|batch| {
            let mut keys = Keys::default();
            for chain in chains.by_ref().take(batch.len()) {
                keys.push(chain.map(|chain| self.keys.get(chain.key)));
            }
            visit(batch, keys)
        })
    }

    /// Adds the next row to its key's chain.
    fn link(&mut self, key: Option<&[u8]>) {
        let Self { chains, hasher, keys, next_in_chain, .. } = self;
        let row = next_in_chain.len() as u32;
        next_in_chain.push(END_OF_CHAIN);
        let Some(key) = key else { return };
        let (word, is_whole) = word(key, hasher);
        let hash = hasher.hash_one(word);
        if let Some(chain) = chains.find_mut(hash, |chain| chain.has(key, word, keys)) {
            next_in_chain[std::mem::replace(&mut chain.last, row) as usize] = row;
            return;
        }
        let chain = Chain { word, is_whole, key: keys.push(key), first: row, last: row };
        chains.insert_unique(hash, chain, |chain| hasher.hash_one(chain.word));
    }

    /// Whether no key can find a row.
    pub(super) fn is_empty(&self) -> bool {
        self.chains.is_empty()
    }

    #[inline]
    pub(super) fn first_with(&self, key: &[u8]) -> Option<u32> {
        let (word, _) = word(key, &self.hasher);
        let is_same = |chain: &Chain| chain.has(key, word, &self.keys);
        self.chains.find(self.hasher.hash_one(word), is_same).map(|chain| chain.first)
    }

    /// The next row with the same key.
    pub(super) fn after(&self, row: u32) -> Option<u32> {
        Some(self.next_in_chain[row as usize]).filter(|next| *next != END_OF_CHAIN)
    }

    pub(super) fn rows_in_a_batch(&self, cx: &Context) -> usize {
        rows_within(&self.rows, cx.batch_bytes())
    }

    pub(super) fn take(&self, rows: &[u32]) -> Batch {
        self.rows.take(rows)
    }

    pub(super) fn held_bytes(&self) -> usize {
        let links = self.next_in_chain.capacity() * size_of::<u32>();
        self.row_bytes + self.keys.held_bytes() + self.chains.allocation_size() + links
    }
}
