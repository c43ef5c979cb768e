//! What a transaction asks of the lock table.

use std::time::Duration;

use reckon_meter::Ledger;
use reckon_store::{Direction, KeyRange};
use serde::{Deserialize, Serialize};

use super::{LockMode, LockTarget};

/// One lock that is asked for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    pub target: LockTarget,
    pub mode: LockMode,
    /// Otherwise it only has to be free, as the rows that READ COMMITTED passes over.
    pub is_kept: bool,
}

/// How long to wait for each lock, and the statement whose cancellation ends the wait.
#[derive(Clone, Copy)]
pub struct LockWait<'a> {
    /// Zero fails at once instead of waiting.
    pub timeout: Duration,
    pub ledger: &'a Ledger,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct LockOptions {
    pub(crate) manner: Manner,
    pub(crate) weight: Weight,
    /// Beyond this much memory, the owner's locks on neighbouring keys are joined.
    pub(crate) budget_bytes: usize,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Manner {
    /// Takes the locks in turn, and waits this long for each.
    Wait(Duration),
    /// Takes all of the locks or none, in place of all but the `kept` oldest. Of the obstacles in a
    /// range, it reports the first that a scan in `direction` meets.
    Try { kept: usize, direction: Direction },
    /// Takes nothing, and frees the locks of inserts among all but the `kept` oldest.
    UndoInserts { kept: usize },
}

/// The lightest transaction in a deadlock is its victim.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Weight {
    pub(crate) standing: Standing,
    pub(crate) changed_rows: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Standing {
    /// It gives way, and while it waits it holds up no later request.
    StandsBack,
    /// For work that can ask again, unlike an application's transaction. In a deadlock it is the victim,
    /// or one of its locks is lent to another. So after a wait it must ask for them all again.
    GivesWay,
    #[default]
    Usual,
}

/// One connection waits for another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Blocked {
    pub connection: u32,
    pub blocking_connection: u32,
    pub target: LockTarget,
    pub mode: LockMode,
    pub waited: Duration,
}

impl Claim {
    pub fn new(target: LockTarget, mode: LockMode) -> Self {
        Self { target, mode, is_kept: true }
    }

    #[inline]
    pub fn range(keys: KeyRange, mode: LockMode) -> Self {
        Self::new(LockTarget::Keys(keys), mode)
    }

    #[inline]
    pub fn key(key: &[u8], mode: LockMode) -> Self {
        Self::range(KeyRange::point(key), mode)
    }
}

impl LockOptions {
    /// For a few locks that belong to no transaction.
    pub fn waiting(timeout: Duration) -> Self {
        Self { manner: Manner::Wait(timeout), weight: Weight::default(), budget_bytes: usize::MAX }
    }
}
