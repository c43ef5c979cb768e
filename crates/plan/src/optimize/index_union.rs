//! Reads `a = 1 OR b = 2` through an index for each branch.
//!
//! A branch leaves out the rows that an earlier one has, so the union needs no set of the rows seen.
//! A locking read does need one: its branches read at different times, and a row may change between them.

use reckon_expr::{BindOptions, Expr, ExprKind};
use reckon_operators::{Aggregation, Phase, Step};

use super::access_path::Wanted;
use super::{Optimizer, cost};
use crate::columns::{self, ColumnId, has_subquery};
use crate::logical::{Scan, terms_of};
use crate::{Node, Operation};

const MAX_BRANCHES: usize = 8;
/// Each costs a plan for every branch.
const MAX_TRIED_FILTERS: usize = 4;

impl Optimizer<'_> {
    /// Also tells whether the rows come in the wanted order.
    pub(super) fn scan(
        &mut self,
        mut scan: Scan,
        needed: &[ColumnId],
        wanted: Wanted,
    ) -> (Node, bool) {
        let may_split = scan.filters.iter().any(|filter| branches_of(filter).is_some())
            && self.hints.keys_for(&scan).len() > 1
            && scan.joined.is_none()
            && scan.filters.iter().all(|it| it.is_deterministic() && !has_subquery(it));
        if !may_split {
            return self.scan_by_one_key(scan, needed, wanted);
        }
        let (whole, in_order) = self.scan_by_one_key(scan.clone(), needed, wanted);
        let rows = whole.stage.estimated_rows;
        let share = wanted.rows.filter(|_| in_order).map_or(1.0, |wanted| (wanted / rows).min(1.0));
        let budget = cost::of(&whole) * share;
        let mut layout = needed.to_vec();
        if scan.lock.is_some() {
            columns::insert(&mut layout, scan.add_row_key(self.columns));
        }
        let ors = (0..scan.filters.len()).filter(|at| branches_of(&scan.filters[*at]).is_some());
        let found =
            ors.take(MAX_TRIED_FILTERS).find_map(|at| self.branches(&scan, at, &layout, budget));
        let Some(branches) = found else { return (whole, in_order) };
        let rows = branches.iter().map(|branch| branch.stage.estimated_rows).sum();
        let stage = self.stage(rows, layout.clone());
        let mut union = Node { stage, operation: Operation::Union(branches) };
        if scan.lock.is_some() {
            let group_by = layout.iter().map(|id| self.columns.reference(*id)).collect();
            let distinct = Aggregation { group_by, calls: Vec::new(), phase: Phase::Complete };
            union = self.on_top(union, Step::Aggregate(distinct), rows, layout);
        }
        (union, wanted.order.is_empty())
    }

    /// A reader for each branch of the filter at `position`, if together they cost less than `budget`.
    fn branches(
        &mut self,
        scan: &Scan,
        position: usize,
        needed: &[ColumnId],
        mut budget: f64,
    ) -> Option<Vec<Node>> {
        let mut rest = scan.clone();
        let mut nodes = Vec::new();
        let or = rest.filters.remove(position);
        for branch in branches_of(&or)? {
            let mut own = rest.clone();
            own.filters.extend_from_slice(terms_of(branch));
            let (node, _) = self.scan_by_one_key(own, needed, Wanted::default());
            budget -= cost::RUN + cost::of(&node);
            if budget <= 0.0 {
                return None;
            }
            nodes.push(self.exactly(node, needed));
            if scan.lock.is_none() {
                let is_read = Expr::call("IS TRUE", vec![branch.clone()], &BindOptions::default());
                rest.filters.push(Expr::not(is_read.ok()?));
            }
        }
        Some(nodes)
    }
}

fn branches_of(filter: &Expr) -> Option<&[Expr]> {
    match &filter.kind {
        ExprKind::Or(branches) if (2..=MAX_BRANCHES).contains(&branches.len()) => Some(branches),
        _ => None,
    }
}
