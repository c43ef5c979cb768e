//! Locks that another node keeps.

use std::sync::Arc;

use parking_lot::Mutex;
use reckon_error::Result;
use reckon_meter::Ledger;
use reckon_store::{KeyRange, Term};
use serde::{Deserialize, Serialize};

use super::{Blocked, Claim, HeldLocks, LockOptions, LockTarget, Owner};
use crate::errors;

/// The way to a cluster's [`LockServer`](super::LockServer).
pub trait LockService: Send + Sync {
    /// This node's term. If it has none, that waits for the next.
    fn term(&self, ledger: &Ledger) -> Result<Term>;

    /// As far as this node knows.
    fn is_over(&self, term: Term) -> bool;

    /// `None` if the term is over.
    fn lock(&self, term: Term, request: LockRequest, ledger: &Ledger) -> Option<LockAnswer>;

    /// Frees all but the `kept` oldest locks, or else ends the term.
    fn release(&self, term: Term, owner: Owner, kept: usize);

    fn blocked(&self) -> Result<Vec<Blocked>>;

    fn holder(&self, target: &LockTarget) -> Result<Option<u32>>;
}

#[derive(Serialize, Deserialize)]
pub struct LockRequest {
    pub owner: Owner,
    pub claims: Vec<Claim>,
    pub options: LockOptions,
}

#[derive(Serialize, Deserialize)]
pub struct LockAnswer {
    /// How many locks the owner has now. A request that fails may have added some.
    pub held: usize,
    pub held_bytes: usize,
    pub row_waits: u32,
    /// For a request that only tries, the keys that were in its way.
    pub outcome: Result<Option<KeyRange>>,
}

/// All the locks of a connection are of one term, since its statements rely on them together.
pub(crate) struct Served {
    pub(crate) service: Arc<dyn LockService>,
    /// That term, and how many of the connection's transactions hold locks.
    holding: Mutex<Option<(Term, usize)>>,
}

impl Served {
    pub(crate) fn new(service: Arc<dyn LockService>) -> Self {
        Self { service, holding: Mutex::default() }
    }

    pub(crate) fn term(&self) -> Option<Term> {
        self.holding.lock().map(|(term, _)| term)
    }

    pub(super) fn lock(
        &self,
        held: &mut HeldLocks,
        claims: &[Claim],
        options: LockOptions,
        ledger: &Ledger,
    ) -> Result<Option<KeyRange>> {
        loop {
            let term = self.term().map_or_else(|| self.service.term(ledger), Ok)?;
            let request = LockRequest { owner: held.owner, claims: claims.to_vec(), options };
            match self.service.lock(term, request, ledger) {
                Some(answer) => {
                    self.set_count(held, term, answer.held);
                    held.bulk_bytes = answer.held_bytes;
                    held.row_waits = answer.row_waits;
                    return answer.outcome;
                }
                None if self.term().is_some() => return Err(errors::locks_lost()),
                // With nothing lost, the next term will do.
                None => {}
            }
        }
    }

    pub(super) fn release(&self, held: &mut HeldLocks, kept: usize) {
        if let Some(term) = self.term().filter(|_| held.served > kept) {
            self.service.release(term, held.owner, kept);
            self.set_count(held, term, kept);
        }
    }

    fn set_count(&self, held: &mut HeldLocks, term: Term, count: usize) {
        let mut holding = self.holding.lock();
        let holders = holding.map_or(0, |(_, holders)| holders);
        let holders = holders + usize::from(count > 0) - usize::from(held.served > 0);
        *holding = (holders > 0).then_some((term, holders));
        held.served = count;
    }
}
