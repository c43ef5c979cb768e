//! Functional dependence, for ONLY_FULL_GROUP_BY: which columns have one value once others do.

use reckon_expr::{CompareOp, Expr, ExprKind};
use reckon_operators::{JoinKind, Step};

use crate::columns::{self, ColumnId, reads_any};
use crate::logical::{JoinInput, Logical, Scan};
use crate::nested::Nested;

/// Common tables and outer joins are looked into only this deep, since each level repeats the work.
const MAX_DEPTH: usize = 6;

/// `known`, and every column of `plan` that they determine.
pub(super) fn determined_by(
    known: Vec<ColumnId>,
    plan: &Logical,
    nested: &Nested,
) -> Vec<ColumnId> {
    closure(known, plan, Descent { nested, depth: 0 })
}

#[derive(Clone, Copy)]
struct Descent<'a> {
    nested: &'a Nested,
    depth: usize,
}

fn closure(mut known: Vec<ColumnId>, plan: &Logical, descent: Descent) -> Vec<ColumnId> {
    let mut before = None;
    while descent.depth < MAX_DEPTH && before.replace(known.len()) != Some(known.len()) {
        extend(&mut known, plan, Descent { depth: descent.depth + 1, ..descent });
    }
    known
}

fn extend_padded(known: &mut Vec<ColumnId>, input: &JoinInput, descent: Descent) {
    // Whether a row is padded is settled once all that ON reads of the left side is.
    let unsettled = |id| !input.plan.provides(id) && !known.contains(&id);
    if !input.on.iter().chain(&input.arguments).any(|term| reads_any(term, unsettled)) {
        input.on.iter().for_each(|term| add_equated(known, term));
        return extend(known, &input.plan, descent);
    }
    // Otherwise a constant is NULL in some rows, but a key still determines its row.
    let constant = closure(Vec::new(), &input.plan, descent);
    let determined = closure(known.clone(), &input.plan, descent);
    determined
        .into_iter()
        .filter(|id| !constant.contains(id))
        .for_each(|id| columns::insert(known, id));
}

fn extend(known: &mut Vec<ColumnId>, plan: &Logical, descent: Descent) {
    let input = match plan {
        Logical::Dual
        | Logical::System { .. }
        | Logical::Union { .. }
        | Logical::Recursion { .. }
        | Logical::PreviousRound(_) => return,
        Logical::Join(joins) => {
            joins.conditions.iter().for_each(|condition| add_equated(known, condition));
            for input in &joins.inputs {
                match input.kind {
                    _ if input.arguments.iter().any(|it| !is_determined(known, it)) => {}
                    JoinKind::Inner => extend(known, &input.plan, descent),
                    _ => extend_padded(known, input, descent),
                }
            }
            return;
        }
        Logical::Common { id, columns } => {
            let table = &descent.nested.common_tables[*id];
            let pairs = || columns.iter().zip(&table.outputs);
            let inner = pairs().filter(|(own, _)| known.contains(own)).map(|(_, inner)| *inner);
            let inner = closure(inner.collect(), &table.plan, descent);
            return pairs()
                .filter(|it| inner.contains(it.1))
                .for_each(|it| columns::insert(known, *it.0));
        }
        Logical::Scan(scan) => {
            scan.filters.iter().for_each(|filter| add_equated(known, filter));
            return add_rest_of_row(known, scan);
        }
        Logical::Compute { columns, input } => {
            for (id, expr) in columns {
                if is_determined(known, expr) {
                    columns::insert(known, *id);
                }
            }
            input
        }
        Logical::Step { step, defines, input } => {
            match step {
                Step::Filter(predicate) => add_equated(known, predicate),
                Step::Aggregate(aggregation) => {
                    let keys = &defines[..aggregation.group_by.len()];
                    if keys.iter().all(|key| known.contains(key)) {
                        defines.iter().for_each(|id| columns::insert(known, *id));
                    }
                }
                _ => {}
            }
            input
        }
        Logical::CountingLimit { input, .. } => input,
    };
    extend(known, input, descent);
}

fn is_determined(known: &[ColumnId], expr: &Expr) -> bool {
    expr.is_deterministic() && !reads_any(expr, |id| !known.contains(&id))
}

fn add_equated(known: &mut Vec<ColumnId>, predicate: &Expr) {
    match &predicate.kind {
        ExprKind::And(terms) => terms.iter().for_each(|term| add_equated(known, term)),
        ExprKind::Compare { op: CompareOp::Eq, left, right, .. } => {
            for (column, other) in [(left, right), (right, left)] {
                // MySQL looks no further than a column or a constant.
                let is_known =
                    other.as_column().map_or(other.is_row_independent(), |id| known.contains(&id));
                if let Some(id) = column.as_column().filter(|_| is_known) {
                    columns::insert(known, id);
                }
            }
        }
        _ => {}
    }
}

fn add_rest_of_row(known: &mut Vec<ColumnId>, scan: &Scan) {
    if scan.is_identified_by(known) {
        scan.fields.iter().for_each(|(id, _)| columns::insert(known, *id));
    }
}
