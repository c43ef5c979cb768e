//! Counters that never hand out a number twice, even across a crash.
//!
//! A commit for every number would be slow, so a counter stores a mark some way ahead of itself. A
//! crash skips to the mark, and a clean stop moves the mark back. In a cluster, one node keeps each
//! counter for all, so that its numbers rise as they do on one server.

use std::sync::Arc;

use parking_lot::Mutex;
use reckon_error::{Result, corrupt};
use serde::{Deserialize, Serialize};

use crate::{Key, Store, WriteBatch};

const LEAST_LEAD: u64 = 1024;
const GREATEST_LEAD: u64 = 1 << 18;

pub struct Counter {
    store: Arc<dyn Store>,
    key: Key,
    /// The highest number that its user can hold. A crash skips at most a thousandth of it.
    ceiling: u64,
    /// `None` until it is read from the store.
    state: Mutex<Option<State>>,
}

/// Each is a method of [`Counter`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum CounterStep {
    Peek,
    Take { count: u64, step: u64, offset: u64 },
    SkipPast(u64),
    Reread,
}

#[derive(Clone, Copy)]
struct State {
    last_used: u64,
    /// `None` if there is none in the store.
    mark: Option<u64>,
    /// How far ahead the next mark goes. It doubles, so a bulk load makes few commits.
    lead: u64,
}

impl Counter {
    pub fn new(store: Arc<dyn Store>, key: Key, ceiling: u64) -> Self {
        Self { store, key, ceiling, state: Mutex::default() }
    }

    pub fn key(&self) -> &Key {
        &self.key
    }

    pub fn ceiling(&self) -> u64 {
        self.ceiling
    }

    /// The number that would be handed out next.
    pub fn peek(&self) -> Result<u64> {
        self.step(CounterStep::Peek)
    }

    /// The first of `count` consecutive unused numbers. They may lie above the ceiling.
    pub fn take(&self, count: u64) -> Result<u64> {
        self.take_series(count, 1, 1)
    }

    /// The same for numbers that lie `step` apart, in the series that starts at `offset`.
    pub fn take_series(&self, count: u64, step: u64, offset: u64) -> Result<u64> {
        self.step(CounterStep::Take { count, step, offset })
    }

    /// The least number above `number` of those that `step` leads to from `offset`.
    pub fn next_in_series(number: u64, step: u64, offset: u64) -> u64 {
        let Some(beyond) = number.checked_sub(offset) else { return offset };
        number.saturating_add(step - beyond % step)
    }

    /// Makes sure that `number`, which a user chose, is never handed out.
    pub fn skip_past(&self, number: u64) -> Result<()> {
        if number == 0 { Ok(()) } else { self.step(CounterStep::SkipPast(number)).map(drop) }
    }

    /// Call once a commit has given the key a new mark.
    pub fn reread(&self) -> Result<()> {
        self.step(CounterStep::Reread).map(drop)
    }

    /// Moves the mark back to the last number used.
    pub fn give_back(&self) -> Result<()> {
        let mut state = self.state.lock();
        match state.take() {
            Some(old) if old.mark > Some(old.last_used) => self.store_mark(&old, old.last_used),
            _ => Ok(()),
        }
    }

    fn step(&self, step: CounterStep) -> Result<u64> {
        self.store.coordinator().count(self, step)
    }

    /// For the node that keeps the counter.
    pub fn step_here(&self, step: CounterStep) -> Result<u64> {
        let mut kept = self.state.lock();
        let mut state = match (kept.take(), step) {
            (_, CounterStep::Reread) => return Ok(0),
            (Some(state), _) => state,
            (None, _) => self.read()?,
        };
        let (number, last_used) = match step {
            CounterStep::Take { count, step, offset } => {
                let first = Self::next_in_series(state.last_used, step, offset);
                (first, (first - 1).saturating_add(count * step))
            }
            CounterStep::SkipPast(number) => (number, number.max(state.last_used)),
            _ => (state.last_used.saturating_add(1), state.last_used),
        };
        // After a failure the mark is in doubt, and the next step reads it again.
        if last_used > state.mark.unwrap_or(0) {
            let mark = last_used.saturating_add(state.lead.min(self.ceiling / 1000));
            self.store_mark(&state, mark)?;
            state.mark = Some(mark);
            state.lead = GREATEST_LEAD.min(2 * state.lead);
        }
        *kept = Some(State { last_used, ..state });
        Ok(number)
    }

    fn read(&self) -> Result<State> {
        let stored = self.store.snapshot()?.get(&self.key)?;
        let mark = stored.map(|bytes| bytes.try_into().map_err(|_| corrupt("a counter")));
        let mark = mark.transpose()?.map(u64::from_be_bytes);
        Ok(State { last_used: mark.unwrap_or(0), mark, lead: LEAST_LEAD })
    }

    fn store_mark(&self, old: &State, mark: u64) -> Result<()> {
        let mut batch = WriteBatch::new();
        if !self.store.limits().sees_every_commit {
            // A node may not know yet that another keeps the counter now.
            batch.expect(&self.key, old.mark.map(u64::to_be_bytes).as_ref().map(|it| &it[..]));
        }
        batch.put(&self.key, &mark.to_be_bytes());
        self.store.commit(batch)?;
        Ok(())
    }
}
