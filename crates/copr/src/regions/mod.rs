//! Regions: key ranges that are the unit of parallel work and retry.
//!
//! Boundaries are stored metadata, so a split moves no data.

mod activity;
mod growth;
mod map;
mod points;

use std::collections::VecDeque;
use std::sync::Arc;

use hashbrown::HashMap;
use parking_lot::{Mutex, RwLock};
use reckon_catalog::keys::{self, Space};
use reckon_catalog::{Catalog, Mirror, StorageId};
use reckon_error::{Result, internal};
use reckon_expr::Context;
use reckon_meter::{Counts, NextRound, ServerOwned, Usage, Worker};
use reckon_store::{Key, KeyRange, Snapshot, Store, WriteBatch};

pub use map::RegionVersion;
pub(crate) use map::{Region, RegionMap};
pub use points::interpolate;

type Maps = HashMap<StorageId, Arc<RegionMap>>;

pub struct Regions {
    store: Arc<dyn Store>,
    catalog: Arc<Catalog>,
    maps: RwLock<ServerOwned<Maps>>,
    mirror: Mirror,
    /// Each region is queued at most once at a time, which bounds the queue.
    grown: Mutex<ServerOwned<VecDeque<(StorageId, RegionVersion)>>>,
    splitter: Worker,
}

/// A row of `SHOW TABLE REGIONS`.
pub struct RegionInfo {
    pub id: u32,
    pub range: KeyRange,
    pub written_bytes: u64,
    pub read_bytes: u64,
    pub keys: u64,
    pub bytes: u64,
}

impl Regions {
    /// Loads the stored boundaries, and starts the thread that splits regions as they grow.
    pub fn open(store: Arc<dyn Store>, catalog: Arc<Catalog>) -> Result<Arc<Self>> {
        let snapshot = store.snapshot()?;
        let maps = RwLock::new(ServerOwned::try_new(|| load(&*snapshot, &HashMap::new()))?);
        let mirror = Mirror::new(store.clone(), &[Space::Regions], &*snapshot);
        let splitter = Worker::new("region-split", "region-split");
        let regions =
            Arc::new(Self { store, catalog, maps, mirror, grown: Mutex::default(), splitter });
        let round = |regions: &Arc<Self>| regions.split_next_grown();
        regions.splitter.start_on(&regions, NextRound::WhenWoken, round).map_err(internal)?;
        Ok(regions)
    }

    /// Takes in the splits that other nodes have made, up to `seen`.
    pub fn follow(&self, seen: &dyn Snapshot) -> Result<bool> {
        self.mirror.follow(seen, |latest| self.reload(latest))
    }

    fn reload(&self, latest: &dyn Snapshot) -> Result<()> {
        let mut maps = self.maps.read().clone();
        let split = load(latest, &maps)?;
        maps.change(|maps| {
            maps.retain(|_, map| map.len() == 1);
            maps.extend(split);
        });
        *self.maps.write() = maps;
        Ok(())
    }

    pub(crate) fn of(&self, storage: StorageId) -> Arc<RegionMap> {
        if let Some(map) = self.maps.read().get(&storage) {
            return map.clone();
        }
        let unsplit = || RegionMap::unsplit(storage).into();
        self.maps.write().change(|maps| maps.entry(storage).or_insert_with(unsplit).clone())
    }

    /// Makes each point the start of a region, and returns how many regions that added.
    pub fn split(&self, storage: StorageId, mut points: Vec<Key>) -> Result<usize> {
        let change = self.mirror.change(|latest| self.reload(latest))?;
        let old = self.of(storage);
        points.sort_unstable();
        points.dedup();
        points.retain(|point| {
            let range = &old[old.locate(point, 0)].range;
            range.contains(point) && range.start != *point
        });
        if points.is_empty() {
            return Ok(0);
        }
        let mut ids = self.catalog.allocate_ids(points.len())?;

        let new = ServerOwned::try_new(|| {
            let mut regions = Vec::with_capacity(old.len() + points.len());
            let mut batch = WriteBatch::default();
            let mut rest = points.as_slice();
            for region in old.iter() {
                let (inside, after) =
                    rest.split_at(rest.partition_point(|key| *key < region.range.end));
                rest = after;
                if inside.is_empty() {
                    regions.push(region.clone());
                    continue;
                }
                let starts = [&region.range.start].into_iter().chain(inside);
                let ends = inside.iter().chain([&region.range.end]);
                let ids = [region.version.id].into_iter().chain(&mut ids);
                for ((start, end), id) in starts.zip(ends).zip(ids) {
                    let version = RegionVersion { id, epoch: region.version.epoch + 1 };
                    let stored = [version.id.to_be_bytes(), version.epoch.to_be_bytes()].concat();
                    batch.put(&Space::Regions.key(&[&storage.to_be_bytes(), start]), &stored);
                    let range = KeyRange { start: start.clone(), end: end.clone() };
                    regions.push(Region::new(version, range));
                }
            }
            change.commit(batch).map(|()| Arc::new(RegionMap::new(regions)))
        })?;
        drop(old);
        self.maps.write().change(|maps| drop(maps.insert(storage, Arc::clone(&new))));
        Ok(points.len())
    }

    /// The table's regions that overlap `range`. Those written to since they were last measured are
    /// scanned, at the statement's cost.
    pub fn describe(
        &self,
        storage: StorageId,
        range: &KeyRange,
        cx: &Context,
    ) -> Result<Vec<RegionInfo>> {
        let mut charge = |page: activity::Size| {
            let processed_keys = page.keys;
            let read_bytes = page.bytes;
            cx.ledger.charge(Usage::new(Counts { processed_keys, read_bytes, ..<_>::default() }));
            cx.check()
        };
        let map = self.of(storage);
        let overlapping = map.iter().filter(|region| !region.range.intersect(range).is_empty());
        let sees_all_writes = self.store.limits().sees_every_commit;
        let describe = |region: &Region| {
            let size = match region.activity.known_size().filter(|_| sees_all_writes) {
                Some(size) => size,
                None => growth::total(&self.measure(region, &mut charge)?),
            };
            Ok(RegionInfo {
                id: region.version.id,
                range: region.range.clone(),
                written_bytes: region.activity.written_bytes(),
                read_bytes: region.activity.read_bytes(),
                keys: size.keys,
                bytes: size.bytes,
            })
        };
        overlapping.map(describe).collect()
    }

    /// Splits a table where the one that it replaces was split.
    pub fn inherit(&self, old: StorageId, new: StorageId) -> Result<()> {
        let prefix = keys::storage_range(new).start;
        let moved = |region: &Region| Key::concat(&prefix, &region.range.start[prefix.len()..]);
        self.split(new, self.of(old).iter().map(moved).collect()).map(drop)
    }

    /// Lets go of a dropped table's regions. The catalog reclaims their stored boundaries.
    pub fn forget(&self, storage: StorageId) {
        self.maps.write().change(|maps| drop(maps.remove(&storage)));
    }
}

/// A region that is `known` keeps its activity.
fn load(snapshot: &dyn Snapshot, known: &Maps) -> Result<Maps> {
    let mut tables: HashMap<StorageId, Vec<Region>> = HashMap::new();
    Space::Regions.for_each(snapshot, |name, value| {
        let (Some((storage, start)), ([id, epoch], [])) =
            (name.split_first_chunk(), value.as_chunks())
        else {
            return Err(reckon_error::corrupt("a region's boundary"));
        };
        let storage = StorageId::from_be_bytes(*storage);
        let version =
            RegionVersion { id: u32::from_be_bytes(*id), epoch: u32::from_be_bytes(*epoch) };
        let regions = tables.entry(storage).or_default();
        if let Some(previous) = regions.last_mut() {
            previous.range.end = start.into();
        }
        let range = KeyRange { start: start.into(), end: keys::storage_range(storage).end };
        let known = known.get(&storage).and_then(|map| map.current(version));
        let activity = known.map(|it| it.activity.clone()).unwrap_or_default();
        regions.push(Region { version, range, activity });
        Ok(())
    })?;
    Ok(tables
        .into_iter()
        .map(|(storage, regions)| (storage, RegionMap::new(regions).into()))
        .collect())
}
