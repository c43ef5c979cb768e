//! The cache against the store, with reads and other commits in the middle of each commit.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use reckon_catalog::{Field, KeyRef};
use reckon_copr::{
    ColumnCache, Coprocessor, Keys, Pool, PushedPlan, Scan, ScanOptions, ScanSource, Scope,
};
use reckon_error::Result;
use reckon_store::{CommitError, Direction, KeyRange, Snapshot, Store, Version, WriteBatch};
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

impl World {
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
        let ids = if rng.u8(..4) == 0 { 0..IDS } else { HOT };
        let id = rng.i64(ids);
        let mut batch = self.fixture.puts(&[vec![id.into(), rng.i64(..).into(), Value::Null]]);
        if rng.u8(..5) == 0 {
            batch.delete(&self.fixture.key(id));
        }
        let store = Interrupted { world: self.clone(), rng: rng.fork().into(), under_way };
        let outcome = self.cache.guard(Arc::new(store)).commit(batch);
        assert!(matches!(outcome, Ok(_) | Err(CommitError::Conflict)));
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
        let (fixture, cache) = (Fixture::new(0..IDS, 1), ColumnCache::new(1 << 20));
        let (regions, pool) = (fixture.coprocessor.regions.clone(), Pool::start(1, None).unwrap());
        let world = Arc::new(World {
            cached: Coprocessor::local(regions, pool, cache.clone()),
            readers: Mutex::new([(); 4].map(|()| fixture.scope().into())),
            fixture,
            cache,
        });
        (0..3).for_each(|_| world.compare(0, 0..IDS));
        (0..150).for_each(|_| world.take_steps(rng, 0));
        let memory = world.cache.guard(world.fixture.store.clone()).memory();
        assert!(memory.iter().any(|(name, bytes)| *name == "column cache" && *bytes > 0));
    });
}
