//! Queries, INSERT, UPDATE, DELETE and their EXPLAIN: the statements that have a plan.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use reckon_analyze::RowChanges;
use reckon_catalog::SystemTable;
use reckon_error::{Kind, Result};
use reckon_exec::{Changes, Execution, RuntimeStats, Tuning, WriteOptions, Written};
use reckon_expr::Context;
use reckon_insight::PlanInfo;
use reckon_operators::{Operator, Source};
use reckon_plan::{Action, Plan, Write};
use reckon_sql::{Digest, ast};
use reckon_store::Snapshot;
use reckon_txn::Transaction;
use reckon_types::{Batch, Completion, DataType, ResultColumn, Value};

use crate::memory::Phase;
use crate::plan_cache::Template;
use crate::prepared::Bound;
use crate::statement::Statement;
use crate::{Session, errors};

pub(crate) struct Planned {
    pub(crate) plan: Plan,
    info: Arc<PlanInfo>,
    /// Of the schema that it was made for.
    pub(crate) generation: u64,
}

/// Where a query's rows go.
#[derive(Clone, Copy)]
enum Destination<'a> {
    Client,
    /// The client of a query that is only a SLEEP. As in MySQL, that gives 1 if it is cut short.
    Sleeper,
    Variables(&'a [String]),
    /// The query has one row and one column.
    Value(&'a Cell<Option<(Value, DataType)>>),
    /// EXPLAIN ANALYZE keeps only the statistics.
    Measured(&'a Arc<RuntimeStats>),
}

impl Session {
    pub(crate) fn run_planned(
        &mut self,
        statement: &mut Statement,
        tree: &ast::Statement,
        bound: Option<&Bound>,
    ) -> Result<Completion> {
        let destination = match tree {
            ast::Statement::Query(query) if !query.into.is_empty() => {
                Destination::Variables(&query.into)
            }
            ast::Statement::Query(query) if only_sleeps(query) => Destination::Sleeper,
            _ => Destination::Client,
        };
        Ok(self.run(statement, tree, bound, destination)?.1)
    }

    /// For SET and DO. An expression with a subquery runs as a query of its own.
    pub(crate) fn evaluate_or_query(
        &mut self,
        statement: &mut Statement,
        expr: &ast::Expr,
        bound: Option<&Bound>,
    ) -> Result<(Value, DataType)> {
        if let Some(value) = self.planning(bound).binder(&statement.cx).evaluate(expr)? {
            return Ok(value);
        }
        let item = ast::SelectItem::Expr { expr: expr.clone(), alias: None, text: String::new() };
        let body =
            ast::QueryBody::Select(Box::new(ast::Select { items: vec![item], ..<_>::default() }));
        // With INTO, no limit applies, and a DECIMAL is not made text.
        let (order_by, locks, into) = (Vec::new(), Vec::new(), vec![String::new()]);
        let query = ast::Query { with: None, body, order_by, limit: None, locks, into };
        let database = bound.map_or(&self.database, |bound| &bound.template.database).clone();
        let template = Template::new(ast::Statement::Query(query.into()), database);
        let own = Bound { template, types: bound.map_or(Vec::new(), |bound| bound.types.clone()) };
        let value = Cell::new(None);
        self.run(statement, &own.template.tree, Some(&own), Destination::Value(&value))?;
        Ok(value.take().unwrap_or((Value::Null, DataType::Null)))
    }

    /// Sends the rows of `table` that pass `filter` as the statement's result.
    pub(crate) fn send_table(
        &mut self,
        statement: &mut Statement,
        table: Arc<SystemTable>,
        filter: Option<&ast::Expr>,
        bound: Option<&Bound>,
    ) -> Result<()> {
        let plan = self.planning(bound).binder(&statement.cx).plan_rows(table, filter)?;
        self.execute_once(statement, &plan, Destination::Client).map(drop)
    }

    pub(crate) fn explain(
        &mut self,
        statement: &mut Statement,
        explain: &ast::Explain,
        bound: Option<&Bound>,
    ) -> Result<()> {
        let (stats, started) = (Arc::new(RuntimeStats::with_operators()), Instant::now());
        let planned = if explain.analyze {
            self.run(statement, &explain.statement, bound, Destination::Measured(&stats))?.0
        } else {
            self.apply_hints(statement, &explain.statement);
            self.plan(statement, &explain.statement, bound)?
        };
        self.authorize_explanation(&planned.plan)?;
        let analyzed = explain.analyze.then(|| (&*stats, started.elapsed()));
        self.send_table(
            statement,
            reckon_exec::explain(&planned.plan, explain.format, analyzed, &statement.cx),
            None,
            bound,
        )
    }

    fn run(
        &mut self,
        statement: &mut Statement,
        tree: &ast::Statement,
        bound: Option<&Bound>,
        destination: Destination,
    ) -> Result<(Rc<Planned>, Completion)> {
        self.apply_hints(statement, tree);
        let planned = loop {
            let planned = self.plan(statement, tree, bound)?;
            for used in &planned.plan.tables {
                self.lock_table(&used.table, used.locks_rows, &statement.cx.ledger)?;
            }
            for (table, to_write) in planned.plan.related_tables() {
                self.keep_ddl_off(table, to_write, &statement.cx.ledger)?;
            }
            // DDL may have got in between the planning and the locks.
            let latest =
                if planned.plan.tables.is_empty() { None } else { self.server.catch_up()? };
            if planned.generation == self.schema().generation() {
                latest.into_iter().for_each(|latest| self.transaction().inner.lock().offer(latest));
                break planned;
            }
            statement.cx.warnings.take();
        };
        self.member.planned(&statement.cx.ledger)?;
        loop {
            match self.execute_once(statement, &planned.plan, destination) {
                Err(error) if error.is(Kind::StaleRead) => {
                    self.transaction().inner.lock().rollback_statement();
                    statement.cx.warnings.take();
                }
                outcome => return Ok((planned, outcome?)),
            }
        }
    }

    fn plan(
        &self,
        statement: &mut Statement,
        tree: &ast::Statement,
        bound: Option<&Bound>,
    ) -> Result<Rc<Planned>> {
        let planning = self.planning(bound);
        let reused = bound.filter(|_| self.variables.tidb_enable_prepared_plan_cache);
        let cached = reused.and_then(|bound| bound.cached_plan(&planning));
        let from_cache = cached.is_some();
        let planned = match cached {
            Some(planned) => planned,
            None => {
                statement.phase = Phase::Planning;
                let plan = planning.binder(&statement.cx).plan(tree)?;
                statement.cx.check()?;
                let planned = Rc::new(Planned {
                    info: identify(&plan),
                    plan,
                    generation: planning.schema.generation(),
                });
                reused.inspect(|bound| bound.cache_plan(&planned, &planning));
                planned
            }
        };
        if planned.plan.row_by_row {
            statement.configure(|cx| cx.batch_rows = 1);
        }
        (statement.phase, statement.plan_from_cache) = (Phase::Running, from_cache);
        statement.running.set_plan(Some(planned.info.clone()), from_cache);
        Ok(planned)
    }

    fn execute_once(
        &mut self,
        statement: &mut Statement,
        plan: &Plan,
        destination: Destination,
    ) -> Result<Completion> {
        let stats = if let Destination::Measured(stats) = destination {
            stats.clone()
        } else {
            Arc::default()
        };
        let cx = statement.cx.clone();
        let transaction = if plan.tables.is_empty() {
            self.no_transaction()
        } else {
            self.transaction().inner.clone()
        };
        let locks_rows = plan.tables.iter().any(|used| used.locks_rows || used.shares_rows);
        let view = if locks_rows {
            transaction.lock().latest_view()
        } else {
            transaction.lock().consistent_view()
        }?;
        let run = self.execution(&cx, transaction, view, stats);
        let _subqueries = run.answer_subqueries(plan);
        let (mut rows, columns) = match &plan.action {
            Action::Write(write) => return self.write(statement, &run, write),
            Action::Query { source, columns } => (run.build(source)?, columns),
        };
        match destination {
            Destination::Client => statement.send(self, columns, &mut *rows)?,
            Destination::Sleeper => statement.send(self, columns, &mut sleep(&mut *rows, &cx)?)?,
            Destination::Variables(names) => {
                return select_into(statement, names, columns, &mut *rows);
            }
            Destination::Value(value) => {
                let row = rows.next(&cx)?;
                value.set(row.map(|row| (row.column(0).value(0), columns[0].data_type.clone())));
            }
            Destination::Measured(_) => while rows.next(&cx)?.is_some() {},
        }
        statement.found_rows = run.state.found_rows();
        Ok(Completion::default())
    }

    /// For a plan that reads no stored table, and so must not open the session's transaction.
    pub(crate) fn no_transaction(&self) -> Arc<Mutex<Transaction>> {
        Arc::new(self.transactions.begin().into())
    }

    pub(crate) fn execution(
        &self,
        cx: &Arc<Context>,
        transaction: Arc<Mutex<Transaction>>,
        view: Arc<dyn Snapshot>,
        stats: Arc<RuntimeStats>,
    ) -> Execution {
        let (server, variables) = (&self.server, &self.variables);
        let tuning = Tuning {
            scan_concurrency: variables.tidb_distsql_scan_concurrency.count(),
            index_lookup_size: variables.tidb_index_lookup_size.count(),
            index_lookup_concurrency: match variables.tidb_index_lookup_concurrency.count() {
                0 => variables.tidb_executor_concurrency.count(),
                own => own,
            },
            uses_column_cache: variables.reckon_enable_column_cache,
            store_batch_size: variables.tidb_store_batch_size.count(),
            lock_wait_timeout: variables.innodb_lock_wait_timeout.seconds(),
        };
        Execution {
            cx: cx.clone(),
            catalog: server.catalog.clone(),
            coprocessor: server.coprocessor.clone(),
            transaction,
            view,
            tuning,
            stats,
            state: Default::default(),
        }
    }

    fn write(
        &mut self,
        statement: &mut Statement,
        run: &Execution,
        plan: &Write,
    ) -> Result<Completion> {
        let options = WriteOptions {
            foreign_key_checks: self.variables.foreign_key_checks,
            auto_increment_step: self.variables.auto_increment_increment.0 as u64,
            auto_increment_offset: self.variables.auto_increment_offset.0 as u64,
            found_rows: self.client.found_rows,
        };
        let Written { tables, generated_id, mut completion } = match plan.file() {
            Some(file) => self.load(statement, run, (plan, file), options),
            None => run.write(plan, options),
        }?;
        let changes = tables.into_iter().map(|(table, Changes { added, removed, updated })| {
            (table, RowChanges { added, removed, updated })
        });
        self.transaction().changes.statement = changes.collect();
        if let Some(id) = generated_id.or(run.cx.user_variables.take_insert_id()) {
            (self.previous.last_insert_id, completion.last_insert_id) = (id, id);
        }
        Ok(completion)
    }
}

pub(crate) fn identify(plan: &Plan) -> Arc<PlanInfo> {
    let text = plan.shape();
    let mut tables: Vec<String> = plan
        .tables
        .iter()
        .map(|used| format!("{}.{}", used.table.database, used.table.name))
        .collect();
    tables.dedup();
    let tables = tables.join(",");
    // The shape names a table as the statement does, without its database.
    let digest = Digest::of(format!("{tables}\n{text}").as_bytes());
    Arc::new(PlanInfo { digest, text, tables, indexes: plan.index_names().join(",") })
}

fn only_sleeps(query: &ast::Query) -> bool {
    let ast::QueryBody::Select(select) = &query.body else { return false };
    matches!(
        (&select.items[..], &select.from),
        ([ast::SelectItem::Expr { expr: ast::Expr::Function(call), .. }], None) if call.name == "SLEEP"
    )
}

fn sleep(rows: &mut dyn Operator, cx: &Context) -> Result<Source> {
    let row = rows.next(cx).or_else(|error| match cx.check() {
        Ok(()) => Err(error),
        Err(_) => Ok(Some(Batch::from_rows(&[DataType::BIGINT], &[vec![Value::Int(1)]]))),
    })?;
    Ok(Source::new(Vec::from_iter(row)))
}

fn select_into(
    statement: &Statement,
    names: &[String],
    columns: &[ResultColumn],
    rows: &mut dyn Operator,
) -> Result<Completion> {
    let cx = &statement.cx;
    if names.len() != columns.len() {
        return Err(errors::column_count());
    }
    let Some(first) = rows.next(cx)? else {
        cx.warn(errors::no_data());
        return Ok(Completion::default());
    };
    for ((name, value), column) in names.iter().zip(first.row(0)).zip(columns) {
        cx.user_variables.set(name, &value, &column.data_type);
    }
    if first.len() > 1 || rows.next(cx)?.is_some() {
        return Err(errors::too_many_rows());
    }
    Ok(Completion { affected_rows: 1, ..Completion::default() })
}
