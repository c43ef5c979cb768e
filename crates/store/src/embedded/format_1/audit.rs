//! Checks what fjall takes on trust, by reading its files.
//!
//! fjall takes damage in a journal for the torn end of a crash: it cuts the file there and opens
//! without a word. Its journal checksum leaves out the sequence number, which orders the commits.
//! And it stores checksums of its manifests and table files that it never compares.

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::Path;

use xxhash_rust::xxh3::Xxh3Default;

use super::{VERSION_KEY, least_sequence};
use crate::embedded::mark::MARK_FILE;

const START_TAG: u8 = 1;
const ITEM_TAG: u8 = 2;
const END_TAG: u8 = 3;
const END_MAGIC: [u8; 4] = *b"FJL\x03";
/// Flushes and compactions draw sequence numbers too, but never this many while a commit draws one.
const MAX_SEQUENCE_LEAD: u64 = 1 << 12;

/// The newest journal may end in bytes that are no commit. Only the commit mark can tell whether a
/// crash left them, or damage.
pub(super) fn check_engine(folder: &Path) -> io::Result<()> {
    for keyspace in fs::read_dir(folder.join("keyspaces"))? {
        let keyspace = keyspace?.path();
        if keyspace.is_dir() {
            check_manifest(&keyspace)?;
        }
    }
    check_journals(folder)
}

pub(super) fn check_file(path: &Path, checksum: u128) -> io::Result<()> {
    let mut hash = Hashed::default();
    io::copy(&mut BufReader::with_capacity(1 << 16, File::open(path)?), &mut hash)?;
    if hash.0.digest128() == checksum { Ok(()) } else { Err(damaged(path)) }
}

/// `current` holds the manifest's number, its checksum and a zero.
fn check_manifest(keyspace: &Path) -> io::Result<()> {
    let current = keyspace.join("current");
    let read = || {
        let file = &mut File::open(&current)?;
        Ok::<_, io::Error>((take(file)?, take(file)?, take(file)?))
    };
    let Ok((number, checksum, [0])) = read() else { return Err(damaged(&current)) };
    let manifest = keyspace.join(format!("v{}", u64::from_le_bytes(number)));
    if !manifest.try_exists()? {
        return Err(damaged(&current));
    }
    check_file(&manifest, u128::from_le_bytes(checksum))
}

fn damaged(path: &Path) -> io::Error {
    // The copy that a check opens has links in place of the tables.
    let path = fs::read_link(path).unwrap_or_else(|_| path.into());
    crate::embedded::files::damaged(&path)
}

fn check_journals(folder: &Path) -> io::Result<()> {
    let mut journals = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name();
        let number = name.to_str().and_then(|name| name.strip_suffix(".jnl")?.parse().ok());
        journals.extend(number.map(|number: u64| (number, entry.path())));
    }
    journals.sort();
    // Every later commit must have at least this sequence number.
    let mut next_sequence = 0;
    for (position, (_, path)) in journals.iter().enumerate() {
        let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
        let length = content_length(file.get_ref())?;
        let mut start = 0;
        let mut previous_start = 0;
        while start < length {
            match read_commit(&mut file) {
                Ok(Commit { least, .. }) if least < next_sequence => {
                    return Err(damaged_journal(path, previous_start));
                }
                Ok(Commit { least, sequence, is_sound: true })
                    if sequence.wrapping_sub(least) < MAX_SEQUENCE_LEAD =>
                {
                    next_sequence = sequence + 1;
                }
                Err(error) if error.kind() != ErrorKind::UnexpectedEof => return Err(error),
                // The older journals were synced whole.
                Err(_) if position + 1 == journals.len() => return Ok(()),
                _ => return Err(damaged_journal(path, start)),
            }
            previous_start = start;
            start = file.stream_position()?;
        }
    }
    Ok(())
}

fn damaged_journal(path: &Path, sound_bytes: u64) -> io::Error {
    io::Error::other(format!(
        "the journal '{}' is damaged. Restore a backup, or go on without the commits from the damage \
         on: cut the file to {sound_bytes} bytes, and delete any later journal and '{MARK_FILE}'",
        path.display()
    ))
}

struct Commit {
    sequence: u64,
    /// The least that `sequence` can be, as the commit itself says under its checksum.
    least: u64,
    is_sound: bool,
}

/// Fails with `UnexpectedEof` at whatever does not have the shape of a commit.
fn read_commit(file: &mut impl Read) -> io::Result<Commit> {
    let expect = |holds: bool| if holds { Ok(()) } else { Err(ErrorKind::UnexpectedEof) };
    expect(take(file)? == [START_TAG])?;
    let items = u32::from_le_bytes(take(file)?);
    let sequence = u64::from_le_bytes(take(file)?);
    let mut hash = Hashed::default();
    let mut least = None;
    let mut item = Vec::new();
    for remaining in (0..items).rev() {
        // The tag, the kind, the compression, the keyspace, and the lengths of key, value and stored value.
        let header: [u8; 21] = take(file)?;
        let [tag, .., k0, k1, _, _, _, _, v0, v1, v2, v3] = header;
        expect(tag == ITEM_TAG)?;
        hash.0.update(&header);
        let length = u64::from(u16::from_le_bytes([k0, k1]))
            + u64::from(u32::from_le_bytes([v0, v1, v2, v3]));
        let mut body = file.by_ref().take(length);
        if remaining == 0 {
            body.by_ref().take(64).read_to_end(&mut item)?;
            hash.0.update(&item);
            least = item.strip_prefix(VERSION_KEY).and_then(least_sequence);
        }
        io::copy(&mut body, &mut hash)?;
    }
    expect(take(file)? == [END_TAG])?;
    let is_sound = u64::from_le_bytes(take(file)?) == hash.0.digest();
    expect(take(file)? == END_MAGIC)?;
    Ok(Commit { sequence, least: least.filter(|_| is_sound).unwrap_or(sequence), is_sound })
}

fn take<const N: usize>(file: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes).map(|()| bytes)
}

#[derive(Default)]
struct Hashed(Xxh3Default);

impl io::Write for Hashed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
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
