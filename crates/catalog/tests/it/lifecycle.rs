//! What a catalog keeps across a stop or a crash, and what it cleans up.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use reckon_catalog::keys::{self, Space};
use reckon_catalog::{Catalog, Edit, KeyRef, Table, TableCounter, for_each_page};
use reckon_error::{Result, internal};
use reckon_store::{CommitError, KeyRange, MemoryStore, Snapshot, Store, Version, WriteBatch};
use reckon_types::{Collation, DataType, IntSize};

use crate::fixtures::{ascending, index, table};

/// More than the reclaimer deletes in one commit.
const MANY: u32 = 20_000;

/// One run of a server over a store that outlives it. It crashes when its commits run out.
struct Run {
    disk: Arc<MemoryStore>,
    commits_left: AtomicUsize,
}

impl Store for Run {
    fn snapshot(&self) -> Result<Arc<dyn Snapshot>> {
        self.disk.snapshot()
    }

    fn commit_shared(&self, batch: &Arc<WriteBatch>) -> Result<Version, CommitError> {
        let left = |count: usize| count.checked_sub(1);
        match self.commits_left.fetch_update(Ordering::SeqCst, Ordering::SeqCst, left) {
            Ok(_) => self.disk.commit_shared(batch),
            Err(_) => Err(CommitError::Failed(internal("crashed"))),
        }
    }
}

fn open(disk: &Arc<MemoryStore>) -> Arc<Catalog> {
    Catalog::open(disk.clone()).unwrap()
}

fn open_to_crash(disk: &Arc<MemoryStore>, commits: usize) -> Arc<Catalog> {
    Catalog::open(Arc::new(Run { disk: disk.clone(), commits_left: commits.into() })).unwrap()
}

fn change(catalog: &Catalog, make: impl FnOnce(&mut Edit)) -> Result<()> {
    catalog.change(|edit| {
        make(edit);
        Ok(())
    })
}

/// With an AUTO_INCREMENT column and the index `id + 1`.
fn create(disk: &Arc<MemoryStore>, id: u32, data_type: DataType) -> Table {
    let mut table = table(id, &[data_type], &[ascending(0)]);
    table.columns[0].auto_increment = true;
    table.indexes.push(index(id + 1, &[ascending(0)], false));
    change(&open(disk), |edit| edit.create_table(table.clone())).unwrap();
    table
}

fn fill(disk: &MemoryStore, range: &KeyRange, count: u32) {
    let mut batch = WriteBatch::new();
    (0..count).for_each(|n| batch.put(&[&range.start[..], &n.to_be_bytes()].concat(), b""));
    disk.commit(batch).unwrap();
}

fn count(disk: &MemoryStore, range: &KeyRange) -> u32 {
    let mut count = 0;
    for_each_page(&*disk.snapshot().unwrap(), range, |page| {
        count += page.len() as u32;
        Ok(())
    })
    .unwrap();
    count
}

fn wait_until_reclaimed(disk: &MemoryStore) {
    let garbage = KeyRange::prefix(&Space::Garbage.key(&[]));
    let done = (0..6000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        count(disk, &garbage) == 0
    });
    assert!(done, "garbage is still recorded");
}

#[test]
fn the_schema_survives_a_reopen() {
    let disk = Arc::new(MemoryStore::new());
    let old = create(&disk, 1, DataType::INT);
    let moved = Table { database: "other".into(), name: "moved".into(), ..old.clone() };
    change(&open(&disk), |edit| {
        edit.put_database("other", Collation::DEFAULT);
        edit.replace_table(&old, moved.clone());
        edit.put_database("other", Collation::Latin1Bin);
        edit.drop_database("test");
    })
    .unwrap();
    let schema = open(&disk).schema();
    let databases = schema.databases().map(|database| (&*database.name, database.collation));
    assert_eq!(Vec::from_iter(databases), [("other", Collation::Latin1Bin)]);
    assert_eq!(Vec::from_iter(schema.tables().map(|table| &**table)), [&moved]);
}

#[test]
fn a_change_that_fails_leaves_no_trace() {
    let disk = Arc::new(MemoryStore::new());
    let table = create(&disk, 1, DataType::INT);
    let (working, crashed) = (open(&disk), open_to_crash(&disk, 0));
    let refused = working.change(|edit| {
        edit.drop_table(&table);
        Err::<(), _>(internal("refused"))
    });
    assert!(refused.is_err());
    assert!(change(&crashed, |edit| edit.drop_table(&table)).is_err());
    for catalog in [working, crashed, open(&disk)] {
        assert_eq!((catalog.schema().generation(), catalog.schema().tables().count()), (0, 1));
    }
}

#[test]
fn a_newer_format_and_a_damaged_definition_are_refused() {
    let cases = [(Space::Server.key(&[b"format"]), 1105), (Space::Tables.key(&[&[0; 4]]), 1877)];
    for (key, code) in cases {
        let (disk, mut batch) = (Arc::new(MemoryStore::new()), WriteBatch::new());
        batch.put(&key, b"2");
        let version = disk.commit(batch).unwrap();
        assert_eq!(Catalog::open(disk.clone()).err().map(|error| error.code()), Some(code));
        assert_eq!(disk.snapshot().unwrap().version(), version);
    }
}

#[test]
fn counters_skip_ahead_after_a_crash_and_go_on_after_a_stop() {
    let disk = Arc::new(MemoryStore::new());
    let table = create(&disk, 1, DataType::INT);
    let take = |catalog: &Catalog| {
        let take = |which| catalog.counter(&table, which).unwrap().take(3).unwrap();
        let id = catalog.allocate_ids(3).unwrap().start;
        [take(TableCounter::AutoIncrement), take(TableCounter::RowId), id.into()]
    };
    let catalog = open(&disk);
    assert_eq!(take(&catalog), [1; 3]);
    catalog.give_back_unused_numbers().unwrap();
    assert_eq!(take(&open(&disk)), [4; 3]);
    assert_eq!(take(&open(&disk)), [7 + 1024; 3]);
}

#[test]
fn a_crash_wastes_no_number_of_a_small_type() {
    let disk = Arc::new(MemoryStore::new());
    let table = create(&disk, 1, DataType::Int { size: IntSize::Tiny, unsigned: false });
    let reopened = || open(&disk).counter(&table, TableCounter::AutoIncrement).unwrap();
    reopened().skip_past(100).unwrap();
    reopened().skip_past(50).unwrap();
    assert_eq!((reopened().peek().unwrap(), reopened().ceiling()), (101, 127));
}

#[test]
fn a_number_is_not_handed_out_unless_its_mark_is_stored() {
    let disk = Arc::new(MemoryStore::new());
    let table = create(&disk, 1, DataType::BIGINT);
    let counter = open_to_crash(&disk, 2).counter(&table, TableCounter::AutoIncrement).unwrap();
    let last = (0..10_000).map_while(|_| counter.take(1).ok()).last().unwrap();
    assert_eq!(last, 1 + 1024 + 1 + 2048);
    assert_eq!(
        open(&disk).counter(&table, TableCounter::AutoIncrement).unwrap().peek().unwrap(),
        last + 1
    );
}

#[test]
fn a_counter_in_use_can_be_set_back() {
    let disk = Arc::new(MemoryStore::new());
    let (table, catalog) = (create(&disk, 1, DataType::INT), open(&disk));
    let counter = || catalog.counter(&table, TableCounter::AutoIncrement).unwrap();
    counter().skip_past(500).unwrap();
    change(&catalog, |edit| edit.start_auto_increment(&table, 10)).unwrap();
    assert_eq!(counter().take(1).unwrap(), 10);
}

#[test]
fn a_dropped_table_is_reclaimed_wherever_a_crash_comes() {
    for commits in [1, 2, 4, usize::MAX] {
        let disk = Arc::new(MemoryStore::new());
        let (dropped, kept) = (create(&disk, 1, DataType::INT), create(&disk, 2, DataType::INT));
        let ranges = |table: &Table| {
            let id = table.storage();
            let spaces = [Space::Counters, Space::Regions, Space::Statistics];
            let owned = spaces.map(|space| KeyRange::prefix(&space.key(&[&id.to_be_bytes()])));
            owned.into_iter().chain([keys::storage_range(id)])
        };
        ranges(&dropped).chain(ranges(&kept)).for_each(|range| fill(&disk, &range, 3));
        fill(&disk, &dropped.range_of(KeyRef::Primary), MANY);

        let first_run = open_to_crash(&disk, commits);
        change(&first_run, |edit| edit.drop_table(&dropped)).unwrap();
        let _second_run = (commits != usize::MAX).then(|| open(&disk));
        wait_until_reclaimed(&disk);
        assert_eq!(Vec::from_iter(ranges(&dropped).map(|range| count(&disk, &range))), [0; 4]);
        assert_eq!(Vec::from_iter(ranges(&kept).map(|range| count(&disk, &range))), [3; 4]);
    }
}

#[test]
fn only_the_entries_of_an_index_in_the_schema_stay() {
    let disk = Arc::new(MemoryStore::new());
    let (old, catalog) = (create(&disk, 1, DataType::INT), open(&disk));
    let [added, abandoned, interrupted] = [3, 4, 5].map(|id| index(id, &[ascending(0)], true));
    for index in [&added, &abandoned, &interrupted] {
        catalog.begin_index(old.storage(), index.id).unwrap();
    }
    let indexes = [&added, &old.indexes[0], &abandoned, &interrupted].map(Clone::clone);
    let with_all = Table { indexes: indexes.into(), ..old.clone() };
    let ranges = Vec::from_iter(with_all.keys().map(|key| with_all.range_of(key)));
    ranges.iter().for_each(|range| fill(&disk, range, 3));
    let new = Table { indexes: vec![added], ..old.clone() };
    change(&catalog, |edit| edit.replace_table(&old, new)).unwrap();
    catalog.abandon_index(old.storage(), abandoned.id);

    let _reopened = open(&disk);
    wait_until_reclaimed(&disk);
    assert_eq!(Vec::from_iter(ranges.iter().map(|range| count(&disk, range))), [3, 3, 0, 0, 0]);
}

#[test]
fn a_table_can_get_new_storage_and_keep_its_id() {
    let disk = Arc::new(MemoryStore::new());
    let old = create(&disk, 1, DataType::INT);
    let new = Table { storage_id: Some(table(9, &[], &[]).storage()), ..old.clone() };
    let rows = [&old, &new].map(|table| table.range_of(KeyRef::Primary));
    rows.iter().for_each(|range| fill(&disk, range, 3));
    let catalog = open(&disk);
    catalog.counter(&old, TableCounter::AutoIncrement).unwrap().skip_past(500).unwrap();
    change(&catalog, |edit| edit.replace_table(&old, new.clone())).unwrap();
    wait_until_reclaimed(&disk);

    assert_eq!(rows.map(|range| count(&disk, &range)), [0, 3]);
    assert_eq!(catalog.counter(&new, TableCounter::AutoIncrement).unwrap().peek().unwrap(), 1);
    assert_eq!(Vec::from_iter(open(&disk).schema().tables().map(|table| &**table)), [&new]);
}
