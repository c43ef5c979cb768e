//! Which table is being analyzed automatically, and which must be left alone for DDL.

use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use reckon_catalog::TableId;
use reckon_insight::Insight;
use reckon_meter::{ServerOwned, Worker};

pub(crate) struct AutoAnalyze {
    pub(super) worker: Worker,
    claims: Mutex<ServerOwned<Claims>>,
}

/// Each is a connection and a table.
#[derive(Default)]
struct Claims {
    analyzing: Option<(u32, TableId)>,
    altering: Vec<(u32, TableId)>,
}

impl AutoAnalyze {
    pub(crate) fn new() -> Self {
        Self { worker: Worker::self_metered("auto-analyze"), claims: Mutex::default() }
    }

    /// Marks the table as being analyzed by the connection, unless DDL has it.
    pub(super) fn begin(&self, table: TableId, connection: u32) -> bool {
        self.claims.lock().change(|claims| {
            let is_free = claims.altering.iter().all(|(_, altered)| *altered != table);
            claims.analyzing = is_free.then_some((connection, table));
            is_free
        })
    }

    pub(super) fn end(&self) {
        self.claims.lock().change(|claims| claims.analyzing = None);
    }

    /// Stops the run that has the table, and starts none until the connection calls [`Self::release`].
    pub(crate) fn keep_off(&self, table: TableId, connection: u32, insight: &Insight) {
        self.claims.lock().change(|claims| claims.altering.push((connection, table)));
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
        self.claims.lock().change(|it| it.altering.retain(|(owner, _)| *owner != connection));
    }

    /// Interrupts every statement, until the thread has ended.
    pub(crate) fn stop(&self, insight: &Insight) {
        self.worker.stop_by(|| insight.interrupt_all());
    }
}
