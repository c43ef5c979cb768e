use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use reckon_error::{Error, Result, sql_errors};
use reckon_meter::Ledger;

use crate::{Spilling, StatementFile, require_disk_room};

sql_errors! {
    cannot_spill(dir, cause) = 1026, "HY000", "Error writing a temporary file in '{dir}': {cause}";
    spill_limit(bytes) = 1114, "HY000", "The temporary files are full: they would pass reckon_tmp_storage_limit ({bytes} bytes)";
    no_room(dir, cause) = 1114, "HY000", "The temporary files in '{dir}' are full: {cause}";
    too_many_files(share) = 1114, "HY000", "The temporary files are full: the server's limit on open files leaves room for {share}";
}

/// The disk's free space is looked at once for this many bytes.
const ROOM_CHECK_BYTES: u64 = 1 << 20;

/// A file that has no name, so that it is gone when it is dropped or the process dies.
pub struct SpillFile {
    file: File,
    bytes: AtomicU64,
    spilling: Spilling,
    ledger: Arc<Ledger>,
    _descriptor: StatementFile,
}

impl SpillFile {
    /// Its bytes count as `ledger`'s for as long as it lives.
    pub fn create(spilling: Spilling, ledger: &Arc<Ledger>) -> Result<Self> {
        let _descriptor = StatementFile::reserve().map_err(too_many_files)?;
        let file =
            tempfile::tempfile_in(spilling.dir).map_err(|error| failure(spilling.dir, error))?;
        Ok(Self { file, bytes: 0.into(), spilling, ledger: ledger.clone(), _descriptor })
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
        failure(self.spilling.dir, error)
    }
}

fn failure(dir: &Path, error: io::Error) -> Error {
    let lacks_disk = matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
    let lacks_descriptor = matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE));
    match lacks_disk || lacks_descriptor {
        true => no_room(dir.display(), error),
        false => cannot_spill(dir.display(), error),
    }
}

impl Drop for SpillFile {
    fn drop(&mut self) {
        self.ledger.add_disk_bytes(-(self.bytes() as i64));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_disk_and_its_reserve_are_told_from_a_broken_one() {
        let dir = std::env::temp_dir();
        let code = |error| failure(&dir, error).code();
        assert_eq!(code(require_disk_room(&dir, u64::MAX / 2).unwrap_err()), 1114);
        let numbers = [libc::ENOSPC, libc::EDQUOT, libc::EMFILE, libc::EIO];
        assert_eq!(numbers.map(io::Error::from_raw_os_error).map(code), [1114, 1114, 1114, 1026]);
    }
}
