//! Runs one statement on rows in memory, and notes its footprint.

use super::footprint::{Footprint, Span};
use super::rows::{Entry, Index, NULL, Row, Rows, Table, has_entry, rows_of};
use super::schedule::{Level, Session};
use super::statement::{Mode, OnDuplicate, Order, Output, Probe, Range, Scan, Statement};

pub(super) const DUPLICATE: &str = "error 1062";

pub(super) struct Evaluation {
    pub(super) rows: Rows,
    pub(super) footprint: Footprint,
    session: Session,
    /// The rows that its scans pass over.
    skipped: Vec<(Table, i32)>,
    /// The entries that it made or removed. They are locked only if the statement succeeds.
    written: Vec<Entry>,
}

/// How a statement reads a table.
#[derive(Clone, Copy)]
struct Access {
    mode: Option<Mode>,
    /// Whether it needs more of a row than an index holds.
    needs_row: bool,
    /// Whether it waits only for rows that match as they were last committed.
    is_semi_consistent: bool,
}

const UNLOCKED: Access = Access { mode: None, needs_row: false, is_semi_consistent: false };

/// A row that a scan gave, and the one that it was joined to.
type Found = (Row, Option<Row>);

/// The statement met a duplicate key.
struct Duplicate;

/// Rows are compared in any order.
pub(super) fn result_text(mut rows: Vec<String>) -> String {
    rows.sort();
    if rows.is_empty() { "no rows".into() } else { rows.join("; ") }
}

pub(super) fn affected_text(rows: u64) -> String {
    if rows == 0 { "ok".into() } else { format!("{rows} affected") }
}

/// The mode in which a SELECT locks.
pub(super) fn read_mode(session: Session, stated: Option<Mode>) -> Option<Mode> {
    let is_shared = session.level == Level::Serializable && !session.autocommit;
    stated.or(is_shared.then_some(Mode::Shared))
}

impl Access {
    fn new(mode: Option<Mode>, needs_row: bool) -> Self {
        Self { mode, needs_row, is_semi_consistent: false }
    }
}

impl Evaluation {
    pub(super) fn new(rows: Rows, session: Session, skipped: Vec<(Table, i32)>) -> Self {
        Self { rows, footprint: Footprint::default(), session, skipped, written: Vec::new() }
    }

    /// Gives the outcome. A statement that fails leaves the rows alone, and keeps its locks on them.
    pub(super) fn run(&mut self, statement: &Statement) -> String {
        if let Statement::Select { scan, output, lock } = statement {
            return self.select(scan, *output, read_mode(self.session, lock.map(|lock| lock.0)));
        }
        let before = self.rows.clone();
        let existed = |entry: &Entry| has_entry(&before, *entry);
        let outcome = self.write(statement);
        self.footprint.added.retain(|entry| outcome.is_ok() && !existed(entry));
        if outcome.is_ok() {
            self.footprint.locks.extend(self.written.iter().map(|entry| (*entry, Mode::Exclusive)));
        } else {
            self.footprint.locks.retain(|(entry, _)| existed(entry));
            self.rows = before;
        }
        outcome.map_or(DUPLICATE.into(), affected_text)
    }

    fn protects(&self) -> bool {
        self.session.level != Level::ReadCommitted
    }

    fn select(&mut self, scan: &Scan, output: Output, mode: Option<Mode>) -> String {
        let scan = match output {
            Output::Min => Scan { limit: Some(1), ..*scan },
            Output::Max => Scan { limit: Some(1), order: Order::Descending, ..*scan },
            _ => *scan,
        };
        let access = Access::new(mode, matches!(output, Output::Rows | Output::Sum));
        let probed = Access::new(mode, scan.is_join());
        let found = self.scan(&scan, access, probed, &mut |_, _| Ok(())).unwrap_or_default();
        let text = |(row, partner): &Found| match partner {
            _ if output == Output::Ids => row.id.to_string(),
            Some(partner) => format!("{} {}", row.text(" "), partner.text(" ")),
            None if scan.is_join() => row.text(" ") + &" NULL".repeat(4),
            None => row.text(" "),
        };
        match output {
            Output::Rows | Output::Ids => result_text(found.iter().map(text).collect()),
            Output::Count => found.len().to_string(),
            _ if found.is_empty() => "NULL".into(),
            Output::Sum => found.iter().map(|(row, _)| row.v).sum::<i32>().to_string(),
            Output::Min | Output::Max => found[0].0.get(scan.index).to_string(),
        }
    }

    fn write(&mut self, statement: &Statement) -> Result<u64, Duplicate> {
        let target = Access::new(Some(Mode::Exclusive), true);
        let source = self.protects().then_some(Mode::Shared);
        let mut affected = 0;
        match statement {
            Statement::Update { scan, moves } => {
                let is_semi_consistent = !self.protects()
                    && scan.index == Index::Primary
                    && scan.order != Order::Sorted
                    && !matches!(scan.range, Range::Equal(_) | Range::Either(..));
                let source = if scan.is_join() { Some(Mode::Shared) } else { source };
                let access = Access { is_semi_consistent, ..target };
                self.scan(scan, access, Access::new(source, false), &mut |this, old| {
                    let new = moves.map_or(old, |(index, value)| old.with(index, value));
                    affected += 1;
                    this.change(scan.table, Some(old), Some(Row { v: old.v + 1, ..new }))
                })?;
            }
            Statement::Delete { scan } => {
                self.scan(
                    scan,
                    target,
                    Access::new(Some(Mode::Shared), false),
                    &mut |this, old| {
                        affected += 1;
                        this.change(scan.table, Some(old), None)
                    },
                )?;
            }
            Statement::Copy { scan } => {
                self.scan(scan, Access::new(source, true), UNLOCKED, &mut |this, row| {
                    affected += 1;
                    this.change(scan.table.other(), None, Some(row))
                })?;
            }
            Statement::InsertUnlessFound { scan, row } => {
                let scan = Scan { limit: Some(1), ..*scan };
                if self
                    .scan(&scan, Access::new(source, false), UNLOCKED, &mut |_, _| Ok(()))?
                    .is_empty()
                {
                    affected += self.insert(scan.table, *row, OnDuplicate::Fail)?;
                }
            }
            Statement::Insert { table, rows, on_duplicate } => {
                for row in rows {
                    affected += self.insert(*table, *row, *on_duplicate)?;
                }
            }
            Statement::Select { .. } | Statement::Commit | Statement::Rollback => {}
        }
        Ok(affected)
    }

    fn insert(&mut self, table: Table, row: Row, rule: OnDuplicate) -> Result<u64, Duplicate> {
        let mut replaced = 0;
        if rule == OnDuplicate::Replace || rule == OnDuplicate::Update {
            while let Some(old) = self.duplicate(table, None, row, Mode::Exclusive) {
                if rule == OnDuplicate::Update {
                    self.change(table, Some(old), Some(Row { v: old.v + 1, ..old }))?;
                    return Ok(2);
                }
                self.change(table, Some(old), None)?;
                replaced += 1;
            }
        }
        match self.change(table, None, Some(row)) {
            Err(Duplicate) if rule == OnDuplicate::Ignore => Ok(0),
            outcome => outcome.map(|()| replaced + 1),
        }
    }

    /// Finds and locks the first row, other than `old`, that has a unique key of `new`.
    fn duplicate(&mut self, table: Table, old: Option<Row>, new: Row, mode: Mode) -> Option<Row> {
        self.footprint.tried.extend(new.entries(table));
        for index in [Index::Primary, Index::Unique] {
            let value = new.get(index);
            if value == NULL || old.is_some_and(|old| old.get(index) == value) {
                continue;
            }
            let place = span(table, index, (value, value));
            let found = self.rows_in(&place).first().copied();
            self.footprint.searched.push(place);
            if let Some(row) = found {
                self.footprint.locks.push((row.entry(table, index), mode));
                return found;
            }
        }
        None
    }

    fn change(
        &mut self,
        table: Table,
        old: Option<Row>,
        new: Option<Row>,
    ) -> Result<(), Duplicate> {
        if new.is_some_and(|new| self.duplicate(table, old, new, Mode::Shared).is_some()) {
            return Err(Duplicate);
        }
        for index in Index::ALL {
            let [before, after] = [old, new].map(|row| row.map(|row| row.entry(table, index)));
            if before != after || index == Index::Primary {
                self.written.extend(before.into_iter().chain(after));
                self.footprint.added.extend(after);
            }
        }
        if let Some(old) = old {
            self.rows.remove(&(table, old.id));
        }
        self.rows.extend(new.map(|new| ((table, new.id), new)));
        Ok(())
    }

    /// Calls `each` once for each row that matches. If that fails, the scan goes no further.
    fn scan(
        &mut self,
        scan: &Scan,
        access: Access,
        probed: Access,
        each: &mut dyn FnMut(&mut Self, Row) -> Result<(), Duplicate>,
    ) -> Result<Vec<Found>, Duplicate> {
        let is_sorted = scan.order == Order::Sorted;
        let is_descending = scan.order == Order::Descending;
        let reads_v = scan.parity.is_some() || scan.probe.is_some() || is_sorted;
        let access = Access { needs_row: access.needs_row || reads_v, ..access };
        let limit = scan.limit.unwrap_or(usize::MAX);
        let places = scan.range.parts().into_iter().map(|part| span(scan.table, scan.index, part));
        let mut parts = Vec::from_iter(places.map(|place| (self.rows_in(&place), place)));
        if is_descending {
            parts.reverse();
            parts.iter_mut().for_each(|(rows, _)| rows.reverse());
        }
        let mut found = Vec::new();
        for (mut rows, place) in parts {
            rows.retain(|row| !self.skipped.contains(&(scan.table, row.id)));
            for row in rows {
                let matches = self.matches(scan, row, probed);
                let entry = row.entry(scan.table, scan.index);
                self.lock(entry, access, !matches.is_empty());
                found.extend(&matches);
                if matches.is_empty() || is_sorted {
                    continue;
                }
                let outcome = each(self, row);
                if outcome.is_err() || found.len() >= limit {
                    let (start, end) = place.into_inner();
                    self.cover(if is_descending { entry..=end } else { start..=entry }, access);
                    return outcome.map(|()| found);
                }
            }
            self.cover(place, access);
        }
        if is_sorted {
            found.sort_by_key(|(row, _)| (row.v, row.id));
            found.truncate(limit);
            found.iter().try_for_each(|(row, _)| each(self, *row))?;
        }
        Ok(found)
    }

    /// What the row adds to the result.
    fn matches(&mut self, scan: &Scan, row: Row, probed: Access) -> Vec<Found> {
        if scan.parity.is_some_and(|parity| row.v % 2 != parity) {
            return Vec::new();
        }
        let Some((probe, index)) = scan.probe else { return vec![(row, None)] };
        let look_up = Scan {
            table: scan.table.other(),
            index,
            range: Range::Equal(row.v),
            parity: None,
            probe: None,
            order: Order::Unstated,
            limit: (!scan.is_join()).then_some(1),
        };
        let partners =
            self.scan(&look_up, probed, UNLOCKED, &mut |_, _| Ok(())).unwrap_or_default();
        match (probe, partners.is_empty()) {
            (Probe::Join | Probe::LeftJoin, false) => {
                partners.iter().map(|(partner, _)| (row, Some(*partner))).collect()
            }
            (Probe::Exists, false) | (Probe::LeftJoin | Probe::NotExists, true) => {
                vec![(row, None)]
            }
            _ => Vec::new(),
        }
    }

    fn rows_in(&self, place: &Span) -> Vec<Row> {
        let Entry { table, index, .. } = *place.start();
        let mut rows = Vec::from_iter(rows_of(&self.rows, table));
        rows.retain(|row| place.contains(&row.entry(table, index)));
        rows.sort_by_key(|row| row.entry(table, index));
        rows
    }

    fn lock(&mut self, entry: Entry, access: Access, is_match: bool) {
        let Some(mode) = access.mode else { return };
        let row = Entry { index: Index::Primary, value: entry.id, ..entry };
        let locks_row = access.needs_row || mode == Mode::Exclusive;
        for entry in [entry].into_iter().chain(locks_row.then_some(row)) {
            if is_match || self.protects() {
                self.footprint.locks.push((entry, mode));
            } else {
                self.footprint.passed.insert(entry);
                self.footprint.met.extend((!access.is_semi_consistent).then_some((entry, mode)));
            }
        }
    }

    fn cover(&mut self, place: Span, access: Access) {
        if access.mode.is_none() {
            return;
        }
        if self.protects() {
            self.footprint.protected.push(place.clone());
        }
        if !access.is_semi_consistent {
            self.footprint.searched.push(place.clone());
        }
        self.footprint.scanned.push(place);
    }
}

fn span(table: Table, index: Index, (low, high): (i32, i32)) -> Span {
    Entry { table, index, value: low, id: i32::MIN }..=Entry {
        table,
        index,
        value: high,
        id: i32::MAX,
    }
}
