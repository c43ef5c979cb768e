//! The data folder: its lock, its format version and its conversion.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use reckon_error::Result;

use super::backup::copy_into;
use super::format_1::{ENGINE_FOLDER, Format1, SCRATCH_FOLDER};
use super::mark::CommitMark;
use crate::errors;

const FORMAT_VERSION: u32 = 2;
const FORMAT_PREFIX: &str = "ReckonDB data folder, format ";
const FORMAT_FILE: &str = "format";
const NEW_FORMAT_FILE: &str = "format.new";
pub(super) const STORE_FOLDER: &str = "store";

#[derive(PartialEq)]
pub(super) enum Format {
    One,
    Current,
}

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
        match folder.format() {
            Err(error) if error.kind() == ErrorKind::NotFound => without_format(path),
            read => read.map(drop),
        }
        .map_err(cannot_open)?;
        Ok(folder)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn format(&self) -> io::Result<Format> {
        parse_format(&fs::read(self.path.join(FORMAT_FILE))?)
    }

    pub(super) fn store_folder(&self) -> PathBuf {
        self.path.join(STORE_FOLDER)
    }

    pub(super) fn make_store_folder(&self) -> io::Result<PathBuf> {
        fs::create_dir_all(self.store_folder())?;
        self.handle.sync_all().map(|()| self.store_folder())
    }

    /// Copies the data of format 1 into the current one. The old files are only read, and the
    /// `format` file changes last, so until then the older server can still open the folder.
    pub(super) fn upgrade(&self) -> io::Result<()> {
        if self.format()? == Format::Current {
            return Ok(());
        }
        let scratch = self.path.join(SCRATCH_FOLDER);
        delete_folder(&scratch)?;
        delete_folder(&self.store_folder())?;
        let is_new =
            !self.path.join(ENGINE_FOLDER).try_exists()? && CommitMark::read(&self.path)? == 0;
        if !is_new {
            let old = Format1::open(&self.path, scratch)?;
            tracing::info!("converting {} to format {FORMAT_VERSION}", self.path.display());
            let copied = copy_into(&old, &self.path, |_| Ok(()), errors::cannot_copy);
            if let Err(error) = copied {
                delete_folder(&self.store_folder())?;
                return Err(io::Error::other(format!(
                    "it is unchanged, since converting it to format {FORMAT_VERSION} failed. {}",
                    error.message()
                )));
            }
        }
        write_format(&self.path)
    }

    /// Call once the converted data has opened.
    pub(super) fn delete_older_format(&self) {
        if let Err(error) = delete_folder(&self.path.join(ENGINE_FOLDER)) {
            tracing::warn!(%error, "cannot delete the files of format 1 in {}", self.path.display());
        }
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

fn delete_folder(path: &Path) -> io::Result<()> {
    if path.try_exists()? { fs::remove_dir_all(path) } else { Ok(()) }
}

fn parse_format(text: &[u8]) -> io::Result<Format> {
    let text = String::from_utf8_lossy(text);
    let first_line = text.lines().next().unwrap_or_default();
    match first_line.strip_prefix(FORMAT_PREFIX).and_then(|number| number.parse::<u32>().ok()) {
        Some(1) => Ok(Format::One),
        Some(FORMAT_VERSION) => Ok(Format::Current),
        Some(newer) if newer > FORMAT_VERSION => Err(io::Error::other(format!(
            "it has format {newer}, and this version of ReckonDB reads formats up to {FORMAT_VERSION}"
        ))),
        _ => Err(io::Error::other(format!("its '{FORMAT_FILE}' file is not ReckonDB's"))),
    }
}
