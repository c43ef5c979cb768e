//! The session as the planner sees it.

use std::sync::Arc;

use reckon_catalog::{Schema, SystemTable, Table};
use reckon_ddl::TypeReader;
use reckon_error::Result;
use reckon_expr::{BindOptions, Context};
use reckon_plan::{Binder, Environment, Need, Settings};
use reckon_sql::ast::{self, Scope};
use reckon_stats::TableStats;
use reckon_types::{DataType, NumberFormat, Value};

use crate::prepared::Bound;
use crate::variables::{Access, Definition, Variables};
use crate::{Session, VERSION, errors, previous};

pub(crate) struct Planning<'a> {
    session: &'a Session,
    pub(crate) schema: Arc<Schema>,
    pub(crate) statistics_generation: u64,
    database: Option<&'a str>,
    parameter_types: &'a [DataType],
}

impl Session {
    /// A prepared statement's names lie in the database that was current when it was prepared.
    pub(crate) fn planning<'a>(&'a self, bound: Option<&'a Bound>) -> Planning<'a> {
        Planning {
            session: self,
            schema: self.schema(),
            statistics_generation: self.server.statistics.generation(),
            database: bound.map_or(&self.database, |bound| &bound.template.database).as_deref(),
            parameter_types: bound.map_or(&[], |bound| &bound.types),
        }
    }

    /// With the session's temporary tables.
    pub(crate) fn schema(&self) -> Arc<Schema> {
        self.temporary.schema(&self.server.catalog)
    }

    /// Evaluates an expression that reads no table.
    pub(crate) fn evaluate(
        &self,
        cx: &Context,
        expr: &ast::Expr,
        bound: Option<&Bound>,
    ) -> Result<(Value, DataType)> {
        let value = self.planning(bound).binder(cx).evaluate(expr)?;
        value.ok_or_else(|| reckon_error::unsupported("a subquery in this statement"))
    }
}

impl Variables {
    pub(crate) fn plan_settings(&self) -> Settings {
        Settings {
            expressions: BindOptions {
                sql_mode: self.sql_mode,
                connection_collation: self.collation_connection,
                div_precision_increment: self.div_precision_increment.0 as u8,
                default_week_format: self.default_week_format.0 as u8,
            },
            client_charset: self.character_set_client,
            group_concat_max_len: self.group_concat_max_len.0 as u64,
            max_recursion_rounds: self.cte_max_recursion_depth.0 as u64,
            select_limit: self.sql_select_limit,
            push_down: self.reckon_enable_push_down,
            safe_updates: self.sql_safe_updates,
            rights_version: 0,
        }
    }
}

impl Planning<'_> {
    pub(crate) fn binder<'a>(&'a self, cx: &'a Context) -> Binder<'a> {
        Binder::new(self, cx, self.parameter_types)
    }
}

impl Environment for Planning<'_> {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn database(&self) -> Option<&str> {
        self.database
    }

    fn settings(&self) -> Settings {
        let rights_version = self.session.rights_version;
        Settings { rights_version, ..self.session.variables.plan_settings() }
    }

    fn authorize(&self, need: Need) -> Result<()> {
        self.session.authorize_table(&self.schema, need)
    }

    fn system_table(&self, database: &str, name: &str) -> Option<Arc<SystemTable>> {
        self.session.viewer().visible_table(database, name)
    }

    fn system_variable(&self, scope: Option<Scope>, name: &str) -> Result<Value> {
        let session = self.session;
        if let Some((_, value)) = previous::VARIABLES.iter().find(|(known, _)| *known == name) {
            return match scope {
                Some(Scope::Global) => Err(errors::variable_is(name, "SESSION")),
                _ => Ok(value(&session.previous)),
            };
        }
        let definition = Definition::named(name)?;
        match (scope, definition.access) {
            (Some(Scope::Global), _) | (None, Access::Global) => {
                Ok((definition.value)(&session.server.globals.get()))
            }
            // A session keeps the limit that it connected under.
            (Some(Scope::Session), Access::Global) if name != "max_allowed_packet" => {
                Err(errors::variable_is(name, "GLOBAL"))
            }
            _ => Ok((definition.value)(&session.variables)),
        }
    }

    fn session_function(&self, name: &str) -> Option<Value> {
        let (session, previous) = (self.session, &self.session.previous);
        Some(match name {
            "CONNECTION_ID" => u64::from(session.id()).into(),
            "CURRENT_ROLE" => session.rights.current_role().into(),
            "CURRENT_USER" => session.rights.account.to_string().into(),
            "CURRENT_RESOURCE_GROUP" => {
                let mut name = String::new();
                session.member.copy_group_name(&mut name);
                name.into()
            }
            "DATABASE" | "SCHEMA" => self.database.into(),
            "FOUND_ROWS" => (previous.found_rows as i64).into(),
            "LAST_INSERT_ID" => previous.last_insert_id.into(),
            "ROW_COUNT" => previous.row_count.into(),
            "USER" | "SESSION_USER" | "SYSTEM_USER" => session.rights.client.to_string().into(),
            "VERSION" => VERSION.into(),
            _ => return None,
        })
    }

    fn column_type(
        &self,
        column: &str,
        name: &ast::TypeName,
        cx: &Context,
    ) -> Result<(DataType, NumberFormat)> {
        TypeReader { cx }.formatted_type(column, name, self.session.variables.collation_connection)
    }

    fn row_count(&self, table: &Table) -> Option<u64> {
        self.session.server.statistics.row_count(table)
    }

    fn statistics(&self, table: &Table) -> Option<Arc<TableStats>> {
        self.session.server.statistics.of(table)
    }
}
