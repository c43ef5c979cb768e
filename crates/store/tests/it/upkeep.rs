//! What has been deleted, replaced or dropped stops costing time, memory and disk.

use std::thread;
use std::time::Duration;

use reckon_meter::{Ledger, attach};
use reckon_store::conformance::{Model, everything, seeded_rng};
use reckon_store::{
    Direction, EmbeddedOptions, EmbeddedStore, Entries, FileUse, KeyRange, ReadLimit, Snapshot,
    Store, WriteBatch,
};
use tempfile::TempDir;

use crate::tiny_options;

#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let has_held =
        (0..6000).any(|_| holds() || (thread::sleep(Duration::from_millis(10)), false).1);
    assert!(has_held, "never: {what}");
}

fn open(options: EmbeddedOptions) -> (EmbeddedStore, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    (EmbeddedStore::open(folder.path(), options).unwrap(), folder)
}

fn key(table: u8, id: u32) -> Vec<u8> {
    [&[table][..], &id.to_be_bytes()].concat()
}

/// Writes values of this length that do not compress, or deletes.
fn write(store: &dyn Store, table: u8, ids: impl IntoIterator<Item = u32>, bytes: Option<usize>) {
    let mut batch = WriteBatch::new();
    for id in ids {
        let value = bytes.map(|bytes| Vec::from_iter((0..bytes).map(|_| fastrand::u8(..))));
        batch.write(&key(table, id), value.as_deref());
    }
    store.commit(batch).unwrap();
}

/// The first key of table 1, and how many deleted ones were stepped over for it.
fn poll(snapshot: &dyn Snapshot, direction: Direction) -> (Option<Vec<u8>>, u64) {
    let running = attach(&Ledger::child_of(Ledger::server()));
    let mut found = Entries::new();
    snapshot.scan(&KeyRange::prefix(&[1]), direction, ReadLimit::keys(1), &mut found).unwrap();
    (found.last().map(|(key, _)| key.into()), running.finish().skipped_keys)
}

fn files(store: &dyn Store) -> FileUse {
    store.health().files.unwrap()
}

fn folder_bytes(folder: &TempDir) -> u64 {
    let entries = std::fs::read_dir(folder.path().join("store")).unwrap().flatten();
    entries.filter_map(|entry| Some(entry.metadata().ok()?.len())).sum()
}

fn memory(store: &dyn Store, name: &str) -> u64 {
    store.memory().into_iter().find(|(it, _)| *it == name).unwrap().1
}

#[test]
fn a_poll_steps_over_few_deleted_keys_however_many_there_are() {
    for direction in [Direction::Forward, Direction::Backward] {
        let (store, _folder) = open(EmbeddedOptions { large_commit_keys: 1000, ..<_>::default() });
        let id = |job| if direction == Direction::Forward { job } else { 19_999 - job };
        write(&store, 1, 0..20_000, Some(1));
        let mut older = store.snapshot().unwrap();
        let mut next = 0;
        for jobs in [5, 1000].into_iter().flat_map(|jobs| [jobs].into_iter().chain([7; 300])) {
            write(&store, 1, (next..next + jobs).map(id), None);
            let snapshot = store.snapshot().unwrap();
            let (first, skipped) = poll(&*snapshot, direction);
            assert_eq!(first, Some(key(1, id(next + jobs))));
            assert!((1..=u64::from(jobs) + 40).contains(&skipped), "{skipped} after {next}");
            let (first, skipped) = poll(&*older, direction);
            assert!(first == Some(key(1, id(next))) && skipped < 1100, "{skipped} after {next}");
            (older, next) = (snapshot, next + jobs);
        }
    }
}

#[test]
fn a_key_that_is_written_among_deleted_ones_is_found() {
    for count in [1, 1000] {
        let (store, _folder) = open(EmbeddedOptions { large_commit_keys: 1000, ..<_>::default() });
        write(&store, 1, 0..3000, Some(1));
        write(&store, 1, 0..2900, None);
        let before = store.snapshot().unwrap();
        write(&store, 1, 1500..1500 + count, Some(1));
        // The old snapshot finds a gap that is none any more.
        assert_eq!(poll(&*before, Direction::Forward).0, Some(key(1, 2900)));
        assert_eq!(poll(&*store.snapshot().unwrap(), Direction::Forward).0, Some(key(1, 1500)));
        write(&store, 1, 400..400 + count, Some(1));
        assert_eq!(poll(&*store.snapshot().unwrap(), Direction::Forward).0, Some(key(1, 400)));
        assert_eq!(poll(&*before, Direction::Forward).0, Some(key(1, 2900)));
    }
}

#[test]
fn old_snapshots_keep_their_data_but_no_memory_and_their_disk_comes_back() {
    let (store, folder) = open(tiny_options());
    let mut rng = seeded_rng();
    let mut model = Model::default();
    let mut old = Vec::new();
    for round in 0..400 {
        store.commit(model.random_batch(&mut rng, 40)).unwrap();
        if round % 7 == 0 {
            old.push((store.snapshot().unwrap(), model.clone()));
        }
    }
    eventually("the memtables are freed", || memory(&store, "memtables") <= 32 << 10);
    for (snapshot, model) in &old {
        assert!(everything(&**snapshot) == model.entries());
        model.check_reads(&**snapshot, &mut rng);
    }
    let pinned_bytes = files(&store).pinned_bytes;
    assert!(pinned_bytes > model.entries().bytes() as u64);
    drop(old);
    eventually("nothing is pinned", || files(&store).pinned_bytes == 0);
    eventually("the files are gone", || folder_bytes(&folder) < files(&store).disk_bytes + 2000);
}

#[test]
fn at_rest_the_folder_is_little_larger_than_its_data() {
    let (store, folder) = open(EmbeddedOptions { memtable_bytes: 256 << 10, ..tiny_options() });
    write(&store, 1, 0..4000, Some(200));
    write(&store, 2, 0..20, Some(50_000));
    // A few small deletions that outdate much, and scattered updates.
    write(&store, 2, 1..20, None);
    write(&store, 1, (0..4000).step_by(3), Some(200));
    write(&store, 1, 0..99, None);
    let live = everything(&*store.snapshot().unwrap());
    eventually("it has shrunk", || folder_bytes(&folder) < live.bytes() as u64 * 13 / 10);
    assert!(everything(&*store.snapshot().unwrap()) == live);
    assert!(memory(&store, "block cache") < 2 * live.bytes() as u64);
}

#[test]
fn a_discarded_range_leaves_the_disk_and_its_neighbours_stay() {
    let (store, folder) = open(tiny_options());
    for ids in [0..1000, 1000..2000] {
        let mut batch = WriteBatch::new();
        for (table, id) in (1..=3).flat_map(|table| ids.clone().map(move |id| (table, id))) {
            batch.put(&key(table, id), &vec![table; if table == 2 { 1000 } else { 1 }]);
        }
        store.commit(batch).unwrap();
    }
    let before = store.snapshot().unwrap();
    assert_eq!([1, 2].map(|_| store.discard(&KeyRange::prefix(&[2]))), [Ok(true), Ok(false)]);
    assert_eq!(everything(&*before).len(), 6000);
    drop(before);
    eventually("the files are gone", || folder_bytes(&folder) < 200_000);
    drop(store);
    let store = EmbeddedStore::open(folder.path(), tiny_options()).unwrap();
    let left = everything(&*store.snapshot().unwrap());
    assert!(
        left.len() == 4000 && left.iter().all(|(key, value)| key[0] != 2 && key[..1] == *value)
    );
}

#[test]
fn a_damaged_table_keeps_no_other_disk_from_coming_back() {
    // In a block of entries, and in the filter.
    for from_end in [10_000, 200] {
        let (store, folder) = open(tiny_options());
        write(&store, 1, 0..200, Some(100));
        drop(store);
        let paths = std::fs::read_dir(folder.path().join("store")).unwrap().flatten();
        let table =
            paths.map(|it| it.path()).find(|it| it.extension().is_some_and(|it| it == "table"));
        let mut bytes = std::fs::read(table.as_ref().unwrap()).unwrap();
        let position = bytes.len() - from_end;
        bytes[position] ^= 1;
        std::fs::write(table.unwrap(), bytes).unwrap();

        let store = EmbeddedStore::open(folder.path(), tiny_options()).unwrap();
        write(&store, 1, [199], None);
        for first in (0..3000).step_by(100) {
            write(&store, 2, first..first + 100, Some(300));
        }
        write(&store, 2, 0..3000, None);
        eventually("the deleted rows are gone", || folder_bytes(&folder) < 100_000);
        let snapshot = store.snapshot().unwrap();
        assert_eq!(snapshot.get(&key(1, 199)), Ok(None));
        assert_eq!(snapshot.get(&key(1, 0)).is_err(), from_end == 10_000);
    }
}
