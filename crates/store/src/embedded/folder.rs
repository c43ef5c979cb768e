//! The data folder: its lock, its format version and its recovery.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};

use reckon_error::Result;

use super::EmbeddedOptions;
use super::engine::{Engine, describe};
use super::mark::{self, CommitMark, SealedJournals};
use crate::{Version, errors};

const FORMAT_VERSION: u32 = 1;
const FORMAT_PREFIX: &str = "ReckonDB data folder, format ";
const FORMAT_FILE: &str = "format";
const NEW_FORMAT_FILE: &str = "format.new";
const ENGINE_FOLDER: &str = "engine";
const NEW_ENGINE_FOLDER: &str = "engine.new";

/// A folder in our format, which no other store has open.
pub(super) struct Folder {
    path: PathBuf,
    /// The lock is on the folder itself, so taking it changes nothing, and it ends with the process.
    handle: File,
}

impl Folder {
    pub(super) fn lock(path: &Path) -> Result<Self> {
        let cannot_open = |error: io::Error| errors::cannot_open(path.display(), error);
        DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(cannot_open)?;
        let handle = File::open(path).map_err(cannot_open)?;
        handle.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => errors::folder_in_use(path.display()),
            TryLockError::Error(error) => cannot_open(error),
        })?;
        let folder = Self { path: path.into(), handle };
        match fs::read(path.join(FORMAT_FILE)) {
            Ok(text) => check_format(&text),
            Err(error) if error.kind() == ErrorKind::NotFound => folder.claim(),
            Err(error) => Err(error),
        }
        .map_err(cannot_open)?;
        Ok(folder)
    }

    /// Opens the engine, and checks that it still has every acknowledged commit.
    pub(super) fn recover(
        &self,
        options: &EmbeddedOptions,
    ) -> io::Result<(Engine, Version, CommitMark)> {
        let engine_path = self.path.join(ENGINE_FOLDER);
        let (mut mark, acknowledged) = CommitMark::open(&self.path)?;
        if !engine_path.try_exists()? {
            if acknowledged > 0 {
                return Err(io::Error::other(format!("its '{ENGINE_FOLDER}' folder is missing")));
            }
            self.create_engine(options)?;
        }
        self.handle.sync_all()?;

        let sealed = SealedJournals::measure(&engine_path)?;
        // fjall panics on some kinds of damage.
        let engine = catch_unwind(|| Engine::open(&engine_path, options))
            .unwrap_or(Err(fjall::Error::Unrecoverable));
        let was_cut = sealed.were_cut()?;
        if was_cut {
            mark.record_loss()?;
        }
        let engine = engine.map_err(engine_error)?;
        let version = engine.stored_version().map_err(engine_error)?;
        let version = version.ok_or_else(|| io::Error::other("its commit version is damaged"))?;
        if was_cut || version < acknowledged {
            return Err(mark::commits_lost());
        }
        mark.advance(version)?;
        Ok((engine, version, mark))
    }

    /// Writes the format file, if the folder holds nothing of anyone else's.
    fn claim(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.path)? {
            let name = entry?.file_name();
            // The root of a fresh file system has a `lost+found`.
            if name != NEW_FORMAT_FILE && name != "lost+found" {
                return Err(io::Error::other("it is not empty, and not a ReckonDB data folder"));
            }
        }
        let mut file = File::create(self.path.join(NEW_FORMAT_FILE))?;
        writeln!(file, "{FORMAT_PREFIX}{FORMAT_VERSION}")?;
        file.sync_all()?;
        fs::rename(self.path.join(NEW_FORMAT_FILE), self.path.join(FORMAT_FILE))?;
        self.handle.sync_all()?;
        // The folder's own name must be durable too. Its parent need not be readable.
        File::open(self.path.join("..")).map_or(Ok(()), |parent| parent.sync_all())
    }

    /// fjall cannot open what a crash left half created, so the folder gets its name when whole.
    fn create_engine(&self, options: &EmbeddedOptions) -> io::Result<()> {
        let new = self.path.join(NEW_ENGINE_FOLDER);
        if new.try_exists()? {
            fs::remove_dir_all(&new)?;
        }
        let engine = Engine::open(&new, options).map_err(engine_error)?;
        // With a first write, no snapshot has sequence number 0, which fjall fails to protect.
        let first = engine.append(&crate::WriteBatch::new(), 0);
        first.and_then(|()| engine.sync()).map_err(engine_error)?;
        drop(engine);
        fs::rename(new, self.path.join(ENGINE_FOLDER))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being spawned shares the descriptor.
        let _ = self.handle.unlock();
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
