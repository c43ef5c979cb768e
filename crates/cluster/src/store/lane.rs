//! One line of commits. Those that arrive during a transaction share the next.

use std::collections::VecDeque;
use std::sync::Arc;

use hashbrown::HashMap;
use parking_lot::{Condvar, Mutex, MutexGuard};
use reckon_error::{Error, internal};
use reckon_store::{CommitError, Term, Version, WriteBatch};

use super::committer::Committer;

/// Of a group. Its blocks must fit in one transaction, even if no two keys share one.
const MOST_KEYS: usize = 2048;
const MOST_BYTES: usize = 4 << 20;

pub(super) type Outcome = Result<Version, Refusal>;

/// What a commit relies on.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Basis {
    pub(super) term: Term,
    /// It has allowed for the staged commits up to this [count](super::staged::Records::changes).
    pub(super) record_changes: u64,
}

#[derive(Clone)]
pub(super) enum Refusal {
    /// A staged commit's record has changed since its [`Basis`].
    Outdated,
    /// For one MongoDB transaction.
    TooLarge(Error),
    Commit(CommitError),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Commit(CommitError::Failed(error))
    }
}

impl From<Refusal> for CommitError {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Outdated => Self::Conflict,
            Refusal::TooLarge(error) => Self::Failed(error),
            Refusal::Commit(error) => error,
        }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        CommitError::from(refusal).into()
    }
}

pub(super) struct CommitLane {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    /// `None` while a caller is committing a group.
    committer: Option<Committer>,
    waiting: VecDeque<(u64, Basis, Arc<WriteBatch>)>,
    last_ticket: u64,
    outcomes: HashMap<u64, Outcome>,
}

/// Whether a batch is too large to hold up the small ones.
pub(super) fn is_large(batch: &WriteBatch) -> bool {
    batch.len() > MOST_KEYS / 2 || batch.bytes() > MOST_BYTES / 2
}

impl CommitLane {
    pub(super) fn new(committer: Committer) -> Self {
        let state = State {
            committer: Some(committer),
            waiting: VecDeque::new(),
            last_ticket: 0,
            outcomes: HashMap::new(),
        };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    pub(super) fn commit(&self, basis: Basis, batch: &Arc<WriteBatch>) -> Outcome {
        let mut state = self.state.lock();
        state.last_ticket += 1;
        let ticket = state.last_ticket;
        state.waiting.push_back((ticket, basis, batch.clone()));
        loop {
            if let Some(outcome) = state.outcomes.remove(&ticket) {
                return outcome;
            }
            let Some(mut committer) = state.committer.take() else {
                self.changed.wait(&mut state);
                continue;
            };
            let (basis, tickets, batches) = state.next_group();
            let commit = std::panic::AssertUnwindSafe(|| committer.commit(basis, &batches));
            let outcomes = MutexGuard::unlocked(&mut state, || std::panic::catch_unwind(commit));
            let panicked =
                Err(Refusal::Commit(CommitError::Unknown(internal("a commit panicked"))));
            let outcomes = outcomes.unwrap_or_else(|_| vec![panicked; batches.len()]);
            drop(batches);
            state.outcomes.extend(tickets.into_iter().zip(outcomes));
            state.committer = Some(committer);
            self.changed.notify_all();
        }
    }
}

impl State {
    fn next_group(&mut self) -> (Basis, Vec<u64>, Vec<Arc<WriteBatch>>) {
        let basis = self.waiting[0].1;
        let mut keys = 0;
        let mut bytes = 0;
        let fits = |(at, (_, own, batch)): &(usize, &(u64, Basis, Arc<WriteBatch>))| {
            keys += batch.len();
            bytes += batch.bytes();
            *at == 0 || *own == basis && keys <= MOST_KEYS && bytes <= MOST_BYTES
        };
        let count = self.waiting.iter().enumerate().take_while(fits).count();
        let (tickets, batches) = self.waiting.drain(..count).map(|it| (it.0, it.2)).unzip();
        (basis, tickets, batches)
    }
}
