//! Queries, as MySQL prints the definition of a view. Optimizer hints are left out.

use reckon_error::Result;

use super::{Printer, column};
use crate::ast::{
    ColumnName, Expr, IndexHint, IndexHintKind, IndexHintPurpose, JoinCondition, JoinKind,
    LockClause, LockWait, Query, QueryBody, Select, SelectItem, SetOp, TableName, TableRef, With,
};
use crate::quote_identifier;

/// `compact` leaves the databases out of the names.
pub fn print_query(query: &Query, compact: bool) -> Result<String> {
    QueryPrinter { compact, names_items: true }.query(query)
}

#[derive(Clone, Copy)]
struct QueryPrinter {
    compact: bool,
    /// Every entry of a select list gets an alias, since something may read it by name.
    names_items: bool,
}

impl QueryPrinter {
    fn with_printer(self, print: impl FnOnce(&mut Printer) -> Result<String>) -> Result<String> {
        let mut hook = |node: &Expr| match node {
            Expr::Subquery(query) => Self { names_items: false, ..self }.enclosed(query).map(Some),
            Expr::Column(name) if self.compact => {
                Ok(Some(column(&ColumnName { schema: None, ..ColumnName::clone(name) })))
            }
            _ => Ok(None),
        };
        print(&mut Printer { hook: &mut hook })
    }

    fn expr(self, expr: &Expr) -> Result<String> {
        self.with_printer(|printer| printer.expr(expr))
    }

    fn condition(self, keyword: &str, expr: Option<&Expr>) -> Result<String> {
        let Some(expr) = expr else { return Ok(String::new()) };
        Ok(format!(" {keyword} {}", self.with_printer(|printer| printer.condition(expr, false))?))
    }

    fn enclosed(self, query: &Query) -> Result<String> {
        Ok(format!("({})", self.query(query)?))
    }

    fn table_query(self, query: &Query) -> Result<String> {
        Self { names_items: true, ..self }.enclosed(query)
    }

    fn query(self, query: &Query) -> Result<String> {
        let mut text = query.with.as_ref().map_or(Ok(String::new()), |with| self.with(with))?;
        text += &self.body(&query.body)?;
        if !query.order_by.is_empty() {
            text += " order by ";
            text += &self.with_printer(|printer| printer.order(&query.order_by, "", " desc"))?;
        }
        if let Some(limit) = &query.limit {
            let numbers = limit.offset.iter().chain([&limit.count]);
            text += &format!(" limit {}", joined(numbers, ",", |number| self.expr(number))?);
        }
        Ok(text + &joined(&query.locks, "", |lock| Ok(self.lock(lock)))?)
    }

    fn with(self, with: &With) -> Result<String> {
        let tables = joined(&with.tables, ", ", |table| {
            let name = quote_identifier(&table.name);
            let columns = column_list(&table.columns);
            Ok(format!("{name}{columns} as {}", self.table_query(&table.query)?))
        })?;
        Ok(format!("with {}{tables} ", if with.recursive { "recursive " } else { "" }))
    }

    fn body(self, body: &QueryBody) -> Result<String> {
        match body {
            QueryBody::Select(select) => self.select(select),
            QueryBody::Nested(query) => self.enclosed(query),
            QueryBody::Values(rows) => {
                let row =
                    |row: &Vec<_>| Ok(format!("row({})", joined(row, ",", |it| self.expr(it))?));
                Ok(format!("values {}", joined(rows, ",", row)?))
            }
            QueryBody::SetOperation { op, all, left, right } => {
                let operand = |side: &QueryBody, is_left: bool| match side {
                    QueryBody::SetOperation { op: inner, .. }
                        if !is_left || *op == SetOp::Intersect && *inner != SetOp::Intersect =>
                    {
                        Ok(format!("({})", self.body(side)?))
                    }
                    _ => self.body(side),
                };
                let word = format!("{op:?}{}", if *all { " all" } else { "" }).to_lowercase();
                Ok(format!("{} {word} {}", operand(left, true)?, operand(right, false)?))
            }
        }
    }

    fn select(self, select: &Select) -> Result<String> {
        let mut text = "select ".to_owned();
        text += if select.straight_join { "straight_join " } else { "" };
        text += if select.distinct { "distinct " } else { "" };
        text += &joined(&select.items, ",", |item| self.item(item))?;
        match &select.from {
            Some(from) => text += &format!(" from {}", self.tables(from)?),
            None if select.filter.is_some() => text += " from DUAL ",
            None => {}
        }
        text += &self.condition("where", select.filter.as_ref())?;
        if !select.group_by.is_empty() {
            text += &format!(" group by {}", joined(&select.group_by, ",", |key| self.expr(key))?);
            text += if select.rollup { " with rollup" } else { "" };
        }
        text += &self.condition("having", select.having.as_ref())?;
        if !select.windows.is_empty() {
            let windows = joined(&select.windows, ", ", |(name, window)| {
                let window = self.with_printer(|printer| printer.window(window))?;
                let window = if window.starts_with('(') { window } else { format!("({window})") };
                Ok(format!("{} AS {window}", quote_identifier(name)))
            })?;
            text += &format!(" window {windows} ");
        }
        Ok(text)
    }

    fn item(self, item: &SelectItem) -> Result<String> {
        Ok(match item {
            SelectItem::Wildcard(None) => "*".into(),
            SelectItem::Wildcard(Some(table)) => format!("{}.*", self.table_name(table)),
            SelectItem::Expr { expr, alias: None, .. } if !self.names_items => self.expr(expr)?,
            SelectItem::Expr { expr, alias, text } => {
                let name = quote_identifier(alias.as_ref().unwrap_or(text));
                format!("{} AS {name}", self.expr(expr)?)
            }
        })
    }

    fn tables(self, from: &TableRef) -> Result<String> {
        Ok(match from {
            TableRef::Table { name, alias, index_hints } => {
                let alias =
                    alias.iter().filter(|it| **it != name.name).map(|it| quote_identifier(it));
                let words = [self.table_name(name)].into_iter().chain(alias);
                Vec::from_iter(words.chain(index_hints.iter().map(index_hint))).join(" ")
            }
            TableRef::Derived { query, alias, columns, lateral } => {
                let lateral = if *lateral { "lateral " } else { "" };
                let alias = quote_identifier(alias);
                format!("{lateral}{} {alias}{}", self.table_query(query)?, column_list(columns))
            }
            TableRef::JsonTable(table) => self.with_printer(|it| it.json_table(table))?,
            TableRef::Join(join) => {
                let word = match join.kind {
                    JoinKind::Inner => "join",
                    JoinKind::Straight => "straight_join",
                    JoinKind::Left => "left join",
                    JoinKind::Right => "right join",
                };
                let (natural, condition) = match &join.condition {
                    JoinCondition::None => ("", String::new()),
                    JoinCondition::Natural => ("natural ", String::new()),
                    JoinCondition::Using(names) => ("", format!(" using{}", column_list(names))),
                    JoinCondition::On(on) => {
                        ("", format!(" on({})", self.with_printer(|it| it.condition(on, false))?))
                    }
                };
                let left = self.tables(&join.left)?;
                let right = self.tables(&join.right)?;
                format!("({left} {natural}{word} {right}{condition})")
            }
        })
    }

    fn table_name(self, table: &TableName) -> String {
        let schema = table.schema.iter().filter(|_| !self.compact);
        Vec::from_iter(schema.chain([&table.name]).map(|name| quote_identifier(name))).join(".")
    }

    fn lock(self, lock: &LockClause) -> String {
        let mut text = if lock.exclusive { " for update" } else { " for share" }.to_owned();
        if !lock.of.is_empty() {
            text += " of ";
            text += &Vec::from_iter(lock.of.iter().map(|table| self.table_name(table))).join(",");
        }
        text + match lock.wait {
            LockWait::Wait => "",
            LockWait::NoWait => " nowait",
            LockWait::SkipLocked => " skip locked",
        }
    }
}

fn index_hint(hint: &IndexHint) -> String {
    let kind = match hint.kind {
        IndexHintKind::Use => "USE",
        IndexHintKind::Force => "FORCE",
        IndexHintKind::Ignore => "IGNORE",
    };
    let purpose = match hint.purpose {
        None => "",
        Some(IndexHintPurpose::Join) => " FOR JOIN",
        Some(IndexHintPurpose::OrderBy) => " FOR ORDER BY",
        Some(IndexHintPurpose::GroupBy) => " FOR GROUP BY",
    };
    let name =
        |name: &String| if name == "PRIMARY" { name.clone() } else { quote_identifier(name) };
    format!("{kind} INDEX{purpose} ({})", Vec::from_iter(hint.indexes.iter().map(name)).join(","))
}

fn column_list(names: &[String]) -> String {
    let names = Vec::from_iter(names.iter().map(|name| quote_identifier(name)));
    if names.is_empty() { String::new() } else { format!(" ({})", names.join(",")) }
}

fn joined<T>(
    items: impl IntoIterator<Item = T>,
    separator: &str,
    print: impl FnMut(T) -> Result<String>,
) -> Result<String> {
    Ok(items.into_iter().map(print).collect::<Result<Vec<_>>>()?.join(separator))
}
