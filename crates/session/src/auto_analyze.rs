//! The thread that analyzes tables whose statistics are missing or out of date.
//!
//! It runs an ordinary statement in a session of its own, so its work is metered, listed and killed
//! like any other.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::Mutex;
use reckon_catalog::{Table, TableId};
use reckon_error::Result;
use reckon_insight::Insight;
use reckon_sql::quote_identifier;
use reckon_types::Collation;

use crate::{Server, Session};

const LOOK_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct AutoAnalyze {
    /// It ends when the sender is dropped.
    thread: Mutex<Option<(Sender<()>, JoinHandle<()>)>>,
    claims: Mutex<Claims>,
}

/// Each is a connection and a table.
#[derive(Default)]
struct Claims {
    analyzing: Option<(u32, TableId)>,
    altering: Vec<(u32, TableId)>,
}

impl AutoAnalyze {
    pub(crate) fn start(server: &Arc<Server>) -> Result<()> {
        let ((stop, stopped), weak) = (channel(), Arc::downgrade(server));
        let thread = thread::Builder::new()
            .name("auto-analyze".into())
            .spawn(move || watch(&weak, &stopped));
        *server.auto_analyze.thread.lock() = Some((stop, thread.map_err(reckon_error::internal)?));
        Ok(())
    }

    /// Stops the run that has the table, and starts none until the connection calls [`Self::release`].
    pub(crate) fn keep_off(&self, table: TableId, connection: u32, insight: &Insight) {
        self.claims.lock().altering.push((connection, table));
        self.interrupt(table, insight);
    }

    /// Stops the run that has the table.
    pub(crate) fn interrupt(&self, table: TableId, insight: &Insight) {
        let analyzing = || self.claims.lock().analyzing.filter(|(_, held)| *held == table);
        // A KILL is lost if it comes just before the statement starts.
        while let Some((analyzer, _)) = analyzing() {
            insight.kill(analyzer, true);
            thread::sleep(Duration::from_millis(1));
        }
    }

    pub(crate) fn release(&self, connection: u32) {
        self.claims.lock().altering.retain(|(owner, _)| *owner != connection);
    }

    /// Interrupts every statement, until the thread has ended.
    pub(crate) fn stop(&self, insight: &Insight) {
        let Some((stop, thread)) = self.thread.lock().take() else { return };
        drop(stop);
        while !thread.is_finished() {
            insight.interrupt_all();
            thread::sleep(Duration::from_millis(1));
        }
    }
}

fn watch(server: &Weak<Server>, stopped: &Receiver<()>) {
    let mut pause = LOOK_EVERY;
    while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout)
        && let Some(server) = server.upgrade()
    {
        let globals = server.globals.get();
        let due = || server.statistics.next_to_analyze(globals.tidb_auto_analyze_ratio.0);
        let table = (globals.tidb_enable_auto_analyze && server.leads()).then(due).flatten();
        let succeeded = table.is_some_and(|table| analyze(&server, &table));
        pause = if succeeded { Duration::ZERO } else { LOOK_EVERY };
    }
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
    let mut claims = server.auto_analyze.claims.lock();
    if claims.altering.iter().any(|(_, altered)| *altered == table.id) {
        return false;
    }
    claims.analyzing = Some((session.id(), table.id));
    drop(claims);
    // `SHOW ANALYZE STATUS` gives the reason for a failure.
    let outcome = session.run_unseen(&sql);
    server.auto_analyze.claims.lock().analyzing = None;
    outcome.is_ok()
}
