//! This node's side of the leader's locks and counters.
//!
//! When a request fails on its way, nobody knows which locks the node holds. So it gives up its
//! term, and asks for another. That costs its open transactions, and nothing else.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use reckon_error::{Kind, Result};
use reckon_meter::{Ledger, MemoryScope, current_ledger};
use reckon_peers::{NodeId, Peers, Pending};
use reckon_store::{CounterStep, Key, Term};
use reckon_txn::{Blocked, LockAnswer, LockMode, LockRequest, LockService, Owner};
use serde::de::DeserializeOwned;

use crate::engine::{CANCEL_CHECK_INTERVAL, PATIENCE};
use crate::heads::Floor;
use crate::leader::epoch_of;
use crate::leader::methods::{BLOCKED, CANCEL, COUNT, HOLDER, JOIN, LEAVE, LOCK, PING, RELEASE};
use crate::members::{BEAT, Members};
use crate::{errors, repeat};

/// For the store's own locks, which are held for one commit.
const LONGEST_OWN_WAIT: Duration = Duration::from_secs(90);

pub(crate) struct LockClient {
    peers: Arc<dyn Peers>,
    members: Arc<Members>,
    floor: Arc<Floor>,
    state: Mutex<State>,
    has_term: Condvar,
    keeper: OnceLock<Thread>,
    has_left: AtomicBool,
    last_request: AtomicU64,
    last_serial: AtomicU32,
}

enum State {
    In {
        term: Term,
        leader: NodeId,
        pinged: Instant,
    },
    /// With the reason.
    Out(String),
}

/// Locks that belong to no connection. Dropping it frees them.
pub(crate) struct OwnLocks {
    client: Arc<LockClient>,
    term: Term,
    owner: Owner,
}

impl LockClient {
    pub(crate) fn new(peers: Arc<dyn Peers>, members: Arc<Members>, floor: Arc<Floor>) -> Self {
        let state = Mutex::new(State::Out("none holds the lease".into()));
        let (has_term, keeper, has_left, last_request, last_serial) = Default::default();
        Self { peers, members, floor, state, has_term, keeper, has_left, last_request, last_serial }
    }

    pub(crate) fn start(self: &Arc<Self>) -> Result<()> {
        let keeper = repeat(self, BEAT / 10, Self::keep_term)?;
        self.keeper.get_or_init(|| keeper);
        Ok(())
    }

    pub(crate) fn leave(&self) {
        self.has_left.store(true, Relaxed);
        if let State::In { term, leader, .. } =
            self.replace_state(State::Out("it is stopping".into()))
        {
            let _ = LEAVE.start(&*self.peers, leader, &term).wait(BEAT);
        }
    }

    pub(crate) fn give_up(&self, term: Term, reason: &str) {
        let _server = MemoryScope::server();
        let mut state = self.state.lock();
        if matches!(*state, State::In { term: own, .. } if own == term) {
            tracing::warn!("this node has lost its locks: {reason}");
            *state = State::Out(reason.into());
            self.keeper.get().inspect(|keeper| keeper.unpark());
        }
    }

    /// Exclusive locks, taken in the order of `keys`. `None` if the term is over.
    pub(crate) fn lock_own(
        self: &Arc<Self>,
        term: Term,
        keys: Vec<Key>,
        ledger: &Ledger,
    ) -> Option<Result<OwnLocks>> {
        let owner = Owner { connection: 0, serial: self.last_serial.fetch_add(1, Relaxed) };
        let (mode, timeout) = (LockMode::Exclusive, LONGEST_OWN_WAIT);
        let answer =
            self.lock(term, LockRequest { owner, keys, mode, timeout, insists: false }, ledger)?;
        let locks = OwnLocks { client: self.clone(), term, owner };
        Some(answer.outcome.map(|()| locks))
    }

    /// For work that relies on no earlier lock. `work` gives `None` if its term is over.
    pub(crate) fn in_any_term<T>(
        &self,
        mut work: impl FnMut(Term, &Ledger) -> Option<Result<T>>,
    ) -> Result<T> {
        let (ledger, started) = (current_ledger(), Instant::now());
        let ledger = ledger.as_ref().unwrap_or(Ledger::server());
        while started.elapsed() < PATIENCE {
            if let Some(done) = work(self.term(ledger)?, ledger) {
                return done;
            }
        }
        Err(reckon_txn::locks_lost())
    }

    pub(crate) fn count(&self, key: &Key, ceiling: u64, step: CounterStep) -> Result<u64> {
        self.in_any_term(|term, _| {
            let request = (term, key.clone(), ceiling, step);
            let pending = COUNT.start(&*self.peers, self.leader_in(term)?, &request);
            match self.wait(term, &pending, || ())? {
                Ok(Some(number)) => Some(Ok(number)),
                // Another leader had moved the mark.
                Err(error) if error.is(Kind::Aborted) => None,
                Err(error) if !error.is(Kind::PeerUnreachable) => Some(Err(error)),
                failure => self.settle(term, failure).map(Ok),
            }
        })
    }

    fn replace_state(&self, new: State) -> State {
        let old = std::mem::replace(&mut *self.state.lock(), new);
        self.has_term.notify_all();
        old
    }

    /// `None` if the term is over.
    fn leader_in(&self, term: Term) -> Option<NodeId> {
        match *self.state.lock() {
            State::In { term: own, leader, .. } if own == term => Some(leader),
            _ => None,
        }
    }

    /// `None` if the term ends first.
    fn wait<A: DeserializeOwned>(
        &self,
        term: Term,
        pending: &Pending<A>,
        mut meanwhile: impl FnMut(),
    ) -> Option<Result<A>> {
        loop {
            if let Some(answer) = pending.wait(CANCEL_CHECK_INTERVAL) {
                return Some(answer);
            }
            self.leader_in(term)?;
            meanwhile();
        }
    }

    /// Anything but an answer ends the term.
    fn settle<A>(&self, term: Term, answer: Result<Option<A>>) -> Option<A> {
        match &answer {
            Ok(Some(_)) => {}
            Ok(None) => self.give_up(term, "the leader has given up on it"),
            Err(error) => self.give_up(term, error.message()),
        }
        answer.ok().flatten()
    }

    fn ask<A: DeserializeOwned>(
        &self,
        term: Term,
        start: impl Fn(NodeId) -> Pending<Option<A>>,
    ) -> Option<A> {
        self.settle(term, self.wait(term, &start(self.leader_in(term)?), || ())?)
    }

    /// One round of the thread that gets a term and keeps it.
    fn keep_term(&self) -> bool {
        let view = self.members.view.load_full();
        let (current, is_due) = match &mut *self.state.lock() {
            State::In { term, leader, pinged } => {
                let is_due = pinged.elapsed() >= BEAT;
                *pinged = if is_due { Instant::now() } else { *pinged };
                (Some((*term, *leader)), is_due)
            }
            State::Out(_) => (None, false),
        };
        match (current, view.leader) {
            _ if self.has_left.load(Relaxed) => return false,
            (Some((term, _)), _) if epoch_of(term) < view.epoch || view.epoch == 0 => {
                self.give_up(term, "another node has the lease now");
            }
            (Some((term, leader)), _) if is_due => {
                // A ping that is lost changes no lock, so the term goes on.
                if let Some(answer @ Ok(_)) = PING.start(&*self.peers, leader, &term).wait(BEAT) {
                    self.settle(term, answer);
                }
            }
            (None, Some(leader)) => {
                self.replace_state(match JOIN.call(&*self.peers, leader, &self.members.own) {
                    Ok(term) => State::In { term, leader, pinged: Instant::now() },
                    Err(error) => State::Out(error.message().into()),
                });
            }
            _ => {}
        }
        true
    }
}

impl LockService for LockClient {
    fn term(&self, ledger: &Ledger) -> Result<Term> {
        let (mut state, started) = (self.state.lock(), Instant::now());
        loop {
            self.members.check_membership()?;
            match &*state {
                State::In { term, .. } => return Ok(*term),
                State::Out(reason)
                    if started.elapsed() > PATIENCE || self.has_left.load(Relaxed) =>
                {
                    return Err(errors::no_leader(reason));
                }
                State::Out(_) => ledger.check_cancelled()?,
            }
            self.has_term.wait_for(&mut state, CANCEL_CHECK_INTERVAL);
        }
    }

    fn is_over(&self, term: Term) -> bool {
        self.leader_in(term).is_none()
    }

    /// A cancelled statement still waits for the answer, which says what it holds.
    fn lock(&self, term: Term, request: LockRequest, ledger: &Ledger) -> Option<LockAnswer> {
        let (leader, number) = (self.leader_in(term)?, self.last_request.fetch_add(1, Relaxed));
        let pending = LOCK.start(&*self.peers, leader, &(term, number, request));
        let answer = self.wait(term, &pending, || {
            if ledger.check().is_err() {
                drop(CANCEL.start(&*self.peers, leader, &(term, number)));
            }
        });
        let (mut answer, progress) = self.settle(term, answer?)?;
        self.floor.raise(&progress);
        if let (Err(_), Some(reason)) = (&answer.outcome, ledger.cancelled()) {
            answer.outcome =
                answer.outcome.map_err(|it| if it.is(Kind::Aborted) { it } else { reason.into() });
        }
        Some(answer)
    }

    fn release(&self, term: Term, owner: Owner, kept: usize) {
        self.ask(term, |leader| {
            RELEASE.start(&*self.peers, leader, &(term, owner, kept, self.floor.get()))
        });
    }

    fn blocked(&self) -> Result<Vec<Blocked>> {
        let ask = |term| self.ask(term, |leader| BLOCKED.start(&*self.peers, leader, &term));
        let mut waits = self.in_any_term(|term, _| ask(term).map(Ok))?;
        waits.retain(|wait| wait.connection != 0);
        Ok(waits)
    }

    fn holder(&self, key: &[u8]) -> Result<Option<u32>> {
        let ask = |term| self.ask(term, |it| HOLDER.start(&*self.peers, it, &(term, key.into())));
        self.in_any_term(|term, _| ask(term).map(Ok))
    }
}

impl Drop for OwnLocks {
    fn drop(&mut self) {
        self.client.release(self.term, self.owner, 0);
    }
}
