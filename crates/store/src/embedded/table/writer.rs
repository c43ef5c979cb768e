//! Writes one table.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use reckon_spill::DiskSpace;

use super::{BlockBuilder, Index, KeyHash, LZ4, RAW, Table, filter};
use crate::Direction;
use crate::embedded::checksum::append_checksum;
use crate::embedded::files::{Files, StoredFile, TABLE};

const BUFFER_BYTES: usize = 256 << 10;
/// No table takes the last of the disk, which dropping one needs.
const LEAST_FREE_BYTES: u64 = 512 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::embedded) enum Compression {
    /// For what will soon be written again.
    None,
    Lz4,
}

/// Dropping it deletes the file.
pub(in crate::embedded) struct TableWriter {
    out: BufWriter<File>,
    file: StoredFile,
    compression: Compression,
    block: BlockBuilder,
    piece: Vec<u8>,
    hashes: Vec<KeyHash>,
    index: Index,
}

impl TableWriter {
    pub(in crate::embedded) fn create(
        files: &Arc<Files>,
        compression: Compression,
    ) -> io::Result<Self> {
        let (file, out) = StoredFile::create(files, TABLE)?;
        Ok(Self {
            out: BufWriter::with_capacity(BUFFER_BYTES, out),
            file,
            compression,
            block: BlockBuilder::default(),
            piece: Vec::new(),
            hashes: Vec::new(),
            index: Index::default(),
        })
    }

    pub(in crate::embedded) fn keys(&self) -> usize {
        self.hashes.len()
    }

    pub(in crate::embedded) fn entry_bytes(&self) -> u64 {
        self.index.entry_bytes
    }

    /// Keys must ascend.
    #[inline]
    pub(in crate::embedded) fn push(&mut self, key: &[u8], value: Option<&[u8]>) -> io::Result<()> {
        if self.hashes.is_empty() {
            self.index.first_key = key.into();
        }
        while !self.block.push(key, value) {
            self.end_entries()?;
        }
        self.hashes.push(KeyHash::of(key));
        self.index.entry_bytes += (key.len() + value.map_or(0, <[u8]>::len)) as u64;
        self.index.deletion_bytes += value.map_or(key.len() as u64, |_| 0);
        Ok(())
    }

    /// The table is synced, but its name is not. It must have an entry.
    pub(in crate::embedded) fn finish(mut self) -> io::Result<Arc<Table>> {
        self.end_entries()?;
        self.compression = Compression::None;
        self.index.keys = self.hashes.len();
        for page in filter::build(&self.hashes).chunks(filter::PAGE_BYTES) {
            self.block.push(&[], Some(page));
            self.end_block()?;
        }
        let index_start = self.file.bytes();
        self.piece = postcard::to_stdvec(&self.index).map_err(io::Error::other)?;
        self.write_piece()?;
        self.out.write_all(&index_start.to_le_bytes())?;
        self.file.grow_to(self.file.bytes() + super::FOOTER_BYTES);
        self.out.flush()?;
        self.out.get_ref().sync_data()?;
        self.index.last_keys.shrink_to_fit();
        self.index.ends.shrink_to_fit();
        Ok(Table::new(self.file, self.index))
    }

    fn end_entries(&mut self) -> io::Result<()> {
        self.index.last_keys.extend(self.block.last_key().map(Into::into));
        self.end_block()
    }

    fn end_block(&mut self) -> io::Result<()> {
        self.block.take(Direction::Forward, &mut self.piece);
        self.write_piece()?;
        self.index.ends.push(self.file.bytes());
        Ok(())
    }

    fn write_piece(&mut self) -> io::Result<()> {
        let mut form = RAW;
        if self.compression == Compression::Lz4 {
            let packed = lz4_flex::block::compress_prepend_size(&self.piece);
            // A smaller gain would not repay unpacking it at every read.
            if packed.len() < self.piece.len() / 4 * 3 {
                self.piece = packed;
                form = LZ4;
            }
        }
        let start = self.file.bytes();
        // Growing by doubling would be costly for a large value.
        self.piece.reserve_exact(16);
        self.piece.push(form);
        append_checksum(&mut self.piece, self.file.id ^ start);
        let end = start + self.piece.len() as u64;
        if start.div_ceil(BUFFER_BYTES as u64) < end.div_ceil(BUFFER_BYTES as u64) {
            let bytes = (BUFFER_BYTES + self.piece.len()) as u64;
            DiskSpace::of(&self.file.files.folder)?.require(bytes, LEAST_FREE_BYTES)?;
        }
        self.file.grow_to(end);
        self.out.write_all(&self.piece)
    }
}
