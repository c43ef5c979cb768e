//! What a statement or a transaction has touched, and when two of them may not overlap.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::rows::Entry;
use super::statement::Mode;

pub(super) type Span = RangeInclusive<Entry>;

/// Holds the least that the rule asks for: the ranges as far as they were read, and nothing beside.
#[derive(Clone, Default)]
pub(super) struct Footprint {
    /// The locks on entries that are kept.
    pub(super) locks: Vec<(Entry, Mode)>,
    /// The ranges that are kept from inserts.
    pub(super) protected: Vec<Span>,
    /// The entries that it made.
    pub(super) added: BTreeSet<Entry>,
    /// Entries that it has to wait for, though it need not keep them.
    pub(super) met: Vec<(Entry, Mode)>,
    /// Ranges in which it has to wait for uncommitted entries.
    pub(super) searched: Vec<Span>,

    // The rest asks for no wait. It says where InnoDB may have locked more.
    /// The ranges that its statements read, at any level.
    pub(super) scanned: Vec<Span>,
    /// The entries of rows that were read and did not match.
    pub(super) passed: BTreeSet<Entry>,
    /// The entries of rows that it tried to write, with success or without.
    pub(super) tried: BTreeSet<Entry>,
}

impl Footprint {
    pub(super) fn absorb(&mut self, other: &Self) {
        self.locks.extend(&other.locks);
        self.protected.extend_from_slice(&other.protected);
        self.added.extend(&other.added);
        self.scanned.extend_from_slice(&other.scanned);
        self.passed.extend(&other.passed);
        self.tried.extend(&other.tried);
    }

    /// The mode of its strongest lock on the entry.
    pub(super) fn mode(&self, entry: Entry) -> Option<Mode> {
        let holds = |mode| self.locks.contains(&(entry, mode));
        [Mode::Exclusive, Mode::Shared].into_iter().find(|mode| holds(*mode))
    }

    pub(super) fn blocks(&self, entry: Entry, mode: Mode) -> bool {
        self.mode(entry).is_some_and(|held| held == Mode::Exclusive || mode == Mode::Exclusive)
    }

    /// Why this statement cannot end while `holder` is open.
    pub(super) fn conflict(&self, holder: &Self) -> Option<String> {
        let mut wanted = self.locks.iter().chain(&self.met);
        if let Some((entry, _)) = wanted.find(|(entry, mode)| holder.blocks(*entry, *mode)) {
            return Some(format!("has locked {entry:?}"));
        }
        if let Some(entry) = holder.added.iter().find(|entry| covers(&self.searched, **entry)) {
            return Some(format!("has written {entry:?}"));
        }
        let entry = self.added.iter().find(|entry| covers(&holder.protected, **entry))?;
        Some(format!("has scanned the place of {entry:?}"))
    }
}

pub(super) fn covers(spans: &[Span], entry: Entry) -> bool {
    spans.iter().any(|span| span.contains(&entry))
}
