//! The store's side: reads one page for a request, and runs the pushed-down plan over it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use reckon_error::Result;
use reckon_expr::Context;
use reckon_meter::{Counts, Job, Usage};
use reckon_operators::ReadyBatches;
use reckon_store::{Key, KeyRange, ReadLimit, Snapshot};
use reckon_types::Batch;

use crate::page_reader::PageReader;
use crate::regions::{Region, RegionMap};
use crate::{
    ColumnCache, Endpoint, Entry, Keys, Outcome, Page, Pool, PushedPlan, Regions, Reply, ReplyTo,
    Request, Work, analyze, page_batches,
};

/// A region gets a block once it has earned this many keys, and then owes the rest.
const CREDIT_FOR_A_BLOCK: i64 = 256;
/// One missed row in this many earns the credit of them all, so that the others cost nothing.
const MISSES_PER_CREDIT: usize = 32;

pub struct Service {
    pub(crate) regions: Arc<Regions>,
    pub(crate) pool: Arc<Pool>,
    cache: Arc<ColumnCache>,
}

impl Service {
    pub fn new(regions: Arc<Regions>, pool: Arc<Pool>, cache: Arc<ColumnCache>) -> Self {
        Self { regions, pool, cache }
    }
}

impl Endpoint for Service {
    fn send(&self, request: Request, reply_to: ReplyTo) {
        let map = self.regions.of(request.scope.storage);
        if let Work::Analyze(sampling) = &request.work {
            let sampling = sampling.clone();
            let pool = self.pool.clone();
            let cache = self.cache.clone();
            return analyze::start(request, sampling, map, pool, cache, reply_to);
        }
        if request.small {
            // The statement's own clock is running on this thread, so the usage carries no CPU.
            let (counts, page) = serve(&request, &map, &self.cache);
            return reply_to.send(Reply { usage: Usage::new(counts), page });
        }
        let cache = self.cache.clone();
        self.pool.spawn(request.scope.cx.ledger.priority(), move || {
            let job = Job::start(&request.scope.cx.ledger);
            reckon_profiler::set_label(request.scope.cx.ledger.label());
            let (counts, page) = serve(&request, &map, &cache);
            drop(request);
            reckon_profiler::set_label(0);
            let mut usage = job.finish();
            usage.add(counts);
            reply_to.send(Reply { usage, page });
        });
    }

    fn cached_row(
        &self,
        plan: &PushedPlan,
        snapshot: &dyn Snapshot,
        key: &Key,
        cx: &Context,
    ) -> Result<Option<(Batch, usize)>> {
        if !snapshot.is_committed(&KeyRange { start: key.clone(), end: key.successor() }) {
            return Ok(None);
        }
        let row = self.cache.row(&plan.source, snapshot, key, cx);
        if row.is_none() && fastrand::usize(..MISSES_PER_CREDIT) == 0 {
            let reader = PageReader::new(plan, snapshot, &self.cache, ReadLimit::NONE);
            let map = self.regions.of(plan.source.table.storage());
            spend_credits(
                &[(&map[map.locate(key, 0)], MISSES_PER_CREDIT * reader.keys_per_miss())],
                &reader,
            )?;
        }
        Ok(row)
    }

    fn parallelism(&self) -> usize {
        self.pool.threads()
    }
}

fn serve(request: &Request, map: &RegionMap, cache: &ColumnCache) -> (Counts, Result<Page>) {
    let Work::Rows(plan) = &request.work else { unreachable!("ANALYZE has its own service") };
    let limit = ReadLimit { keys: request.page_keys, bytes: request.page_bytes };
    let mut reader = PageReader::new(plan, &*request.scope.snapshot, cache, limit);
    let page = catch_unwind(AssertUnwindSafe(|| run_page(request, plan, map, &mut reader)))
        .unwrap_or_else(|_| Err(reckon_error::internal("a coprocessor task panicked")));
    // A failed page is paid for, but its keys were not processed.
    let processed_keys = if page.is_ok() { reader.read.keys as u64 } else { 0 };
    (Counts { processed_keys, read_bytes: reader.read.bytes as u64, ..Counts::default() }, page)
}

fn run_page(
    request: &Request,
    plan: &PushedPlan,
    map: &RegionMap,
    reader: &mut PageReader,
) -> Result<Page> {
    let cx = &request.scope.cx;
    let started = Instant::now();
    cx.check()?;
    let mut page = Page { entries: read_tasks(request, map, reader)?, ..Page::default() };
    page.step_rows.push(reader.read.keys as u64);
    page.batches = page_batches::batches(&plan.source, &reader.pieces, &reader.stored, cx)?;
    for step in &plan.steps {
        let input = ReadyBatches::new(std::mem::take(&mut page.batches));
        let mut operator = step.build(Box::new(input), cx)?;
        while let Some(batch) = operator.next(cx)? {
            page.batches.push(batch);
        }
        page.step_rows.push(page.batches.iter().map(Batch::len).sum::<usize>() as u64);
    }
    page_batches::detach(&mut page.batches, &reader.pieces, cx);
    page.elapsed = started.elapsed();
    Ok(page)
}

/// Reads the tasks in order until the page is full, and says how far each one got.
fn read_tasks(request: &Request, map: &RegionMap, reader: &mut PageReader) -> Result<Vec<Entry>> {
    let regions: Vec<Option<&Region>> =
        request.tasks.iter().map(|task| map.current(task.region)).collect();
    let misses = read_points(request, &regions, reader)?;
    let mut misses = &misses[..];
    let mut credits = Vec::new();
    let mut entries = Vec::with_capacity(regions.len());
    let mut full = false;
    for (id, (task, region)) in request.tasks.iter().zip(&regions).enumerate() {
        let (outcome, credit) = match &task.keys {
            _ if region.is_none() => (Outcome::StaleEpoch, 0),
            _ if full => (Outcome::Waiting, 0),
            Keys::Points(keys) => {
                let taken;
                (taken, misses) = misses.split_at(keys.len().min(misses.len()));
                let rest = Keys::Points(keys[taken.len()..].iter().cloned().collect());
                (
                    outcome_with(rest),
                    reader.keys_per_miss() * taken.iter().filter(|it| **it).count(),
                )
            }
            Keys::Ranges(ranges) => read_ranges(ranges, reader)?,
        };
        full |= matches!(outcome, Outcome::Paused(_));
        entries.push(Entry::new(id, outcome));
        credits.extend(region.filter(|_| credit > 0).map(|region| (region, credit)));
    }
    note_reads(&entries, &regions, reader.read.bytes as u64);
    spend_credits(&credits, reader)?;
    Ok(entries)
}

fn outcome_with(rest: Keys) -> Outcome {
    if rest.is_empty() { Outcome::Done } else { Outcome::Paused(Box::new(rest)) }
}

/// Looks up the points of all current tasks in one call.
fn read_points(
    request: &Request,
    regions: &[Option<&Region>],
    reader: &mut PageReader,
) -> Result<Vec<bool>> {
    let current = request.tasks.iter().zip(regions).filter(|(_, region)| region.is_some());
    let points = current.flat_map(|(task, _)| match &task.keys {
        Keys::Points(keys) => keys.as_slice(),
        Keys::Ranges(_) => &[],
    });
    let keys: Vec<&[u8]> = points.take(request.page_keys).map(|key| &**key).collect();
    reader.points(&keys)
}

/// Also returns the credit that they earned.
fn read_ranges(ranges: &[KeyRange], reader: &mut PageReader) -> Result<(Outcome, usize)> {
    let mut credit = 0;
    for (position, range) in ranges.iter().enumerate() {
        let mut rest = range.clone();
        credit += reader.range(&mut rest)?;
        if !rest.is_empty() {
            let rest = [&[rest], &ranges[position + 1..]].concat();
            return Ok((outcome_with(Keys::Ranges(rest)), credit));
        }
    }
    Ok((Outcome::Done, credit))
}

/// Fills the cache in the regions that have earned it. A page spends about what it earned, so
/// that it stays short.
fn spend_credits(credits: &[(&Region, usize)], reader: &PageReader) -> Result<()> {
    let mut unspent: usize = credits.iter().map(|(_, earned)| earned).sum();
    for &(region, earned) in credits {
        let credit = &region.activity.cache_credit;
        if credit.fetch_add(earned as i64, Relaxed) >= CREDIT_FOR_A_BLOCK && unspent > 0 {
            let spent = reader.fill(region)?.max(CREDIT_FOR_A_BLOCK as usize);
            credit.fetch_sub(spent as i64, Relaxed);
            unspent = unspent.saturating_sub(spent);
        }
    }
    Ok(())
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
