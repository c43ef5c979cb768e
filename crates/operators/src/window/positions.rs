//! Where each row stands in its partition.

use std::ops::Range;

/// What a row begins, compared with the row before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Begins {
    Nothing,
    /// A group of rows that tie under the window's `ORDER BY`.
    Peers,
    Partition,
}

#[derive(Clone, Default)]
pub(super) struct Position {
    pub(super) row: usize,
    pub(super) partition: Range<usize>,
    pub(super) peers: Range<usize>,
    /// The number of its group of peers in the partition, from one.
    pub(super) dense_rank: usize,
}

/// Visits the rows of whole partitions.
pub(super) fn positions(rows: &[Begins]) -> impl Iterator<Item = Position> {
    let extent = move |start: usize, unit: Begins| {
        let followers = rows[start + 1..].iter().take_while(|begins| **begins < unit).count();
        start..start + 1 + followers
    };
    let mut at = Position::default();
    (0..rows.len()).map(move |row| {
        at.row = row;
        if row == at.partition.end {
            at.partition = extent(row, Begins::Partition);
            at.dense_rank = 0;
        }
        if row == at.peers.end {
            at.peers = extent(row, Begins::Peers);
            at.dense_rank += 1;
        }
        at.clone()
    })
}
