//! The data folder: its lock, its format version and its recovery.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use reckon_error::Result;

use super::EmbeddedOptions;
use super::audit::{self, Ending};
use super::engine::{Engine, describe};
use super::mark::{self, CommitMark};
use super::shadow::Shadow;
use crate::{Version, errors};

const FORMAT_VERSION: u32 = 1;
const FORMAT_PREFIX: &str = "ReckonDB data folder, format ";
const FORMAT_FILE: &str = "format";
const NEW_FORMAT_FILE: &str = "format.new";
pub(super) const ENGINE_FOLDER: &str = "engine";
const SCRATCH_FOLDER: &str = "engine.new";

/// A folder in our format, which no other store has open.
pub(super) struct Folder {
    path: PathBuf,
    /// The lock is on the folder itself, so taking it changes nothing, and it ends with the process.
    handle: File,
}

impl Folder {
    /// Makes the folder if it is missing, and takes it over if it is empty.
    pub(super) fn lock(path: &Path) -> Result<Self> {
        let cannot_open = |error: io::Error| errors::cannot_open(path.display(), error);
        DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(cannot_open)?;
        let folder = Self::lock_with(path, claim)?;
        // The folder of a container's volume may belong to someone else.
        if let Err(error) = folder.make_private() {
            tracing::warn!(%error, "others may be able to read {}", path.display());
        }
        Ok(folder)
    }

    pub(super) fn lock_existing(path: &Path) -> Result<Self> {
        Self::lock_with(path, |_| Err(io::Error::other("it is not a ReckonDB data folder")))
    }

    fn lock_with(path: &Path, without_format: fn(&Path) -> io::Result<()>) -> Result<Self> {
        let cannot_open = |error: io::Error| errors::cannot_open(path.display(), error);
        let handle = File::open(path).map_err(cannot_open)?;
        handle.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => errors::folder_in_use(path.display()),
            TryLockError::Error(error) => cannot_open(error),
        })?;
        let folder = Self { path: path.into(), handle };
        match fs::read(path.join(FORMAT_FILE)) {
            Ok(text) => check_format(&text),
            Err(error) if error.kind() == ErrorKind::NotFound => without_format(path),
            Err(error) => Err(error),
        }
        .map_err(cannot_open)?;
        Ok(folder)
    }

    pub(super) fn engine_path(&self) -> PathBuf {
        self.path.join(ENGINE_FOLDER)
    }

    /// Opens the engine, and checks that it still has every acknowledged commit.
    pub(super) fn recover(
        &self,
        options: &EmbeddedOptions,
    ) -> io::Result<(Engine, Version, CommitMark)> {
        let (mut mark, acknowledged) = CommitMark::open(&self.path)?;
        let scratch = self.path.join(SCRATCH_FOLDER);
        if scratch.try_exists()? {
            fs::remove_dir_all(&scratch)?;
        }
        if !self.engine_path().try_exists()? {
            if acknowledged > 0 {
                return Err(io::Error::other(format!("its '{ENGINE_FOLDER}' folder is missing")));
            }
            // fjall cannot open what a crash left half created, so it gets its name when whole.
            Engine::create(&scratch, options).map_err(engine_error)?;
            fs::rename(&scratch, self.engine_path())?;
        }
        self.handle.sync_all()?;

        if audit::check_engine(&self.engine_path())? == Ending::Torn {
            // What opening cuts off may be all that is left of acknowledged commits.
            let (_shadow, engine, _) = self.try_copy(scratch)?;
            drop(engine);
        }
        let engine = Engine::open(&self.engine_path(), options).map_err(engine_error)?;
        let version = recovered_version(&engine, acknowledged)?;
        mark.advance(version)?;
        Ok((engine, version, mark))
    }

    /// Recovers a copy of the engine in `scratch`.
    pub(super) fn try_copy(&self, scratch: PathBuf) -> io::Result<(Shadow, Engine, Version)> {
        let shadow = Shadow::of(&self.engine_path(), scratch)?;
        let engine = Engine::open_to_read(shadow.path()).map_err(engine_error)?;
        let version = recovered_version(&engine, CommitMark::read(&self.path)?)?;
        Ok((shadow, engine, version))
    }

    fn make_private(&self) -> io::Result<()> {
        match self.handle.metadata()?.permissions().mode() {
            mode if mode & 0o077 == 0 => Ok(()),
            mode => self.handle.set_permissions(Permissions::from_mode(mode & !0o077)),
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being spawned shares the descriptor.
        let _ = self.handle.unlock();
    }
}

/// Takes the folder over, if it holds nothing of anyone else's.
fn claim(path: &Path) -> io::Result<()> {
    for entry in fs::read_dir(path)? {
        let name = entry?.file_name();
        // The root of a fresh file system has a `lost+found`.
        if name != NEW_FORMAT_FILE && name != "lost+found" {
            return Err(io::Error::other("it is not empty, and not a ReckonDB data folder"));
        }
    }
    write_format(path)
}

pub(super) fn write_format(path: &Path) -> io::Result<()> {
    let mut file = File::create(path.join(NEW_FORMAT_FILE))?;
    writeln!(file, "{FORMAT_PREFIX}{FORMAT_VERSION}")?;
    file.sync_all()?;
    fs::rename(path.join(NEW_FORMAT_FILE), path.join(FORMAT_FILE))?;
    File::open(path)?.sync_all()?;
    // The folder's own name must be durable too. Its parent need not be readable.
    File::open(path.join("..")).map_or(Ok(()), |parent| parent.sync_all())
}

fn recovered_version(engine: &Engine, acknowledged: Version) -> io::Result<Version> {
    match engine.stored_version().map_err(engine_error)? {
        None => Err(io::Error::other("its commit version is damaged")),
        Some(version) if version < acknowledged => Err(mark::commits_lost()),
        Some(version) => Ok(version),
    }
}

fn engine_error(error: fjall::Error) -> io::Error {
    io::Error::other(describe(&error))
}

fn check_format(text: &[u8]) -> io::Result<()> {
    let text = String::from_utf8_lossy(text);
    let first_line = text.lines().next().unwrap_or_default();
    match first_line.strip_prefix(FORMAT_PREFIX).and_then(|number| number.parse::<u32>().ok()) {
        Some(FORMAT_VERSION) => Ok(()),
        Some(newer) if newer > FORMAT_VERSION => Err(io::Error::other(format!(
            "it has format {newer}, and this version of ReckonDB reads only format {FORMAT_VERSION}"
        ))),
        _ => Err(io::Error::other(format!("its '{FORMAT_FILE}' file is not ReckonDB's"))),
    }
}
