//! Writes a snapshot of any store as a new data folder.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use reckon_error::{Error, Result};
use reckon_spill::require_disk_room;

use super::files::Files;
use super::folder::{STORE_FOLDER, write_format};
use super::layout::{Layer, Layout};
use super::mark::CommitMark;
use super::run::RunWriter;
use super::table::Compression;
use super::{EmbeddedOptions, manifest};
use crate::{Entries, KeyRange, Snapshot, errors, for_each_page};

/// Makes the folder `path`, which must not exist, not even as a link. `copying` sees each page first,
/// and may stop the backup.
///
/// A failure leaves nothing. A crash leaves a folder without its `format` file, which no store opens.
pub fn write_backup(
    snapshot: &dyn Snapshot,
    path: &Path,
    copying: impl FnMut(&Entries) -> Result<()>,
) -> Result<()> {
    DirBuilder::new().mode(0o700).create(path).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => errors::backup_exists(path.display()),
        _ => errors::backup_failed(path.display(), error),
    })?;
    let failed = |error| errors::backup_failed(path.display(), error);
    let copied = copy_into(snapshot, path, copying, failed);
    copied.and_then(|()| write_format(path).map_err(failed)).inspect_err(|_| {
        if let Err(error) = fs::remove_dir_all(path) {
            tracing::warn!(%error, "cannot delete the unfinished backup {}", path.display());
        }
    })
}

/// Writes all of a data folder but its `format` file.
pub(super) fn copy_into(
    snapshot: &dyn Snapshot,
    path: &Path,
    mut copying: impl FnMut(&Entries) -> Result<()>,
    failed: impl Fn(io::Error) -> Error + Copy,
) -> Result<()> {
    let options = EmbeddedOptions { cache_bytes: 0, ..EmbeddedOptions::default() };
    let files = Files::new(path.join(STORE_FOLDER), &options);
    fs::create_dir(&files.folder).map_err(failed)?;
    let mut writer = RunWriter::new(&files, options.memtable_bytes, Compression::Lz4);
    for_each_page(snapshot, &KeyRange::all(), |page| {
        copying(page)?;
        // The copy may lie on the disk of a store that is running.
        require_disk_room(path, page.bytes() as u64).map_err(failed)?;
        page.iter()
            .try_for_each(|(key, value)| writer.push(key, Some(value)).map(drop))
            .map_err(failed)
    })?;
    let mut seal = || {
        let layout = Layout { layers: vec![Layer::of_parts(writer.finish()?)] };
        manifest::prepare(&files, &layout, snapshot.version())?;
        manifest::switch(&files, &layout)?;
        let mut mark = CommitMark::open(path)?;
        mark.advance(snapshot.version())?;
        mark.sync()?;
        fs::File::open(path)?.sync_all()
    };
    seal().map_err(failed)
}
