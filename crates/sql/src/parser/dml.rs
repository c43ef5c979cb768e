//! INSERT, REPLACE, UPDATE and DELETE.

use reckon_error::Result;

use super::Parser;
use crate::ast::{
    Assignment, Delete, Expr, Insert, InsertSource, RowAlias, TableName, TableRef, Update, With,
};
use crate::errors;
use crate::token::Kind::*;

impl Parser<'_> {
    pub(super) fn insert(&mut self) -> Result<Box<Insert>> {
        let replace = self.expect_choice(&[(INSERT, false), (REPLACE, true)])?;
        let hints = self.hints();
        self.eat_any(&[LOW_PRIORITY, DELAYED, HIGH_PRIORITY]);
        let ignore = !replace && self.eat(IGNORE);
        self.eat(INTO);
        let table = self.table_name()?;
        self.refuse_partition_selection()?;
        let (columns, source) = if self.eat(SET) {
            let assignments = self.assignments()?.into_iter();
            let (columns, row) = assignments.map(|each| (each.column, each.value)).unzip();
            (columns, InsertSource::Values(vec![row]))
        } else if self.at(Open) && !self.at_parenthesized_query() {
            (self.tuple(Self::column_name)?, self.insert_source()?)
        } else {
            (Vec::new(), self.insert_source()?)
        };
        let mut row_alias = None;
        let mut on_duplicate = Vec::new();
        if !replace && matches!(source, InsertSource::Values(_)) && self.eat(AS) {
            row_alias = Some(RowAlias { name: self.name()?, columns: self.optional_names()? });
        }
        if !replace && self.eat_phrase(&[ON, DUPLICATE, KEY, UPDATE])? {
            on_duplicate = self.assignments()?;
        }
        Ok(Box::new(Insert {
            hints,
            replace,
            ignore,
            table,
            columns,
            source,
            row_alias,
            on_duplicate,
        }))
    }

    /// Tells a query from a list of columns.
    pub(super) fn at_parenthesized_query(&self) -> bool {
        self.at(Open) && matches!(self.peek(), SELECT | WITH | TABLE | VALUES | Open)
    }

    fn insert_source(&mut self) -> Result<InsertSource> {
        if !self.eat_any(&[VALUES, VALUE]) {
            return self.query().map(InsertSource::Query);
        }
        let has_row_keywords = self.at(ROW);
        let rows = self.list(|p| {
            if has_row_keywords {
                p.expect(ROW)?;
            }
            let mut row = p.tuple(Self::value)?;
            // A bulk load holds millions of these at once.
            row.shrink_to_fit();
            Ok(row)
        })?;
        Ok(InsertSource::Values(rows))
    }

    /// An expression, or DEFAULT.
    pub(super) fn value(&mut self) -> Result<Expr> {
        if self.at(DEFAULT) && self.peek() != Open {
            self.advance();
            return Ok(Expr::Default);
        }
        self.expr()
    }

    pub(super) fn assignments(&mut self) -> Result<Vec<Assignment>> {
        self.list(|p| {
            let column = p.column_name()?;
            p.expect_any(&[Equal, Assign])?;
            Ok(Assignment { column, value: p.value()? })
        })
    }

    pub(super) fn update(&mut self, with: Option<With>) -> Result<Box<Update>> {
        self.expect(UPDATE)?;
        let hints = self.hints();
        self.eat(LOW_PRIORITY);
        let ignore = self.eat(IGNORE);
        let from = self.table_refs()?;
        self.expect(SET)?;
        let assignments = self.assignments()?;
        let filter = self.after(WHERE, Self::expr)?;
        let order_by = self.order_by()?;
        let limit = self.after(LIMIT, Self::count)?;
        if matches!(from, TableRef::Join(_)) && (!order_by.is_empty() || limit.is_some()) {
            let clause = if order_by.is_empty() { "LIMIT" } else { "ORDER BY" };
            return Err(errors::wrong_usage("UPDATE", clause));
        }
        Ok(Box::new(Update { with, hints, ignore, from, assignments, filter, order_by, limit }))
    }

    pub(super) fn delete(&mut self, with: Option<With>) -> Result<Box<Delete>> {
        self.expect(DELETE)?;
        let hints = self.hints();
        let mut ignore = false;
        while let Some(is_ignore) =
            self.choice(&[(IGNORE, true), (LOW_PRIORITY, false), (QUICK, false)])
        {
            ignore |= is_ignore;
        }
        let (targets, from) = self.delete_tables()?;
        let filter = self.after(WHERE, Self::expr)?;
        let mut order_by = Vec::new();
        let mut limit = None;
        if targets.is_empty() {
            order_by = self.order_by()?;
            limit = self.after(LIMIT, Self::count)?;
        }
        Ok(Box::new(Delete { with, hints, ignore, targets, from, filter, order_by, limit }))
    }

    /// `FROM t`, `targets FROM tables` or `FROM targets USING tables`
    fn delete_tables(&mut self) -> Result<(Vec<TableName>, TableRef)> {
        let from_comes_first = self.eat(FROM);
        let mut targets = self.list(Self::table_name_or_wildcard)?;
        if from_comes_first && targets.len() == 1 && !self.at(USING) {
            let name = targets.remove(0);
            let alias = self.table_alias()?;
            self.refuse_partition_selection()?;
            return Ok((targets, TableRef::Table { name, alias, index_hints: Vec::new() }));
        }
        self.expect(if from_comes_first { USING } else { FROM })?;
        Ok((targets, self.table_refs()?))
    }
}
