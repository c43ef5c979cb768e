//! Writes a snapshot of any store as a new data folder.

use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use reckon_error::Result;
use reckon_meter::ServerOwned;

use super::EmbeddedOptions;
use super::engine::{Engine, VERSION_KEY, describe};
use super::folder::{ENGINE_FOLDER, write_format};
use super::mark::CommitMark;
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
    fill(snapshot, path, copying).inspect_err(|_| {
        if let Err(error) = fs::remove_dir_all(path) {
            tracing::warn!(%error, "cannot delete the unfinished backup {}", path.display());
        }
    })
}

fn fill(
    snapshot: &dyn Snapshot,
    path: &Path,
    mut copying: impl FnMut(&Entries) -> Result<()>,
) -> Result<()> {
    let failed = |error: fjall::Error| errors::backup_failed(path.display(), describe(&error));
    let options = EmbeddedOptions { cache_bytes: 1 << 20, ..EmbeddedOptions::default() };
    // The engine's threads free some of what its calls allocate.
    let create = || Engine::create(&path.join(ENGINE_FOLDER), &options);
    let engine = ServerOwned::try_new(create).map_err(failed)?;
    engine.with(|engine| {
        let mut tables = engine.keyspace.start_ingestion().map_err(failed)?;
        for_each_page(snapshot, &KeyRange::all(), |page| {
            copying(page)?;
            page.iter().try_for_each(|(key, value)| tables.write(key, value)).map_err(failed)
        })?;
        tables.write(VERSION_KEY, snapshot.version().to_be_bytes()).map_err(failed)?;
        tables.finish().map_err(failed)
    })?;
    drop(engine);

    let seal = || {
        let (mut mark, _) = CommitMark::open(path)?;
        mark.advance(snapshot.version())?;
        mark.sync()?;
        fs::File::open(path)?.sync_all()?;
        write_format(path)
    };
    seal().map_err(|error| errors::backup_failed(path.display(), error))
}
