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
use crate::heads::{self, Head, HeadId, KnownCommits, Progress};
use crate::members::SILENCE_TIMEOUT;

/// Those of dropped tables would stay for ever. Forgetting a counter only skips some numbers.
const MOST_COUNTERS: usize = 100_000;

/// A term's upper half is its lease's epoch, so each leader's terms are above all before them.
pub(crate) fn epoch_of(term: Term) -> u64 {
    term >> 32
}

pub(super) struct Leadership {
    pub(super) epoch: u64,
    engine: Arc<Engine>,
    pub(super) locks: Arc<LockServer>,
    /// Every commit of those who have held locks.
    pub(super) known_commits: KnownCommits,
    /// Held while a node's heads get a new term.
    last_term: Mutex<Term>,
    node_terms: Mutex<HashMap<Term, Arc<NodeTerm>>>,
    counters: Mutex<HashMap<Key, Arc<Counter>>>,
}

/// A node, for one term.
pub(super) struct NodeTerm {
    node: NodeId,
    pub(super) locks: NodeLocks,
    heard: Mutex<Instant>,
    /// The requests that are being served. `None` once the term is over.
    waits: Mutex<Option<HashMap<u64, Arc<Ledger>>>>,
}

impl Leadership {
    /// Ends every term of the leaders before it.
    pub(super) fn begin(engine: Arc<Engine>, epoch: u64) -> Attempt<Self> {
        let leadership = Self {
            epoch,
            engine,
            locks: Arc::default(),
            known_commits: KnownCommits::default(),
            last_term: (epoch << 32).into(),
            node_terms: Mutex::default(),
            counters: Mutex::default(),
        };
        for head in parsed::<Head>(&leadership.engine.run(heads::find_all(doc! { "_id": 1 }))?)? {
            leadership.fence(head.id, epoch << 32)?;
        }
        Ok(leadership)
    }

    /// Gives a node a new term, and only then frees the locks of its last.
    pub(super) fn admit(&self, node: NodeId) -> Attempt<Term> {
        let mut last_term = self.last_term.lock();
        let term = self.end_terms(node, &mut last_term)?;
        let heard = Instant::now().into();
        let waits = Some(HashMap::new()).into();
        self.node_terms
            .lock()
            .insert(term, Arc::new(NodeTerm { node, locks: self.locks.admit(), heard, waits }));
        Ok(term)
    }

    pub(super) fn evict_silent_nodes(&self) -> Attempt<()> {
        let mut last_term = self.last_term.lock();
        let is_silent = |it: &&Arc<NodeTerm>| it.heard.lock().elapsed() > SILENCE_TIMEOUT;
        let silent: Vec<_> =
            self.node_terms.lock().values().filter(is_silent).map(|it| it.node).collect();
        for node in silent {
            self.end_terms(node, &mut last_term)?;
            tracing::warn!("node {node} is silent, and has lost its locks");
        }
        Ok(())
    }

    /// For a node that stops cleanly, and so has left no counter in doubt.
    pub(super) fn leave(&self, node_term: &NodeTerm, term: Term) -> Attempt<()> {
        self.fence_node(node_term.node, &mut self.last_term.lock())?;
        self.node_terms.lock().remove(&term).inspect(|node_term| node_term.end());
        Ok(())
    }

    /// `None` if the term is over.
    pub(super) fn node_term(&self, term: Term) -> Option<Arc<NodeTerm>> {
        self.node_terms.lock().get(&term).cloned().inspect(|it| *it.heard.lock() = Instant::now())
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
        let ended: Vec<_> = self.node_terms.lock().extract_if(|_, it| it.node == node).collect();
        for (_, node_term) in ended {
            // It may have stored a new mark, and not have said so yet.
            self.counters.lock().clear();
            node_term.end();
        }
        Ok(*last_term)
    }

    fn fence_node(&self, node: NodeId, last_term: &mut Term) -> Attempt<()> {
        *last_term += 1;
        heads::of_node(node).into_iter().try_for_each(|head| self.fence(head, *last_term))
    }

    fn fence(&self, head: HeadId, term: Term) -> Attempt<()> {
        let update = doc! { "$max": { "term": term as i64 } };
        let head = heads::preempt(&self.engine, head, doc! {}, update)?;
        let head = head.filter(|head| epoch_of(head.term as Term) == self.epoch);
        let head = head.ok_or_else(|| Failure::transient("another node has the lease now"))?;
        self.known_commits.raise(&Progress::of(&[head]));
        Ok(())
    }
}

impl Drop for Leadership {
    fn drop(&mut self) {
        self.node_terms.get_mut().values().for_each(|node_term| node_term.end());
    }
}

impl NodeTerm {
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
