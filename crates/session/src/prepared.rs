//! Prepared statements, by the binary protocol and by PREPARE.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashMap;
use reckon_error::{Result, wrong_arguments};
use reckon_insight::SqlInfo;
use reckon_meter::Ledger;
use reckon_plan::Action;
use reckon_sql::ast;
use reckon_types::{Collation, Completion, DataType, ResultColumn, ResultSink, Value};

use crate::plan_cache::Template;
use crate::statement::{Statement, contain_panic};
use crate::variables::text_of;
use crate::{Server, Session, errors};

#[derive(Default)]
pub(crate) struct PreparedStatements {
    by_id: HashMap<u32, Rc<Prepared>>,
    /// Names are in lower case.
    by_name: HashMap<String, Rc<Prepared>>,
    last_id: u32,
}

pub(crate) struct Prepared {
    template: Rc<Template>,
    parameters: usize,
    /// Executions are charged to this text.
    sql: Arc<SqlInfo>,
    server: Arc<Server>,
}

/// A template with the types of one execution's parameters.
pub(crate) struct Bound {
    pub(crate) template: Rc<Template>,
    pub(crate) types: Vec<DataType>,
}

impl Session {
    /// Returns the statement's id, how many parameters it has, and its result's columns.
    pub fn prepare(&mut self, sql: &[u8]) -> Result<(u32, usize, Vec<ResultColumn>)> {
        self.catch_up()?;
        let (prepared, columns) = self.parse_prepared(sql, None)?;
        self.check_prepared_count()?;
        let (id, parameters) = (self.prepared.last_id.wrapping_add(1), prepared.parameters);
        self.prepared.last_id = id;
        self.prepared.by_id.insert(id, prepared);
        Ok((id, parameters, columns))
    }

    /// Like [`Self::query`]. Text parameters are in the client's character set.
    pub fn execute(
        &mut self,
        id: u32,
        parameters: Vec<(Value, DataType)>,
        sink: &mut dyn ResultSink,
    ) -> Result<()> {
        let run = |session: &mut Self, statement: &mut Statement| {
            let prepared = session.prepared.by_id.get(&id).cloned();
            let prepared =
                prepared.ok_or_else(|| errors::unknown_statement(id, "mysqld_stmt_execute"))?;
            let parameters =
                parameters.into_iter().map(|parameter| session.decode(parameter)).collect();
            session.execute_prepared(statement, prepared, parameters)
        };
        self.meter(sink, run).map(drop)
    }

    pub fn close_statement(&mut self, id: u32) {
        self.prepared.by_id.remove(&id);
    }

    pub(crate) fn prepare_named(
        &mut self,
        statement: &mut Statement,
        name: &str,
        text: &ast::Expr,
    ) -> Result<Completion> {
        statement.is_execution = false;
        self.prepared.by_name.remove(&name.to_lowercase());
        let sql = match self.evaluate(&statement.cx, text, None)?.0 {
            Value::Bytes(text) => self.variables.character_set_client.encode(&text).into_owned(),
            Value::Null => b"NULL".to_vec(),
            other => text_of(&other).into_bytes(),
        };
        let (prepared, _) = self.parse_prepared(&sql, Some(&statement.cx.ledger))?;
        self.check_prepared_count()?;
        self.prepared.by_name.insert(name.to_lowercase(), prepared);
        Ok(Completion { info: "Statement prepared".into(), ..Completion::default() })
    }

    pub(crate) fn execute_named(
        &mut self,
        statement: &mut Statement,
        name: &str,
        using: &[String],
    ) -> Result<Completion> {
        let prepared = self.prepared.by_name.get(&name.to_lowercase()).cloned();
        let prepared = prepared.ok_or_else(|| errors::unknown_statement(name, "EXECUTE"))?;
        let value =
            |name: &String| self.user_variables.get(name).unwrap_or((Value::Null, DataType::Null));
        self.execute_prepared(statement, prepared, using.iter().map(value).collect())
    }

    /// Plans the statement once with NULL parameters, to find its errors and its columns. `ledger`
    /// is that of the statement that asks for it, if one does.
    pub(crate) fn parse_prepared(
        &self,
        sql: &[u8],
        ledger: Option<&Arc<Ledger>>,
    ) -> Result<(Rc<Prepared>, Vec<ResultColumn>)> {
        use ast::Statement as S;
        contain_panic(|| {
            let parsed = self.parse(sql, false)?;
            if matches!(
                parsed.statement,
                S::Prepare { .. } | S::Execute { .. } | S::Deallocate(_) | S::Use(_)
            ) || crate::load::mode_of(&parsed.statement).is_some()
            {
                return Err(errors::not_preparable());
            }
            if parsed.parameters > u16::MAX.into() {
                return Err(errors::too_many_parameters());
            }
            self.server.prepared_statements.fetch_add(1, Relaxed);
            let prepared = Rc::new(Prepared {
                sql: Arc::new(self.identify(sql, Some(&parsed))),
                template: Template::new(parsed.statement, self.database.clone()),
                parameters: parsed.parameters,
                server: self.server.clone(),
            });
            let mut result = Vec::new();
            let tree = &prepared.template.tree;
            if tree.reads_or_writes_rows() {
                let bound = Bound {
                    template: prepared.template.clone(),
                    types: vec![DataType::Null; prepared.parameters],
                };
                let cx = self.context(
                    ledger.cloned().unwrap_or_else(|| Ledger::child_of(self.connection.ledger())),
                    vec![Value::Null; prepared.parameters],
                );
                let plan = self.planning(Some(&bound)).binder(&cx).plan(tree)?;
                if let (Action::Query { columns, .. }, S::Query(query)) = (plan.action, tree) {
                    result = if query.into.is_empty() { columns } else { Vec::new() };
                }
            }
            Ok((prepared, result))
        })
    }

    fn check_prepared_count(&self) -> Result<()> {
        let limit = self.server.globals.get().max_prepared_stmt_count.count();
        if self.server.prepared_statements.load(Relaxed) > limit {
            Err(errors::too_many_prepared(limit))
        } else {
            Ok(())
        }
    }

    fn execute_prepared(
        &mut self,
        statement: &mut Statement,
        prepared: Rc<Prepared>,
        parameters: Vec<(Value, DataType)>,
    ) -> Result<Completion> {
        statement.running.set_sql(prepared.sql.clone());
        if parameters.len() != prepared.parameters {
            return Err(wrong_arguments("EXECUTE"));
        }
        self.run_template(statement, prepared.template.clone(), parameters)
    }

    /// Text that is not in the client's character set is binary data, as it is in a literal.
    fn decode(&self, (mut value, mut data_type): (Value, DataType)) -> (Value, DataType) {
        if let (Value::Bytes(bytes), DataType::String { collation, .. }) =
            (&mut value, &mut data_type)
            && *collation != Collation::Binary
        {
            let client = self.variables.character_set_client;
            *collation = match client.decode(bytes) {
                Ok(text) if client != Collation::Binary.charset() => {
                    if let std::borrow::Cow::Owned(converted) = text {
                        *bytes = converted;
                    }
                    self.variables.collation_connection
                }
                _ => Collation::Binary,
            };
        }
        (value, data_type)
    }
}

impl PreparedStatements {
    pub(crate) fn deallocate(&mut self, name: &str) -> Result<()> {
        let removed = self.by_name.remove(&name.to_lowercase());
        removed.map(drop).ok_or_else(|| errors::unknown_statement(name, "DEALLOCATE PREPARE"))
    }
}

impl Drop for Prepared {
    fn drop(&mut self) {
        self.server.prepared_statements.fetch_sub(1, Relaxed);
    }
}
