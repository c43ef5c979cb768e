//! Reads a data folder that no server has open, and changes nothing in it.

use std::path::Path;
use std::sync::Arc;
use std::{env, io};

use fjall::AbstractTree;
use reckon_error::Result;

use super::audit;
use super::engine::Engine;
use super::folder::Folder;
use super::shadow::Shadow;
use super::snapshot::EmbeddedSnapshot;
use crate::{Snapshot, errors};

/// What a server would find in a folder. It keeps servers out until it is dropped.
pub struct StoppedStore {
    // The order matters: the engine closes before its files go.
    snapshot: Arc<EmbeddedSnapshot>,
    engine: Engine,
    _shadow: Shadow,
    _folder: Folder,
}

impl StoppedStore {
    /// Fails where [`EmbeddedStore::open`](super::EmbeddedStore::open) would, and for a folder that
    /// holds no store yet. It copies the journals to the system's temporary folder.
    pub fn open(path: &Path) -> Result<Self> {
        let folder = Folder::lock_existing(path)?;
        let scratch = env::temp_dir().join(format!("reckondb-check-{:x}", fastrand::u64(..)));
        let opened =
            audit::check_engine(&folder.engine_path()).and_then(|_| folder.try_copy(scratch));
        let (shadow, engine, version) =
            opened.map_err(|error| errors::cannot_open(path.display(), error))?;
        let snapshot = Arc::new(EmbeddedSnapshot::take(&engine, version, None));
        Ok(Self { snapshot, engine, _shadow: shadow, _folder: folder })
    }

    pub fn snapshot(&self) -> &dyn Snapshot {
        &*self.snapshot
    }

    /// Compares each table file with its checksum. That covers bytes which no read would meet yet.
    pub fn check_files(&self) -> Vec<io::Result<()>> {
        let version = self.engine.keyspace.tree.current_version();
        let tables = version.iter_tables();
        tables.map(|table| audit::check_file(&table.path, table.checksum().into_u128())).collect()
    }
}
