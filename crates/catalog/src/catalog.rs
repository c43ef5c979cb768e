//! The stored schema, and the copy of it that statements read.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arc_swap::ArcSwap;
use hashbrown::HashMap;
use parking_lot::{Mutex, RwLock};
use reckon_error::{Result, sql_errors};
use reckon_meter::MemoryScope;
use reckon_store::{Snapshot, Store, WriteBatch};
use reckon_types::{Collation, DataType};
use serde::de::DeserializeOwned;

use crate::keys::{self, Space};
use crate::reclaim::{self, Reclaimer};
use crate::{
    Counter, Database, Edit, Index, Schema, Table, TableCounter, TableId, TemporaryTables, View,
};

/// Of keys, rows and definitions. The store has a version of its own, for its files.
const FORMAT_VERSION: u32 = 1;

sql_errors! {
    newer_format(found, known) = 1105, "HY000",
        "The data is in format {found}, and this version of ReckonDB reads only up to format {known}";
    out_of_ids() = 1105, "HY000", "No ids are left for new tables, indexes and regions";
}

pub struct Catalog {
    pub(crate) store: Arc<dyn Store>,
    schema: ArcSwap<Schema>,
    editing: Mutex<()>,
    ids: Counter,
    counters: RwLock<HashMap<(TableId, TableCounter), Arc<Counter>>>,
    pub(crate) reclaimer: Reclaimer,
    forget: OnceLock<Box<dyn Fn(TableId) + Send + Sync>>,
}

impl Catalog {
    /// Loads the schema. An empty store gets the database `test`.
    pub fn open(store: Arc<dyn Store>) -> Result<Arc<Self>> {
        let snapshot = store.snapshot()?;
        let format_key = Space::Server.key(&[b"format"]);
        let format = stored_format(&*snapshot)?;
        let catalog = Self {
            schema: ArcSwap::from_pointee(load(&*snapshot)?),
            editing: Mutex::new(()),
            ids: Counter::open(store.clone(), Space::Server.key(&[b"ids"]), u32::MAX.into())?,
            counters: RwLock::default(),
            reclaimer: Reclaimer::start(&store)?,
            forget: OnceLock::new(),
            store,
        };
        if format.is_none() {
            catalog.change(|edit| {
                edit.batch.put(&format_key, FORMAT_VERSION.to_string().as_bytes());
                edit.put_database("test", Collation::DEFAULT);
                Ok(())
            })?;
        }
        Ok(Arc::new(catalog))
    }

    /// The schema in a store that no server has open.
    pub fn stored_schema(snapshot: &dyn Snapshot) -> Result<Schema> {
        stored_format(snapshot).and_then(|_| load(snapshot))
    }

    pub fn schema(&self) -> Arc<Schema> {
        self.schema.load_full()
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
        let _alone = self.editing.lock();
        let _server = MemoryScope::server();
        let mut edit = Edit {
            schema: Schema { temporary: temporary.clone(), ..Schema::clone(&self.schema()) },
            batch: WriteBatch::new(),
            garbage: Vec::new(),
            dropped: Vec::new(),
            stale_counters: Vec::new(),
            version: self.store.snapshot()?.version() + 1,
        };
        let made = make(&mut edit)?;
        let changed = std::mem::take(&mut edit.schema.temporary);
        if !edit.batch.is_empty() {
            self.store.commit(edit.batch)?;
            edit.schema.generation += 1;
            for stale in &edit.stale_counters {
                self.counters.write().remove(stale);
            }
            self.schema.store(Arc::new(edit.schema));
            edit.dropped.into_iter().for_each(|table| self.forget(table));
            edit.garbage.into_iter().for_each(|range| self.reclaimer.enqueue(range));
        }
        *temporary = changed;
        Ok(made)
    }

    /// Sets who hears of each id that will never name a table again. Only the first call counts.
    pub fn on_dropped_table(&self, forget: impl Fn(TableId) + Send + Sync + 'static) {
        self.forget.get_or_init(|| Box::new(forget));
    }

    pub(crate) fn forget(&self, table: TableId) {
        let _server = MemoryScope::server();
        for which in TableCounter::ALL {
            self.counters.write().remove(&(table, which));
        }
        self.forget.get().inspect(|forget| forget(table));
    }

    pub fn allocate_ids(&self, count: usize) -> Result<Range<u32>> {
        let first = self.ids.take(count as u64)?;
        let end = u32::try_from(first + count as u64).map_err(|_| out_of_ids())?;
        Ok(first as u32..end)
    }

    pub fn counter(&self, table: &Table, which: TableCounter) -> Result<Arc<Counter>> {
        if let Some(counter) = self.counters.read().get(&(table.id, which)) {
            return Ok(counter.clone());
        }
        let column = table.auto_increment_column().filter(|_| which == TableCounter::AutoIncrement);
        let ceiling = match column.map(|position| &table.columns[position].data_type) {
            Some(DataType::Int { size, unsigned }) => size.range(*unsigned).1 as u64,
            _ => i64::MAX as u64,
        };
        let _server = MemoryScope::server();
        // Read under the lock, or a change could make it stale before it is in the map.
        let mut counters = self.counters.write();
        let counter = Arc::new(Counter::open(self.store.clone(), which.key(table.id), ceiling)?);
        Ok(counters.entry((table.id, which)).or_insert(counter).clone())
    }

    /// Call before storing the entries of an index that is not in the schema yet. Unless
    /// [`Edit::replace_table`] then adds it, they are reclaimed: after a crash, or at once by
    /// [`Self::abandon_index`].
    pub fn begin_index(&self, table: TableId, index: &Index) -> Result<()> {
        let mut batch = WriteBatch::new();
        reclaim::record(&keys::range(table, Some(index)), &mut batch);
        self.store.commit(batch)?;
        Ok(())
    }

    pub fn abandon_index(&self, table: TableId, index: &Index) {
        self.reclaimer.enqueue(keys::range(table, Some(index)));
    }

    /// Call at a clean stop, so that AUTO_INCREMENT goes on without a gap.
    pub fn give_back_unused_numbers(&self) -> Result<()> {
        self.counters.read().values().try_for_each(|counter| counter.give_back())?;
        self.ids.give_back()
    }
}

fn stored_format(snapshot: &dyn Snapshot) -> Result<Option<u32>> {
    let stored = snapshot.get(&Space::Server.key(&[b"format"]))?;
    match stored.map(|bytes| from_json(&bytes)).transpose()? {
        Some(found) if found > FORMAT_VERSION => Err(newer_format(found, FORMAT_VERSION)),
        format => Ok(format),
    }
}

fn load(snapshot: &dyn Snapshot) -> Result<Schema> {
    let mut schema = Schema::default();
    let orphan = || reckon_error::corrupt("a table or view without a database");
    Space::Databases.for_each(snapshot, |_, json| {
        let database: Database = from_json(json)?;
        Arc::make_mut(&mut schema.databases).insert(database.name.clone(), Arc::new(database));
        Ok(())
    })?;
    Space::Tables.for_each(snapshot, |_, json| {
        let table = Arc::new(from_json::<Table>(json)?);
        schema.add_references(&table);
        let database = schema.database_mut(&table.database).ok_or_else(orphan)?;
        database.tables.insert(table.name.clone(), table);
        Ok(())
    })?;
    Space::Views.for_each(snapshot, |_, json| {
        let view: View = from_json(json)?;
        let database = schema.database_mut(&view.database).ok_or_else(orphan)?;
        database.views.insert(view.name.clone(), Arc::new(view));
        Ok(())
    })?;
    Ok(schema)
}

fn from_json<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json)
        .map_err(|error| reckon_error::corrupt(format!("the catalog: {error}")))
}
