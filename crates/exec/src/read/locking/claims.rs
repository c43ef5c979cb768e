//! Which locks a read needs.

use reckon_plan::{LockReach, LockingRead};
use reckon_sql::ast::LockWait;
use reckon_store::{Direction, Key, KeyRange};
use reckon_txn::{Claim, LockMode};

use super::page::Part;

/// All that it takes to pass `part`.
///
/// Entries that follow each other share one lock, from the first to the last. Two such ranges overlap
/// only if they have an entry in common, so they conflict just when a lock on each entry would.
pub(super) fn to_pass(plan: &LockingRead, part: Part) -> Vec<Claim> {
    let mode = mode(plan);
    let gap = match plan.lock.wait {
        LockWait::SkipLocked => LockMode::SkippingGap,
        _ => LockMode::Gap,
    };
    let keeps_all = plan.lock.reach == LockReach::Scanned;
    let mut claims = Vec::new();
    for (piece, keys) in part.pieces().filter(|_| plan.lock.reach != LockReach::MatchingCommit) {
        let found = first_to_last(piece);
        if found.as_ref() != Some(&keys) {
            claims.push(Claim { is_kept: keeps_all, ..Claim::range(keys, gap) });
        }
        claims.extend(found.map(|keys| Claim { is_kept: keeps_all, ..Claim::range(keys, mode) }));
    }
    for entry in part.entries() {
        let matches = part.matches(entry);
        if matches && !keeps_all {
            claims.push(Claim::key(part.key(entry), mode));
        }
        if let Some(row) = part.row_key(entry) {
            claims.push(Claim { is_kept: keeps_all || matches, ..Claim::key(row, mode) });
        }
    }
    claims
}

/// For a part of one stretch: the locks up to `obstacle`, which is the last. It may be the entry, its
/// row, or a key that another transaction is inserting into the gap.
pub(super) fn to_wait(plan: &LockingRead, part: Part, obstacle: KeyRange) -> Vec<Claim> {
    let stretch = &part.stretches[0].keys;
    let keys_in_turn = match stretch.overlaps(&obstacle) {
        true => vec![obstacle],
        false => vec![KeyRange::point(part.key(part.entries().start)), obstacle],
    };
    let gap = match plan.direction {
        Direction::Forward => KeyRange::new(stretch.start.clone(), keys_in_turn[0].start.clone()),
        Direction::Backward => KeyRange::new(keys_in_turn[0].end.clone(), stretch.end.clone()),
    };
    let gap = (plan.lock.reach == LockReach::Scanned && !gap.is_empty()).then_some(gap);
    let gap = gap.map(|keys| Claim::range(keys, LockMode::Gap));
    gap.into_iter()
        .chain(keys_in_turn.into_iter().map(|keys| Claim::range(keys, mode(plan))))
        .collect()
}

fn mode(plan: &LockingRead) -> LockMode {
    if plan.lock.exclusive { LockMode::Exclusive } else { LockMode::Shared }
}

fn first_to_last(part: Part) -> Option<KeyRange> {
    let first = part.key(part.entries().next()?);
    let last = part.key(part.entries().next_back()?);
    Some(KeyRange::new(first.min(last), Key::concat(first.max(last), &[0])))
}
