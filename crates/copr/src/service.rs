//! The store's side: reads one page for a request, and runs the pushed-down plan over it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use reckon_error::Result;
use reckon_meter::{Counts, Job, Usage};
use reckon_operators::Source;
use reckon_store::{Direction, Entries, Key, KeyRange, ReadLimit, Scanned};
use reckon_types::Batch;

use crate::regions::{Region, RegionMap};
use crate::{
    Endpoint, Entry, Keys, Outcome, Page, Pool, PushedPlan, Regions, Reply, ReplyTo, Request, Work,
    analyze,
};

/// Bounds a page of wide rows.
const PAGE_BYTES: usize = 1 << 20;

pub struct Service {
    regions: Arc<Regions>,
    pool: Arc<Pool>,
}

impl Service {
    pub fn new(regions: Arc<Regions>, pool: Arc<Pool>) -> Self {
        Self { regions, pool }
    }
}

impl Endpoint for Service {
    fn send(&self, request: Request, reply_to: ReplyTo) {
        let map = self.regions.of(request.scope.table);
        if let Work::Analyze(sampling) = &request.work {
            let sampling = sampling.clone();
            return analyze::start(request, sampling, map, self.pool.clone(), reply_to);
        }
        if request.small {
            // The statement's own clock is running on this thread, so the usage carries no CPU.
            let (counts, page) = serve(&request, &map);
            return reply_to.send(Reply { usage: Usage::new(counts), page });
        }
        self.pool.spawn(move || {
            let job = Job::start(&request.scope.cx.ledger);
            reckon_profiler::set_label(request.scope.cx.ledger.label());
            let (counts, page) = serve(&request, &map);
            drop(request);
            reckon_profiler::set_label(0);
            let mut usage = job.finish();
            usage.add(counts);
            reply_to.send(Reply { usage, page });
        });
    }

    fn parallelism(&self) -> usize {
        self.pool.threads()
    }
}

fn serve(request: &Request, map: &RegionMap) -> (Counts, Result<Page>) {
    let mut read = Entries::default();
    let page = catch_unwind(AssertUnwindSafe(|| run_page(request, map, &mut read)))
        .unwrap_or_else(|_| Err(reckon_error::internal("a coprocessor task panicked")));
    // A failed page is paid for, but its keys were not processed.
    let processed_keys = if page.is_ok() { read.len() as u64 } else { 0 };
    (Counts { processed_keys, read_bytes: read.bytes() as u64, ..Counts::default() }, page)
}

fn run_page(request: &Request, map: &RegionMap, read: &mut Entries) -> Result<Page> {
    let (cx, started) = (&request.scope.cx, Instant::now());
    let Work::Rows(plan) = &request.work else { unreachable!("ANALYZE has its own service") };
    cx.check()?;
    let mut page = Page { entries: read_tasks(request, plan, map, read)?, ..Page::default() };
    page.step_rows.push(read.len() as u64);
    for first in (0..read.len()).step_by(cx.batch_rows) {
        let rows = first..read.len().min(first + cx.batch_rows);
        page.batches.push(plan.decoder.decode(read, rows, &cx.time_zone)?);
    }
    for step in &plan.steps {
        let input = Source::new(std::mem::take(&mut page.batches));
        let mut operator = step.build(Box::new(input), cx)?;
        while let Some(batch) = operator.next(cx)? {
            page.batches.push(batch);
        }
        page.step_rows.push(page.batches.iter().map(Batch::len).sum::<usize>() as u64);
    }
    page.elapsed = started.elapsed();
    Ok(page)
}

/// Reads the tasks in order until the page is full, and says how far each one got.
fn read_tasks(
    request: &Request,
    plan: &PushedPlan,
    map: &RegionMap,
    read: &mut Entries,
) -> Result<Vec<Entry>> {
    let regions: Vec<Option<&Region>> =
        request.tasks.iter().map(|task| map.current(task.region)).collect();
    let mut points_read = read_points(request, &regions, read)?;
    let mut entries = Vec::with_capacity(regions.len());
    let mut full = false;
    for (id, (task, region)) in request.tasks.iter().zip(&regions).enumerate() {
        let outcome = match &task.keys {
            _ if region.is_none() => Outcome::StaleEpoch,
            _ if full => Outcome::Waiting,
            Keys::Points(keys) => {
                let taken = keys.len().min(points_read);
                points_read -= taken;
                outcome_with(Keys::Points(keys[taken..].iter().cloned().collect()))
            }
            Keys::Ranges(ranges) => {
                outcome_with(Keys::Ranges(read_ranges(request, plan.direction, ranges, read)?))
            }
        };
        full |= matches!(outcome, Outcome::Paused(_));
        entries.push(Entry::new(id, outcome));
    }
    note_reads(&entries, &regions, read.bytes() as u64);
    Ok(entries)
}

fn outcome_with(rest: Keys) -> Outcome {
    if rest.is_empty() { Outcome::Done } else { Outcome::Paused(Box::new(rest)) }
}

/// Looks up the points of all current tasks in one call, and returns how many it got to.
fn read_points(
    request: &Request,
    regions: &[Option<&Region>],
    read: &mut Entries,
) -> Result<usize> {
    let current = request.tasks.iter().zip(regions).filter(|(_, region)| region.is_some());
    let points = current.flat_map(|(task, _)| match &task.keys {
        Keys::Points(keys) => keys.as_slice(),
        Keys::Ranges(_) => &[],
    });
    let keys: Vec<&[u8]> = points.take(request.page_keys).map(|key| &**key).collect();
    if keys.is_empty() { Ok(0) } else { request.scope.snapshot.get_many(&keys, PAGE_BYTES, read) }
}

/// Scans until the page is full, and returns the ranges that are left.
fn read_ranges(
    request: &Request,
    direction: Direction,
    ranges: &[KeyRange],
    read: &mut Entries,
) -> Result<Vec<KeyRange>> {
    for (position, range) in ranges.iter().enumerate() {
        let limit = ReadLimit {
            keys: request.page_keys.saturating_sub(read.len()),
            bytes: PAGE_BYTES.saturating_sub(read.bytes()),
        };
        if limit.keys == 0 || limit.bytes == 0 {
            return Ok(ranges[position..].to_vec());
        }
        if request.scope.snapshot.scan(range, direction, limit, read)? == Scanned::Paused {
            let mut rest = ranges[position..].to_vec();
            let last = Key::from(read.get(read.len() - 1).0);
            match direction {
                Direction::Forward => rest[0].start = last.successor(),
                Direction::Backward => rest[0].end = last,
            }
            rest.retain(|range| !range.is_empty());
            return Ok(rest);
        }
    }
    Ok(Vec::new())
}

/// The regions that a page reached share its bytes evenly.
fn note_reads(entries: &[Entry], regions: &[Option<&Region>], bytes: u64) {
    let reached = || {
        let was_read = |entry: &&Entry| matches!(entry.outcome, Outcome::Done | Outcome::Paused(_));
        entries.iter().filter(was_read).filter_map(|entry| regions[entry.task])
    };
    let share = bytes.checked_div(reached().count() as u64).unwrap_or(0);
    reached().for_each(|region| region.activity.note_read(share));
}
