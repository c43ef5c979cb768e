//! The scan budget, seen from the store. Its 32 threads could run every scan that a client asks for.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use reckon_copr::{AnalyzeFigures, BatchShape, Scope};
use reckon_error::Result;
use reckon_meter::{Interrupt, Totals};
use reckon_stats::TableStats;
use reckon_store::{Direction, Entries, KeyRange, ReadLimit, Scanned, Snapshot, Version};

use crate::fixture::Fixture;

const REGIONS: u64 = 60;
const ROWS: u64 = 600;

/// Holds scans open until `awaited` run at once, then a moment longer so that any more would show.
struct HoldingSnapshot {
    inner: Arc<dyn Snapshot>,
    awaited: u64,
    open: Mutex<Open>,
    opened: Condvar,
}

#[derive(Default)]
struct Open {
    now: u64,
    peak: u64,
}

impl Snapshot for HoldingSnapshot {
    fn version(&self) -> Version {
        self.inner.version()
    }

    fn get_many(&self, keys: &[&[u8]], max_bytes: usize, out: &mut Entries) -> Result<usize> {
        self.inner.get_many(keys, max_bytes, out)
    }

    fn scan(
        &self,
        range: &KeyRange,
        direction: Direction,
        limit: ReadLimit,
        out: &mut Entries,
    ) -> Result<Scanned> {
        let mut open = self.open.lock();
        open.now += 1;
        open.peak = open.peak.max(open.now);
        self.opened.notify_all();
        let too_few = |open: &mut Open| open.peak < self.awaited;
        let wait = self.opened.wait_while_for(&mut open, too_few, Duration::from_secs(60));
        assert!(!wait.timed_out(), "the scans did not run in parallel");
        drop(open);
        std::thread::sleep(Duration::from_micros(500));
        self.open.lock().now -= 1;
        self.inner.scan(range, direction, limit, out)
    }
}

fn fixture() -> Fixture {
    let fixture = Fixture::new(0..ROWS as i64, 32);
    fixture.split((1..REGIONS).map(|region| (region * ROWS / REGIONS) as i64));
    fixture
}

/// Also returns the most scans that the store had open.
fn analyze_held(fixture: &Fixture, shape: BatchShape) -> (TableStats, AnalyzeFigures, Totals, u64) {
    let scope = fixture.scope();
    let snapshot = Arc::new(HoldingSnapshot {
        inner: scope.snapshot.clone(),
        awaited: (shape.width * shape.outer) as u64,
        open: Mutex::default(),
        opened: Condvar::new(),
    });
    let scope = Arc::new(Scope { snapshot: snapshot.clone(), ..scope });
    let (stats, figures) = fixture.analyze(fixture.coprocessor.clone(), &scope, shape);
    (stats.unwrap(), figures, scope.cx.ledger.totals(), snapshot.open.lock().peak)
}

#[test]
fn the_shape_follows_from_the_two_settings() {
    let shapes =
        [(4, 4), (4, 0), (1, 4), (8, 1), (9, 4), (16, 8)].map(|(c, b)| BatchShape::new(c, b));
    assert_eq!(
        shapes.map(|it| (it.width, it.outer)),
        [(4, 1), (1, 4), (1, 1), (2, 4), (5, 1), (5, 3)]
    );
}

#[test]
fn every_setting_stays_within_its_budget_and_gives_the_same_statistics() {
    let fixture = fixture();
    let expected = fixture.plain_stats();
    assert!(expected.current(&fixture.table).map(|it| it.rows).eq([ROWS; 3]));
    for (scans, children) in (1..=16).flat_map(|c| (0..=8).map(move |b| (c, b))) {
        println!("C={scans} B={children}");
        let shape = BatchShape::new(scans as usize, children as usize);
        let (stats, figures, totals, peak_in_store) = analyze_held(&fixture, shape);
        let width = (children + 1).min(scans).min(5);
        assert_eq!((figures.scan_width, figures.outer_concurrency), (width, scans / width));
        assert_eq!([peak_in_store, figures.peak_scans], [scans / width * width; 2]);
        assert!(
            (peak_in_store + 1..=2 * scans + 1).contains(&figures.peak_collectors),
            "{figures:?}"
        );
        assert_eq!((totals.cop_tasks, totals.cop_requests), (REGIONS, REGIONS / width));
        assert_eq!(figures.merged_tasks, REGIONS - REGIONS / width);
        assert_eq!(totals.processed_keys, ROWS);
        assert!(stats == expected);
    }
}

/// Four children in each of four requests is what batching would do to a budget of four.
#[test]
fn a_broken_budget_would_be_observed() {
    let (_, figures, _, peak_in_store) =
        analyze_held(&fixture(), BatchShape { width: 5, outer: 4 });
    assert_eq!((peak_in_store, figures.peak_scans), (20, 20));
    assert!(figures.peak_collectors > 20);
}

#[test]
fn a_killed_run_sends_nothing_more_and_pays_for_what_it_sent() {
    let fixture = fixture();
    let (scope, sent) = (Arc::new(fixture.scope()), Mutex::new(0));
    let coprocessor = fixture.behind(move |store, request, reply_to| {
        *sent.lock() += 1;
        if *sent.lock() == 3 {
            request.scope.cx.ledger.cancel(Interrupt::Killed);
        }
        store.send(request, reply_to);
    });
    let (stats, _) = fixture.analyze(coprocessor, &scope, BatchShape::new(4, 4));
    assert_eq!(stats.unwrap_err().code(), 1317);
    let totals = scope.cx.ledger.totals();
    assert_eq!((totals.cop_requests, totals.processed_keys), (3, 2 * 4 * ROWS / REGIONS));
}
