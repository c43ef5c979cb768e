use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use reckon_error::{Error, Result, sql_errors};
use reckon_meter::Ledger;

use crate::{Spilling, require_disk_room};

sql_errors! {
    cannot_spill(dir, cause) = 1026, "HY000", "Error writing a temporary file in '{dir}': {cause}";
    spill_limit(bytes) = 1114, "HY000", "The temporary files are full: they would pass reckon_tmp_storage_limit ({bytes} bytes)";
}

/// The disk's free space is looked at once for this many bytes.
const ROOM_CHECK_BYTES: u64 = 1 << 20;

/// A file that has no name, so that it is gone when it is dropped or the process dies.
pub struct SpillFile {
    file: File,
    bytes: AtomicU64,
    spilling: Spilling,
    ledger: Arc<Ledger>,
}

impl SpillFile {
    /// Its bytes count as `ledger`'s for as long as it lives.
    pub fn create(spilling: Spilling, ledger: &Arc<Ledger>) -> Result<Self> {
        let file = tempfile::tempfile_in(spilling.dir)
            .map_err(|error| cannot_spill(spilling.dir.display(), error))?;
        Ok(Self { file, bytes: 0.into(), spilling, ledger: ledger.clone() })
    }

    /// Returns the offset of `bytes`. Fails once the statement that made the file is cancelled.
    pub fn append(&self, bytes: &[u8]) -> Result<u64> {
        self.ledger.check()?;
        let length = bytes.len() as u64;
        // Counted first, so that statements that race cannot pass the limit together.
        let offset = self.bytes.fetch_add(length, Relaxed);
        self.ledger.add_disk_bytes(length as i64);
        if Ledger::server().disk_bytes() > self.spilling.limit_bytes {
            return Err(spill_limit(self.spilling.limit_bytes));
        }
        if offset.div_ceil(ROOM_CHECK_BYTES) < (offset + length).div_ceil(ROOM_CHECK_BYTES) {
            require_disk_room(self.spilling.dir, length).map_err(|error| self.failure(error))?;
        }
        self.file.write_all_at(bytes, offset).map_err(|error| self.failure(error))?;
        Ok(offset)
    }

    /// Fills `out`.
    pub fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.file.read_exact_at(out, offset).map_err(|error| self.failure(error))
    }

    pub fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    fn failure(&self, error: io::Error) -> Error {
        cannot_spill(self.spilling.dir.display(), error)
    }
}

impl Drop for SpillFile {
    fn drop(&mut self) {
        self.ledger.add_disk_bytes(-(self.bytes() as i64));
    }
}
