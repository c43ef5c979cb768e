//! The thread that analyzes tables whose statistics are missing or out of date.
//!
//! It runs an ordinary statement in a session of its own, so its work is metered, listed and killed
//! like any other.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::Mutex;
use reckon_catalog::Table;
use reckon_error::{Error, Result};
use reckon_insight::Insight;
use reckon_sql::quote_identifier;
use reckon_types::{
    Batch, Charset, Collation, Completion, ResultColumn, ResultSink, SessionStatus,
};

use crate::{Server, Session};

const LOOK_EVERY: Duration = Duration::from_secs(1);

/// The thread ends when the sender is dropped.
#[derive(Default)]
pub(crate) struct AutoAnalyze(Mutex<Option<(Sender<()>, JoinHandle<()>)>>);

impl AutoAnalyze {
    pub(crate) fn start(server: &Arc<Server>) -> Result<()> {
        let ((stop, stopped), weak) = (channel(), Arc::downgrade(server));
        let thread = thread::Builder::new()
            .name("auto-analyze".into())
            .spawn(move || watch(&weak, &stopped));
        *server.auto_analyze.0.lock() = Some((stop, thread.map_err(reckon_error::internal)?));
        Ok(())
    }

    /// Interrupts every statement, until the thread has ended.
    pub(crate) fn stop(&self, insight: &Insight) {
        let Some((stop, thread)) = self.0.lock().take() else { return };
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
        let table = globals.tidb_enable_auto_analyze.then(due).flatten();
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
    // `SHOW ANALYZE STATUS` gives the reason for a failure.
    session.query(sql.as_bytes(), &mut Discard).is_ok() && session.previous.error.is_none()
}

struct Discard;

impl ResultSink for Discard {
    fn columns(&mut self, _: &[ResultColumn], _: Option<Charset>, _: SessionStatus) -> Result<()> {
        Ok(())
    }

    fn rows(&mut self, _: &Batch) -> Result<()> {
        Ok(())
    }

    fn complete(&mut self, _: &Completion) -> Result<()> {
        Ok(())
    }

    fn fail(&mut self, _: &Error) -> Result<()> {
        Ok(())
    }
}
