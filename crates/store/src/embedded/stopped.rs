//! Reads a data folder that no server has open, and changes nothing in it.

use std::path::Path;
use std::{env, io};

use reckon_error::Result;

use super::files::Files;
use super::folder::{Folder, Format};
use super::format_1::Format1;
use super::mark::CommitMark;
use super::read::EmbeddedSnapshot;
use super::{EmbeddedOptions, manifest};
use crate::{Snapshot, errors};

const CACHE_BYTES: u64 = 128 << 20;

/// What a server would find in a folder. It keeps servers out until it is dropped.
pub struct StoppedStore {
    contents: Contents,
    _folder: Folder,
}

enum Contents {
    Current(EmbeddedSnapshot),
    Format1(Format1),
}

impl StoppedStore {
    /// Fails where [`EmbeddedStore::open`](super::EmbeddedStore::open) would, and for a folder that
    /// holds no store yet. The journals of format 1 are copied to the system's temporary folder.
    pub fn open(path: &Path) -> Result<Self> {
        let folder = Folder::lock_existing(path)?;
        let contents = read(&folder).map_err(|error| errors::cannot_open(path.display(), error))?;
        Ok(Self { contents, _folder: folder })
    }

    pub fn snapshot(&self) -> &dyn Snapshot {
        match &self.contents {
            Contents::Current(snapshot) => snapshot,
            Contents::Format1(old) => old,
        }
    }

    /// Compares each table file with its checksums. That covers bytes which no read would meet yet.
    pub fn check_files(&self) -> Vec<io::Result<()>> {
        let layout = match &self.contents {
            Contents::Current(snapshot) => &snapshot.layout,
            Contents::Format1(old) => return old.check_files(),
        };
        let mut seen = hashbrown::HashSet::new();
        let tables = layout.runs().flat_map(|run| &run.parts).map(|part| &part.table);
        tables.filter(|table| seen.insert(table.file.id)).map(|table| table.check()).collect()
    }
}

fn read(folder: &Folder) -> io::Result<Contents> {
    if folder.format()? == Format::One {
        let scratch = env::temp_dir().join(format!("reckondb-check-{:x}", fastrand::u64(..)));
        return Format1::open(folder.path(), scratch).map(Contents::Format1);
    }
    let options = EmbeddedOptions { cache_bytes: CACHE_BYTES, ..EmbeddedOptions::default() };
    let files = Files::new(folder.store_folder(), &options);
    manifest::load(&files, CommitMark::read(folder.path())?).map(Contents::Current)
}
