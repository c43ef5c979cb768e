//! Checks that race readers and writers.

use std::collections::BTreeSet;
use std::thread;

use super::everything;
use crate::{CommitError, Store, WriteBatch};

/// Every commit gives all keys one value, so a snapshot with two values shows half of a commit.
pub fn snapshots_are_never_torn(store: &dyn Store) {
    const KEYS: usize = 200;
    let write_all = |value: [u8; 2]| {
        let mut batch = WriteBatch::new();
        (0..KEYS).for_each(|key| batch.put(&[1, key as u8], &value));
        let version = store.commit(batch).unwrap();
        assert!(store.snapshot().unwrap().version() >= version, "a commit was not published");
    };
    write_all([0, 0]);
    thread::scope(|scope| {
        let writers = [1, 2].map(|writer| {
            scope.spawn(move || (0..40).for_each(|round| write_all([writer, round])))
        });
        let mut last_version = 0;
        loop {
            let was_finished = writers.iter().all(|writer| writer.is_finished());
            let snapshot = store.snapshot().unwrap();
            assert_eq!(snapshot.get(&[1, 0]), snapshot.get(&[1, KEYS as u8 - 1]));
            assert!(snapshot.version() >= last_version, "versions went back");
            if snapshot.version() > last_version {
                let entries = everything(&*snapshot);
                let values: BTreeSet<_> = entries.iter().map(|(_, value)| value).collect();
                assert_eq!((entries.len(), values.len()), (KEYS, 1));
            }
            last_version = snapshot.version();
            if was_finished {
                break;
            }
        }
    });
}

/// A precondition must see the commits just before it, even those that share its sync.
pub fn concurrent_increments_are_not_lost(store: &dyn Store) {
    let increment = || loop {
        let old = store.snapshot().unwrap().get(b"counter").unwrap();
        let mut batch = WriteBatch::new();
        batch.expect(b"counter", old.as_deref());
        batch.put(b"counter", &[old.map_or(1, |old| old[0] + 1)]);
        match store.commit(batch) {
            Err(CommitError::Conflict) => {}
            outcome => return outcome.unwrap(),
        }
    };
    let versions: BTreeSet<_> = thread::scope(|scope| {
        let threads = [(); 6].map(|()| scope.spawn(|| [(); 20].map(|()| increment())));
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!(versions.len(), 120);
    assert_eq!(store.snapshot().unwrap().get(b"counter"), Ok(Some(vec![120])));
}
