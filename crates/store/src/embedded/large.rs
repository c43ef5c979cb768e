//! A large commit: its own thread writes it as a run, which is then laid over the others.

use std::borrow::Borrow;
use std::io;
use std::sync::atomic::Ordering::Relaxed;

use reckon_error::{Error, Result};
use reckon_meter::ServerOwned;
use reckon_spill::require_disk_room;

use super::admission::check_cancelled;
use super::committer::Outcome;
use super::engine::Engine;
use super::run::{Part, RunWriter};
use super::table::Compression;
use super::trouble::Cause;
use crate::{CommitError, LARGEST_PART, Write, WriteBatch};

impl Engine {
    pub(super) fn is_large(&self, batch: &WriteBatch) -> bool {
        !batch.is_empty()
            && (batch.len() >= self.options.large_commit_keys
                || batch.bytes() as u64 >= self.options.memtable_limit() / 2)
    }

    /// Other commits go on while the tables are written, and wait only while they are attached.
    /// `guard` has the preconditions. Until then the commit can be killed, and leaves nothing.
    pub(super) fn commit_large(
        &self,
        batches: impl Iterator<Item = Result<impl Borrow<WriteBatch>>>,
        most_bytes: u64,
        guard: &WriteBatch,
    ) -> Outcome {
        let parts = self.write_tables(batches, most_bytes).map_err(CommitError::Failed)?;
        self.status.written_bytes.fetch_add(most_bytes, Relaxed);
        loop {
            self.wait_for_room_for_run().map_err(CommitError::Failed)?;
            let mut committer = self.committer.lock();
            // Another large commit may have taken the room meanwhile.
            if self.has_room_for_run() {
                let outcome = ServerOwned::new(|| committer.commit_run(guard, &parts));
                self.wake_workers();
                return Outcome::clone(&outcome);
            }
        }
    }

    /// The batches are made and freed under the caller's ledger, and all else under the server's.
    fn write_tables(
        &self,
        batches: impl Iterator<Item = Result<impl Borrow<WriteBatch>>>,
        most_bytes: u64,
    ) -> Result<ServerOwned<Vec<Part>>> {
        let failed = |error: io::Error| -> Error { Cause::of(&error).refusal() };
        require_disk_room(&self.files.folder, most_bytes).map_err(failed)?;
        let mut writer = ServerOwned::new(|| self.run_writer(Compression::None));
        for batch in batches {
            let batch = batch?;
            let batch = batch.borrow();
            batch.validate()?;
            let mut writes = batch.iter();
            while writes.len() > 0 {
                check_cancelled()?;
                let has_filled_a_table =
                    writer.change(|it| write_some(it, &mut writes)).map_err(failed)?;
                // Others may be filling the disk too.
                if has_filled_a_table {
                    require_disk_room(&self.files.folder, 1).map_err(failed)?;
                }
            }
        }
        ServerOwned::try_new(|| writer.change(|writer| writer.finish())).map_err(failed)
    }
}

/// As many writes as make a part, or fill a table. Returns whether it was the latter.
fn write_some<'a>(
    writer: &mut RunWriter,
    writes: &mut impl Iterator<Item = Write<'a>>,
) -> io::Result<bool> {
    let mut limit = LARGEST_PART;
    for (key, value) in writes {
        let is_full = writer.push(key, value)?;
        if is_full || limit.spend(key, value.unwrap_or_default()) {
            return Ok(is_full);
        }
    }
    Ok(false)
}
