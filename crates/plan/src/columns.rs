//! Every column of a statement, stored or computed.

use std::ops::Range;
use std::sync::Arc;

use reckon_catalog::Table;
use reckon_expr::{Expr, ExprKind};
use reckon_types::DataType;

/// A position in [`Columns`]. Until a plan is physical, its expressions name columns this way.
pub(crate) type ColumnId = usize;

#[derive(Default)]
pub(crate) struct Columns {
    all: Vec<ColumnInfo>,
    /// See [`Self::number_last`].
    numbered_late: Range<ColumnId>,
    /// The columns that get their numbers ahead of those.
    numbered_early: Range<ColumnId>,
}

#[derive(Clone)]
struct ColumnInfo {
    /// Like the expression that reads it, but for the id.
    like: Expr,
    origin: Origin,
}

#[derive(Clone)]
pub(crate) enum Origin {
    /// A table's column, by position.
    Stored(Arc<Table>, usize),
    Named(String),
    Computed,
    /// A value from an enclosing query. It becomes a parameter once the subquery is bound.
    Outer,
}

impl Columns {
    pub(crate) fn next_id(&self) -> ColumnId {
        self.all.len()
    }

    pub(crate) fn add(&mut self, data_type: DataType, nullable: bool, origin: Origin) -> ColumnId {
        let mut like = Expr::column(0, data_type, nullable);
        if let Origin::Stored(table, position) = &origin {
            like.format = table.columns[*position].format;
        }
        self.all.push(ColumnInfo { like, origin });
        self.all.len() - 1
    }

    /// A new column for the values of `expr`.
    pub(crate) fn add_computed(&mut self, expr: &Expr) -> ColumnId {
        self.all.push(ColumnInfo { like: expr.as_result(0), origin: Origin::Computed });
        self.all.len() - 1
    }

    pub(crate) fn add_named(&mut self, expr: &Expr, name: String) -> ColumnId {
        self.all.push(ColumnInfo { like: expr.as_result(0), origin: Origin::Named(name) });
        self.all.len() - 1
    }

    /// A new column like another.
    pub(crate) fn add_copy(&mut self, id: ColumnId) -> ColumnId {
        self.all.push(self.all[id].clone());
        self.all.len() - 1
    }

    /// Stands for the value of an enclosing query's `expr`.
    pub(crate) fn add_outer(&mut self, expr: &Expr) -> ColumnId {
        let id = self.add_computed(expr);
        self.all[id].origin = Origin::Outer;
        self.make_nullable(id);
        id
    }

    pub(crate) fn is_outer(&self, id: ColumnId) -> bool {
        matches!(self.origin(id), Origin::Outer)
    }

    /// For the side of an outer join that is padded with NULLs.
    pub(crate) fn make_nullable(&mut self, id: ColumnId) {
        self.all[id].like.nullable = true;
    }

    pub(crate) fn reference(&self, id: ColumnId) -> Expr {
        self.all[id].like.as_result(id)
    }

    pub(crate) fn data_type(&self, id: ColumnId) -> &DataType {
        &self.all[id].like.data_type
    }

    pub(crate) fn origin(&self, id: ColumnId) -> &Origin {
        &self.all[id].origin
    }

    /// As EXPLAIN and error messages show it.
    pub(crate) fn name(&self, id: ColumnId) -> String {
        match self.origin(id) {
            Origin::Stored(table, at) => {
                format!("{}.{}.{}", table.database, table.name, table.columns[*at].name)
            }
            Origin::Named(name) => name.clone(),
            Origin::Computed | Origin::Outer => format!("Column#{}", self.number(id)),
        }
    }

    /// Numbers the columns as if those in `late` had been added after all that there are now.
    ///
    /// A plan's digest covers the numbers. Those in a write's source must not depend on how many
    /// columns the write's checks and generated columns took, though these are bound before the
    /// optimizer adds its own.
    pub(crate) fn number_last(&mut self, late: Range<ColumnId>) {
        self.numbered_early = late.end..self.next_id();
        self.numbered_late = late;
    }

    fn number(&self, id: ColumnId) -> usize {
        if self.numbered_late.contains(&id) {
            id + self.numbered_early.len()
        } else if self.numbered_early.contains(&id) {
            id - self.numbered_late.len()
        } else {
            id
        }
    }
}

/// Whether `expr` reads a column for which `matches` holds.
pub(crate) fn reads_any(expr: &Expr, matches: impl Fn(ColumnId) -> bool) -> bool {
    let mut found = false;
    expr.visit_columns(&mut |id| found |= matches(id));
    found
}

/// Whether `matches` holds for any part of `expr`.
pub(crate) fn contains(expr: &Expr, matches: &impl Fn(&Expr) -> bool) -> bool {
    matches(expr) || expr.children().any(|child| contains(child, matches))
}

pub(crate) fn has_subquery(expr: &Expr) -> bool {
    contains(expr, &|part| matches!(part.kind, ExprKind::Subquery { .. }))
}

/// Replaces each outermost part of `expr` for which `replacement` gives another of the same type.
pub(crate) fn replace(expr: &mut Expr, replacement: &mut impl FnMut(&Expr) -> Option<Expr>) {
    match replacement(expr) {
        Some(other) => *expr = other,
        None => expr.children_mut().for_each(|child| replace(child, replacement)),
    }
}

/// Adds the columns that `exprs` read to `set`, each once.
pub(crate) fn collect<'a>(exprs: impl IntoIterator<Item = &'a Expr>, set: &mut Vec<ColumnId>) {
    for expr in exprs {
        expr.visit_columns(&mut |id| insert(set, id));
    }
}

pub(crate) fn insert(set: &mut Vec<ColumnId>, id: ColumnId) {
    if !set.contains(&id) {
        set.push(id);
    }
}
