//! Who holds each lock and who waits for whom. Nothing here blocks.

use std::sync::Arc;

use hashbrown::hash_map::Entry;
use hashbrown::{HashMap, HashSet};

use super::mode::{Excluded, LockMode};
use super::queue::{Grant, Queue, Request, UPGRADE};
use super::{LockId, Owner};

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

#[derive(Default)]
pub(super) struct LockTable {
    locks: HashMap<LockId, Lock>,
    /// A transaction waits for one lock at a time.
    waiting: HashMap<Owner, (LockId, Request)>,
    last_ticket: u64,
}

impl LockTable {
    pub(super) fn waiting(&self) -> usize {
        self.waiting.len()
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
        let is_holder = queue.is_held_by(owner);
        let request =
            Request { owner, mode, ticket: if is_holder { UPGRADE } else { self.last_ticket } };
        match (queue.try_grant(request), is_holder) {
            (true, true) => Attempt::Kept,
            (true, false) => Attempt::Acquired,
            (false, _) => Attempt::Blocked(request),
        }
    }

    /// Queues a request that was just blocked, unless waiting would deadlock.
    ///
    /// Only a new wait can close a cycle, and the cycle then runs through it. So checking here
    /// finds every deadlock at once, and refusing this request breaks it.
    pub(super) fn enqueue(&mut self, id: LockId, request: Request) -> Option<Arc<Grant>> {
        let grant = self.locks.get_mut(&id)?.queue().enqueue(request);
        self.waiting.insert(request.owner, (id, request));
        if self.waits_for_itself(request.owner) {
            self.stop_waiting(request.owner);
            return None;
        }
        Some(grant)
    }

    pub(super) fn stop_waiting(&mut self, owner: Owner) {
        if let Some((id, _)) = self.waiting.remove(&owner) {
            self.leave(id, |queue| queue.remove_waiter(owner));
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
            queue.wake(|owner| _ = self.waiting.remove(&owner));
            if !queue.is_unused() {
                return;
            }
        }
        entry.remove();
    }

    fn waits_for_itself(&self, start: Owner) -> bool {
        let mut visited = HashSet::new();
        // Waiters for one lock in one mode share their blockers, up to their places in the queue.
        // Following each only once keeps the search linear when thousands wait for one row.
        let mut followed_up_to: HashMap<(LockId, LockMode), u64> = HashMap::new();
        let mut pending = vec![start];
        while let Some(owner) = pending.pop() {
            let Some(&(id, request)) = self.waiting.get(&owner) else { continue };
            let Some(Lock::Crowded(queue)) = self.locks.get(&id) else { continue };
            if !visited.insert(owner) {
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
                pending.extend(queue.blocking_holders(request));
            }
            pending.extend(queue.blocking_waiters(request, *followed));
            *followed = request.ticket.max(*followed);
            if pending[first_new..].contains(&start) {
                return true;
            }
        }
        false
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
        table.try_lock(0, 1, LockMode::Exclusive);
        (1..200_000).for_each(|id| _ = table.try_lock(id, 2, LockMode::Exclusive));
        assert!(table.locks.allocation_size() > 4 << 20);
        (1..200_000).for_each(|id| table.unlock(id, 2));
        table.shrink();
        assert!(table.locks.allocation_size() < 256 << 10);
        assert!(matches!(table.try_lock(0, 2, LockMode::Shared), Attempt::Blocked(_)));
    }
}
