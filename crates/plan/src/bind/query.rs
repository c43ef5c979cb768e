//! A whole query: its body, and the clauses that follow a body that is no SELECT.

use reckon_catalog::same_name;
use reckon_error::{Result, unsupported};
use reckon_operators::Limit;
use reckon_sql::ast::{self, QueryBody};

use super::Binder;
use super::scope::{Block, Output};
use crate::errors;
use crate::logical::Logical;

/// As for the text. Common tables and views can nest queries without nesting it.
const MAX_QUERY_DEPTH: usize = 300;

pub(super) struct BoundQuery {
    pub(super) plan: Logical,
    pub(super) outputs: Vec<Output>,
}

/// How many queries lie around the one being bound, and the most that have.
#[derive(Default)]
pub(super) struct Nesting {
    depth: usize,
    deepest: usize,
}

impl Binder<'_> {
    /// The query of a SELECT statement, to which `sql_select_limit` and `SQL_CALC_FOUND_ROWS` apply.
    pub(super) fn outermost_query(&mut self, query: &ast::Query) -> Result<BoundQuery> {
        let implied = Some(self.settings.select_limit)
            .filter(|rows| *rows < u64::MAX && query.into.is_empty());
        let implied = implied.map(|rows| Limit::new(0, rows));
        let mut first = &query.body;
        while let QueryBody::SetOperation { left, .. } = first {
            first = left;
        }
        let QueryBody::Select(first) = first else { return self.limited(query, implied) };
        if !first.calc_found_rows {
            return self.limited(query, implied);
        }
        self.cx.warn(errors::found_rows_deprecated());
        let mut unlimited = ast::Query { limit: None, ..query.clone() };
        let mut first = &mut unlimited.body;
        while let QueryBody::SetOperation { left, .. } = first {
            first = left;
        }
        if let QueryBody::Select(select) = first {
            select.calc_found_rows = false;
        }
        let BoundQuery { plan, outputs } = self.query(&unlimited)?;
        let limit = self.query_limit(query)?.or(implied).unwrap_or(Limit::new(0, u64::MAX));
        // The select list is computed only for the rows that are kept.
        let (columns, input) = match plan {
            Logical::Compute { columns, input } => (columns, input),
            other => (Vec::new(), Box::new(other)),
        };
        Ok(BoundQuery { plan: Logical::CountingLimit { limit, input }.compute(columns), outputs })
    }

    fn limited(&mut self, query: &ast::Query, implied: Option<Limit>) -> Result<BoundQuery> {
        let BoundQuery { plan, outputs } = self.query(query)?;
        Ok(BoundQuery { plan: plan.limit(implied.filter(|_| query.limit.is_none())), outputs })
    }

    pub(super) fn query(&mut self, query: &ast::Query) -> Result<BoundQuery> {
        self.nested_query(query.with.as_ref(), |binder| match &query.body {
            QueryBody::Select(select) => binder.select(select, query),
            _ => binder.ordered_body(query),
        })
    }

    /// Runs `bind` one level further in, with the tables of `with` in scope.
    pub(super) fn nested_query(
        &mut self,
        with: Option<&ast::With>,
        bind: impl FnOnce(&mut Self) -> Result<BoundQuery>,
    ) -> Result<BoundQuery> {
        self.nesting.reach(1)?;
        self.nesting.depth += 1;
        let bound = self.with(with, bind);
        self.nesting.depth -= 1;
        bound
    }

    fn ordered_body(&mut self, query: &ast::Query) -> Result<BoundQuery> {
        let body = match &query.locks[..] {
            [] => self.query_body(&query.body)?,
            locks => self.query_body(&with_last_locked(query.body.clone(), locks))?,
        };
        let block = &mut Block::default();
        block.add_derived("", body.outputs.iter().map(|output| (output.name.clone(), output.id)));
        self.add_wildcard(block, None)?;
        let mut order = Vec::new();
        for (key, number) in query.order_by.chunks(1).zip(1..) {
            if let ast::Expr::Column(name) = &key[0].expr
                && let (Some(table), true) = (&name.table, self.enclosing.is_empty())
            {
                return Err(errors::table_in_global_order(table));
            }
            order.extend(self.order_by(block, key, true)?);
            if !block.aggregates.is_empty() {
                return Err(errors::aggregate_in_global_order(number));
            } else if !block.windows.is_empty() {
                return Err(unsupported("a window function in the ORDER BY of a set operation"));
            }
        }
        let plan =
            body.plan.compute(block.any_value.clone()).sort(order).limit(self.query_limit(query)?);
        Ok(BoundQuery { plan, outputs: body.outputs })
    }

    pub(super) fn query_body(&mut self, body: &QueryBody) -> Result<BoundQuery> {
        match body {
            QueryBody::Select(select) => self.select(select, &bare(QueryBody::Values(Vec::new()))),
            QueryBody::Nested(query) => self.query(query),
            QueryBody::Values(rows) => self.values(rows),
            QueryBody::SetOperation { op, all, left, right } => {
                self.set_operation(*op, *all, left, right)
            }
        }
    }

    pub(super) fn query_limit(&mut self, query: &ast::Query) -> Result<Option<Limit>> {
        query
            .limit
            .as_ref()
            .map(|limit| self.limit(&limit.count, limit.offset.as_ref()))
            .transpose()
    }
}

impl BoundQuery {
    /// Lets the block see its columns as a table's, under their own names or as `renamed`.
    pub(super) fn into_table(
        self,
        alias: &str,
        renamed: &[String],
        block: &mut Block,
    ) -> Result<Logical> {
        let names: Vec<String> = match renamed.len() {
            0 => self.outputs.iter().map(|output| output.name.clone()).collect(),
            count if count == self.outputs.len() => renamed.to_vec(),
            _ => return Err(errors::column_list_length()),
        };
        for (position, name) in names.iter().enumerate() {
            if names[..position].iter().any(|earlier| same_name(earlier, name)) {
                return Err(errors::duplicate_column(name));
            }
        }
        block
            .add_derived(alias, names.into_iter().zip(self.outputs.iter().map(|output| output.id)));
        Ok(self.plan)
    }
}

impl Nesting {
    pub(super) fn depth(&self) -> usize {
        self.depth
    }

    /// Notes that queries nest `height` further from here.
    pub(super) fn reach(&mut self, height: usize) -> Result<()> {
        self.deepest = self.deepest.max(self.depth + height);
        if self.deepest > MAX_QUERY_DEPTH { Err(errors::nested_too_deeply()) } else { Ok(()) }
    }

    /// Returns the mark for [`Self::height_since`].
    pub(super) fn start_measuring(&mut self) -> usize {
        std::mem::replace(&mut self.deepest, self.depth)
    }

    pub(super) fn height_since(&mut self, mark: usize) -> usize {
        let height = self.deepest - self.depth;
        self.deepest = self.deepest.max(mark);
        height
    }
}

/// The body with no clauses around it.
pub(super) fn bare(body: QueryBody) -> ast::Query {
    ast::Query {
        with: None,
        body,
        order_by: Vec::new(),
        limit: None,
        locks: Vec::new(),
        into: Vec::new(),
    }
}

/// A locking clause after a set operation belongs to its last query.
fn with_last_locked(body: QueryBody, locks: &[ast::LockClause]) -> QueryBody {
    let mut last = match body {
        QueryBody::SetOperation { op, all, left, right } => {
            let right = Box::new(with_last_locked(*right, locks));
            return QueryBody::SetOperation { op, all, left, right };
        }
        QueryBody::Values(_) => return body,
        QueryBody::Nested(query) => query,
        select => Box::new(bare(select)),
    };
    last.locks.extend_from_slice(locks);
    QueryBody::Nested(last)
}
