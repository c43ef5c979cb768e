//! Says which keys were written between two snapshots, so that caches need not drop the rest.
//!
//! Each node remembers the keys of its last commits, under the numbers that its heads gave them. A
//! snapshot knows every head's count. So the commits between two snapshots are known by number, and an
//! answer is either whole or refused. Nothing of this is stored.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hashbrown::HashMap;
use parking_lot::Mutex;
use reckon_meter::ServerOwned;
use reckon_peers::{Method, Peers};
use reckon_store::Key;
use serde::{Deserialize, Serialize};

use super::snapshot::SnapshotPoint;
use crate::heads::{self, HeadCount, HeadId};

/// For each head.
const CAPACITY_BYTES: usize = 2 << 20;
/// Of one commit. More would soon push out all others.
const MOST_KEYS: usize = 4096;
/// Readers wait meanwhile, and can do without the answer.
const TIMEOUT: Duration = Duration::from_millis(500);

const WRITTEN: Method<Question, Option<Vec<Key>>> = Method::new("written");

/// About one head's commits after the one numbered `after`, and up to `head.commits`.
#[derive(Serialize, Deserialize)]
struct Question {
    head: HeadCount,
    after: i64,
    family: u16,
}

/// Of this node's heads.
pub(super) struct RecentWrites {
    token: i64,
    logs: Mutex<ServerOwned<HashMap<HeadId, Log>>>,
}

#[derive(Default)]
struct Log {
    /// Commits up to this one were another run's.
    start: i64,
    /// Each with its commit and its family, the oldest first.
    keys: VecDeque<(i64, u16, Key)>,
    bytes: usize,
    /// For a family, the last commit of which a key is missing.
    forgotten: HashMap<u16, i64>,
}

fn bytes_of(key: &[u8]) -> usize {
    size_of::<(i64, u16, Key)>() + key.len()
}

impl RecentWrites {
    pub(super) fn new(token: i64, peers: &Arc<dyn Peers>) -> Arc<Self> {
        let recent = Arc::new(Self { token, logs: Mutex::default() });
        WRITTEN.serve(peers, &recent, |recent, question| Ok(recent.answer(&question)));
        recent
    }

    /// The head is this node's from its `commits` on.
    pub(super) fn begin(&self, head: HeadId, commits: i64) {
        self.logs.lock().change(|logs| logs.entry(head).or_default().start = commits);
    }

    /// Call it before the commit is decided. If that fails, the keys count for the next, which does no
    /// harm. The commit also changes any keys of the families `unlisted`.
    pub(super) fn record<'k>(
        &self,
        head: HeadId,
        commit: i64,
        keys: impl Iterator<Item = (u16, &'k [u8])> + Clone,
        unlisted: impl Iterator<Item = u16>,
    ) {
        self.logs
            .lock()
            .change(|logs| logs.entry(head).or_default().record(commit, keys, unlisted));
    }

    pub(super) fn bytes(&self) -> u64 {
        self.logs.lock().values().map(|log| log.bytes as u64).sum()
    }

    fn answer(&self, Question { head, after, family }: &Question) -> Option<Vec<Key>> {
        let logs = self.logs.lock();
        logs.get(&head.id).filter(|_| head.token == self.token)?.list(*family, *after, head.commits)
    }
}

impl Log {
    fn record<'k>(
        &mut self,
        commit: i64,
        keys: impl Iterator<Item = (u16, &'k [u8])> + Clone,
        unlisted: impl Iterator<Item = u16>,
    ) {
        self.forgotten.extend(unlisted.map(|family| (family, commit)));
        if keys.clone().nth(MOST_KEYS).is_some() {
            keys.for_each(|(family, _)| _ = self.forgotten.insert(family, commit));
            return;
        }
        for (family, key) in keys {
            self.keys.push_back((commit, family, key.into()));
            self.bytes += bytes_of(key);
        }
        while self.bytes > CAPACITY_BYTES
            && let Some((commit, family, key)) = self.keys.pop_front()
        {
            self.bytes -= bytes_of(&key);
            let forgotten = self.forgotten.entry(family).or_default();
            *forgotten = commit.max(*forgotten);
        }
    }

    fn list(&self, family: u16, after: i64, until: i64) -> Option<Vec<Key>> {
        let is_whole =
            after >= self.start && self.forgotten.get(&family).is_none_or(|it| after >= *it);
        let later = self.keys.range(self.keys.partition_point(|it| it.0 <= after)..);
        let wanted = later.take_while(|it| it.0 <= until).filter(|it| it.1 == family);
        is_whole.then(|| wanted.map(|it| it.2.clone()).collect())
    }
}

/// Asks the nodes that have committed between the snapshots at two addresses. `None` unless all can tell.
pub(crate) fn written_between(
    peers: &dyn Peers,
    family: u16,
    older: &[u8],
    newer: &[u8],
) -> Option<Vec<Key>> {
    let heads_at = |address| reckon_peers::decode::<SnapshotPoint>(address).ok().map(|it| it.heads);
    let older = heads_at(older)?;
    let ask = |head: HeadCount| {
        let after = older.iter().find(|it| it.id == head.id).map_or(0, |it| it.commits);
        let node = heads::node_of(head.id);
        (after < head.commits)
            .then(|| WRITTEN.start(peers, node, &Question { head, after, family }))
    };
    let started = Instant::now();
    let mut keys = Vec::new();
    for pending in Vec::from_iter(heads_at(newer)?.into_iter().filter_map(ask)) {
        keys.extend(pending.wait(TIMEOUT.saturating_sub(started.elapsed()))?.ok()??);
    }
    Some(keys)
}

#[cfg(test)]
mod tests {
    use std::iter::{empty, once, repeat_n};

    use super::*;

    #[test]
    fn an_answer_is_whole_or_refused() {
        let mut log = Log { start: 5, ..Log::default() };
        let count = |log: &Log, family, after, until| Some(log.list(family, after, until)?.len());
        log.record(6, [(1, &b"a"[..]), (2, b"b")].into_iter(), empty());
        log.record(7, once((1, &b"c"[..])), once(3));
        assert_eq!([4, 5, 6].map(|after| count(&log, 1, after, 7)), [None, Some(2), Some(1)]);
        assert_eq!((count(&log, 1, 5, 6), count(&log, 3, 6, 7)), (Some(1), None));

        log.record(8, repeat_n((2, &b"d"[..]), MOST_KEYS + 1), empty());
        assert_eq!((count(&log, 1, 5, 8), count(&log, 2, 7, 8)), (Some(2), None));

        // A busy family pushes out the others' keys, and yet one that is quiet is known to be so.
        (9..40).for_each(|it| log.record(it, repeat_n((4, &[0; 100][..]), 1000), empty()));
        assert!(log.bytes <= CAPACITY_BYTES);
        assert_eq!((count(&log, 1, 6, 39), count(&log, 1, 7, 39)), (None, Some(0)));
        assert_eq!((count(&log, 4, 9, 39), count(&log, 4, 38, 39)), (None, Some(1000)));
    }
}
