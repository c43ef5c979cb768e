//! A snapshot, and how it reads its layers.

mod get;
mod merge;
mod scan;

use std::io::{self, ErrorKind};
use std::sync::Arc;

use reckon_error::{Error, Result};

pub(super) use self::merge::Merge;
use super::layout::Layout;
use crate::{Direction, Entries, KeyRange, ReadLimit, Scanned, Snapshot, Version, errors};

/// It keeps its layout's files on disk, and costs nothing else while it is held.
pub(super) struct EmbeddedSnapshot {
    pub(super) layout: Arc<Layout>,
    pub(super) version: Version,
}

impl Snapshot for EmbeddedSnapshot {
    fn version(&self) -> Version {
        self.version
    }

    fn is_committed(&self, _: &KeyRange) -> bool {
        true
    }

    fn get_many(&self, keys: &[&[u8]], max_bytes: usize, out: &mut Entries) -> Result<usize> {
        get::get_many(self, keys, max_bytes, out).map_err(read_error)
    }

    fn scan(
        &self,
        range: &KeyRange,
        direction: Direction,
        limit: ReadLimit,
        out: &mut Entries,
    ) -> Result<Scanned> {
        scan::scan(self, range, direction, limit, out).map_err(read_error)
    }
}

pub(super) fn read_error(error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::InvalidData | ErrorKind::UnexpectedEof => {
            reckon_error::corrupt(format_args!("a table in the data folder ({error})"))
        }
        _ => errors::read_failed(error),
    }
}
