//! One table's regions at one moment. A split makes a new map.

use std::ops::Deref;
use std::sync::Arc;

use hashbrown::HashMap;
use reckon_catalog::{StorageId, keys};
use reckon_store::{Key, KeyRange};
use serde::{Deserialize, Serialize};

use super::activity::Activity;

/// Names a region as a client saw it. A split changes the epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RegionVersion {
    pub id: u32,
    pub epoch: u32,
}

#[derive(Clone)]
pub(crate) struct Region {
    pub(crate) version: RegionVersion,
    pub(crate) range: KeyRange,
    pub(crate) activity: Arc<Activity>,
}

impl Region {
    pub(super) fn new(version: RegionVersion, range: KeyRange) -> Self {
        Self { version, range, activity: Arc::default() }
    }
}

/// Regions in key order. Together they cover the table's keys, with no gap or overlap.
pub(crate) struct RegionMap {
    regions: Vec<Region>,
    positions: HashMap<u32, u32>,
}

impl RegionMap {
    pub(super) fn new(regions: Vec<Region>) -> Self {
        let positions = regions.iter().zip(0..).map(|(region, at)| (region.version.id, at));
        Self { positions: positions.collect(), regions }
    }

    /// A table starts as one region with its storage id, and nothing is stored for it.
    pub(super) fn unsplit(storage: StorageId) -> Self {
        Self::new(vec![Region::new(
            RegionVersion { id: storage.number(), epoch: 0 },
            keys::storage_range(storage),
        )])
    }

    /// The position of the region that holds `key`. It is fastest at `near` or just after.
    pub(crate) fn locate(&self, key: &[u8], near: usize) -> usize {
        let holds = |at: &usize| self.get(*at).is_some_and(|region| region.range.contains(key));
        [near + 1, near].into_iter().find(holds).unwrap_or_else(|| {
            self.partition_point(|region| *region.range.start <= *key).saturating_sub(1)
        })
    }

    /// The position of the region that holds the keys just below `end`.
    pub(crate) fn locate_before(&self, end: &Key) -> usize {
        self.partition_point(|region| region.range.start < *end).saturating_sub(1)
    }

    /// The region, unless it has split since `version`.
    pub(crate) fn current(&self, version: RegionVersion) -> Option<&Region> {
        let region = &self.regions[*self.positions.get(&version.id)? as usize];
        (region.version == version).then_some(region)
    }
}

impl Deref for RegionMap {
    type Target = [Region];

    fn deref(&self) -> &[Region] {
        &self.regions
    }
}
