//! Keys and rows as a locking read has seen them, before it holds their locks.

use std::collections::VecDeque;
use std::ops::Range;

use reckon_error::{Result, corrupt};
use reckon_expr::Context;
use reckon_meter::{Counts, Usage};
use reckon_plan::LockingRead;
use reckon_sql::ast::LockWait;
use reckon_store::{Direction, Entries, Key, KeyRange, ReadLimit, Scanned, Snapshot, Version};
use reckon_table::row_keys;
use reckon_types::Batch;

pub(super) struct Page {
    version: Version,
    /// In the order of the scan. Between them they have every key of the ranges, as far as it read.
    stretches: Vec<Stretch>,
    passed: usize,
    entries: Entries,
    /// For each entry of an index, if the rows are locked too.
    row_keys: Vec<Key>,
    /// For each entry of an index, if the rows are read too.
    records: Entries,
    rows: Batch,
    /// For each entry, whether its row passes the filter.
    matches: Vec<bool>,
    /// The filter gave a warning or an error. Those count only for rows that are locked and current.
    filters_again: bool,
}

/// One entry with the gap that leads to it, or a gap alone.
pub(super) struct Stretch {
    pub(super) keys: KeyRange,
    /// Of the page's entries: that one, or none.
    pub(super) entries: Range<usize>,
}

/// Some stretches of a page, and at least one.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    page: &'a Page,
    pub(super) stretches: &'a [Stretch],
}

impl Page {
    /// Reads up to this many keys from the start of `ranges`, which are not empty.
    pub(super) fn read(
        plan: &LockingRead,
        view: &dyn Snapshot,
        ranges: &VecDeque<KeyRange>,
        keys: usize,
        cx: &Context,
    ) -> Result<Self> {
        let limit = ReadLimit { keys, bytes: cx.batch_bytes() };
        let (stretches, entries) = read_stretches(plan, view, ranges.iter().take(keys), limit)?;
        charge(&entries, entries.len(), cx);
        let mut page = Self {
            version: view.version(),
            stretches,
            passed: 0,
            entries,
            row_keys: Vec::new(),
            records: Entries::new(),
            rows: Batch::default(),
            matches: Vec::new(),
            filters_again: false,
        };
        if page.entries.is_empty() {
            return Ok(page);
        }
        if let Some(decoder) = &plan.row_keys {
            let decoded = decoder.decode(&page.entries, 0..page.entries.len(), &cx.time_zone)?;
            page.row_keys = row_keys(&decoded, 0).map(Key::from).collect();
        }
        if plan.looks_up {
            page.look_up(view, cx)?;
        }
        let stored = if plan.looks_up { &page.records } else { &page.entries };
        page.rows = plan.decoder.decode(stored, 0..stored.len(), &cx.time_zone)?;
        page.matches = vec![true; page.rows.len()];
        if let Some(filter) = &plan.filter {
            let warnings = cx.warnings.count();
            let matches = filter.true_rows(&page.rows, cx);
            page.filters_again = matches.is_err() || cx.warnings.count() != warnings;
            cx.warnings.truncate(warnings);
            page.matches = matches.map_or(page.matches, |matches| matches.iter().collect());
        }
        Ok(page)
    }

    /// The next stretches: no more than `most`, and none after the last row that is wanted.
    pub(super) fn next_part(&self, most: usize, rows_wanted: usize) -> Part<'_> {
        let rest = &self.stretches[self.passed..];
        let rest = &rest[..most.min(rest.len())];
        let mut matching =
            (0..rest.len()).filter(|at| self.matches[rest[*at].entries.clone()] == [true]);
        let end = matching.nth(rows_wanted - 1).map_or(rest.len(), |last| last + 1);
        Part { page: self, stretches: &rest[..end] }
    }

    /// Returns the keys of the last of these stretches.
    pub(super) fn pass(&mut self, stretches: usize) -> KeyRange {
        self.passed += stretches;
        self.stretches[self.passed - 1].keys.clone()
    }

    pub(super) fn is_passed(&self) -> bool {
        self.passed == self.stretches.len()
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let keys = size_of_val(&self.stretches[..]) + size_of_val(&self.row_keys[..]);
        keys + self.entries.bytes() + self.records.bytes() + self.rows.heap_bytes()
    }

    /// Wide rows end the page early.
    fn look_up(&mut self, view: &dyn Snapshot, cx: &Context) -> Result<()> {
        let keys = Vec::from_iter(self.row_keys.iter().map(|key| &**key));
        let count = view.get_many(&keys, cx.batch_bytes(), &mut self.records)?;
        charge(&self.records, self.records.len(), cx);
        if self.records.len() < count {
            return Err(corrupt("an index entry without a row"));
        }
        self.stretches.truncate(self.stretches.partition_point(|it| it.entries.end <= count));
        Ok(())
    }
}

impl<'a> Part<'a> {
    pub(super) fn len(self) -> usize {
        self.stretches.len()
    }

    /// Positions among the page's entries.
    pub(super) fn entries(self) -> Range<usize> {
        self.stretches[0].entries.start..self.stretches[self.len() - 1].entries.end
    }

    pub(super) fn key(self, entry: usize) -> &'a [u8] {
        self.page.entries.get(entry).0
    }

    pub(super) fn row_key(self, entry: usize) -> Option<&'a Key> {
        self.page.row_keys.get(entry)
    }

    pub(super) fn matches(self, entry: usize) -> bool {
        self.page.matches[entry]
    }

    /// The parts of it that are all of a piece, each with its keys.
    pub(super) fn pieces(self) -> impl Iterator<Item = (Self, KeyRange)> {
        let touch =
            |a: &Stretch, b: &Stretch| a.keys.end == b.keys.start || a.keys.start == b.keys.end;
        self.stretches.chunk_by(touch).map(move |stretches| {
            let first = &stretches[0].keys;
            let last = &stretches[stretches.len() - 1].keys;
            let start = (&first.start).min(&last.start).clone();
            let end = (&first.end).max(&last.end).clone();
            (Self { stretches, ..self }, KeyRange { start, end })
        })
    }

    pub(super) fn matching_rows(self, plan: &LockingRead, cx: &Context) -> Result<Batch> {
        let Page { rows, filters_again, .. } = self.page;
        let entries = self.entries();
        let mut matching = Vec::from_iter(entries.clone().filter(|at| self.matches(*at)));
        if let Some(filter) = plan.filter.as_ref().filter(|_| *filters_again) {
            let confirmed = filter.true_rows(&rows.slice(entries.start, entries.len()), cx)?;
            matching.retain(|at| confirmed.value(at - entries.start));
        }
        Ok(match matching.len() {
            0 => Batch::default(),
            all if all == rows.len() => rows.clone(),
            _ => rows.take(&Vec::from_iter(matching.into_iter().map(|at| at as u32))),
        })
    }

    /// Whether `latest` shows the same. It reads nothing if no commit came between.
    pub(super) fn is_current(
        self,
        plan: &LockingRead,
        latest: &dyn Snapshot,
        cx: &Context,
    ) -> Result<bool> {
        if latest.version() == self.page.version {
            return Ok(true);
        }
        let entries = self.entries();
        let is_same = |then: &Entries, now: &Entries| {
            charge(now, 0, cx);
            entries.clone().map(|at| then.get(at)).eq(now.iter())
        };
        // Anything more is a change, so there is no need to read it.
        let bytes = self.page.entries.bytes_of(&entries) + 1;
        let mut now = Entries::new();
        if plan.lock.wait == LockWait::SkipLocked {
            // A key that is new in a gap was locked meanwhile, and so is passed over.
            latest.get_many(
                &Vec::from_iter(entries.clone().map(|at| self.key(at))),
                bytes,
                &mut now,
            )?;
        } else {
            let ranges = Vec::from_iter(self.pieces().map(|(_, keys)| keys));
            let limit = ReadLimit { bytes, ..ReadLimit::NONE };
            (_, now) = read_stretches(plan, latest, ranges.iter(), limit)?;
        }
        let same_entries = is_same(&self.page.entries, &now);
        if !(same_entries && plan.looks_up) {
            return Ok(same_entries);
        }
        let keys = Vec::from_iter(self.page.row_keys[entries.clone()].iter().map(|key| &**key));
        now.clear();
        latest.get_many(&keys, self.page.records.bytes_of(&entries) + 1, &mut now)?;
        Ok(is_same(&self.page.records, &now))
    }
}

fn read_stretches<'a>(
    plan: &LockingRead,
    view: &dyn Snapshot,
    ranges: impl Iterator<Item = &'a KeyRange>,
    limit: ReadLimit,
) -> Result<(Vec<Stretch>, Entries)> {
    let mut stretches = Vec::new();
    let mut entries = Entries::new();
    if plan.lists_keys {
        let keys = Vec::from_iter(ranges.map(|range| &*range.start));
        let count = view.get_many(&keys, limit.bytes, &mut entries)?;
        let mut next = 0;
        for &key in &keys[..count] {
            let first = next;
            next += usize::from(next < entries.len() && entries.get(next).0 == key);
            stretches.push(Stretch { keys: KeyRange::point(key), entries: first..next });
        }
        return Ok((stretches, entries));
    }
    for range in ranges {
        let first = entries.len();
        let left = ReadLimit { keys: limit.keys - first, bytes: limit.bytes - entries.bytes() };
        let scanned = view.scan(range, plan.direction, left, &mut entries)?;
        let mut rest = range.clone();
        for at in first..entries.len() {
            let mut keys = rest.clone();
            rest.resume_after(entries.get(at).0, plan.direction);
            match plan.direction {
                Direction::Forward => keys.end = rest.start.clone(),
                Direction::Backward => keys.start = rest.end.clone(),
            }
            stretches.push(Stretch { keys, entries: at..at + 1 });
        }
        if scanned == Scanned::Complete && !rest.is_empty() {
            stretches.push(Stretch { keys: rest, entries: entries.len()..entries.len() });
        }
        if scanned == Scanned::Paused
            || entries.len() >= limit.keys
            || entries.bytes() >= limit.bytes
        {
            break;
        }
    }
    Ok((stretches, entries))
}

/// A second look at a key costs a read, and does not count as another key.
fn charge(read: &Entries, keys: usize, cx: &Context) {
    let processed_keys = keys as u64;
    let read_bytes = read.bytes() as u64;
    let counts = Counts { processed_keys, read_bytes, storage_requests: 1, ..Counts::default() };
    cx.ledger.charge(Usage::new(counts));
}
