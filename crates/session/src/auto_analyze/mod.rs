//! The thread that analyzes tables whose statistics are missing or out of date.
//!
//! It runs an ordinary statement in a session of its own, so its work is metered, listed and killed
//! like any other.

pub(crate) mod state;

use std::sync::Arc;
use std::time::Duration;

use reckon_catalog::Table;
use reckon_error::Result;
use reckon_meter::NextRound;
use reckon_sql::quote_identifier;
use reckon_types::Collation;

use crate::server::Server;
use crate::session::Session;

const NEXT_LOOK: NextRound = NextRound::After(Duration::from_secs(1));

pub(crate) fn start(server: &Arc<Server>) -> Result<()> {
    let worker = &server.auto_analyze.worker;
    worker.start_on(server, NEXT_LOOK, analyze_next).map_err(reckon_error::internal)
}

fn analyze_next(server: &Arc<Server>) -> NextRound {
    let globals = server.globals.get();
    let due = || server.statistics.next_to_analyze(globals.tidb_auto_analyze_ratio.0);
    let table = (globals.tidb_enable_auto_analyze && server.leads()).then(due).flatten();
    if table.is_some_and(|table| analyze(server, &table)) { NextRound::Now } else { NEXT_LOOK }
}

fn analyze(server: &Arc<Server>, table: &Table) -> bool {
    let mut session = Session::internal(server);
    session.variables.set_names(Collation::DEFAULT);
    session.variables.tidb_analyze_distsql_scan_concurrency.0 = 1;
    let sql = format!(
        "ANALYZE TABLE {}.{}",
        quote_identifier(&table.database),
        quote_identifier(&table.name)
    );
    if !server.auto_analyze.begin(table.id, session.id()) {
        return false;
    }
    // `SHOW ANALYZE STATUS` gives the reason for a failure.
    let outcome = session.run_unseen(&sql);
    server.auto_analyze.end();
    outcome.is_ok()
}
