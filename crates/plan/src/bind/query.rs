//! A whole query: its common tables, its body, and the clauses that follow a body that is no SELECT.

use std::rc::Rc;

use reckon_error::{Result, unsupported};
use reckon_sql::ast::{self, QueryBody};

use super::Binder;
use super::scope::{Block, Output};
use crate::errors;
use crate::logical::Logical;

/// A common table is planned again for each use, so a chain of them could double with every link.
const MAX_COMMON_TABLE_USES: usize = 1024;

pub(super) struct BoundQuery {
    pub(super) plan: Logical,
    pub(super) outputs: Vec<Output>,
}

#[derive(Clone)]
pub(super) struct CommonTable {
    definition: Rc<ast::CommonTable>,
    /// How many queries enclose the one that defines it.
    depth: usize,
    /// Stands in for a table of WITH RECURSIVE inside its own definition.
    is_self_reference: bool,
    recursive: bool,
}

impl Binder<'_> {
    pub(super) fn query(&mut self, query: &ast::Query) -> Result<BoundQuery> {
        self.with(query.with.as_ref(), |binder| {
            if let QueryBody::Select(select) = &query.body {
                return binder.select(select, query);
            }
            let body = binder.query_body(&query.body)?;
            if !query.locks.is_empty() {
                return Err(unsupported("locking the result of a set operation"));
            }
            let block = &mut Block::default();
            block.add_derived(
                "",
                body.outputs.iter().map(|output| (output.name.clone(), output.id)),
            );
            binder.add_wildcard(block, None)?;
            let order = binder.order_by(block, &query.order_by, false)?;
            if !block.windows.is_empty() {
                return Err(unsupported("a window function in the ORDER BY of a set operation"));
            }
            let limit =
                query.limit.as_ref().map(|limit| binder.limit(&limit.count, limit.offset.as_ref()));
            let plan =
                body.plan.compute(block.any_value.clone()).sort(order).limit(limit.transpose()?);
            Ok(BoundQuery { plan, outputs: body.outputs })
        })
    }

    pub(super) fn query_body(&mut self, body: &QueryBody) -> Result<BoundQuery> {
        match body {
            QueryBody::Select(select) => {
                let (body, order_by, locks, into) =
                    (QueryBody::Values(Vec::new()), Vec::new(), Vec::new(), Vec::new());
                self.select(
                    select,
                    &ast::Query { with: None, body, order_by, limit: None, locks, into },
                )
            }
            QueryBody::Nested(query) => self.query(query),
            QueryBody::Values(rows) => self.values(rows),
            QueryBody::SetOperation { op, all, left, right } => {
                self.set_operation(*op, *all, left, right)
            }
        }
    }

    /// Runs `bind` with the tables of `with` in scope.
    pub(super) fn with<T>(
        &mut self,
        with: Option<&ast::With>,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let Some(ast::With { recursive, tables }) = with else { return bind(self) };
        let before = self.common_tables.len();
        for table in tables {
            if self.common_tables[before..]
                .iter()
                .any(|earlier| earlier.definition.name == table.name)
            {
                return Err(errors::alias_not_unique(&table.name));
            }
            let (definition, depth) = (Rc::new(table.clone()), self.enclosing.len());
            self.common_tables.push(CommonTable {
                definition,
                depth,
                is_self_reference: false,
                recursive: *recursive,
            });
        }
        let bound = bind(self);
        self.common_tables.truncate(before);
        bound
    }

    /// `None` if no common table has that name.
    pub(super) fn common_table(
        &mut self,
        name: &ast::TableName,
        alias: &str,
        block: &mut Block,
    ) -> Result<Option<Logical>> {
        let is_named =
            |table: &CommonTable| name.schema.is_none() && table.definition.name == name.name;
        let Some(position) = self.common_tables.iter().rposition(is_named) else { return Ok(None) };
        let table = self.common_tables[position].clone();
        if table.is_self_reference {
            return Err(unsupported("recursive common table expressions"));
        }
        self.common_table_uses += 1;
        if self.common_table_uses > MAX_COMMON_TABLE_USES {
            return Err(unsupported(format!(
                "more than {MAX_COMMON_TABLE_USES} uses of common table expressions"
            )));
        }
        // It sees the names of the place that defines it, not those of the place that uses it.
        let later = self.common_tables.split_off(position);
        self.common_tables.extend(
            table.recursive.then(|| CommonTable { is_self_reference: true, ..table.clone() }),
        );
        let enclosing =
            (self.enclosing.len() > table.depth).then(|| std::mem::take(&mut self.enclosing));
        let plan =
            self.derived_table(&table.definition.query, alias, &table.definition.columns, block);
        self.enclosing.extend(enclosing.into_iter().flatten());
        self.common_tables.truncate(position);
        self.common_tables.extend(later);
        plan.map(Some)
    }
}
