//! Who holds each lock and who waits for whom. Nothing here blocks.

use std::sync::Arc;
use std::time::Instant;

use hashbrown::hash_map::Entry;
use hashbrown::{HashMap, HashSet};

use super::Blocked;
use super::mode::{Excluded, LockMode};
use super::owner::{Owner, Party};
use super::queue::{Grant, Queue, Request, UPGRADE};
use super::target::{LockId, LockTarget};

/// The table keeps room for this many locks, so that ordinary transactions never resize it.
const KEPT_CAPACITY: usize = 4096;

enum Lock {
    /// Nearly every row lock stays like this, and needs no allocation of its own.
    Sole(Owner, Excluded),
    Crowded(Box<Queue>),
}

pub(super) enum Attempt {
    /// The owner did not hold the lock before.
    Acquired,
    /// The owner held the lock already, and now has it in this mode too.
    Kept,
    Blocked(Request),
}

struct Waiter {
    id: LockId,
    request: Request,
    target: LockTarget,
    since: Instant,
    grant: Arc<Grant>,
    survives_deadlocks: bool,
}

#[derive(Default)]
pub(super) struct LockTable {
    locks: HashMap<LockId, Lock>,
    /// A party waits for one lock at a time.
    waiting: HashMap<Party, Waiter>,
    last_ticket: u64,
}

impl LockTable {
    pub(super) fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// Each waiter with every holder in its way, or else with the first waiter that it queues behind.
    pub(super) fn blocked(&self) -> Vec<Blocked> {
        let mut all = Vec::new();
        for &Waiter { id, request, ref target, since, .. } in self.waiting.values() {
            let Some(Lock::Crowded(queue)) = self.locks.get(&id) else { continue };
            let mut blockers: Vec<_> = queue.blocking_holders(request).collect();
            if blockers.is_empty() {
                blockers.extend(queue.blocking_waiters(request, 0).next());
            }
            blockers.sort_by_key(|blocker| blocker.connection);
            blockers.dedup_by_key(|blocker| blocker.party());
            all.extend(blockers.into_iter().map(|blocker| Blocked {
                connection: request.owner.connection,
                blocking_connection: blocker.connection,
                target: target.clone(),
                mode: request.mode,
                waited: since.elapsed(),
            }));
        }
        all
    }

    pub(super) fn first_holder(&self, id: LockId) -> Option<Owner> {
        match self.locks.get(&id)? {
            Lock::Sole(owner, _) => Some(*owner),
            Lock::Crowded(queue) => queue.holders().next(),
        }
    }

    pub(super) fn try_lock(&mut self, id: LockId, owner: Owner, mode: LockMode) -> Attempt {
        let lock = match self.locks.entry(id) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(Lock::Sole(owner, Excluded::by(mode)));
                return Attempt::Acquired;
            }
        };
        if let Lock::Sole(holder, excluded) = lock
            && *holder == owner
        {
            *excluded = excluded.with(mode);
            return Attempt::Kept;
        }
        let queue = lock.queue();
        self.last_ticket += 1;
        let mut request = Request { owner, mode, ticket: self.last_ticket, is_new: true };
        for holder in queue.holders().filter(|holder| holder.party() == owner.party()) {
            request.ticket = UPGRADE;
            request.is_new &= holder != owner;
        }
        match (queue.try_grant(request), request.is_new) {
            (true, false) => Attempt::Kept,
            (true, true) => Attempt::Acquired,
            (false, _) => Attempt::Blocked(request),
        }
    }

    /// Queues a request that was just blocked, unless waiting would deadlock.
    ///
    /// Only a new wait can close a cycle, and the cycle then runs through it. So checking here
    /// finds every deadlock at once, and refusing this request breaks it. If its owner
    /// `survives_deadlocks`, those who wait for it in a cycle are refused instead, unless they do too.
    pub(super) fn enqueue(
        &mut self,
        id: LockId,
        target: LockTarget,
        request: Request,
        survives_deadlocks: bool,
    ) -> Option<Arc<Grant>> {
        let grant = self.locks.get_mut(&id)?.queue().enqueue(request);
        let party = request.owner.party();

        let since = Instant::now();
        self.waiting.insert(
            party,
            Waiter { id, request, target, since, grant: grant.clone(), survives_deadlocks },
        );
        while let Some(other) = self.last_in_cycle(party) {
            match self.waiting.get(&other) {
                Some(waiter) if survives_deadlocks && !waiter.survives_deadlocks => {
                    waiter.grant.decide(false)
                }
                _ => {
                    self.stop_waiting(party);
                    return None;
                }
            }
            self.stop_waiting(other);
        }
        Some(grant)
    }

    pub(super) fn stop_waiting(&mut self, party: Party) {
        if let Some(waiter) = self.waiting.remove(&party) {
            self.leave(waiter.id, |queue| queue.remove_waiter(party));
        }
    }

    pub(super) fn unlock(&mut self, id: LockId, owner: Owner) {
        self.leave(id, |queue| queue.remove_holder(owner));
    }

    /// Gives back the memory that a huge transaction needed.
    pub(super) fn shrink(&mut self) {
        let wanted = KEPT_CAPACITY.max(2 * self.locks.len());
        // Not `capacity`, which leaves out the slots that removals have marked as deleted.
        if self.locks.allocation_size() > 4 * wanted * size_of::<(LockId, Lock)>() {
            self.locks.shrink_to(wanted);
        }
    }

    fn leave(&mut self, id: LockId, remove: impl FnOnce(&mut Queue)) {
        let Entry::Occupied(mut entry) = self.locks.entry(id) else { return };
        if let Lock::Crowded(queue) = entry.get_mut() {
            remove(queue);
            queue.wake(|owner| _ = self.waiting.remove(&owner.party()));
            if !queue.is_unused() {
                return;
            }
        }
        entry.remove();
    }

    /// A party that waits for `start`, and for which `start` waits, directly or not.
    fn last_in_cycle(&self, start: Party) -> Option<Party> {
        let mut visited = HashSet::new();
        // Waiters for one lock in one mode share their blockers, up to their places in the queue.
        // Following each only once keeps the search linear when thousands wait for one row.
        let mut followed_up_to: HashMap<(LockId, LockMode), u64> = HashMap::new();
        let mut pending = vec![start];
        while let Some(party) = pending.pop() {
            let Some(&Waiter { id, request, .. }) = self.waiting.get(&party) else { continue };
            let Some(Lock::Crowded(queue)) = self.locks.get(&id) else { continue };
            if !visited.insert(party) {
                continue;
            }
            let first_new = pending.len();
            // An upgrade is not blocked by its own hold, so it cannot stand in for other waiters.
            let mut own_search = 0;
            let followed = match request.ticket {
                UPGRADE => &mut own_search,
                _ => followed_up_to.entry((id, request.mode)).or_default(),
            };
            if *followed == 0 {
                pending.extend(queue.blocking_holders(request).map(Owner::party));
            }
            pending.extend(queue.blocking_waiters(request, *followed).map(Owner::party));
            *followed = request.ticket.max(*followed);
            if pending[first_new..].contains(&start) {
                return Some(party);
            }
        }
        None
    }
}

impl Lock {
    fn queue(&mut self) -> &mut Queue {
        match self {
            Self::Crowded(queue) => queue,
            &mut Self::Sole(owner, excluded) => {
                *self = Self::Crowded(Box::new(Queue::held_by(owner, excluded)));
                self.queue()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_shrinks_after_a_huge_transaction_and_keeps_the_locks_of_others() {
        let mut table = LockTable::default();
        let [small, huge] = [1, 2].map(|connection| Owner { connection, serial: 0 });
        table.try_lock(0, small, LockMode::Exclusive);
        (1..200_000).for_each(|id| _ = table.try_lock(id, huge, LockMode::Exclusive));
        assert!(table.locks.allocation_size() > 4 << 20);
        (1..200_000).for_each(|id| table.unlock(id, huge));
        table.shrink();
        assert!(table.locks.allocation_size() < 256 << 10);
        assert!(matches!(table.try_lock(0, huge, LockMode::Shared), Attempt::Blocked(_)));
    }
}
