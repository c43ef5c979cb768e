//! The cache against the store, with reads and other commits in the middle of each commit.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use reckon_catalog::{Field, KeyRef};
use reckon_copr::{
    ColumnCache, Coprocessor, Keys, Pool, PushedPlan, Scan, ScanOptions, ScanSource, Scope,
};
use reckon_error::Result;
use reckon_store::{
    CommitError, Direction, Entries, Key, KeyRange, ReadLimit, Scanned, Snapshot, Store, Version,
    WriteBatch,
};
use reckon_types::Value;

use crate::fixture::{Fixture, with_seeds};

const IDS: i64 = 300;
/// Most writes go here, so that commits meet on a key.
const HOT: Range<i64> = 100..103;
const MOST_UNDER_WAY: usize = 3;

struct World {
    fixture: Fixture,
    cache: Arc<ColumnCache>,
    cached: Coprocessor,
    readers: Mutex<[Arc<Scope>; 4]>,
}

/// The store as one commit meets it.
struct Interrupted {
    world: Arc<World>,
    rng: Mutex<fastrand::Rng>,
    under_way: usize,
}

impl Store for Interrupted {
    fn snapshot(&self) -> Result<Arc<dyn Snapshot>> {
        self.world.fixture.store.snapshot()
    }

    fn commit_shared(&self, batch: &Arc<WriteBatch>) -> Result<Version, CommitError> {
        let rng = &mut *self.rng.lock();
        self.world.take_steps(rng, self.under_way);
        let outcome = match rng.u8(..4) {
            0 => Err(CommitError::Conflict),
            _ => self.world.fixture.store.commit_shared(batch),
        };
        self.world.take_steps(rng, self.under_way);
        outcome
    }
}

/// A snapshot as a cluster gives it. Its version serves as its stamp and its address.
struct Stamped(Arc<dyn Snapshot>, [u8; 8]);

impl Snapshot for Stamped {
    fn version(&self) -> Version {
        self.0.version()
    }

    fn get_many(&self, keys: &[&[u8]], max_bytes: usize, out: &mut Entries) -> Result<usize> {
        self.0.get_many(keys, max_bytes, out)
    }

    fn scan(
        &self,
        range: &KeyRange,
        direction: Direction,
        limit: ReadLimit,
        out: &mut Entries,
    ) -> Result<Scanned> {
        self.0.scan(range, direction, limit, out)
    }

    fn is_committed(&self, _: &KeyRange) -> bool {
        true
    }

    fn stamp(&self, _: &[u8]) -> Option<u64> {
        Some(self.version())
    }

    fn address(&self) -> Option<&[u8]> {
        Some(&self.1)
    }
}

impl World {
    fn new(fixture: Fixture, cache: Arc<ColumnCache>) -> Arc<Self> {
        let (regions, pool) = (fixture.coprocessor.regions.clone(), Pool::start(1, None).unwrap());
        Arc::new(World {
            cached: Coprocessor::local(regions, pool, cache.clone()),
            readers: Mutex::new([(); 4].map(|()| fixture.scope().into())),
            fixture,
            cache,
        })
    }

    fn cached_bytes(&self) -> u64 {
        let memory = self.cache.guard(self.fixture.store.clone()).memory();
        memory.iter().find(|(name, _)| *name == "column cache").unwrap().1
    }

    fn take_steps(self: &Arc<Self>, rng: &mut fastrand::Rng, under_way: usize) {
        for _ in 0..rng.u8(..4) {
            let reader = rng.usize(..4);
            match rng.u8(..4) {
                0 if under_way < MOST_UNDER_WAY => self.write(rng, under_way + 1),
                1 => self.readers.lock()[reader] = self.fixture.scope().into(),
                _ => {
                    let start = rng.i64(0..HOT.end);
                    self.compare(reader, start..start + rng.i64(1..200));
                }
            }
        }
    }

    fn write(self: &Arc<Self>, rng: &mut fastrand::Rng, under_way: usize) {
        let batch = self.random_write(rng);
        let store = Interrupted { world: self.clone(), rng: rng.fork().into(), under_way };
        let outcome = self.cache.guard(Arc::new(store)).commit(batch);
        assert!(matches!(outcome, Ok(_) | Err(CommitError::Conflict)));
    }

    fn random_write(&self, rng: &mut fastrand::Rng) -> WriteBatch {
        let ids = if rng.u8(..4) == 0 { 0..IDS } else { HOT };
        let id = rng.i64(ids);
        let mut batch = self.fixture.puts(&[vec![id.into(), rng.i64(..).into(), Value::Null]]);
        if rng.u8(..5) == 0 {
            batch.delete(&self.fixture.key(id));
        }
        batch
    }

    fn compare(&self, reader: usize, ids: Range<i64>) {
        let (Self { fixture, .. }, scope) = (self, self.readers.lock()[reader].clone());
        let [cached, plain] = [&self.cached, &fixture.coprocessor].map(|coprocessor| {
            let source = ScanSource::new(
                &fixture.table,
                KeyRef::Primary,
                vec![Field::Column(0), Field::Column(1)],
            );
            let plan = Arc::new(PushedPlan::new(source, Direction::Forward));
            let options = ScanOptions { concurrency: 1, children: 0, keys_wanted: usize::MAX };
            let mut scan =
                Scan::new(coprocessor.clone(), scope.clone(), plan, options, Arc::default());
            scan.push(Keys::Ranges(vec![KeyRange::new(
                fixture.key(ids.start),
                fixture.key(ids.end),
            )]));
            let mut rows = Vec::new();
            while let Some(batch) = scan.next_in_group().unwrap() {
                rows.extend(
                    (0..batch.len()).map(|row| [0, 1].map(|at| batch.column(at).value(row))),
                );
            }
            rows
        });
        assert_eq!(cached, plain, "{ids:?}");
    }
}

#[test]
fn a_block_that_is_patched_amid_commits_is_right_for_every_snapshot() {
    with_seeds(20, |rng| {
        let world = World::new(Fixture::new(0..IDS, 1), ColumnCache::new(1 << 20));
        (0..3).for_each(|_| world.compare(0, 0..IDS));
        (0..150).for_each(|_| world.take_steps(rng, 0));
        assert!(world.cached_bytes() > 0);
    });
}

#[test]
fn blocks_are_right_for_every_snapshot_when_commits_pass_the_cache_by() {
    with_seeds(10, |rng| {
        let written = Arc::new(Mutex::new(Vec::<(Version, Key)>::new()));
        let log = written.clone();
        let written_between = move |_, older: &[u8], newer: &[u8]| {
            let version = |address: &[u8]| address.try_into().ok().map(Version::from_be_bytes);
            // At times nobody can tell.
            let between = version(older)? + 1..=version(newer).filter(|it| it % 13 != 0)?;
            let log = log.lock();
            Some(log.iter().filter(|it| between.contains(&it.0)).map(|it| it.1.clone()).collect())
        };
        let cache = ColumnCache::in_cluster(1 << 20, Arc::new(written_between));
        let world = World::new(Fixture::new(0..IDS, 1), cache);
        let renew = |reader: usize| {
            let scope = world.fixture.scope();
            let address = scope.snapshot.version().to_be_bytes();
            let snapshot = Arc::new(Stamped(scope.snapshot.clone(), address));
            world.readers.lock()[reader] = Scope { snapshot, ..scope }.into();
        };
        (0..4).for_each(renew);
        (0..3).for_each(|_| world.compare(0, 0..IDS));
        assert!(world.cached_bytes() > 0);
        for _ in 0..300 {
            match rng.u8(..4) {
                0 => {
                    let batch = world.random_write(rng);
                    let version = world.fixture.store.commit_shared(&Arc::new(batch.clone()));
                    let version = version.unwrap();
                    written.lock().extend(batch.iter().map(|(key, _)| (version, key.into())));
                }
                1 => renew(rng.usize(..4)),
                _ => world.compare(rng.usize(..4), rng.i64(0..HOT.end)..rng.i64(HOT.end..IDS + 99)),
            }
        }
    });
}

#[test]
fn a_scan_larger_than_the_cache_leaves_it_nearly_full() {
    const ROWS: i64 = 40_000;
    const CAPACITY_BYTES: u64 = 400 << 10;
    let world = World::new(Fixture::new(0..ROWS, 1), ColumnCache::new(CAPACITY_BYTES));
    world.fixture.split((300..ROWS).step_by(300));
    for _ in 0..2 {
        world.compare(0, 0..ROWS);
        let bytes = world.cached_bytes();
        assert!((CAPACITY_BYTES / 2..=CAPACITY_BYTES).contains(&bytes), "{bytes}");
    }
    world.cache.guard(world.fixture.store.clone()).shrink_caches();
    assert_eq!(world.cached_bytes(), 0);
}
