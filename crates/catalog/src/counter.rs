//! Counters that never hand out a number twice, even across a crash.
//!
//! A commit for every number would be slow, so a counter stores a mark some way ahead of itself. A
//! crash skips to the mark, and a clean stop moves the mark back.

use std::sync::Arc;

use parking_lot::Mutex;
use reckon_error::Result;
use reckon_store::{Key, Store, WriteBatch};

use crate::TableId;
use crate::keys::Space;

const LEAST_LEAD: u64 = 1024;
const GREATEST_LEAD: u64 = 1 << 18;

/// The letters are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum TableCounter {
    AutoIncrement = b'a',
    RowId = b'r',
}

impl TableCounter {
    pub(crate) const ALL: [Self; 2] = [Self::AutoIncrement, Self::RowId];

    pub(crate) fn key(self, table: TableId) -> Key {
        Space::Counters.key(&[&table.to_be_bytes(), &[self as u8]])
    }
}

pub struct Counter {
    store: Arc<dyn Store>,
    key: Key,
    /// The highest number that its user can hold. A crash skips at most a thousandth of it.
    ceiling: u64,
    state: Mutex<State>,
}

struct State {
    last_used: u64,
    mark: u64,
    /// How far ahead the next mark goes. It doubles, so a bulk load makes few commits.
    lead: u64,
}

impl Counter {
    pub(crate) fn open(store: Arc<dyn Store>, key: Key, ceiling: u64) -> Result<Self> {
        let mark = match store.snapshot()?.get(&key)? {
            Some(bytes) => bytes.try_into().map_err(|_| reckon_error::corrupt("a counter"))?,
            None => [0; 8],
        };
        let mark = u64::from_be_bytes(mark);
        let state = Mutex::new(State { last_used: mark, mark, lead: LEAST_LEAD });
        Ok(Self { store, key, ceiling, state })
    }

    /// The number that would be handed out next.
    pub fn peek(&self) -> u64 {
        self.state.lock().last_used.saturating_add(1)
    }

    pub fn ceiling(&self) -> u64 {
        self.ceiling
    }

    /// The first of `count` consecutive unused numbers. They may lie above the ceiling.
    pub fn take(&self, count: u64) -> Result<u64> {
        self.take_series(count, 1, 1)
    }

    /// The same for numbers that lie `step` apart, in the series that starts at `offset`.
    pub fn take_series(&self, count: u64, step: u64, offset: u64) -> Result<u64> {
        let mut state = self.state.lock();
        let first = Self::next_in_series(state.last_used, step, offset);
        self.advance(&mut state, (first - 1).saturating_add(count * step))?;
        Ok(first)
    }

    /// The least number above `number` of those that `step` leads to from `offset`.
    pub fn next_in_series(number: u64, step: u64, offset: u64) -> u64 {
        let Some(beyond) = number.checked_sub(offset) else { return offset };
        number.saturating_add(step - beyond % step)
    }

    /// Makes sure that `number`, which a user chose, is never handed out.
    pub fn skip_past(&self, number: u64) -> Result<()> {
        self.advance(&mut self.state.lock(), number)
    }

    fn advance(&self, state: &mut State, last_used: u64) -> Result<()> {
        if last_used > state.mark {
            let mark = last_used.saturating_add(state.lead.min(self.ceiling / 1000));
            let mut batch = WriteBatch::new();
            batch.put(&self.key, &mark.to_be_bytes());
            self.store.commit(batch)?;
            (state.mark, state.lead) = (mark, GREATEST_LEAD.min(2 * state.lead));
        }
        state.last_used = state.last_used.max(last_used);
        Ok(())
    }

    /// Moves the mark back to the last number used.
    pub(crate) fn give_back(&self) -> Result<()> {
        let mut state = self.state.lock();
        if state.mark > state.last_used {
            state.mark = state.last_used;
            let mut batch = WriteBatch::new();
            batch.put(&self.key, &state.mark.to_be_bytes());
            self.store.commit(batch)?;
        }
        Ok(())
    }
}
