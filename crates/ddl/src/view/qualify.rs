//! Rewrites a view's query so that later changes to its tables cannot change its meaning.
//!
//! `*`, USING and NATURAL are spelled out, and each name gets its table and database. The query has
//! been bound already, so this reports no faults of naming: what it cannot place stays as written.

use reckon_catalog::same_name;
use reckon_error::Result;
use reckon_sql::ast::{
    ColumnName, CompareOp, Expr, Join, JoinCondition, JoinKind, Literal, OrderItem, Query,
    QueryBody, Select, SelectItem, TableName, TableRef,
};
use reckon_types::Charset;

use crate::errors;

/// Gives a table's name its database, and returns its columns, each with whether `*` includes it.
pub(super) type Resolve<'a> = dyn FnMut(&mut TableName) -> Result<Vec<(String, bool)>> + 'a;

pub(super) struct Qualifier<'a> {
    resolve: &'a mut Resolve<'a>,
    client_charset: Charset,
    /// The names and columns of those in scope, innermost last.
    common_tables: Vec<(String, Vec<String>)>,
    /// Outermost first.
    scopes: Vec<Scope>,
}

#[derive(Clone, Default)]
struct Scope {
    /// Those of FROM, in the order of `*`.
    columns: Vec<Source>,
    /// The select list, in the clauses that see it.
    items: Vec<(String, Expr)>,
}

#[derive(Clone)]
struct Source {
    name: ColumnName,
    /// Its position in FROM, which is its place in `t.*`.
    position: (usize, usize),
    in_wildcard: bool,
    /// USING or NATURAL put another in its place.
    merged: bool,
}

impl<'a> Qualifier<'a> {
    pub(super) fn new(resolve: &'a mut Resolve<'a>, client_charset: Charset) -> Self {
        Self { resolve, client_charset, common_tables: Vec::new(), scopes: Vec::new() }
    }

    /// Returns the names of its columns.
    pub(super) fn query(&mut self, query: &mut Query) -> Result<Vec<String>> {
        let before = self.common_tables.len();
        if let Some(with) = &mut query.with {
            for table in &mut with.tables {
                let (name, listed) = (table.name.clone(), table.columns.clone());
                // Where it reads itself, only its first branch has named its columns so far.
                self.common_tables.extend(with.recursive.then(|| (name.clone(), listed.clone())));
                let names =
                    self.query_naming(&mut table.query, with.recursive && listed.is_empty())?;
                self.common_tables.pop_if(|_| with.recursive);
                self.common_tables.push((name, if listed.is_empty() { names } else { listed }));
            }
        }
        let names = self.body(&mut query.body, &mut query.order_by, None);
        self.common_tables.truncate(before);
        names
    }

    fn query_naming(&mut self, query: &mut Query, names_itself: bool) -> Result<Vec<String>> {
        if !names_itself || query.with.is_some() {
            return self.query(query);
        }
        let itself = self.common_tables.len() - 1;
        self.body(&mut query.body, &mut query.order_by, Some(itself))
    }

    /// The common table at `itself` takes its columns from the first branch.
    fn body(
        &mut self,
        body: &mut QueryBody,
        order_by: &mut [OrderItem],
        itself: Option<usize>,
    ) -> Result<Vec<String>> {
        let names = match body {
            QueryBody::Select(select) => return self.select(select, order_by),
            QueryBody::Nested(query) => self.query(query)?,
            QueryBody::Values(rows) => {
                rows.iter_mut().flatten().try_for_each(|value| self.expr(value))?;
                (0..rows[0].len()).map(|number| format!("column_{number}")).collect()
            }
            QueryBody::SetOperation { left, right, .. } => {
                let names = self.body(left, &mut [], itself)?;
                itself.inspect(|at| self.common_tables[*at].1 = names.clone());
                self.body(right, &mut [], None)?;
                names
            }
        };
        let items = names.iter().map(|name| (name.clone(), Expr::Default)).collect();
        self.scopes.push(Scope { columns: Vec::new(), items });
        order_by.iter_mut().try_for_each(|item| self.expr(&mut item.expr))?;
        self.scopes.pop();
        Ok(names)
    }

    fn select(&mut self, select: &mut Select, order_by: &mut [OrderItem]) -> Result<Vec<String>> {
        let from = select.from.as_mut().map(|from| self.tables(from, &[])).transpose()?;
        self.scopes.push(Scope { columns: from.unwrap_or_default(), items: Vec::new() });
        let expand = |item| match item {
            SelectItem::Wildcard(table) => self.wildcard(table.as_ref()),
            other => vec![other],
        };
        select.items = select.items.drain(..).flat_map(expand).collect();
        let mut items = Vec::new();
        for item in &mut select.items {
            if let SelectItem::Expr { expr, alias, text } = item {
                self.expr(expr)?;
                items.push((alias.as_ref().unwrap_or(text).clone(), expr.clone()));
            }
        }
        let windows = select.windows.iter_mut().flat_map(|(_, window)| window.exprs_mut());
        select.filter.iter_mut().chain(windows).try_for_each(|expr| self.expr(expr))?;
        self.scopes.last_mut().expect("pushed above").items = items.clone();
        let order = order_by.iter_mut().map(|item| &mut item.expr);
        for key in select.group_by.iter_mut().chain(order) {
            if let Expr::Literal(Literal::Integer(number)) = key
                && let Some((_, column @ Expr::Column(_))) =
                    items.get((*number as usize).wrapping_sub(1))
            {
                *key = column.clone();
            } else {
                self.expr(key)?;
            }
        }
        select.having.iter_mut().try_for_each(|expr| self.expr(expr))?;
        self.scopes.pop();
        Ok(items.into_iter().map(|(name, _)| name).collect())
    }

    fn wildcard(&self, table: Option<&TableName>) -> Vec<SelectItem> {
        let all = self.scopes.last().into_iter().flat_map(|scope| &scope.columns);
        let mut columns: Vec<_> = all.filter(|column| column.in_wildcard).collect();
        match table {
            None => columns.retain(|column| !column.merged),
            Some(table) => {
                columns.retain(|column| column.is_in(table.schema.as_deref(), &table.name));
                columns.sort_by_key(|column| column.position);
            }
        }
        let item = |it: &Source| SelectItem::Expr {
            expr: it.expr(),
            alias: None,
            text: it.name.name.clone(),
        };
        columns.into_iter().map(item).collect()
    }

    /// `earlier` are the columns that a lateral table sees.
    fn tables(&mut self, from: &mut TableRef, earlier: &[Source]) -> Result<Vec<Source>> {
        let all_visible =
            |names: &[String]| names.iter().map(|name| (name.clone(), true)).collect();
        let (schema, table, names): (_, _, Vec<_>) = match from {
            TableRef::Join(join) => {
                let columns = self.join(join, earlier);
                // MySQL knows only left joins once it has read a query.
                if join.kind == JoinKind::Right {
                    std::mem::swap(&mut join.left, &mut join.right);
                    join.kind = JoinKind::Left;
                }
                return columns;
            }
            TableRef::Table { name, alias, .. } => {
                let common = self.common_tables.iter().rfind(|(known, _)| *known == name.name);
                let names = match common.filter(|_| name.schema.is_none()) {
                    Some((_, names)) => all_visible(names),
                    None => (self.resolve)(name)?,
                };
                let schema = name.schema.clone().filter(|_| alias.is_none());
                (schema, alias.as_ref().unwrap_or(&name.name), names)
            }
            TableRef::JsonTable(table) => {
                self.seeing(earlier, |qualifier| qualifier.expr(&mut table.document))?;
                (None, &table.alias, all_visible(&table.rows.names()))
            }
            TableRef::Derived { query, alias, columns, lateral } => {
                let seen = if *lateral { earlier } else { &[] };
                let names = self.seeing(seen, |qualifier| qualifier.query(query))?;
                (None, &*alias, all_visible(if columns.is_empty() { &names } else { columns }))
            }
        };
        let source = |(at, (name, in_wildcard))| Source {
            name: ColumnName { schema: schema.clone(), table: Some(table.clone()), name },
            position: (earlier.len(), at),
            in_wildcard,
            merged: false,
        };
        Ok(names.into_iter().enumerate().map(source).collect())
    }

    fn join(&mut self, join: &mut Join, earlier: &[Source]) -> Result<Vec<Source>> {
        let mut left = self.tables(&mut join.left, earlier)?;
        let mut right = self.tables(&mut join.right, &[earlier, &left].concat())?;
        let listed = match &mut join.condition {
            JoinCondition::Using(names) => Some(std::mem::take(names)),
            JoinCondition::Natural => None,
            condition => {
                left.extend(right);
                if let JoinCondition::On(condition) = condition {
                    self.seeing(&left, |qualifier| qualifier.expr(condition))?;
                }
                return Ok(left);
            }
        };
        if join.kind == JoinKind::Right {
            std::mem::swap(&mut left, &mut right);
        }
        let mut equalities = Vec::new();
        let (mut columns, rest): (Vec<_>, Vec<_>) = left.into_iter().partition(|kept| {
            let is_joined = |column: &Source| match &listed {
                _ if column.merged || !same_name(&column.name.name, &kept.name.name) => false,
                Some(names) => names.iter().any(|name| same_name(name, &kept.name.name)),
                None => column.in_wildcard,
            };
            let other = right.iter_mut().find(|other| is_joined(kept) && is_joined(other));
            other.is_some_and(|other| {
                other.merged = true;
                let (left, right) = (kept.expr().into(), other.expr().into());
                equalities.push(Expr::Compare { op: CompareOp::Eq, left, right });
                true
            })
        });
        join.condition = JoinCondition::On(match equalities.len() {
            0 => Expr::Literal(Literal::Bool(true)),
            1 => equalities.remove(0),
            _ => Expr::And(equalities),
        });
        columns.extend(rest.into_iter().chain(right));
        Ok(columns)
    }

    fn seeing<T>(&mut self, columns: &[Source], work: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.push(Scope { columns: columns.into(), items: Vec::new() });
        let done = work(self);
        self.scopes.pop();
        done
    }

    fn expr(&mut self, expr: &mut Expr) -> Result<()> {
        match expr {
            Expr::Parameter(_)
            | Expr::UserVariable(_)
            | Expr::AssignUserVariable { .. }
            | Expr::SystemVariable { .. } => return Err(errors::variable_in_view()),
            Expr::Column(name) | Expr::DefaultOf(name) => {
                if let Some(found) = self.scopes.iter().rev().find_map(|scope| scope.find(name)) {
                    **name = found;
                }
            }
            Expr::Literal(Literal::String { bytes, introducer: introducer @ None }) => {
                match self.client_charset.decode(bytes).map(|text| text.into_owned()) {
                    Ok(text) if self.client_charset != Charset::Binary => *bytes = text,
                    _ => *introducer = Some("binary"),
                }
            }
            _ => {}
        }
        expr.subquery_mut().map(|query| self.query(query)).transpose()?;
        expr.children_mut().into_iter().try_for_each(|child| self.expr(child))
    }
}

impl Scope {
    fn find(&self, name: &ColumnName) -> Option<ColumnName> {
        let is_named = |other: &str| same_name(other, &name.name);
        match self.items.iter().find(|(alias, _)| name.table.is_none() && is_named(alias)) {
            Some((_, Expr::Column(column))) if is_named(&column.name) => {
                return Some(ColumnName::clone(column));
            }
            // Whether an alias or a column wins depends on the clause, so that is left to the binder.
            Some(_) => return Some(name.clone()),
            None => {}
        }
        let is_reached = |column: &&Source| match &name.table {
            Some(table) => column.is_in(name.schema.as_deref(), table),
            None => !column.merged,
        };
        let found =
            self.columns.iter().filter(is_reached).find(|column| is_named(&column.name.name));
        found.map(|column| column.name.clone())
    }
}

impl Source {
    fn expr(&self) -> Expr {
        Expr::Column(Box::new(self.name.clone()))
    }

    fn is_in(&self, schema: Option<&str>, table: &str) -> bool {
        let (own_schema, own) = (self.name.schema.as_deref(), self.name.table.as_deref());
        let same = |a: &str, b: &str| match own_schema {
            Some("information_schema") => a.eq_ignore_ascii_case(b),
            _ => a == b,
        };
        own.is_some_and(|own| same(own, table))
            && own_schema.zip(schema).is_none_or(|(a, b)| same(a, b))
    }
}
