//! Finds cycles of waits, and breaks them.

use std::cmp::Reverse;
use std::sync::Arc;

use hashbrown::HashMap;
use reckon_store::Direction;

use super::Standing;
use super::owner::{Owner, Party};
use super::table::{LockTable, Request, Waiter};
use super::tree::Lock;

impl LockTable {
    /// Only a new wait can close a cycle, and the cycle then runs through it. So calling this for each
    /// finds every deadlock at once. The victim is the lightest, and of equals the one that asked last.
    pub(super) fn break_cycles_through(&mut self, start: Party) {
        while let Some(cycle) = self.cycle_through(start) {
            let lightest = cycle.iter().min_by_key(|it| (it.weight, Reverse(it.lock.ticket)));
            let victim = lightest.map_or(start, |waiter| waiter.lock.owner.party());
            match self.loan_in(&cycle) {
                Some(lock) => self.grant_queued(&lock),
                None => self.stop_waiting(victim, true),
            }
        }
    }

    /// A request that nothing is in the way of but a waiter that gives way. Granting it breaks the
    /// cycle, and that waiter keeps its place before everyone else.
    fn loan_in(&self, cycle: &[&Waiter]) -> Option<Arc<Lock>> {
        let gives_way = |waiter: &Waiter| waiter.weight.0.standing != Standing::Usual;
        // Each is waited for by the next.
        let mut pairs = cycle.iter().zip(cycle.iter().cycle().skip(1));
        let (_, borrower) = pairs.find(|(lender, borrower)| {
            gives_way(lender)
                && !gives_way(borrower)
                && self.blockers(borrower).0.iter().all(|blocker| *blocker == lender.lock.owner)
        })?;
        Some(borrower.lock.clone())
    }

    fn cycle_through(&self, start: Party) -> Option<Vec<&Waiter>> {
        let first = &**self.waiting.get(&start)?;
        let mut waited_for_by: HashMap<Party, &Waiter> = HashMap::new();
        // Those who wait for one lock in one mode have no blocker that the latest of them lacks.
        // Following only that one keeps the search linear when thousands wait for a row.
        let mut followed_up_to = HashMap::new();
        let mut pending = vec![first];
        while let Some(waiter) = pending.pop() {
            let lock = &*waiter.lock;
            let followed = followed_up_to.entry((&lock.keys, lock.mode)).or_insert(0);
            if lock.ticket < *followed {
                continue;
            }
            let (blockers, passes_some) = self.blockers(waiter);
            if blockers.iter().any(|blocker| blocker.party() == start) {
                let back = |it: &&Waiter| waited_for_by.get(&it.lock.owner.party()).copied();
                return Some(std::iter::successors(Some(waiter), back).collect());
            }
            // The first is not among its own blockers, though it may be among the others'.
            if !passes_some && lock.owner.party() != start {
                *followed = lock.ticket;
            }
            let first_new = pending.len();
            for party in blockers.into_iter().map(Owner::party) {
                if let Some(next) = self.waiting.get(&party)
                    && !waited_for_by.contains_key(&party)
                {
                    waited_for_by.insert(party, waiter);
                    pending.push(next);
                }
            }
            pending[first_new..].sort_unstable_by_key(|it| it.lock.ticket);
        }
        None
    }

    /// Also tells whether it goes before any earlier request.
    fn blockers(&self, waiter: &Waiter) -> (Vec<Owner>, bool) {
        let request = Request::queued(&waiter.lock);
        let mut blockers = Vec::new();
        let mut passes_some = false;
        self.any_holder_blocks(request, Direction::Forward, |holder, _| {
            blockers.push(holder);
            false
        });
        self.any_earlier(request, |earlier| {
            match self.goes_before(waiter.lock.owner, earlier) {
                true => passes_some = true,
                false => blockers.push(earlier.owner),
            }
            false
        });
        (blockers, passes_some)
    }
}
