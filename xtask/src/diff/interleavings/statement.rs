//! The statements of a schedule. Each names its index, so both servers scan the same ranges.

use std::fmt::{self, Display, Formatter};

use super::rows::{Index, NULL, Row, Table};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Mode {
    Shared,
    Exclusive,
}

/// What a locking read does about a row that is locked.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Patience {
    Wait,
    NoWait,
    SkipLocked,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Range {
    All,
    Null,
    Equal(i32),
    Either(i32, i32),
    Between(i32, i32),
    Above(i32),
    Below(i32),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    Unstated,
    Ascending,
    Descending,
    /// By `v`, which no index holds.
    Sorted,
}

/// A look-up in the other table, for the `v` of each row.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Probe {
    Join,
    LeftJoin,
    Exists,
    NotExists,
}

#[derive(Clone, Copy)]
pub(super) struct Scan {
    pub(super) table: Table,
    pub(super) index: Index,
    pub(super) range: Range,
    /// Keeps the rows whose `v % 2` is this.
    pub(super) parity: Option<i32>,
    pub(super) probe: Option<(Probe, Index)>,
    pub(super) order: Order,
    pub(super) limit: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Output {
    Rows,
    /// Every index covers these two.
    Ids,
    Count,
    Sum,
    /// Of the index's column, with no other condition.
    Min,
    Max,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum OnDuplicate {
    Fail,
    Ignore,
    Replace,
    Update,
}

#[derive(Clone)]
pub(super) enum Statement {
    Select {
        scan: Scan,
        output: Output,
        lock: Option<(Mode, Patience)>,
    },
    /// It always changes `v`: whether MySQL skips an update that changes nothing depends on its
    /// binary log.
    Update {
        scan: Scan,
        moves: Option<(Index, i32)>,
    },
    Delete {
        scan: Scan,
    },
    Insert {
        table: Table,
        rows: Vec<Row>,
        on_duplicate: OnDuplicate,
    },
    /// `INSERT ... SELECT` into the other table.
    Copy {
        scan: Scan,
    },
    InsertUnlessFound {
        scan: Scan,
        row: Row,
    },
    Commit,
    Rollback,
}

impl Range {
    /// The least and the greatest value of each of its parts, in order.
    pub(super) fn parts(self) -> Vec<(i32, i32)> {
        match self {
            Self::All => vec![(NULL + 1, i32::MAX)],
            Self::Null => vec![(NULL, NULL)],
            Self::Equal(value) => vec![(value, value)],
            Self::Either(first, second) => vec![(first, first), (second, second)],
            Self::Between(low, high) => vec![(low, high)],
            Self::Above(value) => vec![(value + 1, i32::MAX)],
            Self::Below(value) => vec![(NULL + 1, value - 1)],
        }
    }
}

impl Statement {
    pub(super) fn scan(&self) -> Option<&Scan> {
        match self {
            Self::Select { scan, .. }
            | Self::Update { scan, .. }
            | Self::Delete { scan }
            | Self::Copy { scan }
            | Self::InsertUnlessFound { scan, .. } => Some(scan),
            Self::Insert { .. } | Self::Commit | Self::Rollback => None,
        }
    }

    pub(super) fn patience(&self) -> Patience {
        match self {
            Self::Select { lock: Some((_, patience)), .. } => *patience,
            _ => Patience::Wait,
        }
    }

    pub(super) fn names(&self, table: Table) -> bool {
        match self {
            Self::Insert { table: target, .. } => *target == table,
            Self::Copy { .. } => true,
            _ => self.scan().is_some_and(|scan| scan.table == table || scan.probe.is_some()),
        }
    }
}

impl Scan {
    pub(super) fn is_join(&self) -> bool {
        matches!(self.probe, Some((Probe::Join | Probe::LeftJoin, _)))
    }

    /// If an index covers a read of other ranges, MySQL may read all of it, in spite of the hint.
    pub(super) fn may_be_covered(&self) -> bool {
        matches!(self.range, Range::All | Range::Null | Range::Equal(_))
    }

    fn tables(&self) -> String {
        let first = format!("{} FORCE INDEX ({})", self.table, self.index.name());
        let (join, index) = match self.probe {
            Some((Probe::Join, index)) => ("STRAIGHT_JOIN", index),
            Some((Probe::LeftJoin, index)) => ("LEFT JOIN", index),
            _ => return first,
        };
        format!("{first} {join} {}", self.probed(index, "ON"))
    }

    fn probed(&self, index: Index, keyword: &str) -> String {
        let other = self.table.other();
        let name = index.name();
        format!("{other} FORCE INDEX ({name}) {keyword} {other}.{index} = {}.v", self.table)
    }

    fn hint(&self) -> String {
        match self.is_join() {
            true => format!("/*+ INL_JOIN({}) */ ", self.table.other()),
            false => String::new(),
        }
    }

    /// From `WHERE` to `LIMIT`. `locking` goes into the subquery.
    fn clauses(&self, locking: &str) -> String {
        let table = self.table;
        let column = format!("{table}.{}", self.index);
        let mut conditions = Vec::from_iter(match self.range {
            Range::All => None,
            Range::Null => Some(format!("{column} IS NULL")),
            Range::Equal(value) => Some(format!("{column} = {value}")),
            Range::Either(first, second) => Some(format!("{column} IN ({first}, {second})")),
            Range::Between(low, high) => Some(format!("{column} BETWEEN {low} AND {high}")),
            Range::Above(value) => Some(format!("{column} > {value}")),
            Range::Below(value) => Some(format!("{column} < {value}")),
        });
        conditions.extend(self.parity.map(|parity| format!("{table}.v % 2 = {parity}")));
        if let Some((probe, index)) = self.probe.filter(|_| !self.is_join()) {
            let not = if probe == Probe::NotExists { "NOT " } else { "" };
            let source = self.probed(index, "WHERE");
            conditions.push(format!(
                "{not}EXISTS (SELECT /*+ NO_SEMIJOIN() */ 1 FROM {source}{locking})"
            ));
        }
        let mut text = String::new();
        if !conditions.is_empty() {
            text += &format!(" WHERE {}", conditions.join(" AND "));
        }
        let direction = if self.order == Order::Descending { " DESC" } else { "" };
        text += &match (self.order, self.index) {
            (Order::Unstated, _) => String::new(),
            (Order::Sorted, _) => format!(" ORDER BY {table}.v, {table}.id"),
            (_, Index::Plain) => format!(" ORDER BY {column}{direction}, {table}.id{direction}"),
            _ => format!(" ORDER BY {column}{direction}"),
        };
        text + &self.limit.map(|limit| format!(" LIMIT {limit}")).unwrap_or_default()
    }

    fn select(&self, output: Output, lock: Option<(Mode, Patience)>) -> String {
        let table = self.table;
        let columns = match output {
            Output::Rows => "*".into(),
            Output::Ids => format!("{table}.id"),
            Output::Count => "COUNT(*)".into(),
            Output::Sum => format!("SUM({table}.v)"),
            Output::Min => format!("MIN({})", self.index),
            Output::Max => format!("MAX({})", self.index),
        };
        let locking = match lock {
            None => "",
            Some((Mode::Shared, _)) => " FOR SHARE",
            Some((Mode::Exclusive, _)) => " FOR UPDATE",
        };
        let patience = match lock {
            Some((_, Patience::NoWait)) => " NOWAIT",
            Some((_, Patience::SkipLocked)) => " SKIP LOCKED",
            _ => "",
        };
        let source = self.tables() + &self.clauses(locking);
        format!("SELECT {}{columns} FROM {source}{locking}{patience}", self.hint())
    }
}

impl Display for Statement {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Select { scan, output, lock } => f.write_str(&scan.select(*output, *lock)),
            Self::Update { scan, moves } => {
                let table = scan.table;
                write!(f, "UPDATE {}{} SET {table}.v = {table}.v + 1", scan.hint(), scan.tables())?;
                if let Some((index, value)) = moves {
                    write!(f, ", {table}.{index} = {value}")?;
                }
                f.write_str(&scan.clauses(""))
            }
            Self::Delete { scan } if scan.is_join() => {
                let source = scan.tables() + &scan.clauses("");
                write!(f, "DELETE {}{} FROM {source}", scan.hint(), scan.table)
            }
            // This form takes no FORCE INDEX, and each server has its own name for the hint.
            Self::Delete { scan: scan @ Scan { table, index, .. } } => {
                let name = index.name();
                let hints = format!("/*+ INDEX({table} {name}) FORCE_INDEX({table}, {name}) */");
                write!(f, "DELETE {hints} FROM {table}{}", scan.clauses(""))
            }
            Self::Insert { table, rows, on_duplicate } => {
                let (verb, ending) = match on_duplicate {
                    OnDuplicate::Fail => ("INSERT", ""),
                    OnDuplicate::Ignore => ("INSERT IGNORE", ""),
                    OnDuplicate::Replace => ("REPLACE", ""),
                    OnDuplicate::Update => ("INSERT", " ON DUPLICATE KEY UPDATE v = v + 1"),
                };
                let rows = Vec::from_iter(rows.iter().map(|row| format!("({})", row.text(", "))));
                write!(f, "{verb} INTO {table} VALUES {}{ending}", rows.join(", "))
            }
            Self::Copy { scan } => {
                write!(f, "INSERT INTO {} {}", scan.table.other(), scan.select(Output::Rows, None))
            }
            Self::InsertUnlessFound { scan, row } => {
                let search = scan.select(Output::Ids, None);
                let values = row.text(", ");
                write!(f, "INSERT INTO {} SELECT {values} WHERE NOT EXISTS ({search})", scan.table)
            }
            Self::Commit => f.write_str("COMMIT"),
            Self::Rollback => f.write_str("ROLLBACK"),
        }
    }
}
