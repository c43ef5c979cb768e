//! Joins the status port to the sessions. Neither crate knows the other.

use std::sync::Arc;

use reckon_accounts::Rights;
use reckon_catalog::SystemTable;
use reckon_error::Result;
use reckon_session::Server;
use reckon_sql::ast::ShowKind;

pub(crate) struct Database(pub(crate) Arc<Server>);

impl reckon_status::Database for Database {
    fn table(&self, rights: &Arc<Rights>, database: &str, name: &str) -> Result<Arc<SystemTable>> {
        self.0.system_table_for(rights, database, name)
    }

    fn statistics(&self, rights: &Arc<Rights>, kind: &ShowKind) -> Result<Arc<SystemTable>> {
        self.0.statistics_for(rights, kind)
    }

    fn execute(&self, rights: Rights, sql: &str) -> Result<()> {
        self.0.run_for(rights, sql)
    }
}
