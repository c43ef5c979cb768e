//! Opens an engine's files without changing them.
//!
//! fjall has no way to do that: opening cuts journals, deletes leftovers and starts compactions. So
//! it is given a copy, in which the tables, which are large and never change, are only links.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

/// The copy. It is deleted when this is dropped.
pub(super) struct Shadow(PathBuf);

impl Shadow {
    /// `path` must not exist yet.
    pub(super) fn of(engine_folder: &Path, path: PathBuf) -> io::Result<Self> {
        DirBuilder::new().mode(0o700).create(&path)?;
        let shadow = Self(path);
        mirror(&engine_folder.canonicalize()?, &shadow.0)?;
        Ok(shadow)
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Shadow {
    fn drop(&mut self) {
        if let Err(error) = fs::remove_dir_all(&self.0) {
            tracing::warn!(%error, "cannot delete {}", self.0.display());
        }
    }
}

fn mirror(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let source = entry.path();
        let copy = to.join(entry.file_name());
        if source.is_dir() {
            fs::create_dir(&copy)?;
            mirror(&source, &copy)?;
        } else if from.ends_with("tables") {
            symlink(source, copy)?;
        } else {
            // Not `fs::copy`, which would keep a read-only file read-only.
            io::copy(&mut fs::File::open(source)?, &mut fs::File::create(copy)?)?;
        }
    }
    Ok(())
}
