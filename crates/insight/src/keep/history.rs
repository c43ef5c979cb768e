//! The last 30 days by minute, in the store.

use std::collections::BTreeMap;
use std::iter;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use reckon_catalog::keys::Space;
use reckon_error::{Result, corrupt};
use reckon_peers::NodeId;
use reckon_store::{
    CommitError, Direction, Entries, Key, KeyRange, ReadLimit, Snapshot, Store, WriteBatch,
};

use super::costs::{Cost, Costs, Interval, SubjectRef};
use super::format;
use crate::clock::period_start;

const KEPT_SECONDS: i64 = 30 * 24 * 3600;
const MAX_STORED_BYTES: u64 = 256 << 20;
/// How many minutes wait in memory while the store refuses them.
const MAX_UNSTORED_MINUTES: usize = 10;
/// All the nodes of a cluster store a minute at the same moment.
const MOST_CONFLICTS: usize = 16;
const ALL_TIME: Range<i64> = 0..i64::MAX;

/// Followed by the minute's first second since 1970, in eight big-endian bytes, and the node's id.
const MINUTE: &[u8] = b"m";
/// Holds the size of all minutes, so that starting up need not read them.
const SIZE: &[u8] = b"s";

/// Only the reporter changes it, and holds no lock while it waits for the store.
pub(crate) struct History {
    store: Arc<dyn Store>,
    /// The current minute and any that are not stored yet. Each supersedes its stored form.
    unstored: Mutex<BTreeMap<i64, Costs>>,
    max_stored_bytes: u64,
}

impl History {
    pub(crate) fn new(store: Arc<dyn Store>) -> History {
        History { store, unstored: Mutex::default(), max_stored_bytes: MAX_STORED_BYTES }
    }

    pub(super) fn add(&self, second: &Interval, top: usize) {
        let start = period_start(second.start_second, 60);
        let mut minute = Costs::new(top);
        if !self.unstored.lock().contains_key(&start) {
            self.store_all();
            // The minute has a stored part if the server was restarted in it.
            match self.load(start) {
                Ok(stored) => stored.iter().for_each(|stored| minute.add_all(stored)),
                Err(error) => tracing::warn!("Top SQL starts a minute afresh: {error}"),
            }
        }
        let mut unstored = self.unstored.lock();
        let minute = unstored.entry(start).or_insert(minute);
        minute.set_top(top);
        minute.add_all(second);
        if unstored.len() > MAX_UNSTORED_MINUTES
            && let Some((oldest_start, oldest)) = unstored.pop_first()
            && let Some(mut next) = unstored.first_entry()
        {
            next.get_mut().add_all(&oldest.finish(oldest_start).without_statements());
        }
    }

    pub(crate) fn store_all(&self) {
        for minute in self.unstored_minutes() {
            match self.store(&minute) {
                Ok(()) => drop(self.unstored.lock().remove(&minute.start_second)),
                Err(error) => return tracing::warn!("Top SQL cannot store its history: {error}"),
            }
        }
    }

    /// Every minute, read from the store as it is asked for. One that cannot be read is logged.
    pub(crate) fn minutes(&self) -> Result<impl Iterator<Item = Interval> + Send + use<>> {
        // In this order, a minute that is being stored is seen twice rather than not at all.
        let unstored = self.unstored_minutes();
        let node = self.store.coordinator().node();
        let superseded: Vec<_> = unstored.iter().map(|it| (it.start_second, node)).collect();
        let stored = stored_minutes(self.store.snapshot()?, ALL_TIME)
            .filter(move |entry| !entry.as_ref().is_ok_and(|(name, _)| superseded.contains(name)))
            .map(|entry| entry.and_then(|((start, _), bytes)| format::decode(start, &bytes)))
            .filter_map(|minute| {
                minute.inspect_err(|error| tracing::warn!("Top SQL skips a minute: {error}")).ok()
            });
        Ok(stored.chain(unstored))
    }

    /// Shows `visit` the rows that [`Self::minutes`] has in a range, without copying them.
    /// `unstored` has those minutes of other nodes.
    pub(crate) fn visit(
        &self,
        seconds: Range<i64>,
        mut unstored: Vec<(NodeId, Interval)>,
        mut visit: impl FnMut(i64, SubjectRef, &Cost),
    ) -> Result<()> {
        unstored.extend(
            self.unstored_minutes().into_iter().map(|it| (self.store.coordinator().node(), it)),
        );
        unstored.retain(|(_, minute)| seconds.contains(&minute.start_second));
        for entry in stored_minutes(self.store.snapshot()?, seconds) {
            let (name @ (start, _), bytes) = entry?;
            if unstored.iter().all(|(node, minute)| (minute.start_second, *node) != name)
                && let Err(error) = format::visit(&bytes, |it, cost| visit(start, it, cost))
            {
                tracing::warn!("Top SQL skips a minute: {error}");
            }
        }
        unstored.iter().for_each(|(_, minute)| minute.visit(&mut visit));
        Ok(())
    }

    /// Whether a stored minute starts in the range.
    pub(crate) fn has_any(&self, seconds: Range<i64>) -> Result<bool> {
        Ok(!seconds.is_empty() && stored_minutes(self.store.snapshot()?, seconds).next().is_some())
    }

    pub(crate) fn unstored_minutes(&self) -> Vec<Interval> {
        let unstored = self.unstored.lock().clone();
        unstored.into_iter().map(|(start, minute)| minute.finish(start)).collect()
    }

    fn load(&self, start_second: i64) -> Result<Option<Interval>> {
        let bytes = self
            .store
            .snapshot()?
            .get(&minute_key((start_second, self.store.coordinator().node())))?;
        bytes.map(|bytes| format::decode(start_second, &bytes)).transpose()
    }

    fn store(&self, minute: &Interval) -> Result<()> {
        for _ in 0..MOST_CONFLICTS {
            match self.store.commit(self.batch_for(minute)?) {
                Err(CommitError::Conflict) => {}
                outcome => return outcome.map(drop).map_err(Into::into),
            }
        }
        Err(CommitError::Conflict.into())
    }

    /// Writes a minute, and deletes those that are too old or do not fit.
    fn batch_for(&self, minute: &Interval) -> Result<WriteBatch> {
        let snapshot = self.store.snapshot()?;
        let own = (minute.start_second, self.store.coordinator().node());
        let key = minute_key(own);
        let value = format::encode(minute)?;
        let size_key = Space::TopSqlHistory.key(&[SIZE]);
        let old_size = snapshot.get(&size_key)?;
        let size = old_size.as_deref().and_then(|bytes| bytes.try_into().ok());
        let replaced = snapshot.get(&key)?.map_or(0, |bytes| bytes.len() as u64);
        let mut size = size.map_or(0, u64::from_be_bytes).saturating_sub(replaced);
        size += value.len() as u64;

        let mut batch = WriteBatch::new();
        for entry in stored_minutes(snapshot, ALL_TIME) {
            let (name @ (start, _), bytes) = entry?;
            if size <= self.max_stored_bytes && start > minute.start_second - KEPT_SECONDS {
                break;
            }
            if name != own {
                batch.delete(&minute_key(name));
                size = size.saturating_sub(bytes.len() as u64);
            }
        }
        batch.put(&key, &value);
        batch.put(&size_key, &size.to_be_bytes());
        batch.expect(&size_key, old_size.as_deref());
        Ok(batch)
    }
}

/// A minute's first second, and the node that it is about.
type Name = (i64, NodeId);

fn minute_key((start_second, node): Name) -> Key {
    Space::TopSqlHistory.key(&[MINUTE, &start_second.to_be_bytes(), &[node]])
}

/// The name and the bytes of each minute, oldest first. It ends after a failed read.
fn stored_minutes(
    snapshot: Arc<dyn Snapshot>,
    seconds: Range<i64>,
) -> impl Iterator<Item = Result<(Name, Vec<u8>)>> {
    const PAGE: ReadLimit = ReadLimit { keys: 256, bytes: 128 << 10 };
    let prefix = Space::TopSqlHistory.key(&[MINUTE]);
    let mut rest =
        Some(KeyRange::new(minute_key((seconds.start, 0)), minute_key((seconds.end, 0))));
    let pages = iter::from_fn(move || {
        let mut range = rest.take()?;
        let mut page = Entries::new();
        if let Err(error) = snapshot.scan(&range, Direction::Forward, PAGE, &mut page) {
            return Some(vec![Err(error)]);
        }
        range.resume_after(page.last()?.0, Direction::Forward);
        rest = Some(range);
        let minute = |(key, value): (&[u8], &[u8])| {
            let Some((start, &[node])) = key[prefix.len()..].split_first_chunk() else {
                return Err(corrupt("a key of Top SQL"));
            };
            Ok(((i64::from_be_bytes(*start), node), value.to_vec()))
        };
        Some(page.iter().map(minute).collect())
    });
    pages.flatten()
}

#[cfg(test)]
mod tests {
    use reckon_store::MemoryStore;

    use super::*;
    use crate::keep::costs::Subject;

    fn add_minutes(history: &History, minutes: impl IntoIterator<Item = i64>) -> Vec<i64> {
        for minute in minutes {
            let rows = vec![(Subject::Others, Cost::of_cpu(1))];
            history.add(&Interval { start_second: minute * 60, rows }, 100);
        }
        history.store_all();
        history.minutes().unwrap().map(|minute| minute.start_second / 60).collect()
    }

    #[test]
    fn minutes_older_than_30_days_are_deleted() {
        let history = History::new(Arc::new(MemoryStore::new()));
        assert_eq!(add_minutes(&history, 0..600), Vec::from_iter(0..600));
        assert_eq!(add_minutes(&history, [43_200 + 597]), [598, 599, 43_200 + 597]);
    }

    #[test]
    fn the_oldest_minutes_make_room_under_the_cap() {
        let mut history = History::new(Arc::new(MemoryStore::new()));
        let minute_bytes = 16;
        history.max_stored_bytes = 3 * minute_bytes;
        assert_eq!(add_minutes(&history, 0..10), [7, 8, 9]);
        // Storing a minute again must not count its bytes again.
        assert_eq!(add_minutes(&history, [9]), [7, 8, 9]);
        assert_eq!(add_minutes(&history, [10]), [8, 9, 10]);
    }

    #[test]
    fn a_minute_of_an_unknown_format_hides_no_other() {
        let history = History::new(Arc::new(MemoryStore::new()));
        let mut batch = WriteBatch::new();
        batch.put(&minute_key((60, 0)), b"\x7Fnewer");
        history.store.commit(batch).unwrap();
        assert_eq!(add_minutes(&history, [0, 2]), [0, 2]);
    }
}
