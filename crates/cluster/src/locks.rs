//! This node's side of the leader's locks and counters.
//!
//! When a request fails on its way, nobody knows which locks the node holds. So it gives up its
//! term, and asks for another. That costs its open transactions, and nothing else.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use reckon_error::{Kind, Result, internal};
use reckon_meter::{Ledger, NextRound, ServerOwned, Worker, current_ledger};
use reckon_peers::{NodeId, Peers, Pending};
use reckon_store::{CounterStep, Key, Term};
use reckon_txn::{
    Blocked, Claim, LockAnswer, LockMode, LockOptions, LockRequest, LockService, LockTarget, Owner,
};
use serde::de::DeserializeOwned;

use crate::engine::{CANCEL_CHECK_INTERVAL, RETRY_TIMEOUT, THREAD_NAME};
use crate::errors;
use crate::heads::KnownCommits;
use crate::leader::epoch_of;
use crate::leader::methods::{BLOCKED, CANCEL, COUNT, HOLDER, JOIN, LEAVE, LOCK, PING, RELEASE};
use crate::members::{HEARTBEAT, Members};
use crate::pulse::Pulse;

/// For the store's own locks, which are held for one commit.
const LONGEST_OWN_WAIT: Duration = Duration::from_secs(90);

pub(crate) struct LockClient {
    peers: Arc<dyn Peers>,
    members: Arc<Members>,
    known_commits: Arc<KnownCommits>,
    state: Mutex<State>,
    has_term: Condvar,
    /// Gets a term and keeps it.
    keeper: Worker,
    /// Of the leader's answers to the keeper.
    pulse: Pulse,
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
    Out(ServerOwned<String>),
}

impl State {
    fn out(reason: &str) -> Self {
        Self::Out(ServerOwned::new(|| reason.into()))
    }
}

/// Locks that belong to no connection. Dropping it frees them.
pub(crate) struct OwnLocks {
    client: Arc<LockClient>,
    term: Term,
    owner: Owner,
}

impl LockClient {
    pub(crate) fn new(
        peers: Arc<dyn Peers>,
        members: Arc<Members>,
        known_commits: Arc<KnownCommits>,
    ) -> Self {
        Self {
            peers,
            members,
            known_commits,
            state: Mutex::new(State::out("none holds the lease")),
            has_term: Condvar::new(),
            keeper: Worker::new(THREAD_NAME, THREAD_NAME),
            pulse: Pulse::new(),
            has_left: false.into(),
            last_request: 0.into(),
            last_serial: 0.into(),
        }
    }

    pub(crate) fn start(self: &Arc<Self>) -> Result<()> {
        self.keeper.start_on(self, NextRound::Now, |client| client.keep_term()).map_err(internal)
    }

    pub(crate) fn leave(&self) {
        self.has_left.store(true, Relaxed);
        if let State::In { term, leader, .. } = self.replace_state(State::out("it is stopping")) {
            let _ = LEAVE.start(&*self.peers, leader, &term).wait(HEARTBEAT);
        }
    }

    /// Nothing is committed without the leader.
    pub(crate) fn problem(&self) -> Option<String> {
        self.pulse.problem(|| match &*self.state.lock() {
            State::In { .. } => errors::no_leader("the leader does not answer").message().into(),
            State::Out(reason) => errors::no_leader(&**reason).message().into(),
        })
    }

    pub(crate) fn give_up(&self, term: Term, reason: &str) {
        let mut state = self.state.lock();
        if matches!(*state, State::In { term: own, .. } if own == term) {
            tracing::warn!("this node has lost its locks: {reason}");
            *state = State::out(reason);
            self.keeper.wake();
        }
    }

    /// Exclusive locks, taken in the order given. `None` if the term is over.
    pub(crate) fn lock_own(
        self: &Arc<Self>,
        term: Term,
        targets: Vec<LockTarget>,
        ledger: &Ledger,
    ) -> Option<Result<OwnLocks>> {
        let owner = Owner { connection: 0, serial: self.last_serial.fetch_add(1, Relaxed) };
        let claims = targets.into_iter().map(|it| Claim::new(it, LockMode::Exclusive)).collect();
        let options = LockOptions::waiting(LONGEST_OWN_WAIT);
        let answer = self.lock(term, LockRequest { owner, claims, options }, ledger)?;
        let locks = OwnLocks { client: self.clone(), term, owner };
        Some(answer.outcome.map(|_| locks))
    }

    /// For work that relies on no earlier lock. `work` gives `None` if its term is over.
    pub(crate) fn in_any_term<T>(
        &self,
        mut work: impl FnMut(Term, &Ledger) -> Option<Result<T>>,
    ) -> Result<T> {
        let ledger = current_ledger();
        let started = Instant::now();
        let ledger = ledger.as_ref().unwrap_or(Ledger::server());
        while started.elapsed() < RETRY_TIMEOUT {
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
                failure => self.end_term_unless_answered(term, failure).map(Ok),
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
    fn end_term_unless_answered<A>(&self, term: Term, answer: Result<Option<A>>) -> Option<A> {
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
        self.end_term_unless_answered(term, self.wait(term, &start(self.leader_in(term)?), || ())?)
    }

    /// One round of the thread that gets a term and keeps it.
    fn keep_term(&self) -> NextRound {
        let view = self.members.view.load_full();
        let (current, is_due) = match &mut *self.state.lock() {
            State::In { term, leader, pinged } => {
                let is_due = pinged.elapsed() >= HEARTBEAT;
                *pinged = if is_due { Instant::now() } else { *pinged };
                (Some((*term, *leader)), is_due)
            }
            State::Out(_) => (None, false),
        };
        match (current, view.leader) {
            _ if self.has_left.load(Relaxed) => return NextRound::Never,
            (Some((term, _)), _) if epoch_of(term) < view.epoch || view.epoch == 0 => {
                self.give_up(term, "another node has the lease now");
            }
            (Some((term, leader)), _) if is_due => {
                // A ping that is lost changes no lock, so the term goes on.
                if let Some(answer @ Ok(_)) =
                    PING.start(&*self.peers, leader, &term).wait(HEARTBEAT)
                    && self.end_term_unless_answered(term, answer).is_some()
                {
                    self.pulse.succeed();
                }
            }
            (None, Some(leader)) => {
                self.replace_state(match JOIN.call(&*self.peers, leader, &self.members.own) {
                    Ok(term) => {
                        self.pulse.succeed();
                        State::In { term, leader, pinged: Instant::now() }
                    }
                    Err(error) => State::out(error.message()),
                });
            }
            _ => {}
        }
        NextRound::After(HEARTBEAT / 10)
    }
}

impl LockService for LockClient {
    fn term(&self, ledger: &Ledger) -> Result<Term> {
        let mut state = self.state.lock();
        let started = Instant::now();
        loop {
            self.members.check_membership()?;
            match &*state {
                State::In { term, .. } => return Ok(*term),
                State::Out(reason)
                    if started.elapsed() > RETRY_TIMEOUT || self.has_left.load(Relaxed) =>
                {
                    return Err(errors::no_leader(&**reason));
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
        let leader = self.leader_in(term)?;
        let number = self.last_request.fetch_add(1, Relaxed);
        let pending = LOCK.start(&*self.peers, leader, &(term, number, request));
        let answer = self.wait(term, &pending, || {
            if ledger.check().is_err() {
                drop(CANCEL.start(&*self.peers, leader, &(term, number)));
            }
        });
        let (mut answer, progress) = self.end_term_unless_answered(term, answer?)?;
        self.known_commits.raise(&progress);
        if let (Err(_), Some(reason)) = (&answer.outcome, ledger.cancelled()) {
            answer.outcome =
                answer.outcome.map_err(|it| if it.is(Kind::Aborted) { it } else { reason.into() });
        }
        Some(answer)
    }

    fn release(&self, term: Term, owner: Owner, kept: usize) {
        self.ask(term, |leader| {
            RELEASE.start(&*self.peers, leader, &(term, owner, kept, self.known_commits.get()))
        });
    }

    fn blocked(&self) -> Result<Vec<Blocked>> {
        let ask = |term| self.ask(term, |leader| BLOCKED.start(&*self.peers, leader, &term));
        let mut waits = self.in_any_term(|term, _| ask(term).map(Ok))?;
        waits.retain(|wait| wait.connection != 0);
        Ok(waits)
    }

    fn holder(&self, target: &LockTarget) -> Result<Option<u32>> {
        let ask =
            |term| self.ask(term, |it| HOLDER.start(&*self.peers, it, &(term, target.clone())));
        self.in_any_term(|term, _| ask(term).map(Ok))
    }
}

impl Drop for OwnLocks {
    fn drop(&mut self) {
        self.client.release(self.term, self.owner, 0);
    }
}
