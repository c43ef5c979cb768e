//! Notices commits that the engine lost.
//!
//! fjall takes damage in a journal for the torn end of a crash: it cuts the file there and opens
//! without a word. [`CommitMark`] notices that in the newest journal, [`SealedJournals`] in the
//! older ones.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::Version;

const MARK_FILE: &str = "commit-mark";

/// A file with the version of the last acknowledged commit, followed by its complement as a check.
///
/// It is written after the journal's sync, so it is never ahead of the journal, and it need not be
/// synced each time. It is exact after the process dies, and up to a second old after a power cut.
pub(super) struct CommitMark {
    file: File,
    unsynced: bool,
}

impl CommitMark {
    /// Also returns the marked version, which is 0 if the file is new.
    pub(super) fn open(folder: &Path) -> io::Result<(Self, Version)> {
        let mut options = OpenOptions::new();
        let mut file = options.read(true).write(true).create(true).open(folder.join(MARK_FILE))?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let version = bytes.first_chunk().map_or(0, |first| Version::from_be_bytes(*first));
        let mut mark = Self { file, unsynced: false };
        if bytes.is_empty() {
            // Later writes then change neither the file's length nor its blocks.
            mark.advance(0)?;
            mark.sync()?;
        } else if bytes != encode(version) {
            return Err(io::Error::other(format!(
                "its '{MARK_FILE}' file is damaged; delete it to open without the check for lost commits"
            )));
        }
        Ok((mark, version))
    }

    pub(super) fn advance(&mut self, version: Version) -> io::Result<()> {
        self.unsynced = true;
        self.file.write_all_at(&encode(version), 0)
    }

    pub(super) fn sync(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.unsynced) { self.file.sync_data() } else { Ok(()) }
    }

    /// Sets a mark that no store reaches, so that the folder stays refused once the cut is made.
    pub(super) fn record_loss(&mut self) -> io::Result<()> {
        self.advance(Version::MAX)?;
        self.sync()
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

/// The journals before the newest, with the lengths of their content. They were synced whole, so
/// none may lose a byte. A cut there leaves a gap behind later commits, which the mark cannot see.
pub(super) struct SealedJournals(Vec<(File, u64)>);

impl SealedJournals {
    /// Call this before the engine opens.
    pub(super) fn measure(engine_folder: &Path) -> io::Result<Self> {
        let mut journals = Vec::new();
        for entry in fs::read_dir(engine_folder)? {
            let entry = entry?;
            let name = entry.file_name();
            let number = name.to_str().and_then(|name| name.strip_suffix(".jnl")?.parse().ok());
            journals.extend(number.map(|number: u64| (number, entry.path())));
        }
        journals.sort();
        journals.pop();
        let measured = journals.into_iter().map(|(_, path)| {
            let file = File::open(path)?;
            let length = content_length(&file)?;
            Ok((file, length))
        });
        measured.collect::<io::Result<_>>().map(Self)
    }

    pub(super) fn were_cut(self) -> io::Result<bool> {
        for (file, length) in self.0 {
            if file.metadata()?.len() < length {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// A journal is preallocated with zeros, and its last batch ends in a byte that is not zero.
fn content_length(file: &File) -> io::Result<u64> {
    const ZEROS: [u8; 4096] = [0; 4096];
    let mut buffer = ZEROS;
    let mut end = file.metadata()?.len();
    while end > 0 {
        let start = end.saturating_sub(ZEROS.len() as u64);
        let chunk = &mut buffer[..(end - start) as usize];
        file.read_exact_at(chunk, start)?;
        if *chunk != ZEROS[..chunk.len()] {
            let padding = chunk.iter().rev().take_while(|&&byte| byte == 0).count();
            return Ok(end - padding as u64);
        }
        end = start;
    }
    Ok(0)
}
