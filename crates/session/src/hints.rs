//! The hints that concern a whole statement. The planner applies the rest.

use std::time::{Duration, Instant};

use reckon_error::Result;
use reckon_govern::parse_bytes;
use reckon_sql::ast;
use reckon_types::{SqlMode, Value};

use crate::statement::Statement;
use crate::variables::{Access, Definition};
use crate::{Session, errors};

impl Session {
    /// Also sets the limits and the strictness, which the hints can change.
    pub(crate) fn apply_hints(&mut self, statement: &mut Statement, tree: &ast::Statement) {
        let mut time_limit = None;
        for hint in hints_of(tree) {
            let ast::Hint::Call { name, args } = hint else { continue };
            let problem = match (name.as_str(), &args[..]) {
                ("MAX_EXECUTION_TIME", [milliseconds])
                    if let Ok(limit) = milliseconds.parse::<u32>() =>
                {
                    time_limit = Some(Duration::from_millis(limit.into()));
                    continue;
                }
                ("MEMORY_QUOTA", size) if let Some(bytes) = parse_bytes(&size.concat()) => {
                    let bytes = bytes.min(i64::MAX as u64).to_string();
                    match self.set_for_statement(statement, "tidb_mem_quota_query", &bytes) {
                        Ok(()) => continue,
                        Err(error) => error.message().to_owned(),
                    }
                }
                ("SET_VAR", [variable, value]) => {
                    match self.set_for_statement(statement, variable, value) {
                        Ok(()) => continue,
                        Err(error) => error.message().to_owned(),
                    }
                }
                ("MAX_EXECUTION_TIME" | "MEMORY_QUOTA" | "SET_VAR", _) => {
                    "its arguments are wrong".into()
                }
                _ => continue,
            };
            statement.cx.warn(errors::unusable_hint(name, problem));
        }
        let is_query = matches!(tree, ast::Statement::Query(_));
        let time_limit = time_limit.unwrap_or(self.variables.max_execution_time.milliseconds());
        if is_query && !time_limit.is_zero() {
            statement.cx.ledger.set_deadline(Instant::now() + time_limit);
        }
        self.limit_memory(statement);
        statement.configure(|cx| {
            cx.spilling = self.spilling();
            self.variables.configure(cx);
            if crate::load::mode_of(tree).is_some_and(|mode| mode != ast::LoadMode::Ordinary) {
                cx.sql_mode = cx.sql_mode.with(SqlMode::STRICT_ALL_TABLES);
            }
            cx.strict = !is_query && !ignores_errors(tree) && cx.sql_mode.is_strict();
        });
    }

    fn set_for_statement(
        &mut self,
        statement: &mut Statement,
        name: &str,
        value: &str,
    ) -> Result<()> {
        let definition = Definition::named(&name.to_lowercase())?;
        if definition.access == Access::Global || definition.name == "autocommit" {
            return Err(errors::variable_is(name, "GLOBAL or transaction"));
        }
        let mut changed = self.variables.clone();
        let value = value.parse::<i64>().map_or_else(|_| value.into(), Value::Int);
        definition
            .set(&mut changed, &value)?
            .into_iter()
            .for_each(|warning| statement.cx.warn(warning));
        let before = std::mem::replace(&mut self.variables, changed);
        statement.saved_variables.get_or_insert(Box::new(before));
        Ok(())
    }
}

pub(crate) fn hints_of(tree: &ast::Statement) -> &[ast::Hint] {
    match tree {
        ast::Statement::Query(query) => first_hints(&query.body),
        ast::Statement::Insert(insert) => &insert.hints,
        ast::Statement::Update(update) => &update.hints,
        ast::Statement::Delete(delete) => &delete.hints,
        _ => &[],
    }
}

fn ignores_errors(tree: &ast::Statement) -> bool {
    match tree {
        ast::Statement::Insert(insert) => insert.ignore,
        ast::Statement::Update(update) => update.ignore,
        ast::Statement::Delete(delete) => delete.ignore,
        _ => false,
    }
}

/// The first SELECT speaks for the whole query.
fn first_hints(mut body: &ast::QueryBody) -> &[ast::Hint] {
    loop {
        body = match body {
            ast::QueryBody::Select(select) => return &select.hints,
            ast::QueryBody::Values(_) => return &[],
            ast::QueryBody::SetOperation { left, .. } => left,
            ast::QueryBody::Nested(query) => &query.body,
        };
    }
}
