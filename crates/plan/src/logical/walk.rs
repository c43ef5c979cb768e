//! Questions that are asked of a whole logical tree, and changes that are made to one.

use reckon_expr::{Expr, ExprKind};
use reckon_operators::Step;

use super::{Logical, Scan};
use crate::columns::{self, ColumnId};

/// Lists a node's inputs, as `$node` is borrowed.
macro_rules! inputs {
    ($node:expr, $iter:ident, $($borrow:tt)+) => {
        match $node {
            Logical::Dual
            | Logical::Scan(_)
            | Logical::System { .. }
            | Logical::Common { .. }
            | Logical::PreviousRound(_) => Vec::new(),
            Logical::Compute { input, .. }
            | Logical::Step { input, .. }
            | Logical::CountingLimit { input, .. } => vec![$($borrow)+ **input],
            Logical::Join(joins) => joins.inputs.$iter().map(|it| $($borrow)+ it.plan).collect(),
            Logical::Union { inputs, .. } => inputs.$iter().map(|(plan, _)| plan).collect(),
            Logical::Recursion { parts, .. } => parts.$iter().map(|(plan, _)| plan).collect(),
        }
    };
}

impl Logical {
    pub(crate) fn inputs(&self) -> Vec<&Self> {
        inputs!(self, iter, &)
    }

    pub(crate) fn inputs_mut(&mut self) -> Vec<&mut Self> {
        inputs!(self, iter_mut, &mut)
    }

    /// Replaces the node by what `change` makes of it.
    pub(crate) fn update(&mut self, change: impl FnOnce(Self) -> Self) {
        *self = change(std::mem::take(self));
    }

    pub(crate) fn any_node(&self, matches: &impl Fn(&Self) -> bool) -> bool {
        matches(self) || self.inputs().into_iter().any(|input| input.any_node(matches))
    }

    pub(crate) fn locks_rows(&self) -> bool {
        self.any_node(&|node| matches!(node, Self::Scan(scan) if scan.lock.is_some()))
    }

    /// Whether `matches` holds for any column that it yields.
    pub(crate) fn any_column(&self, matches: &mut dyn FnMut(ColumnId) -> bool) -> bool {
        match self {
            Self::Dual => false,
            Self::Scan(scan) => scan.fields.iter().any(|(id, _)| matches(*id)),
            Self::System { columns: own, .. }
            | Self::Common { columns: own, .. }
            | Self::PreviousRound(own)
            | Self::Union { defines: own, .. }
            | Self::Recursion { defines: own, .. }
            | Self::Step { step: Step::Aggregate(_), defines: own, .. } => {
                own.iter().any(|id| matches(*id))
            }
            Self::Step { defines, input, .. } => {
                defines.iter().any(|id| matches(*id)) || input.any_column(matches)
            }
            Self::Compute { columns, input } => {
                columns.iter().any(|(id, _)| matches(*id)) || input.any_column(matches)
            }
            Self::CountingLimit { input, .. } => input.any_column(matches),
            Self::Join(joins) => (joins.inputs.iter())
                .any(|input| !input.kind.is_filter() && input.plan.any_column(matches)),
        }
    }

    /// Visits the expressions that see this node's parameters, so none inside a lateral input.
    pub(crate) fn visit_exprs(&mut self, visit: &mut dyn FnMut(&mut Expr)) {
        match self {
            Self::Scan(scan) => scan.filters.iter_mut().for_each(&mut *visit),
            Self::Compute { columns, .. } => columns.iter_mut().for_each(|(_, expr)| visit(expr)),
            Self::Step { step, .. } => step.exprs_mut().into_iter().for_each(&mut *visit),
            Self::Union { inputs, .. } => {
                inputs.iter_mut().flat_map(|(_, values)| values).for_each(&mut *visit);
            }
            Self::Join(joins) => {
                joins.conditions.iter_mut().for_each(&mut *visit);
                for input in &mut joins.inputs {
                    input.on.iter_mut().chain(&mut input.arguments).for_each(&mut *visit);
                    if !input.is_lateral() {
                        input.plan.visit_exprs(visit);
                    }
                }
                return;
            }
            _ => {}
        }
        self.inputs_mut().into_iter().for_each(|input| input.visit_exprs(visit));
    }

    pub(crate) fn any_expr(&mut self, matches: impl Fn(&Expr) -> bool) -> bool {
        let mut found = false;
        self.visit_exprs(&mut |expr| found = found || columns::contains(expr, &matches));
        found
    }

    /// Whether reading it again, or only in part, gives the same rows and has no other effect.
    pub(crate) fn is_repeatable(&mut self) -> bool {
        let has_effect = |node: &Self| match node {
            Self::Join(joins) => joins.inputs.iter().any(super::JoinInput::is_lateral),
            _ => false,
        };
        let mut repeatable = !self.any_node(&has_effect);
        self.visit_exprs(&mut |expr| repeatable = repeatable && expr.is_deterministic());
        repeatable
    }

    /// Puts `arguments` in the place of the parameters from `first` on.
    pub(crate) fn substitute_parameters(&mut self, first: usize, arguments: &[Expr]) {
        self.visit_exprs(&mut |expr| substitute_parameters(expr, first, arguments));
    }

    pub(crate) fn visit_scans(&mut self, visit: &mut dyn FnMut(&mut Scan)) {
        match self {
            Self::Scan(scan) => visit(scan),
            other => other.inputs_mut().into_iter().for_each(|input| input.visit_scans(visit)),
        }
    }

    /// The scan that a column comes from, if its rows reach the top one by one.
    pub(crate) fn scan_of(&mut self, id: ColumnId) -> Option<&mut Scan> {
        match self {
            Self::Scan(scan) => scan.fields.iter().any(|(own, _)| *own == id).then_some(scan),
            Self::Compute { .. }
            | Self::Join(_)
            | Self::Step { step: Step::Filter(_) | Step::Sort(_), .. } => {
                self.inputs_mut().into_iter().find_map(|input| input.scan_of(id))
            }
            _ => None,
        }
    }
}

pub(crate) fn substitute_parameters(expr: &mut Expr, first: usize, arguments: &[Expr]) {
    columns::replace(expr, &mut |part| match part.kind {
        ExprKind::Parameter(index) if index >= first => Some(arguments[index - first].clone()),
        _ => None,
    });
}
