//! Binds a view for nobody in particular, so that `information_schema` can list its columns.

use std::sync::Arc;

use reckon_catalog::{Schema, SystemTable, View};
use reckon_ddl::TypeReader;
use reckon_error::{Result, internal};
use reckon_expr::Context;
use reckon_meter::Ledger;
use reckon_plan::{Binder, Environment, Settings, TableAccess};
use reckon_sql::ast::{Query, Scope, TableName, TypeName};
use reckon_types::{DataType, NumberFormat, ResultColumn, Value};

use crate::Server;

struct Detached<'a> {
    server: &'a Server,
    schema: Arc<Schema>,
    database: &'a str,
}

impl Server {
    pub(crate) fn describe_view(&self, view: &View) -> Result<Vec<ResultColumn>> {
        let env =
            Detached { server: self, schema: self.catalog.schema(), database: &view.database };
        let mut cx = Context::new(Ledger::child_of(Ledger::server()));
        self.globals.get().configure(&mut cx);
        let query = Query::of_table(TableName { schema: None, name: view.name.clone() });
        Binder::new(&env, &cx, &[]).describe(&query)
    }
}

impl Environment for Detached<'_> {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn database(&self) -> Option<&str> {
        Some(self.database)
    }

    fn settings(&self) -> Settings {
        self.server.globals.get().plan_settings()
    }

    fn authorize(&self, _: TableAccess) -> Result<()> {
        Ok(())
    }

    fn system_table(&self, database: &str, name: &str) -> Option<Arc<SystemTable>> {
        self.server.system_table(database, name)
    }

    fn system_variable(&self, _: Option<Scope>, _: &str) -> Result<Value> {
        Err(internal("a variable in a view"))
    }

    /// Only the types matter.
    fn session_function(&self, name: &str) -> Option<Value> {
        Some(match name {
            "CONNECTION_ID" | "LAST_INSERT_ID" => Value::UInt(0),
            "FOUND_ROWS" | "ROW_COUNT" => Value::Int(0),
            "CURRENT_RESOURCE_GROUP"
            | "CURRENT_ROLE"
            | "CURRENT_USER"
            | "DATABASE"
            | "SCHEMA"
            | "SESSION_USER"
            | "SYSTEM_USER"
            | "USER"
            | "VERSION" => self.database.into(),
            _ => return None,
        })
    }

    fn column_type(
        &self,
        column: &str,
        name: &TypeName,
        cx: &Context,
    ) -> Result<(DataType, NumberFormat)> {
        TypeReader { cx }.formatted_type(
            column,
            name,
            self.server.globals.get().collation_connection,
        )
    }
}
