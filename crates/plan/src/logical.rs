//! What a statement computes, before anything is decided about how.

use std::sync::Arc;

use reckon_catalog::{Field, SystemTable, Table};
use reckon_expr::{Expr, ExprKind};
use reckon_operators::{Limit, SortKey, Step};

use crate::RowLock;
use crate::columns::ColumnId;

pub(crate) enum Logical {
    /// One row with no columns.
    Dual,
    Scan(Scan),
    System {
        table: Arc<SystemTable>,
        columns: Vec<ColumnId>,
    },
    /// The input's columns and these.
    Compute {
        columns: Vec<(ColumnId, Expr)>,
        input: Box<Logical>,
    },
    /// `defines` names the output of an aggregation, or the columns that a window adds.
    Step {
        step: Step,
        defines: Vec<ColumnId>,
        input: Box<Logical>,
    },
    /// Locks the rows whose keys are in the column `key`.
    Lock {
        lock: RowLock,
        key: ColumnId,
        input: Box<Logical>,
    },
}

pub(crate) struct Scan {
    pub(crate) table: Arc<Table>,
    pub(crate) alias: String,
    /// The table's columns in order, then whatever else the statement reads from its rows.
    pub(crate) fields: Vec<(ColumnId, Field)>,
    /// All must hold.
    pub(crate) filters: Vec<Expr>,
    /// The access paths that the hints allow: an index by position, or the rows for `None`.
    pub(crate) paths: Vec<Option<usize>>,
}

impl Logical {
    pub(crate) fn step(self, step: Step, defines: Vec<ColumnId>) -> Self {
        Self::Step { step, defines, input: Box::new(self) }
    }

    pub(crate) fn filter(mut self, predicate: Expr) -> Self {
        match &mut self {
            Self::Scan(scan) => add_conjuncts(predicate, &mut scan.filters),
            _ => return self.step(Step::Filter(predicate), Vec::new()),
        }
        self
    }

    pub(crate) fn compute(self, columns: Vec<(ColumnId, Expr)>) -> Self {
        if columns.is_empty() { self } else { Self::Compute { columns, input: Box::new(self) } }
    }

    pub(crate) fn sort(self, mut keys: Vec<SortKey>) -> Self {
        keys.retain(|key| !key.expr.is_row_independent());
        if keys.is_empty() { self } else { self.step(Step::Sort(keys), Vec::new()) }
    }

    pub(crate) fn limit(self, limit: Option<Limit>) -> Self {
        match (self, limit) {
            (plan, None) => plan,
            (Self::Step { step: Step::Sort(keys), input, .. }, Some(limit)) => {
                input.step(Step::TopN { keys, limit }, Vec::new())
            }
            (plan, Some(limit)) => plan.step(Step::Limit(limit), Vec::new()),
        }
    }

    pub(crate) fn lock(self, lock: Option<(RowLock, ColumnId)>) -> Self {
        match lock {
            Some((lock, key)) => Self::Lock { lock, key, input: Box::new(self) },
            None => self,
        }
    }
}

impl Scan {
    pub(crate) fn column_id(&self, position: usize) -> ColumnId {
        self.fields[position].0
    }

    pub(crate) fn field(&self, id: ColumnId) -> Field {
        let found = self.fields.iter().find(|(column, _)| *column == id);
        found.expect("a scan is asked only for its own columns").1
    }
}

pub(crate) fn add_conjuncts(predicate: Expr, conjuncts: &mut Vec<Expr>) {
    match predicate.kind {
        ExprKind::And(terms) => terms.into_iter().for_each(|term| add_conjuncts(term, conjuncts)),
        _ => conjuncts.push(predicate),
    }
}
