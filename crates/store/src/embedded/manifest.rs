//! The file that lists the layers. Replacing it is what makes a change of layout count.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::checksum::{append_checksum, verified};
use super::files::{FileId, Files, JOURNAL, StoredFile, TABLE, damaged, delete};
use super::layout::{Layer, Layout};
use super::read::EmbeddedSnapshot;
use super::run::Part;
use super::table::Table;
use super::{journal, mark};
use crate::{KeyRange, Version};

const MANIFEST_FILE: &str = "manifest";
const NEW_MANIFEST_FILE: &str = "manifest.new";

#[derive(Serialize, Deserialize)]
struct Manifest {
    version: Version,
    layers: Vec<ListedLayer>,
}

#[derive(Serialize, Deserialize)]
enum ListedLayer {
    /// With the version that it had reached.
    Journal(FileId, Version),
    Run(Vec<(FileId, KeyRange)>),
}

/// Writes the next manifest beside the present one. A failure changes nothing.
pub(super) fn prepare(files: &Files, layout: &Layout, version: Version) -> io::Result<()> {
    let listed = |layer: &Layer| match layer {
        Layer::Memtable(memtable) => ListedLayer::Journal(memtable.journal.id, memtable.latest()),
        Layer::Run(run) => ListedLayer::Run(
            run.parts.iter().map(|it| (it.table.file.id, it.range.clone())).collect(),
        ),
    };
    let manifest = Manifest { version, layers: layout.layers.iter().map(listed).collect() };
    let mut bytes = postcard::to_stdvec(&manifest).map_err(io::Error::other)?;
    append_checksum(&mut bytes, 0);
    let path = files.folder.join(NEW_MANIFEST_FILE);
    // One that is left over may have had a failed sync.
    delete(&path);
    let mut file = File::create(path)?;
    file.write_all(&bytes)?;
    file.sync_data()?;
    // The names of the files that it lists must be durable before its own.
    files.sync_folder()
}

/// Follows [`prepare`]. After a failure, either manifest may be the one on disk.
pub(super) fn switch(files: &Files, layout: &Layout) -> io::Result<()> {
    layout.files().for_each(StoredFile::mark_listed);
    fs::rename(files.folder.join(NEW_MANIFEST_FILE), files.folder.join(MANIFEST_FILE))?;
    files.sync_folder()
}

/// Opens the tables and replays the journals, and changes nothing. Fails if that does not reach the
/// `acknowledged` version.
pub(super) fn load(files: &Arc<Files>, acknowledged: Version) -> io::Result<EmbeddedSnapshot> {
    let Manifest { mut version, layers: listed } = read(files, acknowledged)?;
    let mut tables = HashMap::new();
    let mut part = |(id, range)| {
        let table = match tables.entry(id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Table::open(files, id)?),
        };
        Ok(Part { table: table.clone(), range })
    };
    let mut layers = Vec::new();
    for layer in listed {
        layers.push(match layer {
            ListedLayer::Run(parts) => {
                Layer::of_parts(parts.into_iter().map(&mut part).collect::<io::Result<_>>()?)
            }
            ListedLayer::Journal(id, reached) => {
                let memtable = journal::replay(StoredFile::listed(files, id, JOURNAL)?)?;
                // Only the newest commits can be given up and leave a state that once was.
                match (memtable.latest() < reached, layers.is_empty()) {
                    (true, false) => return Err(damaged(&memtable.journal.path)),
                    (true, true) if acknowledged > 0 => return Err(mark::commits_lost()),
                    _ => version = version.max(memtable.latest()),
                }
                Layer::Memtable(memtable)
            }
        });
    }
    if version < acknowledged {
        return Err(mark::commits_lost());
    }
    Ok(EmbeddedSnapshot { layout: Arc::new(Layout { layers }), version })
}

fn read(files: &Files, acknowledged: Version) -> io::Result<Manifest> {
    let path = files.folder.join(MANIFEST_FILE);
    match fs::read(&path) {
        Ok(bytes) => {
            let manifest = verified(&bytes, 0).and_then(|it| postcard::from_bytes(it).ok());
            manifest.ok_or_else(|| damaged(&path))
        }
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        Err(_) if acknowledged == 0 && !has_data(files) => {
            Ok(Manifest { version: 0, layers: Vec::new() })
        }
        Err(_) => Err(io::Error::other(format!("the file '{}' is missing", path.display()))),
    }
}

/// A store that crashed before its first manifest has only an empty journal.
fn has_data(files: &Files) -> bool {
    let mut entries = fs::read_dir(&files.folder).into_iter().flatten().flatten();
    entries
        .any(|it| it.file_name() != NEW_MANIFEST_FILE && it.metadata().is_ok_and(|it| it.len() > 0))
}

/// Deletes what a crash has left of unfinished work, and of files that were replaced.
pub(super) fn delete_unlisted(files: &Files, layout: &Layout) -> io::Result<()> {
    // The manifest that was read may not be the durable one yet.
    files.sync_folder()?;
    let listed: hashbrown::HashSet<_> = layout.files().map(|file| &file.path).collect();
    for entry in fs::read_dir(&files.folder)? {
        let path = entry?.path();
        let is_ours = path.extension().is_some_and(|kind| kind == TABLE || kind == JOURNAL);
        if is_ours && !listed.contains(&path) {
            delete(&path);
        }
    }
    Ok(())
}
