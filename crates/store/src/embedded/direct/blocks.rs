//! Finds and loads the blocks of one sorted run.

use std::fs::File;

use lsm_tree::table::block::BlockType;
use lsm_tree::table::block::decoder::ParsedItem;
use lsm_tree::table::{Block, BlockHandle, DataBlock, IndexBlock, KeyedBlockHandle};
use lsm_tree::{CompressionType, Result, SeqNo, Table, TreeId};
use reckon_meter::Ledger;

/// The most index entries decoded at a time. The next key is often a block or two further on.
const MAX_INDEX_AHEAD: usize = 32;

/// A position in a run. It only moves forward.
pub(super) struct TableBlocks<'a> {
    tree: TreeId,
    /// The current table and those after it.
    tables: &'a [Table],
    /// Of the current table, once they are needed.
    index: Option<IndexBlock>,
    file: Option<File>,
    /// The current block's index entry and some that follow, last first.
    ahead: Vec<KeyedBlockHandle>,
    index_step: usize,
    block: Option<DataBlock>,
}

impl<'a> TableBlocks<'a> {
    pub(super) fn new(tree: TreeId, tables: &'a [Table]) -> Self {
        Self {
            tree,
            tables,
            index: None,
            file: None,
            ahead: Vec::new(),
            index_step: 1,
            block: None,
        }
    }

    /// The first table with a key at or after `key`.
    pub(super) fn table_from(&mut self, key: &[u8]) -> Option<&'a Table> {
        let is_before = |table: &Table| **table.metadata.key_range.max() < *key;
        if self.tables.first().is_some_and(is_before) {
            *self = Self::new(self.tree, &self.tables[self.tables.partition_point(is_before)..]);
        }
        self.tables.first()
    }

    /// The first block with a key at or after `key`. If the run has `key`, its newest entry is there.
    pub(super) fn block_from(&mut self, key: &[u8]) -> Result<Option<&DataBlock>> {
        let Some(table) = self.table_from(key) else { return Ok(None) };
        let mut passed = 0;
        while self.ahead.pop_if(|handle| **handle.end_key() < *key).is_some() {
            self.block = None;
            passed += 1;
        }
        if self.ahead.is_empty() {
            // Reading ahead pays only while the keys are close enough to use what was read.
            self.index_step = if passed > 3 { 1 } else { MAX_INDEX_AHEAD.min(2 * self.index_step) };
            self.read_index(table, key)?;
        }
        if self.block.is_none() {
            let handle = *self.ahead.last().ok_or(lsm_tree::Error::Unrecoverable)?.as_ref();
            let compression = table.metadata.data_block_compression;
            let block = self.load(table, handle, BlockType::Data, compression)?;
            self.block = Some(DataBlock::new(block));
        }
        Ok(self.block.as_ref())
    }

    /// Whether all of the block that was last returned lies before `key`.
    pub(super) fn block_ends_before(&self, key: &[u8]) -> bool {
        self.ahead.last().is_some_and(|handle| **handle.end_key() < *key)
    }

    fn read_index(&mut self, table: &Table, key: &[u8]) -> Result<()> {
        let index = match self.index.take() {
            Some(index) => index,
            None => {
                let compression = table.metadata.index_block_compression;
                IndexBlock::new(self.load(
                    table,
                    table.regions.tli,
                    BlockType::Index,
                    compression,
                )?)
            }
        };
        let mut entries = index.iter();
        if entries.seek(key, SeqNo::MAX) {
            let handles = entries.map(|entry| entry.materialize(index.as_slice()));
            self.ahead.extend(handles.take(self.index_step));
            self.ahead.reverse();
        }
        self.index = Some(index);
        Ok(())
    }

    fn load(
        &mut self,
        table: &Table,
        handle: BlockHandle,
        expected: BlockType,
        compression: CompressionType,
    ) -> Result<Block> {
        let id = (self.tree, table.id()).into();
        let block = match table.cache.get_block(id, handle.offset()) {
            Some(block) => block,
            None => {
                let file = self.file.take().map_or_else(|| File::open(&*table.path), Ok)?;
                let block = Block::from_file(self.file.insert(file), handle, compression)?;
                // The engine's cache cannot shrink, so under a lowered limit it must not grow.
                let most_bytes = Ledger::server().quota_bytes() / 2;
                if table.cache.capacity() <= most_bytes || table.cache.size() < most_bytes / 2 {
                    table.cache.insert_block(id, handle.offset(), block.clone());
                }
                block
            }
        };
        if block.header.block_type != expected {
            return Err(lsm_tree::Error::Unrecoverable);
        }
        Ok(block)
    }
}
