//! The locks and the counters of one holding of the lease.

use std::sync::Arc;
use std::time::Instant;

use hashbrown::HashMap;
use mongodb::bson::doc;
use parking_lot::Mutex;
use reckon_error::Result;
use reckon_meter::{Interrupt, Ledger};
use reckon_peers::NodeId;
use reckon_store::{Counter, CounterStep, Key, Store, Term};
use reckon_txn::{LockAnswer, LockRequest, LockServer, NodeLocks};

use crate::engine::{Attempt, Engine, Failure, parsed};
use crate::heads::{self, Floor, Head, HeadId, Progress};
use crate::members::SILENCE;

/// Those of dropped tables would stay for ever. Forgetting a counter only skips some numbers.
const MOST_COUNTERS: usize = 100_000;

/// A term's upper half is its lease's epoch, so each leader's terms are above all before them.
pub(crate) fn epoch_of(term: Term) -> u64 {
    term >> 32
}

pub(super) struct Reign {
    pub(super) epoch: u64,
    engine: Arc<Engine>,
    pub(super) locks: Arc<LockServer>,
    /// Every commit of those who have held locks.
    pub(super) floor: Floor,
    /// Held while a node's heads get a new term.
    last_term: Mutex<Term>,
    tenants: Mutex<HashMap<Term, Arc<Tenant>>>,
    counters: Mutex<HashMap<Key, Arc<Counter>>>,
}

/// A node, for one term.
pub(super) struct Tenant {
    node: NodeId,
    pub(super) locks: NodeLocks,
    heard: Mutex<Instant>,
    /// The requests that are being served. `None` once the term is over.
    waits: Mutex<Option<HashMap<u64, Arc<Ledger>>>>,
}

impl Reign {
    /// Ends every term of the leaders before it.
    pub(super) fn begin(engine: Arc<Engine>, epoch: u64) -> Attempt<Self> {
        let (locks, floor, tenants, counters) = Default::default();
        let reign = Self {
            epoch,
            engine,
            locks,
            floor,
            last_term: (epoch << 32).into(),
            tenants,
            counters,
        };
        for head in parsed::<Head>(&reign.engine.run(heads::find_all(doc! { "_id": 1 }))?)? {
            reign.fence(head.id, epoch << 32)?;
        }
        Ok(reign)
    }

    /// Gives a node a new term, and only then frees the locks of its last.
    pub(super) fn admit(&self, node: NodeId) -> Attempt<Term> {
        let mut last_term = self.last_term.lock();
        let term = self.end_terms(node, &mut last_term)?;
        let (heard, waits) = (Instant::now().into(), Some(HashMap::new()).into());
        self.tenants
            .lock()
            .insert(term, Arc::new(Tenant { node, locks: self.locks.admit(), heard, waits }));
        Ok(term)
    }

    pub(super) fn evict_the_silent(&self) -> Attempt<()> {
        let mut last_term = self.last_term.lock();
        let is_silent = |it: &&Arc<Tenant>| it.heard.lock().elapsed() > SILENCE;
        let silent: Vec<_> =
            self.tenants.lock().values().filter(is_silent).map(|it| it.node).collect();
        for node in silent {
            self.end_terms(node, &mut last_term)?;
            tracing::warn!("node {node} is silent, and has lost its locks");
        }
        Ok(())
    }

    /// For a node that stops cleanly, and so has left no counter in doubt.
    pub(super) fn let_go(&self, tenant: &Tenant, term: Term) -> Attempt<()> {
        self.fence_node(tenant.node, &mut self.last_term.lock())?;
        self.tenants.lock().remove(&term).inspect(|tenant| tenant.end());
        Ok(())
    }

    /// `None` if the term is over.
    pub(super) fn tenant(&self, term: Term) -> Option<Arc<Tenant>> {
        self.tenants.lock().get(&term).cloned().inspect(|it| *it.heard.lock() = Instant::now())
    }

    pub(super) fn count(
        &self,
        store: &Arc<dyn Store>,
        key: Key,
        ceiling: u64,
        step: CounterStep,
    ) -> Result<u64> {
        let mut counters = self.counters.lock();
        if counters.len() > MOST_COUNTERS {
            counters.clear();
        }
        let new = || Arc::new(Counter::new(store.clone(), key.clone(), ceiling));
        let counter = counters.entry(key.clone()).or_insert_with(new).clone();
        drop(counters);
        counter.step_here(step)
    }

    pub(super) fn give_back_counters(&self) -> Result<()> {
        std::mem::take(&mut *self.counters.lock()).values().try_for_each(|it| it.give_back())
    }

    /// Returns the term that the node's heads have now.
    fn end_terms(&self, node: NodeId, last_term: &mut Term) -> Attempt<Term> {
        self.fence_node(node, last_term)?;
        let ended: Vec<_> = self.tenants.lock().extract_if(|_, it| it.node == node).collect();
        for (_, tenant) in ended {
            // It may have stored a new mark, and not have said so yet.
            self.counters.lock().clear();
            tenant.end();
        }
        Ok(*last_term)
    }

    fn fence_node(&self, node: NodeId, last_term: &mut Term) -> Attempt<()> {
        *last_term += 1;
        heads::of_node(node).into_iter().try_for_each(|head| self.fence(head, *last_term))
    }

    fn fence(&self, head: HeadId, term: Term) -> Attempt<()> {
        let update = doc! { "$max": { "term": term as i64 } };
        let head = heads::seize(&self.engine, head, doc! {}, update)?;
        let head = head.filter(|head| epoch_of(head.term as Term) == self.epoch);
        let head = head.ok_or_else(|| Failure::passing("another node has the lease now"))?;
        self.floor.raise(&Progress::of(&[head]));
        Ok(())
    }
}

impl Drop for Reign {
    fn drop(&mut self) {
        self.tenants.get_mut().values().for_each(|tenant| tenant.end());
    }
}

impl Tenant {
    /// `None` if the term ends before the answer.
    pub(super) fn lock(&self, number: u64, request: &LockRequest) -> Option<LockAnswer> {
        let ledger = Ledger::child_of(Ledger::server());
        self.waits.lock().as_mut()?.insert(number, ledger.clone());
        let answer = self.locks.lock(request, &ledger);
        self.waits.lock().as_mut()?.remove(&number);
        Some(answer)
    }

    pub(super) fn cancel(&self, number: u64) {
        let waits = self.waits.lock();
        waits.as_ref().and_then(|it| it.get(&number)).inspect(|it| it.cancel(Interrupt::Killed));
    }

    /// Its locks are freed once its last request has returned.
    fn end(&self) {
        let waits = self.waits.lock().take().unwrap_or_default();
        waits.values().for_each(|ledger| ledger.cancel(Interrupt::Killed));
    }
}
