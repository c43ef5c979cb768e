//! Row scans against a model, while regions split and the store leaves children unanswered.

use std::sync::Arc;

use parking_lot::Mutex;
use reckon_catalog::{Field, KeyRef};
use reckon_copr::{Keys, PushedPlan, Reply, Scan, ScanOptions, ScanSource};
use reckon_meter::{Details, Totals};
use reckon_store::{Direction, KeyRange};

use crate::fixture::{Fixture, with_seeds};

/// Enough for a scan to move from the connection's thread to the pool.
const IDS: i64 = 9_000;

fn exists(id: &i64) -> bool {
    id % 3 != 1
}

/// Random keys in the order of the scan, and the ids of the rows that they hold.
fn random_keys(
    fixture: &Fixture,
    direction: Direction,
    rng: &mut fastrand::Rng,
) -> (Keys, Vec<i64>) {
    let as_points = rng.bool();
    let count = 1 << rng.usize(1..if as_points { 12 } else { 6 });
    let mut ids = rng.choose_multiple(0..IDS as u32, count);
    ids.sort_unstable();
    let ids: Vec<i64> = ids.into_iter().map(i64::from).collect();
    let mut spans: Vec<_> = match as_points {
        true => ids.iter().map(|id| *id..id + 1).collect(),
        false => ids.chunks(2).map(|pair| pair[0]..pair[1]).collect(),
    };
    let mut found: Vec<i64> = spans.iter().cloned().flatten().filter(exists).collect();
    if direction == Direction::Backward {
        spans.reverse();
        found.reverse();
    }
    let ranges =
        spans.iter().map(|ids| KeyRange::new(fixture.key(ids.start), fixture.key(ids.end)));
    match as_points {
        true => (Keys::Points(ranges.map(|range| range.start).collect()), found),
        false => (Keys::Ranges(ranges.collect()), found),
    }
}

/// Reads some groups of keys, or only their first `most_batches`. Returns the ledger's totals, the
/// sum of the replies' usage, and the rows in the groups.
fn check(rng: &mut fastrand::Rng, mut most_batches: usize) -> (Totals, Details, u64) {
    let fixture = Arc::new(Fixture::new((0..IDS).filter(exists), 4));
    fixture.split((0..1 << rng.u8(..9)).map(|_| rng.i64(0..IDS)));
    let direction = if rng.bool() { Direction::Forward } else { Direction::Backward };
    let children = rng.choice([0, 0, 1, 4, 100]).unwrap();
    let options =
        ScanOptions { concurrency: rng.usize(1..6), children, keys_wanted: rng.usize(..500) };

    let replied = Arc::new(Mutex::new(Details::default()));
    let (faults, table, sum) = (Mutex::new(rng.fork()), fixture.clone(), replied.clone());
    let coprocessor = fixture.behind(move |store, mut request, reply_to| {
        let (mut rng, sum) = (faults.lock(), sum.clone());
        if rng.u8(..6) == 0 {
            table.split([rng.i64(0..IDS)]);
        }
        if rng.u8(..4) == 0 {
            request.tasks = request.tasks[..rng.usize(1..=request.tasks.len())].into();
        }
        request.page_keys = request.page_keys.min(rng.usize(1..300));
        // A store ignores the flag on any request but ANALYZE, however many children it has.
        request.allow_analyze_batch_task_data_merge = rng.bool();
        let filter = move |reply: Reply| {
            *sum.lock() += reply.usage.details();
            reply
        };
        store.send(request, reply_to.through(filter));
    });

    let source = ScanSource::new(&fixture.table, KeyRef::Primary, vec![Field::Column(0)]);
    let plan = Arc::new(PushedPlan::new(source, direction));
    let scope = Arc::new(fixture.scope());
    let mut scan = Scan::new(coprocessor, scope.clone(), plan, options, Arc::default());
    let mut groups = Vec::new();
    for _ in 0..rng.usize(1..4) {
        let (keys, expected) = random_keys(&fixture, direction, rng);
        scan.push(keys);
        groups.push(expected);
    }
    let rows = groups.iter().map(Vec::len).sum::<usize>() as u64;
    'groups: for mut expected in groups {
        let mut ids = Vec::new();
        while let Some(batch) = scan.next_in_group().unwrap() {
            ids.extend((0..batch.len()).map(|row| batch.row(row)[0].as_integer().unwrap() as i64));
            most_batches -= 1;
            if most_batches == 0 {
                break 'groups;
            }
        }
        if children > 0 {
            ids.sort_unstable();
            expected.sort_unstable();
        }
        assert!(ids == expected, "{direction:?} with {children} children");
    }
    drop(scan);
    (scope.cx.ledger.totals(), *replied.lock(), rows)
}

fn assert_charged_once(totals: &Totals, replied: &Details) {
    assert_eq!(
        (totals.processed_keys, totals.read_bytes, totals.cpu_ns),
        (replied.counts.processed_keys, replied.counts.read_bytes, replied.cpu_ns)
    );
}

#[test]
fn each_key_is_read_exactly_once() {
    let mut pool_cpu_ns = 0;
    with_seeds(40, |rng| {
        let (totals, replied, rows) = check(rng, usize::MAX);
        assert_charged_once(&totals, &replied);
        assert_eq!(totals.processed_keys, rows);
        pool_cpu_ns += totals.cpu_ns;
    });
    assert!(pool_cpu_ns > 0, "no scan reached the pool");
}

#[test]
fn a_scan_that_is_dropped_early_pays_for_what_it_started() {
    with_seeds(30, |rng| {
        let most_batches = rng.usize(1..60);
        let (totals, replied, rows) = check(rng, most_batches);
        assert_charged_once(&totals, &replied);
        assert!(totals.processed_keys <= rows);
    });
}
