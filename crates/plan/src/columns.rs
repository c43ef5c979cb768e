//! Every column of a statement, stored or computed.

use std::sync::Arc;

use reckon_catalog::Table;
use reckon_expr::{Expr, ExprKind};
use reckon_types::DataType;

/// A position in [`Columns`]. Until a plan is physical, its expressions name columns this way.
pub(crate) type ColumnId = usize;

#[derive(Default)]
pub(crate) struct Columns(Vec<ColumnInfo>);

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
    pub(crate) fn add(&mut self, data_type: DataType, nullable: bool, origin: Origin) -> ColumnId {
        let mut like = Expr::column(0, data_type, nullable);
        if let Origin::Stored(table, position) = &origin {
            like.format = table.columns[*position].format;
        }
        self.0.push(ColumnInfo { like, origin });
        self.0.len() - 1
    }

    /// A new column for the values of `expr`.
    pub(crate) fn add_computed(&mut self, expr: &Expr) -> ColumnId {
        self.0.push(ColumnInfo { like: expr.as_result(0), origin: Origin::Computed });
        self.0.len() - 1
    }

    pub(crate) fn add_named(&mut self, expr: &Expr, name: String) -> ColumnId {
        self.0.push(ColumnInfo { like: expr.as_result(0), origin: Origin::Named(name) });
        self.0.len() - 1
    }

    /// A new column like another.
    pub(crate) fn add_copy(&mut self, id: ColumnId) -> ColumnId {
        self.0.push(self.0[id].clone());
        self.0.len() - 1
    }

    /// Stands for the value of an enclosing query's `expr`.
    pub(crate) fn add_outer(&mut self, expr: &Expr) -> ColumnId {
        let id = self.add_computed(expr);
        (self.0[id].origin, self.0[id].like.nullable) = (Origin::Outer, true);
        id
    }

    pub(crate) fn is_outer(&self, id: ColumnId) -> bool {
        matches!(self.origin(id), Origin::Outer)
    }

    /// For the side of an outer join that is padded with NULLs.
    pub(crate) fn make_nullable(&mut self, id: ColumnId) {
        self.0[id].like.nullable = true;
    }

    pub(crate) fn reference(&self, id: ColumnId) -> Expr {
        self.0[id].like.as_result(id)
    }

    pub(crate) fn data_type(&self, id: ColumnId) -> &DataType {
        &self.0[id].like.data_type
    }

    pub(crate) fn origin(&self, id: ColumnId) -> &Origin {
        &self.0[id].origin
    }

    /// As EXPLAIN and error messages show it.
    pub(crate) fn name(&self, id: ColumnId) -> String {
        match self.origin(id) {
            Origin::Stored(table, at) => {
                format!("{}.{}.{}", table.database, table.name, table.columns[*at].name)
            }
            Origin::Named(name) => name.clone(),
            Origin::Computed | Origin::Outer => format!("Column#{id}"),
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
