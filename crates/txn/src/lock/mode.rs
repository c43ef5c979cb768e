//! Lock modes, and which of them exclude each other.

use serde::{Deserialize, Serialize};

/// Rows are locked `Shared` or `Exclusive`. A table is locked with an intention mode by statements
/// that use its rows, and with one of the other two to keep those statements out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LockMode {
    IntentionShared,
    IntentionExclusive,
    Shared,
    Exclusive,
}

/// What a holder keeps others from taking: a bit for each [`LockMode`]. Holding several modes
/// excludes the union, so this is all that a lock needs to remember of them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Excluded(u8);

impl Excluded {
    pub(super) fn by(mode: LockMode) -> Self {
        use LockMode::*;
        let modes: &[LockMode] = match mode {
            IntentionShared => &[Exclusive],
            IntentionExclusive => &[Shared, Exclusive],
            Shared => &[IntentionExclusive, Exclusive],
            Exclusive => &[IntentionShared, IntentionExclusive, Shared, Exclusive],
        };
        Self(modes.iter().fold(0, |bits, &mode| bits | 1 << mode as u8))
    }

    /// After `mode` is taken as well.
    pub(super) fn with(self, mode: LockMode) -> Self {
        Self(self.0 | Self::by(mode).0)
    }

    pub(super) fn contains(self, mode: LockMode) -> bool {
        self.0 & 1 << mode as u8 != 0
    }
}
