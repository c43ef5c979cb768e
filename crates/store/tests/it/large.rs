//! Commits that go straight into tables.

use std::sync::Barrier;
use std::thread;

use reckon_meter::{Interrupt, Ledger, attach};
use reckon_store::conformance::everything;
use reckon_store::{EmbeddedStore, Parts, ReadLimit, Store, WriteBatch};

use crate::tiny_options;

/// Its keys lie among those of every other writer.
fn batch(writer: u8, keys: u8) -> WriteBatch {
    let keys = Vec::from_iter((1..=keys).map(|key| [key, writer]));
    keys.iter().map(|key| (&key[..], Some(&b"value"[..]))).collect()
}

fn commit_in_parts(store: &dyn Store, batch: &WriteBatch, mut between_parts: impl FnMut()) {
    let mut batches = batch.parts(ReadLimit::keys(50)).inspect(|_| between_parts());
    let parts = Parts { batches: &mut batches, most_bytes: batch.bytes() as u64 };
    store.commit_parts(None, parts).unwrap();
}

#[test]
fn others_commit_while_the_tables_are_written() {
    let folder = tempfile::tempdir().unwrap();
    let store = EmbeddedStore::open(folder.path(), tiny_options()).unwrap();
    let mut writer = 0;
    commit_in_parts(&store, &batch(0, 200), || {
        writer += 1;
        store.commit(batch(writer, if writer % 2 == 0 { 1 } else { 150 })).unwrap();
    });
    drop(store);
    let store = EmbeddedStore::open(folder.path(), tiny_options()).unwrap();
    assert_eq!(everything(&*store.snapshot().unwrap()).len(), 200 + 2 * 151);
}

#[test]
fn a_burst_of_more_commits_than_there_may_be_runs_ends() {
    const WRITERS: u8 = 80;
    let folder = tempfile::tempdir().unwrap();
    let store = &EmbeddedStore::open(folder.path(), tiny_options()).unwrap();
    let all_have_begun = &Barrier::new(WRITERS.into());
    thread::scope(|scope| {
        for writer in 0..WRITERS {
            scope.spawn(move || {
                commit_in_parts(store, &batch(writer, 50), || _ = all_have_begun.wait());
                store.commit(batch(writer, 1)).unwrap();
            });
        }
    });
    assert_eq!(everything(&*store.snapshot().unwrap()).len(), usize::from(WRITERS) * 50);
}

#[test]
fn a_commit_that_the_disk_has_no_room_for_fails_alone() {
    let folder = tempfile::tempdir().unwrap();
    let store = EmbeddedStore::open(folder.path(), tiny_options()).unwrap();
    let parts = Parts { batches: &mut [Ok(batch(0, 9))].into_iter(), most_bytes: u64::MAX / 2 };
    let error = reckon_error::Error::from(store.commit_parts(None, parts).unwrap_err());
    assert!(error.code() == 1114 && error.message().contains("No space left"), "{error}");
    store.commit(batch(1, 150)).unwrap();
    assert_eq!(everything(&*store.snapshot().unwrap()).len(), 150);
}

#[test]
fn a_commit_that_is_killed_while_it_writes_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let store = EmbeddedStore::open(folder.path(), tiny_options()).unwrap();
    let files = || std::fs::read_dir(folder.path().join("store")).unwrap().count();
    let before = files();
    let ledger = Ledger::child_of(Ledger::server());
    let running = attach(&ledger);
    let writes = batch(0, 200);
    let mut batches = writes.parts(ReadLimit::keys(50)).inspect(|_| {
        if files() > before {
            ledger.cancel(Interrupt::Killed);
        }
    });
    let outcome = store.commit_parts(None, Parts { batches: &mut batches, most_bytes: 1 });
    running.finish();
    assert_eq!(reckon_error::Error::from(outcome.unwrap_err()).code(), 1317);
    assert_eq!((files(), everything(&*store.snapshot().unwrap()).len()), (before, 0));
}
