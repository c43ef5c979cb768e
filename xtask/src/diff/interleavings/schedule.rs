//! Random schedules. Keys are few, so that transactions meet.

use fastrand::Rng;

use super::rows::{Index, NULL, Row, Rows, Table, rows_of};
use super::statement::{Mode, OnDuplicate, Order, Output, Patience, Probe, Range, Scan, Statement};

pub(super) const MOST_SESSIONS: usize = 4;
const GREATEST_KEY: i32 = 20;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Level {
    ReadCommitted,
    RepeatableRead,
    Serializable,
}

#[derive(Clone, Copy)]
pub(super) struct Session {
    pub(super) level: Level,
    pub(super) autocommit: bool,
}

#[derive(Clone)]
pub(super) struct Step {
    pub(super) session: usize,
    pub(super) statement: Statement,
}

/// The steps run in order, except that those of a session that waits are put off.
#[derive(Clone)]
pub(super) struct Schedule {
    pub(super) rows: Rows,
    pub(super) sessions: Vec<Session>,
    pub(super) steps: Vec<Step>,
}

impl Session {
    pub(super) fn settings(self) -> String {
        let level = ["READ-COMMITTED", "REPEATABLE-READ", "SERIALIZABLE"][self.level as usize];
        format!("SET transaction_isolation = '{level}', autocommit = {}", u8::from(self.autocommit))
    }
}

impl Schedule {
    pub(super) fn new(seed: u64) -> Self {
        let mut generator = Generator { random: Rng::with_seed(seed), rows: Rows::new() };
        generator.fill();
        let sessions = generator.sessions();
        let mut turns = Vec::new();
        for session in 0..sessions.len() {
            turns.extend(vec![session; generator.random.usize(2..=5)]);
        }
        generator.random.shuffle(&mut turns);
        let step = |(position, &session): (usize, &usize)| {
            let is_last = !turns[position + 1..].contains(&session);
            let ends = is_last || generator.one_in(20);
            Step { session, statement: if ends { generator.end() } else { generator.statement() } }
        };
        let steps = turns.iter().enumerate().map(step).collect();
        Self { rows: generator.rows, sessions, steps }
    }

    /// The schedules that lack one step or one row. Each session keeps its end.
    pub(super) fn smaller(&self) -> Vec<Self> {
        let mut smaller = Vec::new();
        for (position, step) in self.steps.iter().enumerate().rev() {
            let own = self.steps.iter().filter(|it| it.session == step.session).count();
            if own == 1 || self.steps[position + 1..].iter().any(|it| it.session == step.session) {
                let mut less = self.clone();
                less.steps.remove(position);
                smaller.push(less);
            }
        }
        for key in self.rows.keys() {
            let mut less = self.clone();
            less.rows.remove(key);
            smaller.push(less);
        }
        smaller
    }
}

struct Generator {
    random: Rng,
    rows: Rows,
}

impl Generator {
    fn one_in(&mut self, times: u32) -> bool {
        self.random.u32(..times) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn fill(&mut self) {
        for table in Table::ALL {
            for _ in 0..self.random.usize(..12) {
                let row = self.row();
                if row.u == NULL || rows_of(&self.rows, table).all(|other| other.u != row.u) {
                    self.rows.insert((table, row.id), row);
                }
            }
        }
    }

    /// Only one is in autocommit: the order of two commits within a step could not be told.
    fn sessions(&mut self) -> Vec<Session> {
        let levels = [Level::ReadCommitted, Level::RepeatableRead, Level::Serializable];
        let common = self.pick(&levels);
        let is_mixed = self.one_in(4);
        let count = self.random.usize(2..=MOST_SESSIONS);
        let session = |number| Session {
            level: if is_mixed { self.pick(&levels) } else { common },
            autocommit: number == 0 && self.one_in(4),
        };
        (0..count).map(session).collect()
    }

    fn key(&mut self) -> i32 {
        self.random.i32(1..=GREATEST_KEY)
    }

    /// Half of them are in the table at the start.
    fn likely_key(&mut self, table: Table, index: Index) -> i32 {
        let present = rows_of(&self.rows, table).map(|row| row.get(index));
        let present = Vec::from_iter(present.filter(|value| *value != NULL));
        if present.is_empty() || self.one_in(2) { self.key() } else { self.pick(&present) }
    }

    fn row(&mut self) -> Row {
        let u = if self.one_in(6) { NULL } else { self.key() };
        Row { id: self.key(), u, k: self.key() / 2 * 2, v: self.key() }
    }

    fn table(&mut self) -> Table {
        if self.one_in(5) { Table::S } else { Table::T }
    }

    /// With no probe, order or limit.
    fn simple_scan(&mut self) -> Scan {
        let table = self.table();
        let index = self.pick(&Index::ALL);
        let key = self.likely_key(table, index);
        let further = key + self.random.i32(1..8);
        let range = match (self.random.u32(..12), index) {
            (0 | 1, Index::Primary) => Range::All,
            (0, Index::Unique) => Range::Null,
            (2, _) => Range::Either(key, further),
            (3, _) => Range::Above(key),
            (4, _) => Range::Below(key),
            (5..8, _) => Range::Between(key, further),
            _ => Range::Equal(key),
        };
        let parity = self.one_in(4).then(|| self.random.i32(0..2));
        Scan { table, index, range, parity, probe: None, order: Order::Unstated, limit: None }
    }

    fn scan(&mut self, probes: &[Probe]) -> Scan {
        let mut scan = self.simple_scan();
        if !probes.is_empty() && self.one_in(4) {
            scan.probe = Some((self.pick(probes), self.pick(&Index::ALL)));
        }
        // After a whole key, MySQL probes the other table before it looks at the other conditions.
        if scan.probe.is_some()
            && scan.index != Index::Plain
            && matches!(scan.range, Range::Equal(_))
        {
            scan.parity = None;
        }
        // Nothing orders the rows with NULL, nor the several that a row may be joined to.
        let is_ordered = scan.range != Range::Null
            && !(scan.is_join() && matches!(scan.probe, Some((_, Index::Plain))));
        if is_ordered && self.one_in(3) {
            let orders = [Order::Ascending, Order::Ascending, Order::Descending, Order::Sorted];
            scan.order = self.pick(&orders[..if scan.probe.is_some() { 3 } else { 4 }]);
            // MySQL 8.4.2 reads the rows of each value forwards then, whatever the order asks for.
            if scan.index == Index::Plain && matches!(scan.range, Range::Either(..)) {
                scan.order = Order::Ascending;
            }
            scan.limit = (!self.one_in(6)).then(|| self.random.usize(1..=2));
        }
        scan
    }

    /// A write to joined tables takes no order or limit.
    fn target(&mut self) -> Scan {
        let scan = self.scan(&[Probe::Join, Probe::Exists, Probe::NotExists]);
        if scan.is_join() { Scan { order: Order::Unstated, limit: None, ..scan } } else { scan }
    }

    fn select(&mut self, mode: Option<Mode>) -> Statement {
        let mut scan = self.scan(&[Probe::Join, Probe::LeftJoin, Probe::Exists, Probe::NotExists]);
        let mut output = self.pick(&[Output::Rows, Output::Rows, Output::Ids]);
        let mut patience = Patience::Wait;
        if scan.is_join() {
            output = Output::Rows;
        } else if scan.probe.is_none() && scan.order != Order::Sorted && self.one_in(5) {
            output = Output::Rows;
            patience = self.pick(&[Patience::NoWait, Patience::SkipLocked, Patience::SkipLocked]);
        } else if scan.order == Order::Unstated && self.one_in(4) {
            output = self.pick(&[Output::Count, Output::Sum]);
        } else if self.one_in(8) {
            output = self.pick(&[Output::Min, Output::Max]);
            scan = Scan { range: Range::All, parity: None, ..self.simple_scan() };
        }
        if matches!(output, Output::Ids | Output::Count) && !scan.may_be_covered() {
            output = if output == Output::Ids { Output::Rows } else { Output::Sum };
        }
        Statement::Select { scan, output, lock: mode.map(|mode| (mode, patience)) }
    }

    fn statement(&mut self) -> Statement {
        match self.random.u32(..100) {
            0..13 => self.select(None),
            13..24 => self.select(Some(Mode::Shared)),
            24..37 => self.select(Some(Mode::Exclusive)),
            37..48 => Statement::Update { scan: self.target(), moves: None },
            48..59 => {
                let index = self.pick(&[Index::Primary, Index::Unique, Index::Plain, Index::Plain]);
                let scan = self.scan(&[]);
                Statement::Update { scan, moves: Some((index, self.key())) }
            }
            59..68 => Statement::Delete { scan: self.target() },
            68..72 => Statement::Copy { scan: self.scan(&[]) },
            72..76 => {
                let mut scan = self.simple_scan();
                if !scan.may_be_covered() {
                    scan.parity = Some(self.random.i32(0..2));
                }
                let row = match scan.range {
                    Range::Equal(key) => self.row().with(scan.index, key),
                    _ => self.row(),
                };
                Statement::InsertUnlessFound { scan, row }
            }
            _ => {
                let others = [OnDuplicate::Ignore, OnDuplicate::Replace, OnDuplicate::Update];
                let on_duplicate =
                    if self.one_in(2) { OnDuplicate::Fail } else { self.pick(&others) };
                let count = if self.one_in(5) { 2 } else { 1 };
                let rows = (0..count).map(|_| self.row()).collect();
                Statement::Insert { table: self.table(), rows, on_duplicate }
            }
        }
    }

    fn end(&mut self) -> Statement {
        if self.one_in(4) { Statement::Rollback } else { Statement::Commit }
    }
}
