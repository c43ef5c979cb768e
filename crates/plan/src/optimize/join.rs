//! Join order and join method.
//!
//! Inner joins are ordered greedily: start from the smallest input, and always add the one that gives
//! the fewest rows, preferring any that a condition connects. That is quadratic in the inputs.

use std::sync::Arc;

use reckon_expr::{Expr, ExprKind};
use reckon_operators::JoinKey;

use super::access_path::{LOOK_UP_COST, Wanted};
use super::{Optimizer, estimate, position};
use crate::columns::{self, ColumnId, reads_any};
use crate::logical::{Logical, Scan, all_of};
use crate::{Join, JoinMethod, Node, Operation};

/// Of running an index join's right side once, in units of scanning one row.
const INDEX_JOIN_COST: f64 = 30.0;

/// One input of a join, planned as if it stood alone.
struct Input {
    node: Node,
    /// For a table: the scan and the columns needed of it, to plan it again for an index join.
    table: Option<(Scan, Vec<ColumnId>)>,
}

impl Optimizer<'_> {
    pub(super) fn inner_join(
        &mut self,
        inputs: Vec<Logical>,
        mut conditions: Vec<Expr>,
        needed: &[ColumnId],
    ) -> Node {
        let mut inputs: Vec<Input> =
            inputs.into_iter().map(|input| self.input(input, &conditions, needed)).collect();
        let smallest = least(inputs.iter().map(|input| (false, input.node.stage.estimated_rows)));
        let mut joined = inputs.remove(smallest).node;
        while !inputs.is_empty() {
            let applies = |condition: &Expr, right: &Node| {
                !reads_any(condition, |id| {
                    !joined.stage.layout.contains(&id) && !right.stage.layout.contains(&id)
                })
            };
            let rank = |Input { node, .. }: &Input| {
                let applying: Vec<&Expr> =
                    conditions.iter().filter(|condition| applies(condition, node)).collect();
                let is_apart = !applying
                    .iter()
                    .any(|condition| reads_any(condition, |id| node.stage.layout.contains(&id)));
                (is_apart, self.joined_rows(&joined, node, &applying))
            };
            let next = inputs.remove(least(inputs.iter().map(rank)));
            // A condition such as `RAND() < 0.5` must be tried on whole rows only.
            let is_due = |condition: &mut Expr| {
                inputs.is_empty() || condition.is_deterministic() && applies(condition, &next.node)
            };
            let due = conditions.extract_if(.., is_due).collect();
            joined = self.join(joined, next, due, false);
        }
        joined
    }

    pub(super) fn left_join(
        &mut self,
        left: Logical,
        right: Logical,
        conditions: Vec<Expr>,
        needed: &[ColumnId],
    ) -> Node {
        let (left, right) =
            (self.input(left, &conditions, needed), self.input(right, &conditions, needed));
        self.join(left.node, right, conditions, true)
    }

    fn input(&mut self, logical: Logical, conditions: &[Expr], needed: &[ColumnId]) -> Input {
        let mut own = needed.to_vec();
        columns::collect(conditions, &mut own);
        own.retain(|id| logical.provides(*id));
        let table = if let Logical::Scan(scan) = &logical {
            Some((scan.clone(), own.clone()))
        } else {
            None
        };
        Input { node: self.plan(logical, &own), table }
    }

    /// An equality is taken to match each value of the side with fewer values to one of the other's.
    fn joined_rows(&self, left: &Node, right: &Node, conditions: &[&Expr]) -> f64 {
        let (left_rows, right_rows) = (left.stage.estimated_rows, right.stage.estimated_rows);
        let values = |rows, side: Expr| estimate::groups(self.env, self.columns, rows, &[side]);
        let mut fractions: Vec<f64> = (conditions.iter())
            .map(|condition| match key_between(condition, left, right) {
                Some(key) => {
                    1.0 / values(left_rows, key.left).max(values(right_rows, key.right)).max(1.0)
                }
                None => estimate::GUESSED_FILTER,
            })
            .collect();
        // The columns of a composite key are seldom independent, so each further one counts for less.
        fractions.sort_by(f64::total_cmp);
        let kept: f64 = fractions
            .iter()
            .zip(0..)
            .map(|(fraction, rank)| fraction.powf(0.5_f64.powi(rank)))
            .product();
        left_rows * right_rows * kept
    }

    fn join(&mut self, mut left: Node, right: Input, conditions: Vec<Expr>, outer: bool) -> Node {
        let Input { node: mut right, table } = right;
        let mut rows = self.joined_rows(&left, &right, &conditions.iter().collect::<Vec<_>>());
        if outer {
            rows = rows.max(left.stage.estimated_rows);
        }
        let indexed = table
            .and_then(|(scan, needed)| self.by_index(&left, &right, scan, &needed, &conditions));
        let (method, rest) = match indexed {
            Some((node, arguments, rest)) => {
                right = node;
                (
                    JoinMethod::Index(
                        arguments.into_iter().map(|argument| over(argument, &left)).collect(),
                    ),
                    rest,
                )
            }
            None => {
                if !outer && left.stage.estimated_rows < right.stage.estimated_rows {
                    std::mem::swap(&mut left, &mut right);
                }
                let (mut keys, mut rest) = (Vec::new(), conditions);
                rest.retain(|condition| {
                    key_between(condition, &left, &right).map(|key| keys.push(key)).is_none()
                });
                for key in &mut keys {
                    (key.left, key.right) =
                        (over(key.left.clone(), &left), over(key.right.clone(), &right));
                }
                (JoinMethod::Hash(keys.into()), rest)
            }
        };
        let stage = self.stage(rows, [&left.stage.layout[..], &right.stage.layout].concat());
        let mut condition = (!rest.is_empty()).then(|| all_of(rest));
        condition
            .iter_mut()
            .for_each(|condition| condition.map_columns(&mut |id| position(&stage.layout, id)));
        let padding = outer.then(|| {
            right.stage.layout.iter().map(|id| self.columns.data_type(*id).clone()).collect()
        });
        let join = Join { left, right: Arc::new(right), method, condition, padding };
        Node { stage, operation: Operation::Join(Box::new(join)) }
    }

    /// The table read once for each left row, if that is cheaper than reading it `whole`. Also gives
    /// the arguments that this takes, and the conditions that it does not cover.
    fn by_index(
        &mut self,
        left: &Node,
        whole: &Node,
        mut scan: Scan,
        needed: &[ColumnId],
        conditions: &[Expr],
    ) -> Option<(Node, Vec<Expr>, Vec<Expr>)> {
        let (mut arguments, mut rest) = (Vec::new(), Vec::new());
        for condition in conditions {
            if key_between(condition, left, whole).is_none() {
                rest.push(condition.clone());
                continue;
            }
            let mut filter = condition.clone();
            let ExprKind::Compare { left: first, right: second, .. } = &mut filter.kind else {
                return None;
            };
            let from_left = if reads_only(first, left) { first } else { second };
            let parameter =
                Expr::parameter(self.parameters + arguments.len(), from_left.data_type.clone());
            arguments.push(std::mem::replace(&mut **from_left, parameter));
            scan.filters.push(filter);
        }
        if arguments.is_empty() {
            return None;
        }
        let (node, _) = self.scan(scan, needed, Wanted::default());
        let cost = left.stage.estimated_rows.max(1.0) * (INDEX_JOIN_COST + reading_cost(&node));
        (cost < reading_cost(whole)).then_some((node, arguments, rest))
    }
}

/// The condition as a key whose left side reads only `left`, and whose right side only `right`.
fn key_between(condition: &Expr, left: &Node, right: &Node) -> Option<JoinKey> {
    let ExprKind::Compare { left: first, right: second, .. } = &condition.kind else { return None };
    if reads_only(first, left) && reads_only(second, right) {
        JoinKey::of(condition)
    } else if reads_only(second, left) && reads_only(first, right) {
        JoinKey::of(condition).map(JoinKey::swapped)
    } else {
        None
    }
}

fn reads_only(expr: &Expr, node: &Node) -> bool {
    reads_any(expr, |_| true)
        && !reads_any(expr, |id| !node.stage.layout.contains(&id))
        && expr.is_deterministic()
}

fn over(mut expr: Expr, input: &Node) -> Expr {
    expr.map_columns(&mut |id| position(&input.stage.layout, id));
    expr
}

/// Of a table's plan, in units of scanning one row.
fn reading_cost(node: &Node) -> f64 {
    match &node.operation {
        Operation::Read(reader) => reader.stages[0].estimated_rows,
        Operation::LookUp(look_up) => look_up.index.stages[0].estimated_rows * LOOK_UP_COST,
        Operation::Step { input, .. } => reading_cost(input),
        _ => node.stage.estimated_rows * LOOK_UP_COST,
    }
}

/// The position of the first of the least ranks.
fn least(ranks: impl Iterator<Item = (bool, f64)>) -> usize {
    let least = ranks.enumerate().min_by(|(_, a), (_, b)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    least.map_or(0, |(position, _)| position)
}
