//! Keeps a large write from taking the last of a disk.

use std::io;
use std::path::Path;

/// What large writes leave to ordinary commits.
const MOST_RESERVED_BYTES: u64 = 256 << 20;
/// A small disk keeps this part of its size instead.
const RESERVED_SHARE: u64 = 8;

#[derive(Clone, Copy, Default)]
pub struct DiskSpace {
    /// Zero on a file system that tells none.
    pub size_bytes: u64,
    pub free_bytes: u64,
}

impl DiskSpace {
    pub fn of(folder: &Path) -> io::Result<Self> {
        let disk = rustix::fs::statvfs(folder)?;
        Ok(Self {
            size_bytes: disk.f_blocks.saturating_mul(disk.f_frsize),
            free_bytes: disk.f_bavail.saturating_mul(disk.f_frsize),
        })
    }

    /// Ordinary commits may take a quarter of the reserve.
    pub fn require_room_for_rows(self) -> io::Result<()> {
        self.require(1, self.reserved_bytes() / 4 * 3)
    }

    /// Deletions take disk before they give any back, and must leave room for the merge that does.
    pub fn require_room_for_deletions(self) -> io::Result<()> {
        self.require(1, self.reserved_bytes() / 8 * 3)
    }

    /// Unless it has `bytes` to spare beside the reserve.
    pub fn require_room(self, bytes: u64) -> io::Result<()> {
        self.require(bytes, self.reserved_bytes())
    }

    pub fn reserved_bytes(self) -> u64 {
        MOST_RESERVED_BYTES.min(self.size_bytes / RESERVED_SHARE)
    }

    pub fn require(self, bytes: u64, reserved_bytes: u64) -> io::Result<()> {
        let Self { size_bytes, free_bytes } = self;
        if size_bytes == 0 || bytes <= free_bytes.saturating_sub(reserved_bytes) {
            return Ok(());
        }
        let reason = format!(
            "No space left on device: {free_bytes} bytes are free, and {reserved_bytes} are kept in \
             reserve"
        );
        Err(io::Error::new(io::ErrorKind::StorageFull, reason))
    }
}

/// Fails as a full disk does, unless the disk of `folder` has `bytes` to spare.
pub fn require_disk_room(folder: &Path, bytes: u64) -> io::Result<()> {
    DiskSpace::of(folder)?.require_room(bytes)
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
