//! Applies commits and changes of layout one at a time, and publishes a snapshot after each.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashSet;
use parking_lot::RwLock;

use super::files::Files;
use super::journal::Journal;
use super::layout::{Layer, Layout};
use super::manifest;
use super::mark::CommitMark;
use super::read::EmbeddedSnapshot;
use super::run::{Part, Run};
use super::status::Status;
use super::trouble::{Cause, without_panic};
use crate::{CommitError, KeyRange, Snapshot, Version, WriteBatch, errors};

pub(super) type Published = RwLock<Arc<EmbeddedSnapshot>>;
pub(super) type Outcome = Result<Version, CommitError>;

/// Memory holds only what is durable. So after a failure that leaves the disk in doubt, the store
/// goes on from [memory](Self::start_afresh), and never syncs the same file again.
pub(super) struct Committer {
    files: Arc<Files>,
    status: Arc<Status>,
    pub(super) layout: Arc<Layout>,
    pub(super) version: Version,
    /// `None` while the disk is in doubt.
    journal: Option<Journal>,
    /// It has just been opened, and every record that it found had been acknowledged.
    pub(super) has_synced_all: bool,
    mark: CommitMark,
    /// Layouts whose manifests may have reached the disk although writing them failed.
    doubtful: Vec<Arc<Layout>>,
    pub(super) published: Arc<Published>,
    /// Replaced snapshots that readers still hold. They are freed here, under the server's ledger.
    pub(super) old_snapshots: Vec<Arc<EmbeddedSnapshot>>,
    /// Freeing these deletes files, which is left to another thread.
    pub(super) old_layouts: Vec<Arc<Layout>>,
}

impl Committer {
    /// It takes no commits until it has [started afresh](Self::start_afresh).
    pub(super) fn new(
        files: &Arc<Files>,
        status: &Arc<Status>,
        recovered: EmbeddedSnapshot,
        mark: CommitMark,
    ) -> Self {
        Self {
            files: files.clone(),
            status: status.clone(),
            layout: recovered.layout.clone(),
            version: recovered.version,
            journal: None,
            has_synced_all: recovered.version == mark.version,
            mark,
            doubtful: Vec::new(),
            published: Arc::new(RwLock::new(Arc::new(recovered))),
            old_snapshots: Vec::new(),
            old_layouts: Vec::new(),
        }
    }

    pub(super) fn is_in_doubt(&self) -> bool {
        self.journal.is_none()
    }

    /// Commits `batches` in order, with one sync for them all.
    pub(super) fn commit_group(&mut self, batches: &[&WriteBatch]) -> Vec<Outcome> {
        let mut accepted = Vec::with_capacity(batches.len());
        let mut outcomes = Vec::with_capacity(batches.len());
        for &batch in batches {
            outcomes.push(self.check_preconditions(batch, &accepted).map(|()| {
                accepted.extend((!batch.is_empty()).then_some(batch));
                self.version + accepted.len() as Version
            }));
        }
        let before = self.version;
        if !accepted.is_empty()
            && let Err(error) = self.write(&accepted)
        {
            // A conflict may have been with a batch that now has failed.
            let depends = |it: &&mut Outcome| !it.as_ref().is_ok_and(|version| *version == before);
            outcomes.iter_mut().filter(depends).for_each(|outcome| *outcome = Err(error.clone()));
        }
        outcomes
    }

    /// Commits the tables of a large commit, if the preconditions of `guard` hold.
    pub(super) fn commit_run(&mut self, guard: &WriteBatch, parts: &[Part]) -> Outcome {
        self.check_preconditions(guard, &[])?;
        let version = self.version + 1;
        self.attempt(|this| this.seal(parts.to_vec(), version))?;
        self.mark_acknowledged();
        Ok(version)
    }

    /// Takes `range` out of the runs. That gets a version, since it makes new gaps.
    pub(super) fn discard(&mut self, range: &KeyRange) -> Result<bool, CommitError> {
        self.attempt(|this| match this.layout.without(range)? {
            Some(layout) => {
                // So that what is left of the tables is looked at.
                this.status.written_bytes.fetch_add(1, Relaxed);
                this.install(layout, this.version + 1).map(|()| true)
            }
            None => Ok(false),
        })
    }

    /// Begins a new memtable and journal, so that the present ones can be flushed.
    pub(super) fn seal_memtable(&mut self) -> io::Result<()> {
        self.require_journal()?;
        self.seal(Vec::new(), self.version)
    }

    /// For a layout that has the same contents.
    pub(super) fn rearrange(&mut self, layout: Layout) -> io::Result<()> {
        self.require_journal()?;
        self.install(layout, self.version)
    }

    /// Goes on with a new journal over `durable`, which has all that is published.
    pub(super) fn start_afresh(&mut self, mut durable: Layout) -> io::Result<()> {
        let journal = Journal::create(&self.files)?;
        durable.layers.insert(0, Layer::Memtable(journal.memtable.clone()));
        self.install(durable, self.version)?;
        self.mark.advance(self.version)?;
        self.mark.sync()?;
        self.journal = Some(journal);
        self.has_synced_all = false;
        Ok(())
    }

    pub(super) fn sync_mark(&mut self) {
        if let Err(error) = self.mark.sync() {
            self.doubt(&error);
        }
    }

    pub(super) fn release_snapshots(&mut self) {
        self.old_snapshots.retain(|snapshot| Arc::strong_count(snapshot) > 1);
    }

    pub(super) fn doubt(&mut self, error: &io::Error) {
        self.journal = None;
        self.has_synced_all = false;
        self.status.journal.set(error);
    }

    /// The `earlier` batches of its group are not published yet.
    fn check_preconditions(
        &self,
        batch: &WriteBatch,
        earlier: &[&WriteBatch],
    ) -> Result<(), CommitError> {
        for (key, expected) in batch.preconditions() {
            let holds = match earlier.iter().rev().find_map(|earlier| earlier.get(key)) {
                Some(written) => written == expected,
                None => {
                    let stored = self.published.read().get(key).map_err(CommitError::Failed)?;
                    stored.as_deref() == expected
                }
            };
            if !holds {
                return Err(CommitError::Conflict);
            }
        }
        Ok(())
    }

    fn write(&mut self, batches: &[&WriteBatch]) -> Result<(), CommitError> {
        let version = self.version + batches.len() as Version;
        let status = self.status.clone();
        self.attempt(|this| {
            // It is put back only if the disk is not in doubt, so a panic counts as that too.
            let mut journal = this.journal.take().ok_or(ErrorKind::Other)?;
            if let Err(error) = journal.append(version, batches) {
                this.journal = (error.kind() == ErrorKind::StorageFull).then_some(journal);
                status.journal.set(&error);
                return Ok(Err(CommitError::Failed(Cause::of(&error).refusal())));
            }
            journal.sync()?;
            journal.memtable.apply(version, batches.iter().flat_map(|batch| batch.iter()));
            this.journal = Some(journal);
            Ok(Ok(()))
        })??;
        status.journal.clear();
        self.version = version;
        self.publish();
        self.mark_acknowledged();
        Ok(())
    }

    /// Runs a commit. Its outcome is unknown if it fails and leaves the disk in doubt.
    fn attempt<T>(
        &mut self,
        commit: impl FnOnce(&mut Self) -> io::Result<T>,
    ) -> Result<T, CommitError> {
        if let Some(cause) = self.status.journal.cause().filter(|_| self.is_in_doubt()) {
            return Err(CommitError::Failed(cause.refusal()));
        }
        without_panic(|| commit(self)).map_err(|error| {
            if !self.is_in_doubt() {
                return CommitError::Failed(Cause::of(&error).refusal());
            }
            self.doubt(&error);
            CommitError::Unknown(errors::outcome_unknown(error))
        })
    }

    /// A commit stays committed even if this fails.
    fn mark_acknowledged(&mut self) {
        if let Err(error) = self.mark.advance(self.version) {
            self.doubt(&error);
        }
    }

    fn require_journal(&self) -> io::Result<()> {
        let missing = || io::Error::other("the journal has to be replaced first");
        self.journal.as_ref().map(drop).ok_or_else(missing)
    }

    /// Lays `parts` over the memtable, and a new memtable over them.
    fn seal(&mut self, parts: Vec<Part>, version: Version) -> io::Result<()> {
        let journal = Journal::create(&self.files)?;
        let run = Arc::new(Run::new(parts));
        self.layout.active().inspect(|active| journal.memtable.inherit_gaps(active, &run));

        let mut layers = vec![Layer::Memtable(journal.memtable.clone()), Layer::Run(run)];
        let has_writes = |layer: &&Layer| layer.as_memtable().is_none_or(|it| it.bytes() > 0);
        layers.extend(self.layout.layers.iter().filter(has_writes).cloned());
        self.install(Layout { layers }, version)?;
        self.journal = Some(journal);
        Ok(())
    }

    fn install(&mut self, mut layout: Layout, version: Version) -> io::Result<()> {
        layout.layers.retain(|layer| layer.as_run().is_none_or(|run| !run.parts.is_empty()));
        let layout = Arc::new(layout);
        manifest::prepare(&self.files, &layout, version)?;
        if let Err(error) = without_panic(|| manifest::switch(&self.files, &layout)) {
            self.doubtful.push(layout);
            self.doubt(&error);
            return Err(error);
        }
        let listed: HashSet<_> = layout.files().map(|file| file.id).collect();
        for old in self.doubtful.drain(..).chain([std::mem::replace(&mut self.layout, layout)]) {
            old.files().filter(|file| !listed.contains(&file.id)).for_each(|it| it.mark_replaced());
            self.old_layouts.push(old);
        }
        self.version = version;
        self.publish();
        Ok(())
    }

    fn publish(&mut self) {
        let next = EmbeddedSnapshot { layout: self.layout.clone(), version: self.version };
        let previous = std::mem::replace(&mut *self.published.write(), Arc::new(next));
        self.old_snapshots.push(previous);
        self.release_snapshots();
        self.status
            .unflushed_bytes
            .store(self.layout.memtables().map(|it| it.bytes()).sum(), Relaxed);
        self.status.runs.store(self.layout.runs().count() as u64, Relaxed);
    }
}
