//! Locks the keys that a write adds, and finds those that must be unique and are taken.
//!
//! A new key waits for the ranges that others have read with a lock, and later reads wait for it. Of
//! two transactions that want the same unique key, the second waits and then sees what the first did.

use hashbrown::HashSet;
use reckon_catalog::KeyRef;
use reckon_error::Result;
use reckon_store::{Direction, Entries};
use reckon_txn::{Claim, LockMode, Transaction};

use crate::context::WriteContext;

#[derive(Clone, Copy)]
pub(crate) struct NewKey<'a> {
    pub(crate) key: &'a [u8],
    /// No other row may have it.
    pub(crate) is_distinct: bool,
    /// Its row and its index. InnoDB adds keys in that order.
    pub(crate) place: (usize, KeyRef),
}

impl NewKey<'_> {
    pub(crate) fn claim(&self) -> Claim {
        Claim::key(
            self.key,
            if self.is_distinct { LockMode::InsertUnique } else { LockMode::Insert },
        )
    }
}

/// Locks all of `keys`, unless one exists or repeats. Then it locks only the first such, as a row that
/// it has read, and gives its place.
pub(crate) fn lock_new(context: &WriteContext, keys: &[NewKey]) -> Result<Option<(usize, KeyRef)>> {
    let ledger = &context.cx.ledger;
    let transaction = &mut *context.transaction.lock();
    let mark = transaction.lock_mark();
    let claims = Vec::from_iter(keys.iter().map(NewKey::claim));
    let taken = match transaction.try_lock(&claims, mark, Direction::Forward, ledger)? {
        None => first_taken(transaction, keys)?,
        Some(_) => wait_in_turn(context, transaction, keys)?,
    };
    let Some(taken) = taken else { return Ok(None) };
    // It holds this key in a mode at least as strong, so nothing can be in the way.
    let only = [Claim::key(taken.key, context.duplicate_lock)];
    transaction.try_lock(&only, mark, Direction::Forward, ledger)?;
    Ok(Some(taken.place))
}

fn first_taken<'a>(transaction: &Transaction, keys: &[NewKey<'a>]) -> Result<Option<NewKey<'a>>> {
    let distinct = || keys.iter().filter(|it| it.is_distinct);
    let wanted = Vec::from_iter(distinct().map(|it| it.key));
    let mut existing = Entries::new();
    if !wanted.is_empty() {
        transaction.read_current(&wanted, &mut existing)?;
    }
    if existing.is_empty() && wanted.is_sorted_by(|a, b| a < b) {
        return Ok(None);
    }
    let mut taken: HashSet<&[u8]> = existing.iter().map(|(key, _)| key).collect();
    Ok(distinct().filter(|it| !taken.insert(it.key)).min_by_key(|it| it.place).copied())
}

fn wait_in_turn<'a>(
    context: &WriteContext,
    transaction: &mut Transaction,
    keys: &[NewKey<'a>],
) -> Result<Option<NewKey<'a>>> {
    let wait = context.lock_wait();
    let mut keys = keys.to_vec();
    keys.sort_by_key(|it| it.place);
    let mut earlier = HashSet::new();
    for new in keys {
        context.cx.check()?;
        let exists =
            |transaction: &Transaction| first_taken(transaction, &[new]).map(|it| it.is_some());
        if new.is_distinct && !earlier.insert(new.key) {
            return Ok(Some(new));
        }
        // A key that is there, or is about to be, goes into no gap and need not wait for its readers.
        if new.is_distinct {
            let mark = transaction.lock_mark();
            transaction.lock_records(&[new.key], context.duplicate_lock, &wait)?;
            if exists(transaction)? {
                return Ok(Some(new));
            }
            transaction.unlock_since(mark);
        }
        transaction.lock_all(&[new.claim()], &wait)?;
        if exists(transaction)? {
            return Ok(Some(new));
        }
    }
    Ok(None)
}
