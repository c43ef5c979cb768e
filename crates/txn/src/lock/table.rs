//! Who gets a lock, and who waits for whom. Nothing here blocks.
//!
//! A request is granted when it conflicts with no holder and with no earlier request. So a stream of
//! readers cannot starve a writer.

use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::Instant;

use hashbrown::HashMap;
use reckon_store::{Direction, KeyRange};

use super::held::{Held, HeldLocks};
use super::holders::Holders;
use super::mode::{LockMode, Modes};
use super::owner::{Owner, Party};
use super::range_set::RangeSet;
use super::tree::{Lock, LockTree};
use super::{Blocked, Claim, LockTarget, Standing, Weight};

/// The ticket of a request that is not queued yet. Only those who stand back have greater ones.
const NEWEST: u64 = 1 << 63;

#[derive(Default)]
pub(super) struct LockTable {
    pub(super) holders: Holders,
    queued: LockTree,
    /// A party waits for one lock at a time.
    pub(super) waiting: HashMap<Party, Arc<Waiter>>,
    last_ticket: u64,
}

pub(super) struct Waiter {
    pub(super) lock: Arc<Lock>,
    /// With the number of its locks.
    pub(super) weight: (Weight, usize),
    target: LockTarget,
    since: Instant,
    /// Whether it got the lock, or must give way in a deadlock.
    pub(super) is_granted: OnceLock<bool>,
    thread: Thread,
}

/// A lock that is not held yet.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    keys: &'a KeyRange,
    owner: Owner,
    mode: LockMode,
    ticket: u64,
}

impl<'a> Request<'a> {
    pub(super) fn new(owner: Owner, keys: &'a KeyRange, mode: LockMode) -> Self {
        Self { keys, owner, mode, ticket: NEWEST }
    }

    pub(super) fn queued(lock: &'a Lock) -> Self {
        Self { keys: &lock.keys, owner: lock.owner, mode: lock.mode, ticket: lock.ticket }
    }

    fn conflicts_with(&self, lock: &Lock) -> bool {
        self.mode.waits_for().contains(lock.mode)
            && lock.owner.party() != self.owner.party()
            && lock.keys.overlaps(self.keys)
    }
}

impl LockTable {
    pub(super) fn is_blocked(&self, request: Request) -> bool {
        self.any_holder_blocks(request, Direction::Forward, |_, _| true)
            || self.any_waiter_blocks(request, |_| true)
    }

    /// The first keys of the request that are in its way.
    pub(super) fn obstacle(&self, request: Request, direction: Direction) -> Option<KeyRange> {
        let mut nearest: Option<KeyRange> = None;
        let mut meet = |keys: &KeyRange| {
            let is_nearer = |known: &KeyRange| match direction {
                Direction::Forward => keys.start < known.start,
                Direction::Backward => keys.end > known.end,
            };
            if nearest.as_ref().is_none_or(is_nearer) {
                nearest = Some(keys.intersect(request.keys));
            }
            nearest.as_ref() == Some(request.keys)
        };
        let _ = self.any_holder_blocks(request, direction, |_, keys| meet(keys))
            || self.any_waiter_blocks(request, |lock| meet(&lock.keys));
        nearest
    }

    /// Whether `test` holds for a lock in the request's way.
    pub(super) fn any_holder_blocks(
        &self,
        Request { keys, owner, mode, .. }: Request,
        direction: Direction,
        test: impl FnMut(Owner, &KeyRange) -> bool,
    ) -> bool {
        self.holders.any_but(owner.party(), keys, mode.waits_for(), direction, test)
    }

    /// Whether `test` holds for an earlier request that this one queues behind.
    pub(super) fn any_waiter_blocks(
        &self,
        request: Request,
        mut test: impl FnMut(&Lock) -> bool,
    ) -> bool {
        self.any_earlier(request, |lock| !self.goes_before(request.owner, lock) && test(lock))
    }

    /// Whether `test` holds for an earlier request that conflicts with this one.
    pub(super) fn any_earlier(
        &self,
        request: Request,
        mut test: impl FnMut(&Lock) -> bool,
    ) -> bool {
        // As in InnoDB, an insert that waits keeps nobody from the gap.
        request.mode != LockMode::Gap
            && self.queued.any(request.keys, request.mode.waits_for(), &mut |lock| {
                lock.ticket < request.ticket && test(lock)
            })
    }

    /// Whoever holds what a waiter wants goes before it. The waiter may be waiting for that holder, and
    /// queueing behind it would be a deadlock of our own making.
    pub(super) fn goes_before(&self, owner: Owner, waiter: &Lock) -> bool {
        let modes = waiter.mode.waits_for() | LockMode::Exclusive.waits_for();
        let is_own = |holder: Owner, _: &KeyRange| holder.party() == owner.party();
        self.holders.any(&waiter.keys, modes, Direction::Forward, is_own)
    }

    /// Gives `held` a lock that nothing is in the way of.
    pub(super) fn grant(
        &mut self,
        held: &mut HeldLocks,
        keys: KeyRange,
        mode: LockMode,
        in_bulk: bool,
    ) {
        if !in_bulk {
            held.push(self.hold(held.owner, keys, mode));
        } else if self.holders.add_in_bulk(held.owner, keys, mode) {
            held.locks.push(Held::Bulk(mode));
        }
    }

    pub(super) fn hold(&mut self, owner: Owner, keys: KeyRange, mode: LockMode) -> Arc<Lock> {
        let lock = Arc::new(self.new_lock(owner, keys, mode));
        self.holders.add(lock.clone());
        lock
    }

    pub(super) fn is_held_or_wanted(&self, keys: &KeyRange, modes: Modes) -> bool {
        self.holders.any(keys, modes, Direction::Forward, |_, _| true)
            || self.queued.any(keys, modes, &mut |_| true)
    }

    /// Frees the locks in `modes` but for the `kept` oldest, and says who may go on now. Those still
    /// have to be [woken](Self::wake). The sets are for the caller to drop when it has let go of the table.
    pub(super) fn remove(
        &mut self,
        held: &mut HeldLocks,
        kept: usize,
        modes: Modes,
    ) -> (Vec<Arc<Lock>>, Vec<RangeSet>) {
        let mut hopeful = Vec::new();
        let mut sets = Vec::new();
        let is_freed = |it: &mut Held| modes.contains(it.mode()) && !matches!(it, Held::Signed(_));
        for freed in held.locks.extract_if(kept.min(held.locks.len()).., is_freed) {
            match freed {
                Held::Signed(_) => {}
                Held::Single(lock) => {
                    self.holders.remove(&lock);
                    self.add_waiters_on(&lock.keys, &mut hopeful);
                    held.single_bytes -= lock.bytes();
                }
                Held::Bulk(mode) => {
                    sets.extend(self.holders.remove_bulk(held.owner, mode));
                    hopeful.extend(self.waiting.values().map(|waiter| waiter.lock.clone()));
                    held.bulk_bytes = self.holders.bulk_bytes(held.owner);
                }
            }
        }
        (hopeful, sets)
    }

    /// Hands their locks to those of the `hopeful` waiters that can have them now.
    pub(super) fn wake(&mut self, mut hopeful: Vec<Arc<Lock>>) {
        hopeful.sort_unstable_by_key(|lock| lock.ticket);
        hopeful.dedup_by_key(|lock| lock.ticket);
        let mut last_granted: Option<&Lock> = None;
        for lock in &hopeful {
            let request = Request::queued(lock);
            // The first test spares a search for each of those who wait for a hot row.
            if last_granted.is_some_and(|it| request.conflicts_with(it)) || self.is_blocked(request)
            {
                continue;
            }
            self.grant_queued(lock);
            last_granted = Some(lock);
        }
    }

    pub(super) fn grant_queued(&mut self, lock: &Arc<Lock>) {
        self.holders.add(lock.clone());
        self.dequeue(lock.owner.party(), Some(true));
    }

    /// Queues a blocked claim for the current thread.
    pub(super) fn enqueue(
        &mut self,
        held: &HeldLocks,
        claim: &Claim,
        weight: Weight,
    ) -> Arc<Waiter> {
        let mut lock = self.new_lock(held.owner, claim.target.keys().into_owned(), claim.mode);
        if weight.standing == Standing::StandsBack {
            lock.ticket += NEWEST;
        }
        let lock = Arc::new(lock);
        self.queued.insert(lock.clone());
        let waiter = Arc::new(Waiter {
            lock,
            weight: (weight, held.count()),
            target: claim.target.clone(),
            since: Instant::now(),
            is_granted: OnceLock::new(),
            thread: thread::current(),
        });
        self.waiting.insert(held.owner.party(), waiter.clone());
        waiter
    }

    /// Ends a wait without the lock.
    pub(super) fn stop_waiting(&mut self, party: Party, is_victim: bool) {
        let Some(waiter) = self.dequeue(party, is_victim.then_some(false)) else { return };
        let mut hopeful = Vec::new();
        self.add_waiters_on(&waiter.lock.keys, &mut hopeful);
        self.wake(hopeful);
    }

    /// Each waiter with every holder in its way, or else with the first waiter that it queues behind.
    pub(super) fn blocked(&self) -> Vec<Blocked> {
        let mut all = Vec::new();
        for waiter in self.waiting.values() {
            let request = Request::queued(&waiter.lock);
            let mut blockers = Vec::new();
            self.any_holder_blocks(request, Direction::Forward, |holder, _| {
                blockers.push(holder);
                false
            });
            if blockers.is_empty() {
                let mut earlier = Vec::new();
                self.any_waiter_blocks(request, |lock| {
                    earlier.push((lock.ticket, lock.owner));
                    false
                });
                blockers.extend(earlier.into_iter().min().map(|(_, owner)| owner));
            }
            blockers.sort_unstable();
            blockers.dedup_by_key(|blocker| blocker.party());
            all.extend(blockers.into_iter().map(|blocker| Blocked {
                connection: request.owner.connection,
                blocking_connection: blocker.connection,
                target: waiter.target.clone(),
                mode: request.mode,
                waited: waiter.since.elapsed(),
            }));
        }
        all
    }

    fn dequeue(&mut self, party: Party, is_granted: Option<bool>) -> Option<Arc<Waiter>> {
        let waiter = self.waiting.remove(&party)?;
        self.queued.remove(&waiter.lock);
        if let Some(is_granted) = is_granted {
            waiter.is_granted.get_or_init(|| is_granted);
            waiter.thread.unpark();
        }
        Some(waiter)
    }

    fn add_waiters_on(&self, keys: &KeyRange, found: &mut Vec<Arc<Lock>>) {
        self.queued.any(keys, Modes::ALL, &mut |lock| {
            found.push(lock.clone());
            false
        });
    }

    fn new_lock(&mut self, owner: Owner, keys: KeyRange, mode: LockMode) -> Lock {
        self.last_ticket += 1;
        Lock { keys, owner, mode, ticket: self.last_ticket }
    }
}
