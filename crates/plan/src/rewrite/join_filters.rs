//! Predicate push-down through joins.

use reckon_expr::{CompareOp, Expr, ExprKind};
use reckon_operators::{JoinKind, Step};
use reckon_types::{Class, DataType};

use super::predicate::{factored, implied_by_or, rejects_nulls};
use crate::access::Condition;
use crate::columns::{ColumnId, has_subquery, reads_any};
use crate::logical::{JoinInput, Joins, Logical, MAX_JOIN_INPUTS, conjuncts};

/// No more terms than this are derived from the equalities of one join.
const MAX_CARRIED_TERMS: usize = 256;

impl Joins {
    pub(super) fn restrict(mut self, terms: Vec<Expr>) -> Logical {
        self.conditions = self.conditions.into_iter().chain(terms).flat_map(factored).collect();
        for input in &mut self.inputs {
            input.on = std::mem::take(&mut input.on).into_iter().flat_map(factored).collect();
        }
        while self.make_inner() || self.flatten() {}
        let mut own = vec![Vec::new(); self.inputs.len()];
        self.carry_across_equalities();
        for (input, own) in self.inputs.iter_mut().zip(&mut own) {
            if input.is_lateral() {
                continue;
            }
            // A condition on the right side of an outer join can filter that side. One on the left
            // cannot: its rows are kept either way.
            let terms = if input.is_free() { &mut self.conditions } else { &mut input.on };
            let is_own = |term: &Expr| term.is_deterministic() && input.plan.provides_all(term);
            own.extend(terms.extract_if(.., |term| is_own(term)));
            let is_usable = |term: &Expr| is_own(term) && !has_subquery(term);
            let implied = terms.iter().filter_map(|term| implied_by_or(term, is_usable));
            own.extend(implied.filter(|term| reads_any(term, |_| true)));
        }
        for (input, own) in self.inputs.iter_mut().zip(own) {
            input.plan.update(|plan| plan.restrict(own));
        }
        Logical::Join(self)
    }

    /// An outer join is an inner one if a later filter drops every padded row.
    fn make_inner(&mut self) -> bool {
        let is_inner = |input: &JoinInput| {
            let semi = self.inputs.iter().filter(|input| input.kind == JoinKind::Semi);
            let mut filters = self.conditions.iter().chain(semi.flat_map(|input| &input.on));
            match input.kind {
                JoinKind::Inner => !input.on.is_empty(),
                JoinKind::Left => {
                    filters.any(|it| rejects_nulls(it, &|id| input.plan.provides(id)))
                }
                JoinKind::Semi | JoinKind::Anti => false,
            }
        };
        let Some(position) = self.inputs.iter().position(is_inner) else { return false };
        self.inputs[position].kind = JoinKind::Inner;
        self.conditions.append(&mut self.inputs[position].on);
        true
    }

    /// The inputs of an inner input that is a join become inputs of this one.
    fn flatten(&mut self) -> bool {
        fn merged_inputs(plan: &Logical) -> Option<usize> {
            match plan {
                Logical::Join(joins) if joins.conditions.iter().all(Expr::is_deterministic) => {
                    Some(joins.inputs.len())
                }
                Logical::Step { step: Step::Filter(term), input, .. }
                    if term.is_deterministic() =>
                {
                    merged_inputs(input).or(Some(1))
                }
                _ => None,
            }
        }
        let room = MAX_JOIN_INPUTS + 1 - self.inputs.len();
        let fits = |input: &JoinInput| {
            input.is_free() && merged_inputs(&input.plan).is_some_and(|count| count <= room)
        };
        let Some(position) = self.inputs.iter().position(fits) else { return false };
        match std::mem::take(&mut self.inputs[position].plan) {
            Logical::Join(inner) => {
                self.inputs.splice(position..=position, inner.inputs);
                self.conditions.extend(inner.conditions.into_iter().flat_map(factored));
            }
            Logical::Step { step: Step::Filter(term), input, .. } => {
                self.inputs[position].plan = *input;
                self.conditions.splice(..0, factored(term));
            }
            _ => unreachable!("only joins and filters are merged"),
        }
        true
    }

    /// `a = b AND a < 5` gives `b < 5`. Into an outer, semi or anti join this goes one way only.
    fn carry_across_equalities(&mut self) {
        let carried = carried_terms(&self.conditions, &self.conditions);
        self.conditions.extend(carried);
        for input in self.inputs.iter_mut().filter(|input| !input.on.is_empty()) {
            let known: Vec<Expr> = self.conditions.iter().chain(&input.on).cloned().collect();
            let carried = carried_terms(&known, &input.on);
            input.on.extend(carried.into_iter().filter(|term| input.plan.provides_all(term)));
        }
    }
}

/// The new terms that `known` gives once a column is exchanged for one that `equalities` equate.
fn carried_terms(known: &[Expr], equalities: &[Expr]) -> Vec<Expr> {
    let pairs: Vec<[&Expr; 2]> = equalities.iter().filter_map(interchangeable_columns).collect();
    if pairs.is_empty() {
        return Vec::new();
    }
    let mut terms: Vec<(ColumnId, Expr)> = Vec::new();
    for term in known.iter().filter(|term| !has_subquery(term)) {
        let restricts = |column: &&Expr| {
            column.as_column().is_some_and(|id| Condition::compares(id, &column.data_type, term))
        };
        let column = pairs.iter().flatten().copied().find(restricts).and_then(Expr::as_column);
        terms.extend(column.map(|id| (id, term.clone())));
    }
    let given = terms.len();
    let mut next = 0;
    while next < terms.len() && terms.len() < MAX_CARRIED_TERMS {
        for [from, to] in pairs.iter().flat_map(|&[a, b]| [[a, b], [b, a]]) {
            if let Some(id) = to.as_column().filter(|_| from.as_column() == Some(terms[next].0)) {
                let mut term = terms[next].1.clone();
                term.map_columns(&mut |_| id);
                if !terms.iter().any(|(_, other)| *other == term) {
                    terms.push((id, term));
                }
            }
        }
        next += 1;
    }
    terms.drain(given..).flat_map(|(_, term)| conjuncts(term)).collect()
}

/// The two columns of `a = b`, if any comparison of one with a value says the same of the other.
pub(crate) fn interchangeable_columns(term: &Expr) -> Option<[&Expr; 2]> {
    let ExprKind::Compare { op: CompareOp::Eq, collation, left, right } = &term.kind else {
        return None;
    };
    let is_alike = match (&left.data_type, &right.data_type) {
        (DataType::String { collation: a, .. }, DataType::String { collation: b, .. }) => {
            a == collation && b == collation
        }
        (a @ DataType::Int { .. }, b @ DataType::Int { .. }) => a.class() == b.class(),
        (a, b) => a == b && a.class() != Class::Bytes,
    };
    let is_column = |side: &Expr| side.as_column().is_some();
    (is_alike && is_column(left) && is_column(right)).then_some([left, right])
}
