//! The client's side: keeps `outer` requests in flight, and merges their replies as they arrive.
//!
//! The next request goes out before a reply is merged, so the pool does not idle meanwhile. That is
//! why a budget of C scans allows 2C + 1 collectors: C being filled, up to C being merged, and the
//! final one.

use std::collections::VecDeque;
use std::sync::Arc;

use hashbrown::HashMap;
use reckon_catalog::Table;
use reckon_error::Result;
use reckon_meter::{Counts, Usage};
use reckon_stats::{Collector, Survey};
use reckon_store::Direction;

use super::{BatchShape, Collected, Sampling, SamplingPlan};
use crate::errors::{protocol_violation, region_unavailable};
use crate::mailbox::Mailbox;
use crate::protocol::MAX_ATTEMPTS;
use crate::tasks::Tasks;
use crate::{Coprocessor, Entry, Keys, Outcome, Page, Request, Scope, Task, Work};

/// How a run went. The peaks are observed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AnalyzeFigures {
    pub scan_width: u64,
    pub outer_concurrency: u64,
    pub peak_scans: u64,
    pub peak_collectors: u64,
    /// Children that the store merged into the first page of their request.
    pub merged_tasks: u64,
}

/// Reads each row of a table into one collector.
pub struct AnalyzeScan {
    coprocessor: Coprocessor,
    scope: Arc<Scope>,
    plan: Arc<SamplingPlan>,
    shape: BatchShape,
    /// Requests to go on with or to retry. They go before any new one.
    ready: VecDeque<Pending>,
    in_flight: HashMap<u64, Pending>,
    mailbox: Arc<Mailbox>,
    next_ticket: u64,
    merged_tasks: u64,
}

struct Pending {
    tasks: Arc<[Task]>,
    /// Since these tasks last made progress.
    attempt: u32,
    is_first_page: bool,
}

impl AnalyzeScan {
    pub fn new(
        coprocessor: Coprocessor,
        scope: Arc<Scope>,
        table: &Arc<Table>,
        survey: Arc<Survey>,
        shape: BatchShape,
    ) -> Self {
        Self {
            coprocessor,
            scope,
            plan: Arc::new(SamplingPlan::new(table, survey)),
            shape,
            ready: VecDeque::new(),
            in_flight: HashMap::new(),
            mailbox: Arc::default(),
            next_ticket: 0,
            merged_tasks: 0,
        }
    }

    /// Tells `progress` how many rows have arrived, after each reply. The figures come back even
    /// from a run that fails.
    pub fn run(mut self, progress: &dyn Fn(u64)) -> (Result<Collector>, AnalyzeFigures) {
        let collector = self.collect(progress);
        // Work that was started is charged even when nobody wants its result any more.
        while !self.in_flight.is_empty() {
            drop(self.receive());
        }
        let figures = AnalyzeFigures {
            scan_width: self.shape.width as u64,
            outer_concurrency: self.shape.outer as u64,
            peak_scans: self.plan.scans.peak(),
            peak_collectors: self.plan.collectors.peak(),
            merged_tasks: self.merged_tasks,
        };
        (collector, figures)
    }

    fn collect(&mut self, progress: &dyn Fn(u64)) -> Result<Collector> {
        let mut whole = self.plan.collector(u64::MAX);
        let mut unsent = self.cut(Keys::Ranges(vec![self.plan.rows.source.range()]));
        self.send_more(&mut unsent, whole.collector.cutoff());
        while !self.in_flight.is_empty() {
            let (pending, page) = self.receive();
            self.scope.cx.check()?;
            let arrived = self.accept(&pending, page?)?;
            self.send_more(&mut unsent, whole.collector.cutoff());
            arrived.into_iter().try_for_each(|part| whole.merge(part, &self.scope.cx))?;
            progress(whole.collector.rows());
        }
        Ok(whole.collector)
    }

    fn cut(&self, keys: Keys) -> Tasks {
        Tasks::new(keys, Direction::Forward, self.coprocessor.regions.of(self.scope.storage))
    }

    fn send_more(&mut self, unsent: &mut Tasks, cutoff: u64) {
        while self.in_flight.len() < self.shape.outer {
            let pending = self.ready.pop_front().unwrap_or_else(|| Pending {
                tasks: unsent
                    .next_request(self.shape.width, &self.coprocessor.endpoint.placement()),
                attempt: 1,
                is_first_page: true,
            });
            if pending.tasks.is_empty() {
                return;
            }
            let request = Request {
                scope: self.scope.clone(),
                work: Work::Analyze(Sampling { plan: self.plan.clone(), cutoff }),
                tasks: pending.tasks.clone(),
                page_keys: usize::MAX,
                page_bytes: usize::MAX,
                small: false,
                allow_analyze_batch_task_data_merge: true,
            };
            self.next_ticket += 1;
            self.in_flight.insert(self.next_ticket, pending);
            self.coprocessor.endpoint.send(request, self.mailbox.address(self.next_ticket));
        }
    }

    /// Waits for a reply and moves its usage into the ledger. Nothing else here charges anything.
    fn receive(&mut self) -> (Pending, Result<Page>) {
        let (ticket, reply) = self.mailbox.take();
        let pending = self.in_flight.remove(&ticket).expect("an address is used once");
        let mut usage: Usage = reply.usage;
        if pending.is_first_page {
            let cop_tasks = pending.tasks.len() as u64;
            usage.add(Counts { cop_tasks, cop_requests: 1, storage_requests: 1, ..<_>::default() });
        }
        self.scope.cx.ledger.charge(usage);
        (pending, reply.page)
    }

    /// Returns a page's collectors, and queues whatever keys they do not cover.
    fn accept(&mut self, pending: &Pending, page: Page) -> Result<Vec<Collected>> {
        let mut entries: Vec<Option<Entry>> = pending.tasks.iter().map(|_| None).collect();
        for entry in page.entries {
            let unused = entries.get_mut(entry.task).filter(|place| place.is_none());
            *unused.ok_or_else(|| protocol_violation("an unknown or repeated task"))? = Some(entry);
        }
        let has_data = page.collector.is_some();
        let mut arrived: Vec<Collected> = page.collector.map(|it| *it).into_iter().collect();
        let mut unfinished = Vec::new();
        for (id, (task, entry)) in pending.tasks.iter().zip(entries).enumerate() {
            let (outcome, report) = entry.map(|entry| (entry.outcome, entry.child)).unzip();
            let (merged, data) = match report.flatten() {
                Some(report) => (report.data_merged_into_response, report.data),
                None => (false, None),
            };
            if merged && (!has_data || data.is_some()) {
                return Err(protocol_violation("a child is not where its entry says"));
            }
            self.merged_tasks += u64::from(merged && pending.is_first_page);
            let delivered = merged || data.is_some() || id == 0 && has_data;
            arrived.extend(data);
            match outcome {
                _ if !delivered => self.retry(task, pending.attempt)?,
                Some(Outcome::Done) => {}
                Some(Outcome::Paused(keys)) => {
                    unfinished.push(Task { keys: *keys, ..task.clone() })
                }
                _ => return Err(protocol_violation("data for a task that was not read")),
            }
        }
        if !unfinished.is_empty() {
            let tasks = unfinished.into();
            self.ready.push_front(Pending { tasks, attempt: 1, is_first_page: false });
        }
        Ok(arrived)
    }

    /// Each of the regions that now hold the task's keys gets a request of its own.
    fn retry(&mut self, task: &Task, failed_attempt: u32) -> Result<()> {
        if failed_attempt >= MAX_ATTEMPTS {
            return Err(region_unavailable(failed_attempt));
        }
        let attempt = failed_attempt + 1;
        let alone = |task| Pending { tasks: Arc::new([task]), attempt, is_first_page: true };
        self.ready.extend(self.cut(task.keys.clone()).map(alone));
        Ok(())
    }
}
