//! Keeps a large write from taking the last of a disk.

use std::io;
use std::path::Path;

/// What is left for the store's journal, whose failure would stop all writes.
const MOST_RESERVED_BYTES: u64 = 256 << 20;
/// A small disk keeps this part of its size instead.
const RESERVED_SHARE: u64 = 8;

/// Fails as a full disk does, unless the disk of `folder` has `bytes` to spare.
pub fn require_disk_room(folder: &Path, bytes: u64) -> io::Result<()> {
    let disk = rustix::fs::statvfs(folder)?;
    let size_bytes = disk.f_blocks.saturating_mul(disk.f_frsize);
    let free_bytes = disk.f_bavail.saturating_mul(disk.f_frsize);
    let reserved_bytes = MOST_RESERVED_BYTES.min(size_bytes / RESERVED_SHARE);
    // Some file systems tell no size.
    if size_bytes == 0 || bytes <= free_bytes.saturating_sub(reserved_bytes) {
        return Ok(());
    }
    let reason = format!(
        "No space left on device: {bytes} bytes are needed, {free_bytes} are free, and \
         {reserved_bytes} of those are kept for other commits"
    );
    Err(io::Error::new(io::ErrorKind::StorageFull, reason))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_than_a_disk_holds_is_refused() {
        let folder = std::env::temp_dir();
        require_disk_room(&folder, 1).unwrap();
        let refusal = require_disk_room(&folder, u64::MAX / 2).unwrap_err();
        assert_eq!(refusal.kind(), io::ErrorKind::StorageFull);
    }
}
