//! Keys that a statement has locked and read ahead, so that its rows need not ask one by one.
//!
//! A key's value cannot change while it is locked, other than by the statement, which notes its writes
//! here. What was not foreseen is asked for as usual, so a wrong guess changes no result.

use std::cell::RefCell;
use std::rc::Rc;

use hashbrown::HashMap;
use reckon_store::Entries;
use reckon_txn::{Claim, LockMode};

use crate::new_keys::NewKey;

/// A longer value that the statement writes is not copied.
const LONGEST_NOTED_VALUE: usize = 32 << 10;

/// Its clones share the keys.
#[derive(Clone, Default)]
pub(crate) struct Foreseen(Rc<RefCell<HashMap<Vec<u8>, KnownKey>>>);

pub(crate) struct KnownKey {
    /// Without a lock, it is known only that the key was not in a row's way.
    pub(crate) lock: Option<LockMode>,
    pub(crate) value: Option<Vec<u8>>,
    /// It is locked, and the transaction's snapshot has its latest commit.
    pub(crate) is_fresh: bool,
}

/// What becomes of a row's new keys.
pub(crate) enum Verdict<'a> {
    /// With the locks that are still to be taken. No other writer can want those keys.
    Free(Vec<Claim>),
    Taken(NewKey<'a>),
}

impl KnownKey {
    fn is_held(&self, mode: LockMode) -> bool {
        self.lock.is_some_and(|held| {
            held == mode || matches!(held, LockMode::Exclusive | LockMode::InsertUnique)
        })
    }
}

impl Foreseen {
    pub(crate) fn replace(&self, keys: HashMap<Vec<u8>, KnownKey>) {
        self.0.replace(keys);
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    pub(crate) fn forget(&self, key: &[u8]) {
        self.0.borrow_mut().remove(key);
    }

    /// `None` deletes the key.
    #[inline]
    pub(crate) fn note_write(&self, key: &[u8], value: Option<&[u8]>) {
        if value.is_some_and(|value| value.len() > LONGEST_NOTED_VALUE) {
            self.forget(key);
        } else if let Some(known) = self.0.borrow_mut().get_mut(key) {
            known.value = value.map(Vec::from);
        }
    }

    /// The entries of those keys that exist, if all are locked in `mode` already.
    pub(crate) fn read(&self, keys: &[&[u8]], mode: LockMode) -> Option<Entries> {
        let all = self.0.borrow();
        let mut found = Entries::new();
        for &key in keys {
            if let Some(value) = &all.get(key).filter(|known| known.is_held(mode))?.value {
                found.push(key, value);
            }
        }
        Some(found)
    }

    pub(crate) fn are_fresh(&self, row_keys: &[&[u8]]) -> bool {
        let all = self.0.borrow();
        row_keys.iter().all(|key| all.get(*key).is_some_and(|known| known.is_fresh))
    }

    /// What [`lock_new`](crate::new_keys::lock_new) would find for one row, if its locks are held.
    pub(crate) fn judge<'a>(
        &self,
        keys: &[NewKey<'a>],
        duplicate_lock: LockMode,
    ) -> Option<Verdict<'a>> {
        let all = self.0.borrow();
        if all.is_empty() || keys.iter().any(|new| new.place.0 > 0) {
            return None;
        }
        let mut in_order = keys.to_vec();
        in_order.sort_by_key(|new| new.place);
        let mut are_held = true;
        let mut claims = Vec::new();
        for new in in_order {
            if new.is_distinct {
                let known = all.get(new.key)?;
                if known.value.is_some() {
                    return known.is_held(duplicate_lock).then_some(Verdict::Taken(new));
                } else if known.lock == Some(LockMode::InsertUnique) {
                    continue;
                }
                are_held &= known.is_held(LockMode::Exclusive);
            }
            claims.push(new.claim());
        }
        are_held.then_some(Verdict::Free(claims))
    }
}
