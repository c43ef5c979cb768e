//! Tells a damaged journal from one that a crash has cut short.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::Version;

pub(super) const MARK_FILE: &str = "commit-mark";

/// A file with the version of the last acknowledged commit, followed by its complement as a check.
///
/// It is written after the journal's sync, so it is never ahead of the journal, and it need not be
/// synced each time. It is exact after the process dies, and up to a second old after a power cut.
pub(super) struct CommitMark {
    file: File,
    pub(super) version: Version,
    unsynced: bool,
}

impl CommitMark {
    /// Its version is 0 if the file is new.
    pub(super) fn open(folder: &Path) -> io::Result<Self> {
        let version = Self::read(folder)?;
        let mut options = OpenOptions::new();
        let file = options.write(true).create(true).open(folder.join(MARK_FILE))?;
        let mut mark = Self { file, version, unsynced: false };
        if version == 0 {
            // Later writes then change neither the file's length nor its blocks.
            mark.advance(0)?;
            mark.sync()?;
        }
        Ok(mark)
    }

    pub(super) fn read(folder: &Path) -> io::Result<Version> {
        let bytes = match fs::read(folder.join(MARK_FILE)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read?,
        };
        let version = bytes.first_chunk().map_or(0, |first| Version::from_be_bytes(*first));
        // A power cut can leave zeros in a new file.
        if bytes.iter().any(|byte| *byte != 0) && bytes != encode(version) {
            return Err(io::Error::other(format!(
                "its '{MARK_FILE}' file is damaged; delete it to open without the check for lost commits"
            )));
        }
        Ok(version)
    }

    pub(super) fn advance(&mut self, version: Version) -> io::Result<()> {
        self.version = version;
        self.unsynced = true;
        self.file.write_all_at(&encode(version), 0)
    }

    pub(super) fn sync(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.unsynced) { self.file.sync_data() } else { Ok(()) }
    }
}

fn encode(version: Version) -> [u8; 16] {
    (u128::from(version) << 64 | u128::from(!version)).to_be_bytes()
}

pub(super) fn commits_lost() -> io::Error {
    io::Error::other(format!(
        "its journal is damaged, and acknowledged commits are missing. Restore a backup, or delete \
         its '{MARK_FILE}' file to go on without them"
    ))
}
