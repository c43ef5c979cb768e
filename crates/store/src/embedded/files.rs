//! The store's files, and what is cached of them.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use reckon_meter::ServerArc;

use super::EmbeddedOptions;
use super::table::{BLOCK_BYTES, Block};

/// Drawn at random, so that no name comes twice, even after a crash.
pub(super) type FileId = u64;

pub(super) const TABLE: &str = "table";
pub(super) const JOURNAL: &str = "journal";

/// What the cache keeps beside a block's bytes.
const CACHE_ENTRY_BYTES: usize = 128;

pub(super) struct Files {
    pub(super) folder: PathBuf,
    /// By file, and by position in it.
    pub(super) blocks: Cache<(FileId, usize), ServerArc<Block>, ByBytes>,
    descriptors: Cache<FileId, Arc<File>>,
    pub(super) disk_bytes: AtomicU64,
    /// Of files that have been replaced, and are still read.
    pub(super) pinned_bytes: AtomicU64,
    pub(super) memtable_bytes: AtomicU64,
    pub(super) index_bytes: AtomicU64,
}

#[derive(Clone)]
pub(super) struct ByBytes;

impl<K> Weighter<K, ServerArc<Block>> for ByBytes {
    fn weight(&self, _: &K, block: &ServerArc<Block>) -> u64 {
        (block.bytes().len() + CACHE_ENTRY_BYTES) as u64
    }
}

impl Files {
    pub(super) fn new(folder: PathBuf, options: &EmbeddedOptions) -> Arc<Self> {
        let blocks = (options.cache_bytes as usize / BLOCK_BYTES).max(1);
        Arc::new(Self {
            folder,
            blocks: Cache::with_weighter(blocks, options.cache_bytes, ByBytes),
            descriptors: Cache::new(options.open_files),
            disk_bytes: 0.into(),
            pinned_bytes: 0.into(),
            memtable_bytes: 0.into(),
            index_bytes: 0.into(),
        })
    }

    /// Makes the names in the folder durable.
    pub(super) fn sync_folder(&self) -> io::Result<()> {
        File::open(&self.folder)?.sync_all()
    }
}

/// A table's or a journal's file. Dropping it deletes the file, unless a manifest lists it.
pub(super) struct StoredFile {
    pub(super) files: Arc<Files>,
    pub(super) id: FileId,
    pub(super) path: PathBuf,
    bytes: AtomicU64,
    stage: Mutex<Stage>,
}

#[derive(Clone, Copy)]
enum Stage {
    New,
    Listed,
    Replaced,
    Deleted,
}

impl StoredFile {
    pub(super) fn create(files: &Arc<Files>, kind: &str) -> io::Result<(Self, File)> {
        let id = fastrand::u64(..);
        let file = File::create_new(path_of(files, id, kind))?;
        Ok((Self::at_stage(files, id, kind, Stage::New), file))
    }

    /// One that the manifest lists.
    pub(super) fn listed(files: &Arc<Files>, id: FileId, kind: &str) -> io::Result<Self> {
        let stored = Self::at_stage(files, id, kind, Stage::Listed);
        let about = fs::metadata(&stored.path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => io::Error::other(format!(
                "the file '{}' is missing. Restore a backup",
                stored.path.display()
            )),
            _ => error,
        })?;
        stored.grow_to(about.len());
        Ok(stored)
    }

    fn at_stage(files: &Arc<Files>, id: FileId, kind: &str, stage: Stage) -> Self {
        let path = path_of(files, id, kind);
        Self { files: files.clone(), id, path, bytes: 0.into(), stage: stage.into() }
    }

    pub(super) fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    pub(super) fn grow_to(&self, bytes: u64) {
        let before = self.bytes.fetch_max(bytes, Relaxed);
        self.files.disk_bytes.fetch_add(bytes.saturating_sub(before), Relaxed);
    }

    /// For reading.
    pub(super) fn descriptor(&self) -> io::Result<Arc<File>> {
        self.files.descriptors.get_or_insert_with(&self.id, || File::open(&self.path).map(Arc::new))
    }

    /// A manifest that may be on disk has it.
    pub(super) fn mark_listed(&self) {
        *self.stage.lock() = Stage::Listed;
    }

    /// No manifest that may be on disk has it, and only old snapshots read it.
    pub(super) fn mark_replaced(&self) {
        let mut stage = self.stage.lock();
        if matches!(*stage, Stage::New | Stage::Listed) {
            *stage = Stage::Replaced;
            self.files.pinned_bytes.fetch_add(self.bytes(), Relaxed);
        }
    }

    pub(super) fn delete_unless_listed(&self) {
        let mut stage = self.stage.lock();
        match *stage {
            Stage::Listed | Stage::Deleted => return,
            Stage::Replaced => _ = self.files.pinned_bytes.fetch_sub(self.bytes(), Relaxed),
            Stage::New => {}
        }
        *stage = Stage::Deleted;
        self.files.disk_bytes.fetch_sub(self.bytes(), Relaxed);
        self.files.descriptors.remove(&self.id);
        delete(&self.path);
    }
}

impl Drop for StoredFile {
    fn drop(&mut self) {
        self.delete_unless_listed();
    }
}

fn path_of(files: &Files, id: FileId, kind: &str) -> PathBuf {
    files.folder.join(format!("{id:016x}.{kind}"))
}

/// A file that stays is deleted when the folder is next opened.
pub(super) fn delete(path: &Path) {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            tracing::warn!(%error, "cannot delete {}", path.display());
        }
        _ => {}
    }
}

pub(super) fn damaged(path: &Path) -> io::Error {
    let message = format!("the file '{}' is damaged. Restore a backup", path.display());
    io::Error::new(ErrorKind::InvalidData, message)
}
