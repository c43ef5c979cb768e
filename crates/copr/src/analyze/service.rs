//! The store's side: scans a request's tasks in parallel, and merges their collectors.
//!
//! No job waits. Each reads a few thousand rows and queues its task again, and the task that ends
//! last builds the reply. A task pauses once its collector is full or the reply is due, so that the
//! client sees progress and usage while a large region is read.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reckon_error::Result;
use reckon_meter::{Counts, Job, MemoryScope, Usage};
use reckon_store::{KeyRange, ReadLimit};

use super::{ChildReport, Collected, Held, MAX_MERGED_CHILDREN, Sampling};
use crate::page_reader::PageReader;
use crate::regions::RegionMap;
use crate::{
    ColumnCache, Entry, Keys, Outcome, Page, Pool, Reply, ReplyTo, Request, errors, page_batches,
};

const REPLY_WITHIN: Duration = Duration::from_millis(250);
/// A paced client waits between replies, so a long reply would be a burst.
const PACED_REPLY_WITHIN: Duration = Duration::from_millis(5);

/// One request being served.
struct RequestScan {
    request: Request,
    sampling: Sampling,
    map: Arc<RegionMap>,
    pool: Arc<Pool>,
    cache: Arc<ColumnCache>,
    started: Instant,
    ended: Mutex<(Vec<Ended>, Option<ReplyTo>)>,
}

/// One task being scanned.
struct TaskScan {
    request_scan: Arc<RequestScan>,
    id: usize,
    /// Begun by the task's first job.
    scanning: Option<(Collected, Held)>,
    /// In reverse, so that the next range is the last.
    rest: Vec<KeyRange>,
    usage: Usage,
}

struct Ended {
    id: usize,
    /// Without `processed_keys`, which count only once the rows are in a reply.
    usage: Usage,
    /// `None` for a stale epoch.
    read: Result<Option<(Collected, Outcome)>>,
}

pub(crate) fn start(
    request: Request,
    sampling: Sampling,
    map: Arc<RegionMap>,
    pool: Arc<Pool>,
    cache: Arc<ColumnCache>,
    reply_to: ReplyTo,
) {
    if let Some(page) = refusal(&request, &map) {
        return reply_to.send(Reply { usage: Usage::default(), page });
    }
    let ended = Mutex::new((Vec::new(), Some(reply_to)));
    let started = Instant::now();
    let request_scan =
        Arc::new(RequestScan { request, sampling, map, pool, cache, started, ended });
    for (id, task) in request_scan.request.tasks.iter().enumerate() {
        let Keys::Ranges(ranges) = &task.keys else { unreachable!("points are refused") };
        let request_scan = request_scan.clone();
        let rest = ranges.iter().rev().cloned().collect();
        TaskScan { request_scan, id, scanning: None, rest, usage: Usage::default() }.enqueue();
    }
}

/// The answer to a request that is not worth scanning.
fn refusal(request: &Request, map: &RegionMap) -> Option<Result<Page>> {
    let children = request.tasks.len().saturating_sub(1);
    if request.allow_analyze_batch_task_data_merge && children > MAX_MERGED_CHILDREN {
        return Some(Err(errors::too_many_children(children, MAX_MERGED_CHILDREN)));
    }
    if request.tasks.is_empty() || request.tasks.iter().any(|it| matches!(it.keys, Keys::Points(_)))
    {
        return Some(Err(reckon_error::internal("ANALYZE reads ranges of keys")));
    }
    let stale = || Page { entries: vec![Entry::new(0, Outcome::StaleEpoch)], ..Page::default() };
    map.current(request.tasks[0].region).is_none().then(|| Ok(stale()))
}

/// Runs `work` for a request on a pool thread, and adds its CPU time to `usage`.
fn metered<T>(
    request: &Request,
    usage: &mut Usage,
    work: impl FnOnce(&mut Usage) -> Result<T>,
) -> Result<T> {
    let ledger = &request.scope.cx.ledger;
    let job = Job::start(ledger);
    reckon_profiler::set_label(ledger.label());
    let result = catch_unwind(AssertUnwindSafe(|| work(usage)));
    reckon_profiler::set_label(0);
    usage.absorb(job.finish());
    result.unwrap_or_else(|_| Err(reckon_error::internal("a coprocessor task panicked")))
}

impl TaskScan {
    fn enqueue(self) {
        let priority = self.request_scan.request.scope.cx.ledger.priority();
        self.request_scan.pool.clone().spawn(priority, move || {
            // What the task frees between jobs was the statement's too.
            let _memory = MemoryScope::enter(&self.request_scan.request.scope.cx.ledger);
            self.run_job();
        });
    }

    fn run_job(mut self) {
        let request_scan = self.request_scan.clone();
        let mut usage = std::mem::take(&mut self.usage);
        let outcome = metered(&request_scan.request, &mut usage, |usage| self.read_some(usage));
        let Some(outcome) = outcome.transpose() else {
            self.usage = usage;
            return self.enqueue();
        };
        let collected = self.scanning.take().map(|(collected, _scan)| collected);
        let read = outcome.map(|outcome| collected.map(|collected| (collected, outcome)));
        request_scan.end(Ended { id: self.id, usage, read });
    }

    /// Returns the task's outcome, or `None` if another job is to follow.
    fn read_some(&mut self, usage: &mut Usage) -> Result<Option<Outcome>> {
        let RequestScan { request, sampling, map, cache, started, .. } = &*self.request_scan;
        let plan = &sampling.plan;
        let cx = &request.scope.cx;
        cx.check()?;
        let Some(region) = map.current(request.tasks[self.id].region) else {
            return Ok(Some(Outcome::StaleEpoch));
        };
        let (Collected { collector, .. }, _) = self
            .scanning
            .get_or_insert_with(|| (plan.collector(sampling.cutoff), plan.scans.hold()));
        let Some(range) = self.rest.last_mut() else { return Ok(Some(Outcome::Done)) };

        let page = plan.survey.budget().page;
        let keys = page.keys.min(request.page_keys.saturating_sub(collector.rows() as usize));
        let limit = ReadLimit { keys: keys.max(1), ..page };
        let mut reader = PageReader::new(&plan.rows, &*request.scope.snapshot, cache, limit);
        reader.range(range)?;
        usage.add(Counts { read_bytes: reader.read.bytes as u64, ..Counts::default() });
        region.activity.note_read(reader.read.bytes as u64);
        let rows = page_batches::batches(&plan.rows.source, &reader.pieces, &reader.stored, cx)?;
        collector.add(&reader, &rows);
        self.rest.pop_if(|range| range.is_empty());

        if self.rest.is_empty() {
            return Ok(Some(Outcome::Done));
        }
        let due = if cx.ledger.is_paced() { PACED_REPLY_WITHIN } else { REPLY_WITHIN };
        let pause = collector.is_full()
            || collector.rows() as usize >= request.page_keys
            || started.elapsed() >= due;
        Ok(pause
            .then(|| Outcome::Paused(Box::new(Keys::Ranges(self.rest.drain(..).rev().collect())))))
    }
}

impl RequestScan {
    fn end(&self, task: Ended) {
        let mut ended = self.ended.lock();
        ended.0.push(task);
        if ended.0.len() == self.request.tasks.len()
            && let (tasks, Some(reply_to)) = std::mem::take(&mut *ended)
        {
            let mut usage = Usage::default();
            let page = metered(&self.request, &mut usage, |usage| self.assemble(tasks, usage));
            reply_to.send(Reply { usage, page });
        }
    }

    /// Moves every task's usage into the aggregate, whatever becomes of its rows.
    fn assemble(&self, mut tasks: Vec<Ended>, usage: &mut Usage) -> Result<Page> {
        tasks.sort_unstable_by_key(|task| task.id);
        let settle = |task: Ended| {
            let details = task.usage.details();
            usage.absorb(task.usage);
            (task.read, details)
        };
        let tasks: Vec<_> = tasks.into_iter().map(settle).collect();

        let mut page = Page::default();
        let mut processed_keys = 0;
        for (id, (read, mut details)) in tasks.into_iter().enumerate() {
            let Some((collected, outcome)) = read? else {
                page.entries.push(Entry::new(id, Outcome::StaleEpoch));
                continue;
            };
            details.counts.processed_keys = collected.collector.rows();
            processed_keys += collected.collector.rows();
            let report = |data: Option<Collected>| {
                Some(Box::new(ChildReport {
                    data_merged_into_response: data.is_none(),
                    data,
                    details,
                }))
            };
            let child = match &mut page.collector {
                None => {
                    page.collector = Some(Box::new(collected));
                    None
                }
                Some(main) if self.request.allow_analyze_batch_task_data_merge => {
                    if main.merge(collected, &self.request.scope.cx).is_err() {
                        // No data and no acknowledgements, so the client retries all of it.
                        return Ok(Page::default());
                    }
                    report(None)
                }
                Some(_) => report(Some(collected)),
            };
            page.entries.push(Entry { task: id, outcome, child });
        }
        usage.add(Counts { processed_keys, ..Counts::default() });
        page.elapsed = self.started.elapsed();
        Ok(page)
    }
}
