//! The server's statistics: in memory for the planner, and in the store for the next start.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use hashbrown::{HashMap, HashSet};
use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
use reckon_catalog::keys::Space;
use reckon_catalog::{Catalog, Change, Mirror, StorageId, Table};
use reckon_copr::Coprocessor;
use reckon_error::Result;
use reckon_meter::{Ledger, NextRound, ServerArc, ServerOwned, Worker};
use reckon_stats::{Subject, TableStats};
use reckon_store::{Snapshot, Store, Version, WriteBatch};
use reckon_table::ChangeCounts;

use crate::counts::{RowCounter, RowCounts};
use crate::jobs::Jobs;

use crate::stored;

/// A crash loses the changes to the counts in this long, until the table is next analyzed.
const NEXT_SAVE: NextRound = NextRound::After(Duration::from_secs(2));
/// Plans for tables with fewer rows are not worth making again as the tables grow.
const SMALL_TABLE_ROWS: u64 = 64;

type Tables = HashMap<StorageId, Arc<Mutex<TableState>>>;

pub struct Statistics {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) coprocessor: Coprocessor,
    pub(crate) jobs: Jobs,
    tables: RwLock<ServerOwned<Tables>>,
    generation: AtomicU64,
    /// A change lasts from reading counts until they are stored, so older ones never overwrite newer.
    counts: Mirror,
    distributions: Mirror,
    /// Saves the counts.
    saver: Worker,
}

#[derive(Default)]
pub(crate) struct TableState {
    pub(crate) counter: RowCounter,
    pub(crate) stats: Option<ServerArc<TableStats>>,
    /// The run that has the table. There is one at a time.
    pub(crate) holder: Option<Holder>,
    pub(crate) due_since: Option<Instant>,
    /// When an automatic run last failed.
    pub(crate) failed_at: Option<Instant>,
    saved: RowCounts,
    /// Of the stored form of `stats`, when it was last read.
    stats_hash: u64,
    /// The row count when the generation last rose for this table.
    planned_rows: u64,
}

pub(crate) enum Holder {
    User,
    /// With the ledger by which to stop it.
    Automatic(Arc<Ledger>),
}

impl Statistics {
    /// Loads what is stored, and starts the thread that saves the counts.
    pub fn open(
        store: Arc<dyn Store>,
        catalog: Arc<Catalog>,
        coprocessor: Coprocessor,
    ) -> Result<Arc<Self>> {
        let snapshot = store.snapshot()?;
        let mirror = |spaces| Mirror::new(store.clone(), spaces, &*snapshot);
        let counts = mirror(&[Space::RowCounts]);
        let distributions = mirror(&[Space::Statistics]);

        let statistics = Arc::new(Self {
            store,
            catalog,
            coprocessor,
            jobs: Jobs::default(),
            tables: RwLock::default(),
            generation: AtomicU64::new(0),
            counts,
            distributions,
            saver: Worker::new("save-counts", "row-counts"),
        });
        statistics.read_counts(&*snapshot)?;
        statistics.read_distributions(&*snapshot)?;
        statistics.delete_orphans()?;
        let round = |statistics: &Arc<Self>| {
            if let Err(error) = statistics.save_counts() {
                tracing::warn!(%error, "could not save the tables' row counts");
            }
            NEXT_SAVE
        };
        statistics.saver.start_on(&statistics, NEXT_SAVE, round).map_err(reckon_error::internal)?;
        Ok(statistics)
    }

    /// Saves the counts for the last time.
    pub fn stop(&self) -> Result<()> {
        self.saver.stop();
        self.save_counts()
    }

    /// Takes in what other nodes have stored, up to `seen`.
    pub fn follow(&self, seen: &dyn Snapshot) -> Result<()> {
        self.counts.follow(seen, |latest| self.read_counts(latest))?;
        self.distributions.follow(seen, |latest| self.read_distributions(latest)).map(drop)
    }

    /// Counts what the commit at `version` did.
    pub fn committed(&self, version: Version, changes: &[(StorageId, ChangeCounts)]) {
        let now = Timestamp::now();
        for (storage, changes) in changes.iter().filter(|(_, it)| *it != ChangeCounts::default()) {
            let state = self.state(*storage);
            let mut state = state.lock();
            state.counter.committed(version, *changes, now);
            self.replan_if_resized(&mut state);
        }
    }

    fn replan_if_resized(&self, state: &mut TableState) {
        let [rows, planned] =
            [state.counter.counts.rows(), state.planned_rows].map(|it| it.max(SMALL_TABLE_ROWS));
        if rows > 2 * planned || 2 * rows < planned {
            state.planned_rows = rows;
            self.generation.fetch_add(1, Ordering::Release);
        }
    }

    /// `None` for a table that was never written to or analyzed.
    pub fn row_count(&self, table: &Table) -> Option<u64> {
        self.inspect(table.storage(), |state| state.counter.counts.rows())
    }

    /// When a commit last changed its rows, or ANALYZE counted them.
    pub fn updated_at(&self, table: &Table) -> Option<Timestamp> {
        let at = self.inspect(table.storage(), |state| state.counter.counts.updated_at);
        at.filter(|at| *at != Timestamp::default())
    }

    /// For a table that was just filled with the rows of `old`, under the same ids of columns and
    /// indexes. Every row counts as modified, so it is soon analyzed again.
    pub fn inherit(&self, old: &Table, new: &Table, rows: u64) -> Result<()> {
        let version = self.store.snapshot()?.version();
        self.committed(
            version,
            &[(new.storage(), ChangeCounts { added: rows, ..ChangeCounts::default() })],
        );
        let Some(known) = self.of(old) else { return Ok(()) };
        let mut stats = TableStats::default();
        stats.inherit(&known, new);
        let columns = |it: &Table| {
            Vec::from_iter(it.primary_key.iter().map(|part| it.columns[part.column].id))
        };
        if columns(old) != columns(new) {
            stats.remove(Subject::PrimaryKey);
        }
        self.replace(new.storage(), stats, None)
    }

    pub fn of(&self, table: &Table) -> Option<Arc<TableStats>> {
        self.inspect(table.storage(), |state| state.stats.as_deref().cloned())?
    }

    /// Rises when a table gets new statistics, or its size doubles or halves. A plan made at an
    /// earlier generation is still right, but may no longer be the best.
    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Acquire)
    }

    /// Lets go of a dropped table. The catalog reclaims what is stored.
    pub fn forget(&self, storage: StorageId) {
        self.tables.write().change(|tables| drop(tables.remove(&storage)));
    }

    pub(crate) fn inspect<T>(
        &self,
        storage: StorageId,
        read: impl FnOnce(&mut TableState) -> T,
    ) -> Option<T> {
        self.tables.read().get(&storage).map(|state| read(&mut state.lock()))
    }

    pub(crate) fn state(&self, storage: StorageId) -> Arc<Mutex<TableState>> {
        if let Some(state) = self.tables.read().get(&storage) {
            return state.clone();
        }
        self.tables.write().change(|tables| tables.entry(storage).or_default().clone())
    }

    /// Replaces a table's statistics, and its counts too if a run saw `analyzed_rows`. One commit
    /// stores both.
    pub(crate) fn replace(
        &self,
        storage: StorageId,
        stats: TableStats,
        analyzed_rows: Option<u64>,
    ) -> Result<()> {
        let bytes = stats.to_bytes()?;
        let state = self.state(storage);
        let now = Timestamp::now();
        // The statement's copy is freed here, and the server gets one of its own below.
        drop(stats);
        let mut batch = WriteBatch::new();
        batch.put(&stored::distributions_key(storage), &bytes);

        let change = self.change_counts()?;
        let counts = analyzed_rows.map(|rows| state.lock().counter.after_analyze(rows, now));
        if let Some(counts) = &counts {
            batch.put(&stored::counts_key(storage), &stored::counts_value(counts));
        }
        change.commit(batch)?;

        let stats = ServerOwned::try_new(|| TableStats::from_bytes(&bytes).map(Arc::new))?;
        let mut state = state.lock();
        if let (Some(rows), Some(counts)) = (analyzed_rows, counts) {
            state.counter.finish_analyze(rows, now);
            state.saved = counts;
            state.planned_rows = rows;
        }
        let old = state.stats.replace(stats);
        self.generation.fetch_add(1, Ordering::Release);
        drop((state, old));
        Ok(())
    }

    /// Stores what this node has added to the counts.
    pub fn save_counts(&self) -> Result<()> {
        let unsaved = |(storage, state): (&StorageId, &Arc<Mutex<TableState>>)| {
            let state = state.lock();
            (state.counter.counts != state.saved).then(|| (*storage, state.counter.counts))
        };
        if self.tables.read().iter().find_map(unsaved).is_none() {
            return Ok(());
        }
        let change = self.change_counts()?;
        let unsaved: Vec<_> = self.tables.read().iter().filter_map(unsaved).collect();
        let mut batch = WriteBatch::new();
        for (storage, counts) in &unsaved {
            batch.put(&stored::counts_key(*storage), &stored::counts_value(counts));
        }
        change.commit(batch)?;
        for (storage, counts) in unsaved {
            self.inspect(storage, |state| state.saved = counts);
        }
        Ok(())
    }

    fn change_counts(&self) -> Result<Change<'_>> {
        self.counts.change(|latest| self.read_counts(latest))
    }

    fn read_counts(&self, snapshot: &dyn Snapshot) -> Result<()> {
        stored::for_each(Space::RowCounts, snapshot, stored::counts, |storage, stored| {
            let state = self.state(storage);
            let state = &mut *state.lock();
            state.counter.rebase(&state.saved, &stored);
            // The stored time lacks its fraction, which is no reason to save again.
            state.saved =
                RowCounts { updated_at: state.saved.updated_at.max(stored.updated_at), ..stored };
            self.replan_if_resized(state);
        })
    }

    fn read_distributions(&self, snapshot: &dyn Snapshot) -> Result<()> {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let read = |bytes: &[u8]| Ok((hasher.hash_one(bytes), TableStats::from_bytes(bytes)?));
        stored::for_each(Space::Statistics, snapshot, read, |storage, (hash, stats)| {
            let state = self.state(storage);
            let mut state = state.lock();
            if std::mem::replace(&mut state.stats_hash, hash) != hash {
                state.stats = Some(ServerArc::share(|| stats));
                self.generation.fetch_add(1, Ordering::Release);
            }
        })
    }

    /// Counts may be saved just as their table is dropped. Another node may be filling a table that
    /// is in no schema yet, so a cluster leaves them.
    fn delete_orphans(&self) -> Result<()> {
        let existing: HashSet<StorageId> =
            self.catalog.schema().tables().map(|it| it.storage()).collect();
        let mut batch = WriteBatch::new();
        if self.store.limits().sees_every_commit {
            let is_orphan = |id: &StorageId, _: &mut _| !existing.contains(id);
            let orphans: Vec<_> =
                self.tables.write().change(|it| it.extract_if(is_orphan).collect());
            for (storage, _) in orphans {
                batch.delete(&stored::counts_key(storage));
                batch.delete(&stored::distributions_key(storage));
            }
        }
        if !batch.is_empty() {
            self.store.commit(batch)?;
        }
        Ok(())
    }
}
