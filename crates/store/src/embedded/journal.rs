//! The file that makes a memtable's commits durable. Each group of commits is one record.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use super::checksum::{CHECKSUM_BYTES, append_checksum, verified};
use super::files::{Files, JOURNAL, StoredFile};
use super::memtable::Memtable;
use crate::{Version, Write, WriteBatch};

/// The record's length, then its version.
const HEADER_BYTES: usize = 16;
/// Zeros are written ahead of the records. A sync then has no new blocks or length to store.
static PADDING: [u8; 256 << 10] = [0; _];

pub(super) struct Journal {
    file: File,
    pub(super) memtable: Arc<Memtable>,
    /// Of the last whole record.
    end: u64,
    padded_to: u64,
}

impl Journal {
    pub(super) fn create(files: &Arc<Files>) -> io::Result<Self> {
        let (stored, file) = StoredFile::create(files, JOURNAL)?;
        Ok(Self { file, memtable: Memtable::new(Arc::new(stored)), end: 0, padded_to: 0 })
    }

    /// After a failure the record is not whole, because its checksum is the last to be written.
    pub(super) fn append(&mut self, version: Version, batches: &[&WriteBatch]) -> io::Result<()> {
        let most_bytes: usize = batches.iter().map(|it| it.bytes() + 8 * it.len()).sum();
        let mut record = Vec::with_capacity(HEADER_BYTES + most_bytes + CHECKSUM_BYTES);
        record.resize(HEADER_BYTES, 0);
        for (key, value) in batches.iter().flat_map(|batch| batch.iter()) {
            reckon_varint::write(key.len() as u64, &mut record);
            reckon_varint::write(value.map_or(0, |value| value.len() as u64 + 1), &mut record);
            record.extend_from_slice(key);
            record.extend_from_slice(value.unwrap_or_default());
        }
        let length = (record.len() + CHECKSUM_BYTES) as u64;
        record[..HEADER_BYTES]
            .copy_from_slice([length, version].map(u64::to_le_bytes).as_flattened());
        let stored = &self.memtable.journal;
        append_checksum(&mut record, stored.id ^ self.end);

        self.file.write_all_at(&record, self.end)?;
        self.end += length;
        if self.end > self.padded_to {
            let padding = &PADDING[..PADDING.len().min(self.end as usize)];
            // The record counts without it.
            if self.file.write_all_at(padding, self.end).is_ok() {
                self.padded_to = self.end + padding.len() as u64;
            }
        }
        stored.grow_to(self.end.max(self.padded_to));
        Ok(())
    }

    pub(super) fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }
}

/// Reads up to the first record that is not whole. The caller has to tell a crash from damage.
pub(super) fn replay(stored: StoredFile) -> io::Result<Arc<Memtable>> {
    let bytes = fs::read(&stored.path)?;
    let id = stored.id;
    let memtable = Memtable::new(Arc::new(stored));
    let mut start = 0;
    while let Some((length, version, mut writes)) = read_record(&bytes[start..], id ^ start as u64)
    {
        memtable.apply(version, std::iter::from_fn(|| take_write(&mut writes)));
        start += length;
    }
    Ok(memtable)
}

fn read_record(bytes: &[u8], place: u64) -> Option<(usize, Version, &[u8])> {
    let length = usize::try_from(u64::from_le_bytes(*bytes.first_chunk()?)).ok()?;
    let record = verified(bytes.get(..length)?, place)?;
    let (version, writes) = record.get(size_of::<u64>()..)?.split_first_chunk()?;
    Some((length, Version::from_le_bytes(*version), writes))
}

fn take_write<'a>(bytes: &mut &'a [u8]) -> Option<Write<'a>> {
    let key_bytes = reckon_varint::read_length(bytes)?;
    let value_bytes = reckon_varint::read_length(bytes)?.checked_sub(1);
    let key = bytes.split_off(..key_bytes)?;
    let value = bytes.split_off(..value_bytes.unwrap_or(0))?;
    Some((key, value_bytes.map(|_| value)))
}
