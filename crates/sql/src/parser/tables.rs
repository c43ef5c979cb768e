//! Table references: names, derived tables and joins.

use reckon_error::{Result, unsupported};

use super::Parser;
use crate::ast::{
    IndexHint, IndexHintKind, IndexHintPurpose, Join, JoinCondition, JoinKind, Query, TableName,
    TableRef,
};
use crate::errors;
use crate::token::Kind::*;

/// What parentheses in FROM hold.
enum Enclosed {
    Query(Box<Query>),
    Tables(TableRef),
}

/// Joins that apply from left to right.
struct JoinRun {
    first: TableRef,
    steps: Vec<(JoinKind, TableRef, JoinCondition)>,
}

impl JoinRun {
    fn new(first: TableRef) -> Self {
        Self { first, steps: Vec::new() }
    }

    fn into_tree(self) -> TableRef {
        self.steps.into_iter().fold(self.first, |left, (kind, right, condition)| {
            TableRef::Join(Box::new(Join { kind, left, right, condition }))
        })
    }
}

impl Parser<'_> {
    pub(super) fn table_refs(&mut self) -> Result<TableRef> {
        let first = self.table_factor()?;
        self.table_refs_from(first)
    }

    /// A comma binds more loosely than JOIN.
    fn table_refs_from(&mut self, first: TableRef) -> Result<TableRef> {
        let mut run = JoinRun::new(self.joins(first)?);
        while self.eat(Comma) {
            let first = self.table_factor()?;
            run.steps.push((JoinKind::Inner, self.joins(first)?, JoinCondition::None));
            self.link()?;
        }
        Ok(run.into_tree())
    }

    /// ON and USING close the nearest open join, so `a JOIN b JOIN c ON x ON y` nests to the right.
    /// A join that nothing closes takes only the next table: in `a JOIN b JOIN c ON x`, `x` sees `a`.
    fn joins(&mut self, first: TableRef) -> Result<TableRef> {
        let mut open: Vec<(JoinRun, JoinKind)> = Vec::new();
        let mut run = JoinRun::new(first);
        loop {
            let natural = self.eat(NATURAL);
            if let Some(kind) = self.join_kind(natural)? {
                let right = self.table_factor()?;
                self.link()?;
                if natural {
                    run.steps.push((kind, right, JoinCondition::Natural));
                } else {
                    open.push((run, kind));
                    run = JoinRun::new(right);
                }
            } else if let Some((mut left, kind)) = open.pop() {
                if self.eat(ON) {
                    left.steps.push((kind, run.into_tree(), JoinCondition::On(self.expr()?)));
                } else if self.eat(USING) {
                    left.steps.push((kind, run.into_tree(), JoinCondition::Using(self.names()?)));
                } else if matches!(kind, JoinKind::Inner | JoinKind::Straight) {
                    left.steps.push((kind, run.first, JoinCondition::None));
                    left.steps.extend(run.steps);
                } else {
                    return Err(self.unexpected());
                }
                run = left;
            } else {
                return Ok(run.into_tree());
            }
        }
    }

    fn join_kind(&mut self, natural: bool) -> Result<Option<JoinKind>> {
        if !natural && self.eat(STRAIGHT_JOIN) {
            return Ok(Some(JoinKind::Straight));
        }
        let outer = self.choice(&[(LEFT, JoinKind::Left), (RIGHT, JoinKind::Right)]);
        if outer.is_some() {
            self.eat(OUTER);
        } else if !(self.eat(INNER) || natural || self.eat(CROSS) || self.at(JOIN)) {
            return Ok(None);
        }
        self.expect(JOIN)?;
        Ok(Some(outer.unwrap_or(JoinKind::Inner)))
    }

    fn table_factor(&mut self) -> Result<TableRef> {
        match self.kind() {
            Open => match self.parenthesized(Self::enclosed)? {
                Enclosed::Query(query) => self.derived_table(query, false),
                Enclosed::Tables(tables) => Ok(tables),
            },
            LATERAL => {
                self.advance();
                let query = self.subquery()?;
                self.derived_table(query, true)
            }
            OpenBrace => self.nested(Self::odbc_join),
            JSON_TABLE => self.json_table().map(|table| TableRef::JsonTable(table.into())),
            _ => self.named_table(),
        }
    }

    fn named_table(&mut self) -> Result<TableRef> {
        let name = self.table_name()?;
        self.refuse_partition_selection()?;
        Ok(TableRef::Table { name, alias: self.table_alias()?, index_hints: self.index_hints()? })
    }

    /// `((SELECT 1) t JOIN u)` and `((SELECT 1) UNION SELECT 2)` start alike. What follows the
    /// inner parentheses decides.
    fn enclosed(&mut self) -> Result<Enclosed> {
        if self.at_query() {
            return self.inner_query(Self::query).map(Enclosed::Query);
        }
        if !self.at(Open) {
            return self.table_refs().map(Enclosed::Tables);
        }
        let first = match self.parenthesized(Self::enclosed)? {
            Enclosed::Tables(tables) => tables,
            Enclosed::Query(query) if self.at(AS) || self.kind().is_name() => {
                self.derived_table(query, false)?
            }
            Enclosed::Query(query) => return self.continue_query(query).map(Enclosed::Query),
        };
        self.table_refs_from(first).map(Enclosed::Tables)
    }

    fn derived_table(&mut self, query: Box<Query>, lateral: bool) -> Result<TableRef> {
        let alias = self.table_alias()?.ok_or_else(errors::derived_table_needs_alias)?;
        Ok(TableRef::Derived { query, alias, columns: self.optional_names()?, lateral })
    }

    /// `{ OJ a LEFT JOIN b ON c }`
    fn odbc_join(&mut self) -> Result<TableRef> {
        self.expect(OpenBrace)?;
        if !self.at_word("OJ") {
            return Err(self.unexpected());
        }
        self.advance();
        let first = self.table_factor()?;
        let joined = self.joins(first)?;
        self.expect(CloseBrace)?;
        Ok(joined)
    }

    pub(super) fn table_alias(&mut self) -> Result<Option<String>> {
        if self.eat(AS) { self.name().map(Some) } else { self.optional_name() }
    }

    pub(super) fn refuse_partition_selection(&self) -> Result<()> {
        if self.at(PARTITION) { Err(unsupported("partition selection")) } else { Ok(()) }
    }

    /// `t`, `d.t`, or either with `.*` after it.
    pub(super) fn table_name_or_wildcard(&mut self) -> Result<TableName> {
        let mut table = TableName { schema: None, name: self.name()? };
        if self.eat(Dot) && !self.eat(Star) {
            table = TableName { schema: Some(table.name), name: self.name()? };
            self.eat_phrase(&[Dot, Star])?;
        }
        Ok(table)
    }

    fn index_hints(&mut self) -> Result<Vec<IndexHint>> {
        use IndexHintKind::{Force, Ignore, Use};
        let mut hints = Vec::new();
        while let Some(kind) = self.choice(&[(USE, Use), (FORCE, Force), (IGNORE, Ignore)]) {
            self.expect_any(&[INDEX, KEY])?;
            let purpose = self.after(FOR, Self::index_hint_purpose)?;
            let indexes = match kind {
                Use => self.tuple(Self::index_name)?,
                _ => self.parenthesized(|p| p.list(Self::index_name))?,
            };
            hints.push(IndexHint { kind, purpose, indexes });
        }
        Ok(hints)
    }

    fn index_hint_purpose(&mut self) -> Result<IndexHintPurpose> {
        if self.eat_phrase(&[ORDER, BY])? {
            Ok(IndexHintPurpose::OrderBy)
        } else if self.eat_phrase(&[GROUP, BY])? {
            Ok(IndexHintPurpose::GroupBy)
        } else {
            self.expect(JOIN).map(|()| IndexHintPurpose::Join)
        }
    }

    pub(super) fn index_name(&mut self) -> Result<String> {
        if self.eat(PRIMARY) { Ok("PRIMARY".into()) } else { self.name() }
    }
}
