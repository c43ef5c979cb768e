//! Lets plain reads lock their tables without the lock table's mutex.
//!
//! Every SELECT takes such a lock, and only DDL and LOCK TABLES care. So readers sign lists of their
//! own. Whoever wants a whole table first enters them all in the lock table, and closes the lists until
//! no such lock is held or wanted.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::Mutex;

use super::held::{Held, HeldLocks};
use super::mode::Modes;
use super::table::LockTable;
use super::tree::Lock;
use super::{Claim, LockMode, LockTarget, Owner};

const LISTS: usize = 32;
const OF_WHOLE_TABLE: [LockMode; 2] = [LockMode::Shared, LockMode::Exclusive];

#[derive(Default)]
pub(super) struct TableReaders {
    lists: [List; LISTS],
    /// It changes under the lock table's mutex, and is read under a list's.
    is_closed: AtomicBool,
}

/// Each has its own cache lines.
#[derive(Default)]
#[repr(align(128))]
struct List(Mutex<Vec<Reader>>);

struct Reader {
    owner: Owner,
    table: u32,
    /// Its lock in the lock table, once it has one.
    entered: Option<Arc<Lock>>,
}

impl TableReaders {
    /// Returns whether `held` now has the table in `IntentionShared`. Such locks are always its first.
    pub(super) fn sign(&self, held: &mut HeldLocks, table: u32) -> bool {
        for lock in &held.locks {
            match lock {
                Held::Signed(own) if *own == table => return true,
                Held::Signed(_) => {}
                _ => return false,
            }
        }
        let mut list = self.list_of(held.owner).lock();
        if self.is_closed.load(SeqCst) {
            return false;
        }
        list.push(Reader { owner: held.owner, table, entered: None });
        held.locks.push(Held::Signed(table));
        true
    }

    /// Frees all but the `kept` oldest. Those that have been entered become ordinary locks of `held`.
    pub(super) fn sign_off(&self, held: &mut HeldLocks, kept: usize) {
        let signed = held.locks.iter().take_while(|lock| matches!(lock, Held::Signed(_))).count();
        for position in (kept..signed).rev() {
            let Held::Signed(table) = held.locks.remove(position) else { continue };
            let mut list = self.list_of(held.owner).lock();
            let own = list.iter().position(|it| it.owner == held.owner && it.table == table);
            if let Some(lock) = own.and_then(|at| list.swap_remove(at).entered) {
                held.push(lock);
            }
        }
    }

    /// Call it before `claim` is granted or queued, without letting go of the table in between.
    #[inline]
    pub(super) fn close_for(&self, claim: &Claim, table: &mut LockTable) {
        let is_whole =
            matches!(claim.target, LockTarget::Table(_)) && OF_WHOLE_TABLE.contains(&claim.mode);
        if !is_whole || self.is_closed.swap(true, SeqCst) {
            return;
        }
        for list in &self.lists {
            for reader in list.0.lock().iter_mut().filter(|reader| reader.entered.is_none()) {
                let keys = LockTarget::Table(reader.table).keys().into_owned();
                reader.entered = Some(table.hold(reader.owner, keys, LockMode::IntentionShared));
            }
        }
    }

    #[inline]
    pub(super) fn reopen_if_unwanted(&self, table: &LockTable) {
        if self.is_closed.load(SeqCst)
            && !table.is_held_or_wanted(&LockTarget::keys_of_tables(), Modes::of(&OF_WHOLE_TABLE))
        {
            self.is_closed.store(false, SeqCst);
        }
    }

    fn list_of(&self, owner: Owner) -> &Mutex<Vec<Reader>> {
        &self.lists[owner.connection as usize % LISTS].0
    }
}
