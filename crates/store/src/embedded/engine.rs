//! What the store's threads share.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use reckon_meter::{Ledger, Worker};

use super::committer::{Committer, Published};
use super::files::Files;
use super::mark::CommitMark;
use super::read::EmbeddedSnapshot;
use super::run::RunWriter;
use super::status::Status;
use super::table::Compression;
use super::{EmbeddedOptions, flush};

pub(super) struct Engine {
    pub(super) options: EmbeddedOptions,
    pub(super) files: Arc<Files>,
    pub(super) status: Arc<Status>,
    pub(super) committer: Mutex<Committer>,
    pub(super) published: Arc<Published>,
    pub(super) cache_bytes: AtomicU64,
    pub(super) journal_worker: Worker,
    pub(super) flush_worker: Worker,
    pub(super) compaction_worker: Worker,
}

impl Engine {
    pub(super) fn new(
        options: EmbeddedOptions,
        files: Arc<Files>,
        recovered: EmbeddedSnapshot,
        mark: CommitMark,
    ) -> Self {
        let status = Arc::new(Status::new());
        let committer = Committer::new(&files, &status, recovered, mark);
        Self {
            cache_bytes: options.cache_bytes.into(),
            options,
            files,
            status,
            published: committer.published.clone(),
            committer: Mutex::new(committer),
            journal_worker: Worker::new("journal", "journal"),
            flush_worker: Worker::new("flush", "compaction"),
            compaction_worker: Worker::new("compaction", "compaction"),
        }
    }

    pub(super) fn run_writer(&self, compression: Compression) -> RunWriter {
        RunWriter::new(&self.files, self.options.memtable_bytes, compression)
    }

    /// To be called when the store opens, and then every second.
    pub(super) fn tidy(&self, committer: &mut Committer) {
        self.status.look_at_disk(&self.files);
        if committer.is_in_doubt() {
            self.status.journal.watch(|| self.recover(committer)).inspect(|()| self.wake_workers());
        } else {
            // A write that found the disk full has left nothing in doubt.
            if self.status.space.cause().is_none() {
                self.status.journal.clear();
            }
            committer.sync_mark();
        }
        self.size_cache();
    }

    /// Has the memtable flushed if it has at least `least_bytes`.
    pub(super) fn seal_memtable(&self, committer: &mut Committer, least_bytes: u64) {
        let is_due = committer.layout.active().is_some_and(|it| it.bytes() >= least_bytes);
        if is_due && !committer.is_in_doubt() {
            self.status.seal.watch(|| committer.seal_memtable());
            self.flush_worker.wake();
        } else {
            self.status.seal.clear();
        }
    }

    /// That deletes files and frees memtables, so it is done outside the lock.
    pub(super) fn free_unread_layouts(&self) {
        let mut committer = self.committer.lock();
        committer.release_snapshots();
        let unread: Vec<_> =
            committer.old_layouts.extract_if(.., |it| Arc::strong_count(it) == 1).collect();
        drop(committer);
        drop(unread);
    }

    pub(super) fn wake_workers(&self) {
        self.flush_worker.wake();
        self.compaction_worker.wake();
    }

    /// A journal that was found on opening, or whose sync has failed, may read well and yet not be on
    /// disk. So its commits are written anew.
    fn recover(&self, committer: &mut Committer) -> io::Result<()> {
        let mut layout = (*committer.layout).clone();
        while let Some(oldest) = layout.oldest_memtable() {
            match flush::write_run(self, &layout.layers[oldest..], committer.version) {
                Ok(run) => layout.layers[oldest] = run,
                // Without a journal, not even a DROP could make room for the flush.
                Err(_) if committer.has_synced_all => break,
                Err(error) => return Err(error),
            }
        }
        committer.start_afresh(layout)
    }

    /// The cache follows a limit on the server's memory that has been lowered.
    fn size_cache(&self) {
        let wanted = self.cache_bytes.load(Relaxed);
        let quota = Ledger::server().quota_bytes();
        self.files.blocks.set_capacity(if wanted <= quota / 2 { wanted } else { quota / 8 });
    }
}
