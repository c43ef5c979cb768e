//! Reads the latest commit, and locks what it reads.
//!
//! Which keys there are to lock is known only after reading them. So it reads a page, tries to lock a
//! part of it, and checks that no commit has changed that part meanwhile. Only then do its rows go on.
//! If another transaction is in the way, the part shrinks to the one key to wait for. So a statement
//! that waits holds what InnoDB's would, and no statement ever has to run again.

mod claims;
mod page;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reckon_error::Result;
use reckon_expr::Context;
use reckon_operators::Operator;
use reckon_plan::LockingRead;
use reckon_sql::ast;
use reckon_store::{Direction, KeyRange};
use reckon_txn::{LockWait, Transaction};
use reckon_types::Batch;

use self::page::Page;
use crate::{Execution, errors};

/// Pages double from these sizes, so a read that stops early reads little.
const SMALLEST_PAGE_KEYS: usize = 8;
const FIRST_PAGE_KEYS: usize = 256;
/// Once it has given the rows that a limit asks for, it locks ahead by this share of the further ones.
const AHEAD_SHARE: usize = 16;

pub(crate) struct LockingReader {
    plan: Arc<LockingRead>,
    transaction: Arc<Mutex<Transaction>>,
    timeout: Duration,
    /// What it has not passed yet, in the order of the scan.
    ranges: VecDeque<KeyRange>,
    page: Option<Page>,
    page_keys: usize,
    /// The most keys that it tries to lock at once.
    part_keys: usize,
    rows_wanted: usize,
    rows_given: usize,
}

impl LockingReader {
    pub(crate) fn new(run: &Execution, plan: &Arc<LockingRead>) -> Result<Self> {
        let mut ranges = run.ranges(&plan.access, &plan.table.prefix_of(plan.index))?;
        if plan.lists_keys {
            ranges.iter_mut().for_each(|range| range.end = range.start.successor());
        }
        if plan.direction == Direction::Backward {
            ranges.reverse();
        }
        let rows_wanted = run.rows_within(plan.rows_wanted.as_ref())?;
        Ok(Self {
            plan: plan.clone(),
            transaction: run.transaction.clone(),
            timeout: run.tuning.lock_wait_timeout,
            ranges: ranges.into(),
            page: None,
            page_keys: match plan.lock.wait {
                ast::LockWait::SkipLocked => rows_wanted.saturating_add(SMALLEST_PAGE_KEYS),
                _ => rows_wanted,
            }
            .clamp(1, FIRST_PAGE_KEYS),
            part_keys: usize::MAX,
            rows_wanted,
            rows_given: 0,
        })
    }

    /// The rows of the next part that can be locked. There may be none in it.
    fn lock_next_part(&mut self, cx: &Context) -> Result<Option<Batch>> {
        let plan = self.plan.clone();
        let transaction = self.transaction.clone();
        let transaction = &mut *transaction.lock();
        // Each try replaces what was locked since here, such as a key that was gone after the wait.
        let mark = transaction.lock_mark();
        while !self.ranges.is_empty() {
            cx.check()?;
            let page = self.take_page(transaction, cx)?;
            let part = page.next_part(self.part_keys, self.rows_to_lock());
            let keys = part.len();
            let claims = claims::to_pass(&plan, part);
            let obstacle = transaction.try_lock(&claims, mark, plan.direction, &cx.ledger)?;
            match (obstacle, plan.lock.wait) {
                (None, _) if part.is_current(&plan, &*transaction.latest_view()?, cx)? => {
                    let rows = part.matching_rows(&plan, cx)?;
                    self.pass(page, keys);
                    self.part_keys = self.part_keys.saturating_mul(2);
                    return Ok(Some(rows));
                }
                (None, ast::LockWait::Wait | ast::LockWait::NoWait) => self.shorten(keys / 2),
                _ if keys > 1 => {
                    self.part_keys = keys / 2;
                    self.page = Some(page);
                }
                (Some(_), ast::LockWait::NoWait) => return Err(errors::lock_not_free()),
                // Whoever has changed the row held it meanwhile, so that counts as locked too.
                (_, ast::LockWait::SkipLocked) => {
                    self.pass(page, keys);
                    self.shorten(keys);
                }
                (Some(obstacle), ast::LockWait::Wait) => {
                    let claims = claims::to_wait(&plan, part, obstacle);
                    let wait = LockWait { timeout: self.timeout, ledger: &cx.ledger };
                    transaction.lock_all(&claims, &wait)?;
                    self.shorten(keys);
                }
            }
        }
        transaction.unlock_since(mark);
        Ok(None)
    }

    fn take_page(&mut self, transaction: &mut Transaction, cx: &Context) -> Result<Page> {
        if let Some(page) = self.page.take() {
            return Ok(page);
        }
        let view = transaction.latest_view()?;
        let keys = self.page_keys.min(cx.batch_rows);
        self.page_keys = SMALLEST_PAGE_KEYS.max(2 * keys);
        Page::read(&self.plan, &*view, &self.ranges, keys, cx)
    }

    /// How many more rows it may lock without being asked again.
    fn rows_to_lock(&self) -> usize {
        match self.rows_given.checked_sub(self.rows_wanted) {
            None => self.rows_wanted - self.rows_given,
            Some(further) => (further / AHEAD_SHARE).max(1),
        }
    }

    /// Moves on by this many of the page's keys.
    fn pass(&mut self, mut page: Page, keys: usize) {
        let last = page.pass(keys);
        while let Some(range) = self.ranges.front_mut() {
            match self.plan.direction {
                Direction::Forward if range.start < last.end => range.start = last.end.clone(),
                Direction::Backward if range.end > last.start => range.end = last.start.clone(),
                _ => break,
            }
            self.ranges.pop_front_if(|range| range.is_empty());
        }
        self.page = (!page.is_passed()).then_some(page);
    }

    /// For the page after one that others have got in the way of, since they may do so again.
    fn shorten(&mut self, keys: usize) {
        self.part_keys = keys.max(1);
        self.page_keys = self.page_keys.min(SMALLEST_PAGE_KEYS.max(keys));
    }
}

impl Operator for LockingReader {
    fn next(&mut self, cx: &Context) -> Result<Option<Batch>> {
        while !self.ranges.is_empty() {
            if let Some(rows) = self.lock_next_part(cx)?.filter(|rows| !rows.is_empty()) {
                self.rows_given += rows.len();
                return Ok(Some(rows));
            }
        }
        Ok(None)
    }

    fn held_bytes(&self) -> usize {
        self.page.as_ref().map_or(0, Page::heap_bytes)
    }
}
