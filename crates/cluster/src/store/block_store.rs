//! Where the blocks lie, and what this node remembers of them.

use std::sync::Arc;

use super::cache::BlockCache;
use super::directory::Directory;
use super::staged::PartCache;
use crate::engine::Engine;

pub(crate) const BLOCKS: &str = "blocks";
pub(crate) const PIECES: &str = "pieces";

/// What readers and committers share.
pub(super) struct BlockStore {
    pub(super) engine: Arc<Engine>,
    pub(super) directory: Directory,
    pub(super) cache: BlockCache,
    pub(super) parts: PartCache,
    pub(super) family: fn(&[u8]) -> u16,
}
