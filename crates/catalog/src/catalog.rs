//! The stored schema, and the copy of it that statements read.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arc_swap::ArcSwap;
use hashbrown::{HashMap, HashSet};
use parking_lot::RwLock;
use reckon_error::{Result, sql_errors};
use reckon_meter::ServerOwned;
use reckon_store::{Snapshot, Store, WriteBatch};
use reckon_types::{Collation, DataType};

use crate::keys::{self, Space};
use crate::reclaim::{self, Reclaimer};
use crate::stored::{FORMAT_VERSION, load, stored_format};
use crate::{
    Counter, Edit, IndexId, Mirror, Schema, StorageId, Table, TableCounter, TemporaryTables,
};

sql_errors! {
    out_of_ids() = 1105, "HY000", "No ids are left for new tables, indexes and regions";
}

type Counters = HashMap<(StorageId, TableCounter), Arc<Counter>>;

pub struct Catalog {
    pub(crate) store: Arc<dyn Store>,
    schema: ServerOwned<ArcSwap<Schema>>,
    mirror: Mirror,
    ids: Counter,
    counters: RwLock<ServerOwned<Counters>>,
    pub(crate) reclaimer: Reclaimer,
    forget: OnceLock<Box<dyn Fn(StorageId) + Send + Sync>>,
}

impl Catalog {
    /// Loads the schema. An empty store gets the database `test`.
    pub fn open(store: Arc<dyn Store>) -> Result<Arc<Self>> {
        let snapshot = store.snapshot()?;
        let format_key = Space::Server.key(&[b"format"]);
        let format = stored_format(&*snapshot)?;
        let catalog = Self {
            schema: ServerOwned::try_new(|| load(&*snapshot, None).map(ArcSwap::from_pointee))?,
            mirror: Mirror::new(
                store.clone(),
                &[Space::Tables, Space::Databases, Space::Views],
                &*snapshot,
            ),
            ids: Counter::new(store.clone(), Space::Server.key(&[b"ids"]), u32::MAX.into()),
            counters: RwLock::default(),
            reclaimer: Reclaimer::start(&store)?,
            forget: OnceLock::new(),
            store,
        };
        if format.is_none() {
            catalog.change(|edit| {
                // Another node may have been first.
                if stored_format(&*catalog.store.snapshot()?)?.is_none() {
                    edit.batch.put(&format_key, FORMAT_VERSION.to_string().as_bytes());
                    edit.put_database("test", Collation::DEFAULT);
                }
                Ok(())
            })?;
        }
        Ok(Arc::new(catalog))
    }

    /// The schema in a store that no server has open.
    pub fn stored_schema(snapshot: &dyn Snapshot) -> Result<Schema> {
        stored_format(snapshot).and_then(|_| load(snapshot, None))
    }

    pub fn store(&self) -> &dyn Store {
        &*self.store
    }

    pub fn schema(&self) -> Arc<Schema> {
        self.schema.load_full()
    }

    /// The [generation](Schema::generation) of the schema under a session's `temporary` tables. Taking
    /// the schema itself would write to a count that all cores share.
    pub fn generation_under(&self, temporary: &TemporaryTables) -> u64 {
        self.schema.load().generation + temporary.generation
    }

    /// Takes in what other nodes have changed, up to `seen`. Returns whether there was anything.
    pub fn follow(&self, seen: &dyn Snapshot) -> Result<bool> {
        self.mirror.follow(seen, |latest| self.reload(latest))
    }

    fn reload(&self, latest: &dyn Snapshot) -> Result<()> {
        let old = self.schema();
        let new = Schema { generation: old.generation + 1, ..load(latest, Some(&old))? };
        let kept: HashSet<StorageId> = new.tables().map(|table| table.storage()).collect();
        self.schema.store(Arc::new(new));
        for table in old.tables().filter(|table| !kept.contains(&table.storage())) {
            self.forget(table.storage());
        }
        Ok(())
    }

    /// Runs `make` alone, then commits and publishes what it did. Keep it short: it holds up every
    /// other change.
    pub fn change<T>(&self, make: impl FnOnce(&mut Edit) -> Result<T>) -> Result<T> {
        self.change_with(&mut TemporaryTables::default(), make)
    }

    /// Like [`Self::change`], for a session that sees and may change temporary tables.
    pub fn change_with<T>(
        &self,
        temporary: &mut TemporaryTables,
        make: impl FnOnce(&mut Edit) -> Result<T>,
    ) -> Result<T> {
        let change = self.mirror.change(|latest| self.reload(latest))?;
        self.schema.with(|published| {
            let mut edit = Edit {
                schema: Schema { temporary: temporary.clone(), ..Schema::clone(&self.schema()) },
                batch: WriteBatch::new(),
                node: self.store.coordinator().node(),
                term: None,
                garbage: Vec::new(),
                dropped: Vec::new(),
                stale_counters: Vec::new(),
                version: self.store.snapshot()?.version() + 1,
            };
            let made = make(&mut edit)?;
            let changed = std::mem::take(&mut edit.schema.temporary);
            if !edit.batch.is_empty() {
                change.commit_in(edit.term, edit.batch)?;
                edit.schema.generation += 1;
                for &(storage, which) in &edit.stale_counters {
                    self.counters.write().change(|all| drop(all.remove(&(storage, which))));
                    Counter::new(self.store.clone(), which.key(storage), 0).reread()?;
                }
                published.store(Arc::new(edit.schema));
                edit.dropped.into_iter().for_each(|storage| self.forget(storage));
                edit.garbage.into_iter().for_each(|range| self.reclaimer.enqueue(range));
            }
            *temporary = changed;
            Ok(made)
        })
    }

    /// Sets who hears of each storage id that will never be used again. Only the first call counts.
    pub fn on_dropped_table(&self, forget: impl Fn(StorageId) + Send + Sync + 'static) {
        self.forget.get_or_init(|| Box::new(forget));
    }

    pub(crate) fn forget(&self, storage: StorageId) {
        for which in TableCounter::ALL {
            self.counters.write().change(|all| drop(all.remove(&(storage, which))));
        }
        self.forget.get().inspect(|forget| forget(storage));
    }

    pub fn allocate_ids(&self, count: usize) -> Result<Range<u32>> {
        let first = self.ids.take(count as u64)?;
        let end = u32::try_from(first + count as u64).map_err(|_| out_of_ids())?;
        Ok(first as u32..end)
    }

    pub fn counter(&self, table: &Table, which: TableCounter) -> Result<Arc<Counter>> {
        let storage = table.storage();
        if let Some(counter) = self.counters.read().get(&(storage, which)) {
            return Ok(counter.clone());
        }
        let column = table.auto_increment_column().filter(|_| which == TableCounter::AutoIncrement);
        let ceiling = match column.map(|position| &table.columns[position].data_type) {
            Some(DataType::Int { size, unsigned }) => size.range(*unsigned).1 as u64,
            _ => i64::MAX as u64,
        };
        let counter = || Arc::new(Counter::new(self.store.clone(), which.key(storage), ceiling));
        if !self.store.limits().sees_every_commit {
            // It has no state here, and another node may change its ceiling.
            return Ok(counter());
        }
        let mut counters = self.counters.write();
        Ok(counters.change(|all| all.entry((storage, which)).or_insert_with(counter).clone()))
    }

    /// Call before storing the entries of an index that is not in the schema yet. Unless
    /// [`Edit::replace_table`] then adds it, they are reclaimed: after a crash, or at once by
    /// [`Self::abandon_index`].
    pub fn begin_index(&self, storage: StorageId, index: IndexId) -> Result<()> {
        let mut batch = WriteBatch::new();
        reclaim::record(
            self.store.coordinator().node(),
            &keys::index_range(storage, index),
            &mut batch,
        );
        self.store.commit(batch)?;
        Ok(())
    }

    pub fn abandon_index(&self, storage: StorageId, index: IndexId) {
        self.reclaimer.enqueue(keys::index_range(storage, index));
    }

    /// Call at a clean stop, so that AUTO_INCREMENT goes on without a gap.
    pub fn give_back_unused_numbers(&self) -> Result<()> {
        self.counters.read().values().try_for_each(|counter| counter.give_back())?;
        self.ids.give_back()
    }
}
