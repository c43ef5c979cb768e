//! How large and how busy a region is. None of this is stored: a region is measured again when it
//! matters.

use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

/// A region over either figure is split into pieces of half that.
pub(super) const LARGEST_REGION: Size = Size { keys: 512 * 1024, bytes: 32 << 20 };
/// Measuring scans the region, so it waits for at least this much to be written.
const WORTH_MEASURING: Size =
    Size { keys: LARGEST_REGION.keys / 8, bytes: LARGEST_REGION.bytes / 8 };

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Size {
    pub(super) keys: u64,
    pub(super) bytes: u64,
}

impl Size {
    pub(super) fn plus(self, other: Self) -> Self {
        Self { keys: self.keys + other.keys, bytes: self.bytes + other.bytes }
    }

    pub(super) fn reaches(self, limit: Self) -> bool {
        self.keys >= limit.keys || self.bytes >= limit.bytes
    }
}

#[derive(Default)]
pub(crate) struct Activity {
    read_bytes: AtomicU64,
    /// How many keys small reads have earned the column cache here, less those that it has read.
    pub(crate) cache_credit: AtomicI64,
    writes: Mutex<Writes>,
}

#[derive(Default)]
struct Writes {
    total_bytes: u64,
    measured: Option<Size>,
    since_measured: Size,
    check_requested: bool,
}

impl Activity {
    pub(crate) fn note_read(&self, bytes: u64) {
        self.read_bytes.fetch_add(bytes, Relaxed);
    }

    /// Returns true, once, when the region may have outgrown its limit.
    pub(super) fn note_written(&self, written: Size) -> bool {
        let mut writes = self.writes.lock();
        writes.total_bytes += written.bytes;
        writes.since_measured = writes.since_measured.plus(written);
        let since = writes.since_measured;
        let due = !writes.check_requested
            && since.reaches(WORTH_MEASURING)
            && writes.measured.is_none_or(|size| size.plus(since).reaches(LARGEST_REGION));
        writes.check_requested |= due;
        due
    }

    /// Call before the measuring scan takes its snapshot, so that no write goes unnoticed.
    pub(super) fn start_measuring(&self) {
        let mut writes = self.writes.lock();
        *writes = Writes { total_bytes: writes.total_bytes, ..Writes::default() };
    }

    pub(super) fn set_measured(&self, size: Size) {
        self.writes.lock().measured = Some(size);
    }

    /// The measured size, if nothing was written since.
    pub(super) fn known_size(&self) -> Option<Size> {
        let writes = self.writes.lock();
        writes.measured.filter(|_| writes.since_measured == Size::default())
    }

    pub(super) fn read_bytes(&self) -> u64 {
        self.read_bytes.load(Relaxed)
    }

    pub(super) fn written_bytes(&self) -> u64 {
        self.writes.lock().total_bytes
    }
}
