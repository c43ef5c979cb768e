//! What every store offers.

use std::sync::Arc;

use reckon_error::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::{
    Coordinator, Direction, Entries, Health, KeyRange, Parts, SingleNode, Term, WriteBatch, errors,
};

/// Orders commits. Each commit that writes gets a greater version than all before it, across
/// restarts too. Versions need not be consecutive.
///
/// In a cluster, commits that overlap in time may get the same version. A snapshot's is exact.
pub type Version = u64;

/// A scan stops once it has added this many keys, or this many bytes of keys and values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadLimit {
    pub keys: usize,
    pub bytes: usize,
}

impl ReadLimit {
    pub const NONE: Self = Self { keys: usize::MAX, bytes: usize::MAX };

    pub const fn keys(keys: usize) -> Self {
        Self { keys, ..Self::NONE }
    }

    /// Takes one entry off the limit, and tells whether that used it up.
    #[inline]
    pub fn spend(&mut self, key: &[u8], value: &[u8]) -> bool {
        self.spend_bytes(key.len() + value.len())
    }

    /// [`spend`](Self::spend), for an entry of this length.
    #[inline]
    pub(crate) fn spend_bytes(&mut self, bytes: usize) -> bool {
        self.keys = self.keys.saturating_sub(1);
        self.bytes = self.bytes.saturating_sub(bytes);
        self.keys == 0 || self.bytes == 0
    }
}

/// Why a scan stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scanned {
    /// The range holds nothing more.
    Complete,
    /// The last entry added reached the limit. Go on with [`KeyRange::resume_after`]; the rest of
    /// the range may turn out to be empty.
    Paused,
}

/// The data as it was after one commit. It never changes.
///
/// Reads append to `out`, and make progress on every call, however small the limit.
pub trait Snapshot: Send + Sync {
    /// The last commit that this snapshot shows.
    fn version(&self) -> Version;

    /// Adds the entries of `keys`, in the order asked; a missing key adds nothing. Stops after the
    /// entry that brings the bytes added to `max_bytes`, and returns how many keys it looked up.
    /// Keys may repeat and come in any order, but ascending ones are fastest.
    fn get_many(&self, keys: &[&[u8]], max_bytes: usize, out: &mut Entries) -> Result<usize>;

    /// Adds the entries of `range`, from its start or backward from its end.
    fn scan(
        &self,
        range: &KeyRange,
        direction: Direction,
        limit: ReadLimit,
        out: &mut Entries,
    ) -> Result<Scanned>;

    /// Whether `range` shows just what [`version`](Self::version) left there, with no transaction's
    /// own writes. Only such reads may be shared with others.
    fn is_committed(&self, _range: &KeyRange) -> bool {
        false
    }

    /// In a cluster, a count of the commits to the family of `key`. Where two snapshots agree on it,
    /// they agree on every key of the family.
    fn stamp(&self, _key: &[u8]) -> Option<u64> {
        None
    }

    /// In a cluster, what another node passes to [`Coordinator::snapshot_at`] to read the same
    /// commits.
    fn address(&self) -> Option<&[u8]> {
        None
    }

    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        let mut found = Entries::new();
        self.get_many(&[key], usize::MAX, &mut found)?;
        Ok(found.last().map(|(_, value)| value.to_vec()))
    }
}

/// What callers may rely on, where stores differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// How many keys fit into an ordinary commit, however far apart they lie. A commit of more may
    /// cost twice as much. `None` for any number.
    pub scattered_keys_per_commit: Option<usize>,
    /// Whether every commit passes through this process, so that what it remembers stays true.
    pub sees_every_commit: bool,
}

pub trait Store: Send + Sync {
    /// The latest published snapshot. It shows every commit that has returned.
    fn snapshot(&self) -> Result<Arc<dyn Snapshot>>;

    /// Applies all of `batch` or none of it. When this returns `Ok`, the batch is durable and
    /// published. A batch without writes only has its preconditions checked, and gets the version
    /// at which they held.
    fn commit(&self, batch: WriteBatch) -> Result<Version, CommitError> {
        self.commit_shared(&Arc::new(batch))
    }

    /// [`commit`](Self::commit), for a caller that needs the batch afterwards. The store has let go
    /// of it on return, so its memory is freed by the caller, under the caller's ledger.
    fn commit_shared(&self, batch: &Arc<WriteBatch>) -> Result<Version, CommitError>;

    /// [`commit_shared`](Self::commit_shared), for writes that rely on locks of `term`.
    fn commit_in(
        &self,
        term: Option<Term>,
        batch: &Arc<WriteBatch>,
    ) -> Result<Version, CommitError> {
        match term {
            Some(term) => self.coordinator().commit_in_term(term, batch),
            None => self.commit_shared(batch),
        }
    }

    /// [`commit_in`](Self::commit_in), for writes that need not fit in memory. A store that keeps its
    /// data there anyway can leave it to this form, which gathers them.
    fn commit_parts(&self, term: Option<Term>, parts: Parts) -> Result<Version, CommitError> {
        let mut whole = WriteBatch::new();
        for batch in parts.batches {
            whole.absorb(&batch.map_err(CommitError::Failed)?);
        }
        self.commit_in(term, &Arc::new(whole))
    }

    /// Removes what it cheaply can of `range`, which no later snapshot will read, and returns whether
    /// that was anything. The caller deletes the keys that are left.
    fn discard(&self, _range: &KeyRange) -> Result<bool> {
        Ok(false)
    }

    /// Answers at once, from what the store already knows.
    fn health(&self) -> Health {
        Health::default()
    }

    fn limits(&self) -> Limits {
        Limits { scattered_keys_per_commit: None, sees_every_commit: true }
    }

    fn coordinator(&self) -> &dyn Coordinator {
        &SingleNode
    }

    /// The bytes that the store keeps in this process, by what they are for.
    fn memory(&self) -> Vec<(&'static str, u64)> {
        Vec::new()
    }

    /// Gives up what memory it can, because the server is short of it.
    fn shrink_caches(&self) {}
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CommitError {
    /// A precondition did not hold. Nothing was written.
    Conflict,
    /// Nothing was written.
    Failed(Error),
    /// The batch may yet turn out to be committed, as a whole.
    Unknown(Error),
}

impl From<CommitError> for Error {
    fn from(error: CommitError) -> Self {
        match error {
            CommitError::Conflict => errors::write_conflict(),
            CommitError::Failed(error) | CommitError::Unknown(error) => error,
        }
    }
}
