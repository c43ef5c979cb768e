//! The server's statistics: in memory for the planner, and in the store for the next start.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use hashbrown::{HashMap, HashSet};
use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
use reckon_catalog::keys::Space;
use reckon_catalog::{Catalog, Table, TableId};
use reckon_copr::Coprocessor;
use reckon_error::Result;
use reckon_meter::MemoryScope;
use reckon_stats::{Subject, TableStats};
use reckon_store::{Store, Version, WriteBatch};

use crate::counts::{Counter, Counts, RowChanges};
use crate::jobs::Jobs;
use crate::run::Holder;
use crate::stored::{self, Record};

/// A crash loses the changes to the counts in this long, until the table is next analyzed.
const SAVE_COUNTS_EVERY: Duration = Duration::from_secs(2);
/// Plans for tables with fewer rows are not worth making again as the tables grow.
const SMALL_TABLE_ROWS: u64 = 64;

pub struct Statistics {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) coprocessor: Coprocessor,
    pub(crate) jobs: Jobs,
    tables: RwLock<HashMap<TableId, Arc<Mutex<TableState>>>>,
    generation: AtomicU64,
    /// Held from reading counts until they are stored, so that older ones never overwrite newer.
    /// It holds whether the server has stopped.
    saving: Mutex<bool>,
}

#[derive(Default)]
pub(crate) struct TableState {
    pub(crate) counter: Counter,
    pub(crate) stats: Option<Arc<TableStats>>,
    /// The run that has the table. There is one at a time.
    pub(crate) holder: Option<Holder>,
    pub(crate) due_since: Option<Instant>,
    /// When an automatic run last failed.
    pub(crate) failed_at: Option<Instant>,
    saved: Counts,
    /// The row count when the generation last rose for this table.
    planned_rows: u64,
}

impl Statistics {
    /// Loads what is stored, and starts the thread that saves the counts.
    pub fn open(
        store: Arc<dyn Store>,
        catalog: Arc<Catalog>,
        coprocessor: Coprocessor,
    ) -> Result<Arc<Self>> {
        let tables = RwLock::new(load(&*store, &catalog)?);
        let (jobs, generation, saving) = Default::default();
        let statistics =
            Arc::new(Self { store, catalog, coprocessor, jobs, tables, generation, saving });
        let weak = Arc::downgrade(&statistics);
        std::thread::Builder::new()
            .name("save-counts".into())
            .spawn(move || save_until_dropped(&weak))
            .map_err(reckon_error::internal)?;
        Ok(statistics)
    }

    /// Saves the counts for the last time.
    pub fn stop(&self) -> Result<()> {
        self.save_counts(true)
    }

    /// Counts what the commit at `version` did.
    pub fn committed(&self, version: Version, changes: &[(TableId, RowChanges)]) {
        let now = Timestamp::now();
        for (table, changes) in changes.iter().filter(|(_, it)| *it != RowChanges::default()) {
            let state = self.state(*table);
            let mut state = state.lock();
            state.counter.committed(version, *changes, now);
            let [rows, planned] = [state.counter.counts.rows(), state.planned_rows]
                .map(|it| it.max(SMALL_TABLE_ROWS));
            if rows > 2 * planned || 2 * rows < planned {
                state.planned_rows = rows;
                self.generation.fetch_add(1, Ordering::Release);
            }
        }
    }

    /// `None` for a table that was never written to or analyzed.
    pub fn row_count(&self, table: &Table) -> Option<u64> {
        self.inspect(table.id, |state| state.counter.counts.rows())
    }

    /// When a commit last changed its rows, or ANALYZE counted them.
    pub fn updated_at(&self, table: &Table) -> Option<Timestamp> {
        let at = self.inspect(table.id, |state| state.counter.counts.updated_at);
        at.filter(|at| *at != Timestamp::default())
    }

    /// For a table that was just filled with the rows of `old`, under the same ids of columns and
    /// indexes. Every row counts as modified, so it is soon analyzed again.
    pub fn inherit(&self, old: &Table, new: &Table, rows: u64) -> Result<()> {
        let version = self.store.snapshot()?.version();
        self.committed(version, &[(new.id, RowChanges { added: rows, ..RowChanges::default() })]);
        let Some(known) = self.of(old) else { return Ok(()) };
        let mut stats = TableStats::default();
        stats.inherit(&known, new);
        let columns = |it: &Table| {
            Vec::from_iter(it.primary_key.iter().map(|part| it.columns[part.column].id))
        };
        if columns(old) != columns(new) {
            stats.remove(Subject::PrimaryKey);
        }
        self.replace(new.id, stats, None)
    }

    pub fn of(&self, table: &Table) -> Option<Arc<TableStats>> {
        self.inspect(table.id, |state| state.stats.clone())?
    }

    /// Rises when a table gets new statistics, or its size doubles or halves. A plan made at an
    /// earlier generation is still right, but may no longer be the best.
    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Acquire)
    }

    /// Lets go of a dropped table. The catalog reclaims what is stored.
    pub fn forget(&self, table: TableId) {
        let _server = MemoryScope::server();
        self.tables.write().remove(&table);
    }

    pub(crate) fn inspect<T>(
        &self,
        table: TableId,
        read: impl FnOnce(&mut TableState) -> T,
    ) -> Option<T> {
        self.tables.read().get(&table).map(|state| read(&mut state.lock()))
    }

    pub(crate) fn state(&self, table: TableId) -> Arc<Mutex<TableState>> {
        if let Some(state) = self.tables.read().get(&table) {
            return state.clone();
        }
        let _server = MemoryScope::server();
        self.tables.write().entry(table).or_default().clone()
    }

    /// Replaces a table's statistics, and its counts too if a run saw `analyzed_rows`. One commit
    /// stores both.
    pub(crate) fn replace(
        &self,
        table: TableId,
        stats: TableStats,
        analyzed_rows: Option<u64>,
    ) -> Result<()> {
        let (bytes, state, now) = (stats.to_bytes()?, self.state(table), Timestamp::now());
        // The statement's copy is freed here, and the server gets one of its own below.
        drop(stats);
        let mut batch = WriteBatch::new();
        batch.put(&stored::distributions_key(table), &bytes);

        let _in_order = self.saving.lock();
        let counts = analyzed_rows.map(|rows| state.lock().counter.after_analyze(rows, now));
        if let Some(counts) = &counts {
            batch.put(&stored::counts_key(table), &stored::counts_value(counts));
        }
        self.store.commit(batch)?;

        let _server = MemoryScope::server();
        let stats = Arc::new(TableStats::from_bytes(&bytes)?);
        let mut state = state.lock();
        if let (Some(rows), Some(counts)) = (analyzed_rows, counts) {
            state.counter.finish_analyze(rows, now);
            (state.saved, state.planned_rows) = (counts, rows);
        }
        let old = state.stats.replace(stats);
        self.generation.fetch_add(1, Ordering::Release);
        drop((state, old));
        Ok(())
    }

    fn save_counts(&self, last_time: bool) -> Result<()> {
        let mut stopped = self.saving.lock();
        if std::mem::replace(&mut *stopped, true) {
            return Ok(());
        }
        *stopped = last_time;
        let unsaved = |(table, state): (&TableId, &Arc<Mutex<TableState>>)| {
            let state = state.lock();
            (state.counter.counts != state.saved).then(|| (*table, state.counter.counts))
        };
        let unsaved: Vec<_> = self.tables.read().iter().filter_map(unsaved).collect();
        if unsaved.is_empty() {
            return Ok(());
        }
        let mut batch = WriteBatch::new();
        for (table, counts) in &unsaved {
            batch.put(&stored::counts_key(*table), &stored::counts_value(counts));
        }
        self.store.commit(batch)?;
        for (table, counts) in unsaved {
            self.inspect(table, |state| state.saved = counts);
        }
        Ok(())
    }
}

fn save_until_dropped(statistics: &Weak<Statistics>) {
    loop {
        std::thread::sleep(SAVE_COUNTS_EVERY);
        let Some(statistics) = statistics.upgrade() else { return };
        if let Err(error) = statistics.save_counts(false) {
            tracing::warn!(%error, "could not save the tables' row counts");
        }
    }
}

/// Statistics can be made again, so damaged ones do not keep the server from starting.
fn load(store: &dyn Store, catalog: &Catalog) -> Result<HashMap<TableId, Arc<Mutex<TableState>>>> {
    let existing: HashSet<TableId> = catalog.schema().tables().map(|table| table.id).collect();
    let (mut tables, mut orphans) =
        (HashMap::<_, Arc<Mutex<TableState>>>::new(), WriteBatch::new());
    Space::Statistics.for_each(&*store.snapshot()?, |name, value| {
        match stored::read(name, value) {
            // Counts that were saved just as their table was dropped.
            Ok((table, _)) if !existing.contains(&table) => {
                orphans.delete(&Space::Statistics.key(&[name]))
            }
            Ok((table, Record::Counts(counts))) => {
                let mut state = tables.entry(table).or_default().lock();
                (state.counter.counts, state.saved, state.planned_rows) =
                    (counts, counts, counts.rows());
            }
            Ok((table, Record::Distributions(stats))) => {
                tables.entry(table).or_default().lock().stats = Some(Arc::new(stats));
            }
            Err(error) => tracing::warn!(%error, "ignoring stored statistics"),
        }
        Ok(())
    })?;
    if !orphans.is_empty() {
        store.commit(orphans)?;
    }
    Ok(tables)
}
