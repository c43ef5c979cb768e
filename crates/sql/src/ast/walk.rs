//! Walks over the parts of a query or an expression.

use std::sync::Arc;

use super::{
    Expr, FrameBound, JoinCondition, Query, QueryBody, Select, SelectItem, TableRef, WindowSpec,
};

/// What [`Query::walk_mut`] visits.
pub enum Node<'a> {
    Query(&'a mut Query),
    Select(&'a mut Select),
    Table(&'a mut TableRef),
    Expr(&'a mut Expr),
}

impl Query {
    /// Visits each node after the nodes inside it, so what a visit adds is not visited. A common
    /// table that another tree shares is copied first.
    pub fn walk_mut(&mut self, visit: &mut dyn FnMut(Node)) {
        for table in self.with.iter_mut().flat_map(|with| &mut with.tables) {
            Arc::make_mut(table).query.walk_mut(visit);
        }
        walk_body(&mut self.body, visit);
        let order = self.order_by.iter_mut().map(|item| &mut item.expr);
        let limit =
            self.limit.iter_mut().flat_map(|it| it.offset.iter_mut().chain([&mut it.count]));
        order.chain(limit).for_each(|expr| walk_expr(expr, visit));
        visit(Node::Query(self));
    }
}

fn walk_body(body: &mut QueryBody, visit: &mut dyn FnMut(Node)) {
    match body {
        QueryBody::Select(select) => walk_select(select, visit),
        QueryBody::Values(rows) => rows.iter_mut().flatten().for_each(|it| walk_expr(it, visit)),
        QueryBody::SetOperation { left, right, .. } => {
            walk_body(left, visit);
            walk_body(right, visit);
        }
        QueryBody::Nested(query) => query.walk_mut(visit),
    }
}

fn walk_select(select: &mut Select, visit: &mut dyn FnMut(Node)) {
    if let Some(from) = &mut select.from {
        walk_table(from, visit);
    }
    let items = select.items.iter_mut().filter_map(|item| match item {
        SelectItem::Expr { expr, .. } => Some(expr),
        SelectItem::Wildcard(_) => None,
    });
    let windows = select.windows.iter_mut().flat_map(|(_, window)| window.exprs_mut());
    let clauses = select.filter.iter_mut().chain(&mut select.group_by).chain(&mut select.having);
    items.chain(clauses).chain(windows).for_each(|expr| walk_expr(expr, visit));
    visit(Node::Select(select));
}

fn walk_table(table: &mut TableRef, visit: &mut dyn FnMut(Node)) {
    match table {
        TableRef::Table { .. } => {}
        TableRef::Derived { query, .. } => query.walk_mut(visit),
        TableRef::JsonTable(json) => walk_expr(&mut json.document, visit),
        TableRef::Join(join) => {
            walk_table(&mut join.left, visit);
            walk_table(&mut join.right, visit);
            if let JoinCondition::On(condition) = &mut join.condition {
                walk_expr(condition, visit);
            }
        }
    }
    visit(Node::Table(table));
}

fn walk_expr(expr: &mut Expr, visit: &mut dyn FnMut(Node)) {
    if let Some(query) = expr.subquery_mut() {
        query.walk_mut(visit);
    }
    expr.children_mut().into_iter().for_each(|child| walk_expr(child, visit));
    visit(Node::Expr(expr));
}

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

    fn subquery_mut(&mut self) -> Option<&mut Query> {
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
    fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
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
