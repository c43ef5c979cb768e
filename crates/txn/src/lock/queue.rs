//! One lock that several transactions hold or want.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};

use super::mode::{Excluded, LockMode};
use super::owner::{Owner, Party};

/// The ticket of a holder that wants a stronger mode. It goes before all waiters, because they may
/// be waiting for it, and queueing behind them would be a deadlock of our own making.
pub(super) const UPGRADE: u64 = 0;

#[derive(Clone, Copy)]
pub(super) struct Request {
    pub(super) owner: Owner,
    pub(super) mode: LockMode,
    /// The order of arrival, or [`UPGRADE`].
    pub(super) ticket: u64,
    /// The owner does not hold the lock yet, in any mode.
    pub(super) is_new: bool,
}

/// Tells a waiting thread that the lock is now its own, or that it must give way in a deadlock.
pub(super) struct Grant {
    given: OnceLock<bool>,
    thread: Thread,
}

impl Grant {
    /// `None` until it is decided.
    pub(super) fn is_given(&self) -> Option<bool> {
        self.given.get().copied()
    }

    pub(super) fn decide(&self, given: bool) {
        self.given.get_or_init(|| given);
        self.thread.unpark();
    }
}

/// A request is granted when it conflicts with no holder and with no earlier request. So a stream
/// of readers cannot starve a writer.
pub(super) struct Queue {
    holders: Vec<(Owner, Excluded)>,
    /// In the order of their tickets.
    waiters: VecDeque<(Request, Arc<Grant>)>,
}

impl Queue {
    pub(super) fn held_by(owner: Owner, excluded: Excluded) -> Self {
        Self { holders: vec![(owner, excluded)], waiters: VecDeque::new() }
    }

    pub(super) fn is_unused(&self) -> bool {
        self.holders.is_empty() && self.waiters.is_empty()
    }

    pub(super) fn holders(&self) -> impl Iterator<Item = Owner> {
        self.holders.iter().map(|holder| holder.0)
    }

    pub(super) fn blocking_holders(&self, request: Request) -> impl Iterator<Item = Owner> {
        let blocks = move |&&(owner, excluded): &&(Owner, Excluded)| {
            excluded.contains(request.mode) && owner.party() != request.owner.party()
        };
        self.holders.iter().filter(blocks).map(|holder| holder.0)
    }

    /// The earlier waiters that `request` conflicts with, from the one with `first_ticket` on.
    pub(super) fn blocking_waiters(
        &self,
        request: Request,
        first_ticket: u64,
    ) -> impl Iterator<Item = Owner> {
        let first = self.waiters.partition_point(|(waiter, _)| waiter.ticket < first_ticket);
        (self.waiters.range(first..).map(|(waiter, _)| waiter))
            .take_while(move |waiter| waiter.ticket < request.ticket)
            .filter(move |waiter| Excluded::by(waiter.mode).contains(request.mode))
            .map(|waiter| waiter.owner)
    }

    pub(super) fn try_grant(&mut self, request: Request) -> bool {
        if self.blocking_waiters(request, 0).chain(self.blocking_holders(request)).next().is_some()
        {
            return false;
        }
        match self.holders.iter_mut().find(|holder| holder.0 == request.owner) {
            Some((_, excluded)) => *excluded = excluded.with(request.mode),
            None => self.holders.push((request.owner, Excluded::by(request.mode))),
        }
        true
    }

    /// Queues `request` for the current thread.
    pub(super) fn enqueue(&mut self, request: Request) -> Arc<Grant> {
        let grant = Arc::new(Grant { given: OnceLock::new(), thread: thread::current() });
        let place = self.waiters.partition_point(|(waiter, _)| waiter.ticket <= request.ticket);
        self.waiters.insert(place, (request, grant.clone()));
        grant
    }

    pub(super) fn remove_holder(&mut self, owner: Owner) {
        self.holders.retain(|holder| holder.0 != owner);
    }

    pub(super) fn remove_waiter(&mut self, party: Party) {
        self.waiters.retain(|(waiter, _)| waiter.owner.party() != party);
    }

    /// Hands the lock to every waiter that can have it now, and reports each to `granted`.
    pub(super) fn wake(&mut self, mut granted: impl FnMut(Owner)) {
        let mut index = 0;
        while let Some(&(request, _)) = self.waiters.get(index) {
            if !self.try_grant(request) {
                index += 1;
            } else if let Some((_, grant)) = self.waiters.remove(index) {
                granted(request.owner);
                grant.decide(true);
            }
        }
    }
}
