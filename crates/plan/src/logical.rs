//! What a statement computes, before anything is decided about how.

use std::sync::Arc;

use reckon_catalog::{Field, SystemTable, Table};
use reckon_expr::{Expr, ExprKind};
use reckon_operators::{Limit, SortKey, Step};

use crate::RowLock;
use crate::columns::{ColumnId, reads_any};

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
    /// Any number of inputs, to be joined in any order. No condition reads just one of them.
    InnerJoin {
        inputs: Vec<Logical>,
        conditions: Vec<Expr>,
    },
    LeftJoin {
        left: Box<Logical>,
        right: Box<Logical>,
        conditions: Vec<Expr>,
    },
    /// Each input comes with its values for the columns in `defines`.
    Union {
        inputs: Vec<(Logical, Vec<Expr>)>,
        defines: Vec<ColumnId>,
    },
}

#[derive(Clone)]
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

    /// Moves each term of the predicate as far down as it can go.
    pub(crate) fn filter(mut self, predicate: Expr) -> Self {
        let mut terms = Vec::new();
        add_conjuncts(predicate, &mut terms);
        let rest: Vec<Expr> = terms.into_iter().filter_map(|term| self.absorb(term)).collect();
        if rest.is_empty() { self } else { self.step(Step::Filter(all_of(rest)), Vec::new()) }
    }

    /// Returns the term if it must be applied above. It passes only through what keeps each of its
    /// input's rows as it is, and only if trying it sooner cannot change its answers.
    fn absorb(&mut self, term: Expr) -> Option<Expr> {
        let is_over = |input: &Self| term.is_deterministic() && input.provides_all(&term);
        let input = match self {
            Self::Scan(Scan { filters, .. }) => {
                filters.push(term);
                return None;
            }
            Self::InnerJoin { inputs, conditions } => {
                match inputs.iter_mut().find(|input| is_over(input)) {
                    Some(input) => input,
                    None => {
                        conditions.push(term);
                        return None;
                    }
                }
            }
            Self::Compute { columns, input }
                if columns.iter().all(|(_, expr)| expr.is_deterministic()) && is_over(input) =>
            {
                input
            }
            Self::LeftJoin { left: input, .. } | Self::Step { step: Step::Sort(_), input, .. }
                if is_over(input) =>
            {
                input
            }
            _ => return Some(term),
        };
        *input = std::mem::replace(input, Self::Dual).filter(term);
        None
    }

    pub(crate) fn inner_join(self, other: Self) -> Self {
        let (mut inputs, mut conditions) = (Vec::new(), Vec::new());
        for side in [self, other] {
            match side {
                Self::InnerJoin { inputs: own, conditions: its } => {
                    inputs.extend(own);
                    conditions.extend(its);
                }
                side => inputs.push(side),
            }
        }
        Self::InnerJoin { inputs, conditions }
    }

    /// A condition on the right side alone can filter that side. One on the left cannot: its rows
    /// are kept either way.
    pub(crate) fn left_join(self, right: Self, on: Vec<Expr>) -> Self {
        let mut terms = Vec::new();
        on.into_iter().for_each(|condition| add_conjuncts(condition, &mut terms));
        let (own, conditions): (Vec<_>, _) =
            terms.into_iter().partition(|term| term.is_deterministic() && right.provides_all(term));
        let right = Box::new(own.into_iter().fold(right, Self::filter));
        Self::LeftJoin { left: Box::new(self), right, conditions }
    }

    pub(crate) fn provides(&self, id: ColumnId) -> bool {
        match self {
            Self::Dual => false,
            Self::Scan(scan) => scan.fields.iter().any(|(own, _)| *own == id),
            Self::System { columns: own, .. }
            | Self::Union { defines: own, .. }
            | Self::Step { step: Step::Aggregate(_), defines: own, .. } => own.contains(&id),
            Self::Step { defines, input, .. } => defines.contains(&id) || input.provides(id),
            Self::Compute { columns, input } => {
                columns.iter().any(|(own, _)| *own == id) || input.provides(id)
            }
            Self::Lock { input, .. } => input.provides(id),
            Self::InnerJoin { inputs, .. } => inputs.iter().any(|input| input.provides(id)),
            Self::LeftJoin { left, right, .. } => left.provides(id) || right.provides(id),
        }
    }

    fn provides_all(&self, expr: &Expr) -> bool {
        !reads_any(expr, |id| !self.provides(id))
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

pub(crate) fn all_of(mut terms: Vec<Expr>) -> Expr {
    if terms.len() == 1 { terms.remove(0) } else { Expr::and(terms) }
}

fn add_conjuncts(predicate: Expr, conjuncts: &mut Vec<Expr>) {
    match predicate.kind {
        ExprKind::And(terms) => terms.into_iter().for_each(|term| add_conjuncts(term, conjuncts)),
        _ => conjuncts.push(predicate),
    }
}
