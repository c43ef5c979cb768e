//! Lock modes, and which of them wait for each other.

use std::ops::BitOr;

use serde::{Deserialize, Serialize};

/// A table is locked in an intention mode by statements that use its rows, and `Shared` or `Exclusive`
/// to keep those statements out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LockMode {
    IntentionShared,
    /// Also for an index entry that changes: the lock on its row keeps other writers away already.
    IntentionExclusive,
    Shared,
    Exclusive,
    /// No new key may appear in the range. Any number of transactions can hold that.
    Gap,
    /// The same for SKIP LOCKED, which does not wait for the keys that are being inserted already.
    SkippingGap,
    /// A new key that no other transaction can want.
    Insert,
    /// A new key that has to be unique.
    InsertUnique,
}

/// A set of modes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Modes(u8);

impl LockMode {
    /// The modes of other transactions' locks that a request in this mode waits for.
    #[inline]
    pub(super) fn waits_for(self) -> Modes {
        if self == Self::SkippingGap { Modes::default() } else { self.excludes() }
    }

    /// Whether a lock in this mode makes one in `other` needless.
    pub(super) fn covers(self, other: Self) -> bool {
        self.excludes().includes(other.excludes()) && self.waits_for().includes(other.waits_for())
    }

    #[inline]
    fn excludes(self) -> Modes {
        use LockMode::*;
        let of_any_key = Modes::of(&[Exclusive, InsertUnique]);
        let gaps = Modes::of(&[Gap, SkippingGap]);
        match self {
            IntentionShared => of_any_key,
            IntentionExclusive => of_any_key | Modes::of(&[Shared]),
            Shared => of_any_key | Modes::of(&[IntentionExclusive, Insert]),
            Exclusive => Modes(!gaps.0),
            Gap | SkippingGap => Modes::INSERTS,
            Insert => of_any_key | gaps | Modes::of(&[Shared]),
            InsertUnique => Modes::ALL,
        }
    }
}

impl Modes {
    pub(super) const ALL: Self = Self(u8::MAX);
    pub(super) const INSERTS: Self =
        Self(1 << LockMode::Insert as u8 | 1 << LockMode::InsertUnique as u8);

    #[inline]
    pub(super) fn of(modes: &[LockMode]) -> Self {
        Self(modes.iter().fold(0, |bits, &mode| bits | 1 << mode as u8))
    }

    #[inline]
    pub(super) fn contains(self, mode: LockMode) -> bool {
        self.intersects(Self::of(&[mode]))
    }

    #[inline]
    pub(super) fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    fn includes(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOr for Modes {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
