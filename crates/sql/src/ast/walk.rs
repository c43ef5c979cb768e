//! The expressions and queries directly inside an expression.

use super::{Expr, FrameBound, Query, WindowSpec};

impl Expr {
    /// Those in a subquery are not among them.
    pub fn children_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Literal(_)
            | Self::Parameter(_)
            | Self::Column(_)
            | Self::UserVariable(_)
            | Self::SystemVariable { .. }
            | Self::Exists(_)
            | Self::Subquery(_)
            | Self::Default
            | Self::DefaultOf(_)
            | Self::InsertedValue(_) => Vec::new(),
            Self::AssignUserVariable { value: expr, .. }
            | Self::Not(expr)
            | Self::IsNull(expr)
            | Self::InSubquery { expr, .. }
            | Self::Quantified { left: expr, .. }
            | Self::Cast { expr, .. }
            | Self::Collate { expr, .. } => vec![expr],
            Self::And(terms) | Self::Or(terms) | Self::Row(terms) => terms.iter_mut().collect(),
            Self::Compare { left, right, .. } => vec![left, right],
            Self::Between { expr, low, high } => vec![expr, low, high],
            Self::InList { expr, list } => [&mut **expr].into_iter().chain(list).collect(),
            Self::Case { operand, branches, otherwise } => {
                let branches = branches.iter_mut().flat_map(|(when, then)| [when, then]);
                let operand = operand.as_deref_mut().into_iter();
                operand.chain(branches).chain(otherwise.as_deref_mut()).collect()
            }
            Self::Function(call) => {
                let order = call.order_by.iter_mut().map(|item| &mut item.expr);
                let window = call.over.iter_mut().flat_map(|window| window.exprs_mut());
                call.args.iter_mut().chain(order).chain(window).collect()
            }
        }
    }

    pub fn subquery_mut(&mut self) -> Option<&mut Query> {
        match self {
            Self::Exists(query)
            | Self::Subquery(query)
            | Self::InSubquery { query, .. }
            | Self::Quantified { query, .. } => Some(query),
            _ => None,
        }
    }
}

impl WindowSpec {
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let bounds = self.frame.iter_mut().flat_map(|frame| [&mut frame.start, &mut frame.end]);
        let offsets = bounds.filter_map(|bound| match bound {
            FrameBound::Preceding(offset) | FrameBound::Following(offset) => {
                Some(&mut offset.amount)
            }
            _ => None,
        });
        let order = self.order_by.iter_mut().map(|item| &mut item.expr);
        self.partition_by.iter_mut().chain(order).chain(offsets)
    }
}
