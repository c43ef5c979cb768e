//! The slow log's files.

mod entry;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use reckon_error::{Error, Result};
use reckon_spill::{StatementFile, require_disk_room};
use reckon_sql::Digest;

pub(crate) use self::entry::{LoggedQuery, SlowQuery};
use crate::errors;

const MAX_FILE_BYTES: u64 = 64 << 20;
const OLDER_FILES: usize = 3;
/// How much is searched at a time. It is far more than an entry.
const SEARCHED_BYTES: u64 = 256 << 10;

/// A statement writes its own entry, with one call and no sync, once its client has the answer.
pub(crate) struct SlowLog {
    path: PathBuf,
    max_file_bytes: u64,
    require_room: fn(&Path, u64) -> io::Result<()>,
    /// Held while files are written or renamed. Tells whether the last write failed.
    is_failing: Mutex<bool>,
}

impl SlowLog {
    pub(crate) fn open(path: PathBuf) -> Result<SlowLog> {
        let log = SlowLog {
            path,
            max_file_bytes: MAX_FILE_BYTES,
            require_room: require_disk_room,
            is_failing: Mutex::new(false),
        };
        log.end_torn_line().map_err(|error| log.error(error))?;
        Ok(log)
    }

    /// An entry that cannot be written, or would take of the disk's reserve, is dropped. It fails no
    /// statement.
    pub(crate) fn write(&self, query: &SlowQuery) {
        let entry = query.to_string();
        let mut is_failing = self.is_failing.lock();
        let mended = if *is_failing { self.end_torn_line() } else { Ok(()) };
        let written = mended.and_then(|()| self.append(&entry));
        if let (Err(error), false) = (&written, *is_failing) {
            tracing::warn!("cannot write the slow log {}: {error}", self.path.display());
        }
        *is_failing = written.is_err();
    }

    /// The entries so far, oldest first, parsed as they are asked for.
    pub(crate) fn read(&self) -> Result<impl Iterator<Item = LoggedQuery> + Send + use<>> {
        // A slow client keeps the files open for as long as it likes.
        let files = self.files()?;
        let reserved =
            files.iter().map(|_| StatementFile::reserve()).collect::<Result<Vec<_>, _>>();
        let reserved = reserved.map_err(|_| self.error(io::Error::other("Too many open files")))?;
        let files = files.into_iter().map(move |(file, length)| {
            let _while_reading = &reserved;
            BufReader::new(file.take(length))
        });
        let lines = files.flat_map(|file| file.split(b'\n')).map_while(|line| {
            let line =
                line.inspect_err(|error| tracing::warn!("cannot read the slow log: {error}"));
            Some(String::from_utf8_lossy(&line.ok()?).into_owned())
        });
        Ok(entry::parse(lines))
    }

    /// A statement's last `count` entries, newest first. It searches from the end, and parses no other.
    pub(crate) fn latest(&self, digest: Digest, count: usize) -> Result<Vec<LoggedQuery>> {
        let mut found = Vec::new();
        let mut block = Vec::new();
        for (file, mut end) in self.files()?.into_iter().rev() {
            while end > 0 && found.len() < count {
                let start = end.saturating_sub(SEARCHED_BYTES);
                block.resize((end - start) as usize, 0);
                file.read_exact_at(&mut block, start).map_err(|error| self.error(error))?;
                // The entry that the block's start has cut is left for the next block.
                let cut = entry::next_start(&block).filter(|_| start > 0).unwrap_or(0);
                found.extend(entry::search_back(&block[cut..], digest).take(count - found.len()));
                end = start + cut as u64;
            }
        }
        Ok(found)
    }

    /// Oldest first, each with its length now.
    fn files(&self) -> Result<Vec<(File, u64)>> {
        let _no_rotation = self.is_failing.lock();
        let mut files = Vec::new();
        for age in (0..=OLDER_FILES).rev() {
            match File::open(self.path_at(age)).and_then(|file| Ok((file.metadata()?.len(), file)))
            {
                Ok((length, file)) => files.push((file, length)),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(self.error(error)),
            }
        }
        Ok(files)
    }

    /// Opens the file anew each time, so that other tools may move or delete it.
    fn append(&self, entry: &str) -> io::Result<()> {
        let mut file = open_for_appending(&self.path)?;
        if file.metadata()?.len() + entry.len() as u64 > self.max_file_bytes {
            self.rotate()?;
            file = open_for_appending(&self.path)?;
        }
        (self.require_room)(&self.path, entry.len() as u64)?;
        file.write_all(entry.as_bytes())
    }

    fn rotate(&self) -> io::Result<()> {
        for age in (0..OLDER_FILES).rev() {
            match fs::rename(self.path_at(age), self.path_at(age + 1)) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    /// After a crash or a full disk, the next entry must still begin a line.
    fn end_torn_line(&self) -> io::Result<()> {
        let mut file = open_for_appending(&self.path)?;
        let mut last = *b"\n";
        if file.metadata()?.len() > 0 {
            file.seek(SeekFrom::End(-1))?;
            file.read_exact(&mut last)?;
        }
        if last == *b"\n" { Ok(()) } else { file.write_all(b"\n") }
    }

    fn path_at(&self, age: usize) -> PathBuf {
        if age == 0 { self.path.clone() } else { self.path.with_added_extension(age.to_string()) }
    }

    fn error(&self, error: io::Error) -> Error {
        errors::cannot_open_slow_log(self.path.display(), error)
    }
}

fn open_for_appending(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    // Statements hold data, so other accounts may not read them.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o640);
    options.create(true).read(true).append(true).open(path)
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::identity::Client;

    fn query(number: usize) -> SlowQuery {
        SlowQuery {
            end: Timestamp::UNIX_EPOCH,
            connection_id: 1,
            host: "localhost".into(),
            client: Client::clone(&Client::new("root", None, "default")),
            report: Default::default(),
            outcome: Default::default(),
            plan_from_cache: false,
            sql: format!("SELECT {number:03}"),
        }
    }

    fn numbers(entries: impl Iterator<Item = LoggedQuery>) -> Vec<usize> {
        entries.map(|entry| entry.sql["SELECT ".len()..].parse().unwrap()).collect()
    }

    #[test]
    fn rotation_keeps_the_newest_four_files_and_disturbs_no_reader() {
        let folder = tempfile::tempdir().unwrap();
        let mut log = SlowLog::open(folder.path().join("slow.log")).unwrap();
        log.max_file_bytes = 10 * query(0).to_string().len() as u64;
        (0..15).for_each(|number| log.write(&query(number)));
        let early_reader = log.read().unwrap();
        (15..95).for_each(|number| log.write(&query(number)));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 4);
        assert_eq!(numbers(log.read().unwrap()), Vec::from_iter(60..95));
        assert_eq!(numbers(early_reader), Vec::from_iter(0..15));
    }

    #[test]
    fn a_search_finds_a_statements_last_entries_across_blocks_and_files() {
        let folder = tempfile::tempdir().unwrap();
        let mut log = SlowLog::open(folder.path().join("slow.log")).unwrap();
        log.max_file_bytes = 3 * SEARCHED_BYTES;
        let digests = [Digest([1; 32]), Digest([2; 32]), Digest([3; 32])];
        for number in 0..3000 {
            let mut query = query(number);
            query.report.sql_digest = Some(digests[usize::from(number > 0)]);
            log.write(&query);
        }
        let forged = format!("\n# Time: 1970-01-01T00:00:00Z\n# Digest: {}\n", digests[2]);
        log.write(&SlowQuery { sql: forged, ..query(0) });
        let latest =
            |at: usize, count| numbers(log.latest(digests[at], count).unwrap().into_iter());
        assert_eq!(latest(1, 2), [2999, 2998]);
        assert_eq!(latest(1, 5000), Vec::from_iter((1..3000).rev()));
        assert_eq!((latest(0, 5), latest(2, 5)), (vec![0], vec![]));
    }

    #[test]
    fn an_entry_torn_at_any_byte_spoils_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("slow.log");
        let torn = query(2).to_string();
        for length in 0..torn.len() - 1 {
            fs::write(&path, query(1).to_string() + &torn[..length]).unwrap();
            let log = SlowLog::open(path.clone()).unwrap();
            log.write(&query(3));
            assert_eq!(numbers(log.read().unwrap()), [1, 3], "torn after {length} bytes");
        }
    }

    #[test]
    fn entries_are_dropped_while_the_disk_is_at_its_reserve() {
        let folder = tempfile::tempdir().unwrap();
        let mut log = SlowLog::open(folder.path().join("slow.log")).unwrap();
        log.write(&query(1));
        log.require_room = |path, _| require_disk_room(path, u64::MAX / 2);
        log.write(&query(2));
        log.require_room = require_disk_room;
        log.write(&query(3));
        assert_eq!(numbers(log.read().unwrap()), [1, 3]);
    }

    #[test]
    fn writing_resumes_when_the_folder_is_back() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("logs");
        assert_eq!(SlowLog::open(folder.join("slow.log")).err().unwrap().code(), 1016);
        fs::create_dir(&folder).unwrap();
        let log = SlowLog::open(folder.join("slow.log")).unwrap();
        fs::remove_dir_all(&folder).unwrap();
        log.write(&query(1));
        fs::create_dir(&folder).unwrap();
        log.write(&query(2));
        assert_eq!(numbers(log.read().unwrap()), [2]);
    }
}
