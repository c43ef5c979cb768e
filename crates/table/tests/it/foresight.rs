//! How many requests for locks a cluster's leader gets from rows that go one by one.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use reckon_error::Result;
use reckon_meter::Ledger;
use reckon_store::{MemoryStore, Term};
use reckon_table::{ComingRows, RowChange};
use reckon_txn::{
    Blocked, Claim, LockAnswer, LockMode, LockRequest, LockServer, LockService, LockTarget,
    LockWait, NodeLocks, Owner, Transactions,
};

use super::{CHILD, Family, PARENT, rows};

struct Leader {
    locks: NodeLocks,
    requests: AtomicUsize,
}

impl LockService for Leader {
    fn term(&self, _: &Ledger) -> Result<Term> {
        Ok(1)
    }

    fn is_over(&self, _: Term) -> bool {
        false
    }

    fn lock(&self, _: Term, request: LockRequest, ledger: &Ledger) -> Option<LockAnswer> {
        self.requests.fetch_add(1, Relaxed);
        Some(self.locks.lock(&request, ledger))
    }

    fn release(&self, _: Term, owner: Owner, kept: usize) {
        self.locks.release(owner, kept);
    }

    fn blocked(&self) -> Result<Vec<Blocked>> {
        Ok(Vec::new())
    }

    fn holder(&self, _: &LockTarget) -> Result<Option<u32>> {
        Ok(None)
    }
}

/// With the way for another transaction to meet its locks.
fn family_in_cluster() -> (Family, Arc<Leader>, Arc<Transactions>) {
    let locks = Arc::<LockServer>::default().admit();
    let leader = Arc::new(Leader { locks, requests: 0.into() });
    let all = Transactions::in_cluster(Arc::new(MemoryStore::new()), Arc::new(()), leader.clone());
    let family = Family { transaction: all.for_connection(1).begin().into(), ..Family::new() };
    (family, leader, all.for_connection(2))
}

/// As INSERT IGNORE does. Returns how many rows went in.
fn insert_each(family: &Family, target: usize, new: &[(i64, Option<i64>)]) -> Result<usize> {
    let mut writer = family.writer();
    writer
        .foresee(target, &ComingRows { rows: &rows(new), replaces: false, pass_on_ids: false })?;
    let mut inserted = 0;
    for row in new {
        let refusal = writer.try_apply(target, &RowChange::insert(&rows(&[*row])))?;
        inserted += usize::from(refusal.is_none());
    }
    writer.finish()?;
    family.transaction.lock().commit_statement();
    Ok(inserted)
}

#[test]
fn foreseen_rows_share_their_requests() {
    let (family, leader, _) = family_in_cluster();
    // One is for the unique keys and the parents, and another for the entries of plain indexes.
    for (target, step, inserted, requests) in
        [(PARENT, 2, 50, 1), (PARENT, 1, 50, 1), (CHILD, 2, 50, 2), (CHILD, 1, 50, 2)]
    {
        let new = Vec::from_iter((0..100).step_by(step).map(|id| (id, Some(id))));
        assert_eq!(insert_each(&family, target, &new), Ok(inserted));
        assert_eq!(leader.requests.swap(0, Relaxed), requests);
    }
    let all = Vec::from_iter((0..100).map(|id| (id, Some(id))));
    [PARENT, CHILD].into_iter().for_each(|target| family.assert_holds(target, &all));
}

#[test]
fn foreseen_rows_still_wait_for_the_gaps_of_others() {
    for key in [reckon_catalog::KeyRef::Primary, super::INDEX] {
        let (family, _, others) = family_in_cluster();
        let mut other = others.begin();
        let gap = Claim::range(family.targets[CHILD].table.range_of(key), LockMode::Gap);
        let wait = LockWait { timeout: std::time::Duration::ZERO, ledger: Ledger::server() };
        other.lock_all(&[gap], &wait).unwrap();
        let refused = insert_each(&family, CHILD, &[(1, None), (2, None)]);
        assert_eq!(refused.unwrap_err().code(), 1205);
    }
}
