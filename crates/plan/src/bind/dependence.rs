//! Functional dependence, for ONLY_FULL_GROUP_BY: which columns have one value once others do.

use reckon_catalog::KeyPart;
use reckon_expr::{CompareOp, Expr, ExprKind};
use reckon_operators::Step;

use crate::columns::{self, ColumnId, reads_any};
use crate::logical::{Logical, Scan};

/// `known`, and every column of `plan` that they determine.
pub(super) fn determined_by(mut known: Vec<ColumnId>, plan: &Logical) -> Vec<ColumnId> {
    loop {
        let before = known.len();
        extend(&mut known, plan);
        if known.len() == before {
            return known;
        }
    }
}

fn extend(known: &mut Vec<ColumnId>, plan: &Logical) {
    let input = match plan {
        Logical::Dual | Logical::System { .. } | Logical::Union { .. } => return,
        Logical::InnerJoin { inputs, conditions } => {
            conditions.iter().for_each(|condition| add_equated(known, condition));
            return inputs.iter().for_each(|input| extend(known, input));
        }
        Logical::LeftJoin { left, right, conditions } => {
            // Whether a row is padded is settled once all that ON reads of the left side is.
            let unsettled = |id| left.provides(id) && !known.contains(&id);
            if !conditions.iter().any(|condition| reads_any(condition, unsettled)) {
                conditions.iter().for_each(|condition| add_equated(known, condition));
                extend(known, right);
            } else if let Logical::Scan(scan) = &**right {
                add_rest_of_row(known, scan);
            }
            left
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
        Logical::Lock { input, .. } => input,
    };
    extend(known, input);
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
    if holds_unique_key(known, scan) {
        scan.fields.iter().for_each(|(id, _)| columns::insert(known, *id));
    }
}

/// A key that may be NULL can repeat, so it does not count.
fn holds_unique_key(known: &[ColumnId], scan: &Scan) -> bool {
    let table = &scan.table;
    let is_known = |part: &KeyPart| {
        known.contains(&scan.column_id(part.column)) && !table.columns[part.column].nullable
    };
    let unique = table.indexes.iter().filter(|index| index.unique).map(|index| &index.parts);
    unique.chain([&table.primary_key]).any(|parts| !parts.is_empty() && parts.iter().all(is_known))
}
