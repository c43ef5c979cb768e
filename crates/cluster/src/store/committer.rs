//! Commits a group of batches as one MongoDB transaction, and finds out how that ended.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mongodb::ClientSession;
use mongodb::bson::{Document, doc};
use mongodb::options::{ReadConcern, WriteConcern};
use reckon_error::{Result, internal};
use reckon_meter::{Ledger, ServerArc};
use reckon_store::{CommitError, KeyRange, Term, WriteBatch};
use reckon_txn::{LockTarget, locks_lost};

use super::block_store::BlockStore;
use super::finder::{At, Finder};
use super::lane::{Basis, Outcome, Refusal};
use super::rewrite::{Rewrite, first_write};
use super::staged::{Record, is_own_key};
use super::written::RecentWrites;
use crate::engine::{Attempt, Failure, RETRY_TIMEOUT, code};
use crate::errors;
use crate::heads::{self, HEADS, HeadId, KnownCommits};
use crate::locks::{LockClient, OwnLocks};

const LONGEST_CONFLICT_PAUSE_MS: u64 = 20;

pub(super) struct Committer {
    pub(super) blocks: ServerArc<BlockStore>,
    pub(super) locks: Arc<LockClient>,
    pub(super) known_commits: Arc<KnownCommits>,
    pub(super) recent_writes: Arc<RecentWrites>,
    pub(super) head: HeadId,
    /// The node's.
    pub(super) token: i64,
    /// `None` while a transaction of the last one may still be open.
    pub(super) session: Option<ClientSession>,
    /// As the head has it.
    pub(super) commits: i64,
}

impl Committer {
    /// Takes the head over from whichever node had its id before.
    pub(super) fn claim(mut self) -> Result<Self> {
        let engine = self.blocks.engine.clone();
        engine.retry(None, || self.renew(doc! {}))?;
        self.recent_writes.begin(self.head, self.commits);
        Ok(self)
    }

    pub(super) fn commit(&mut self, basis: Basis, batches: &[Arc<WriteBatch>]) -> Vec<Outcome> {
        self.commit_all(basis, batches).unwrap_or_else(|error| vec![Err(error); batches.len()])
    }

    fn commit_all(
        &mut self,
        basis: Basis,
        batches: &[Arc<WriteBatch>],
    ) -> Result<Vec<Outcome>, Refusal> {
        let engine = self.blocks.engine.clone();
        let mut failing_since = None;
        loop {
            let _queued = self.queue_for_blocks(basis.term, batches)?;
            let before = self.commits;
            let failure = match self.write(basis, batches) {
                Err(failure) => {
                    self.abort(
                        !matches!(failure, Failure::Transient { .. })
                            || failure.is(code::WRITE_CONFLICT),
                    );
                    failure
                }
                Ok(outcomes) if outcomes.iter().all(Result::is_err) => {
                    self.abort(true);
                    return Ok(outcomes);
                }
                Ok(outcomes) => match self.decide() {
                    Ok(()) => return Ok(outcomes),
                    Err(failure) => {
                        self.learn_outcome(basis.term).map_err(Refusal::Commit)?;
                        if self.commits > before {
                            return Ok(outcomes);
                        }
                        failure
                    }
                },
            };
            if matches!(failure, Failure::TooLarge(_)) {
                return Err(Refusal::TooLarge(engine.error(failure)));
            } else if !matches!(failure, Failure::Transient { .. })
                || failing_since.get_or_insert_with(Instant::now).elapsed() > RETRY_TIMEOUT
            {
                return Err(engine.error(failure).into());
            }
            std::thread::sleep(Duration::from_millis(fastrand::u64(..LONGEST_CONFLICT_PAUSE_MS)));
        }
    }

    /// MongoDB fails the second writer of a document at once, so a busy node would starve the rest.
    /// These locks make them take turns. Nothing relies on them, and they miss unknown blocks.
    fn queue_for_blocks(&self, term: Term, batches: &[Arc<WriteBatch>]) -> Result<OwnLocks> {
        let mut starts = BTreeSet::new();
        for batch in batches {
            let mut next = first_write(batch, &[]);
            while let Some(key) = next {
                let block = self.blocks.directory.holding(&key);
                starts.extend(block.as_ref().map(|it| it.start.clone()));
                next = first_write(batch, &block.map_or_else(|| key.successor(), |it| it.end));
            }
        }
        let locks = self.locks.lock_own(
            term,
            starts.into_iter().map(LockTarget::StoredBlock).collect(),
            Ledger::server(),
        );
        locks.unwrap_or_else(|| Err(locks_lost()))
    }

    /// Everything but the decision.
    fn write(&mut self, basis: Basis, batches: &[Arc<WriteBatch>]) -> Attempt<Vec<Outcome>> {
        let term = basis.term;
        if self.session.is_none() {
            self.renew(doc! { "token": self.token })?;
        }
        let engine = &self.blocks.engine;
        let update = self.counting(term, batches);
        let known_commits = self.known_commits.get();
        // Inside the transaction, this would wait for the other nodes' commits.
        let (heads, _) = heads::latest(engine, None)?;
        let progress = heads::Progress::of(&heads);
        if !progress.covers(&known_commits) {
            return Err(Failure::transient("it lacks commits that it has acknowledged"));
        }
        let version = progress.version() + 1;
        let session = self.session.as_mut().ok_or_else(|| internal("no session"))?;
        // Each shard then reads its latest state. A block that changes meanwhile is a conflict.
        let start = session.start_transaction().read_concern(ReadConcern::local());
        engine.wait(start.write_concern(WriteConcern::majority()), None)?;
        if heads::record_changes(&heads) > basis.record_changes {
            return Ok(vec![Err(Refusal::Outdated); batches.len()]);
        }
        let mut finder = Finder { blocks: &self.blocks, at: At::Transaction(session) };
        if finder.run(doc! { "update": HEADS, "updates": [update] })?.get_i32("n")? == 0 {
            self.locks.give_up(term, "its term is over");
            return Err(locks_lost().into());
        }
        let (writes, held) = merge(&mut finder, batches)?;
        if held.contains(&true) {
            Rewrite::apply(&mut finder, &writes)?;
        }
        self.remember(batches);
        let conflict = || Refusal::Commit(CommitError::Conflict);
        Ok(held.into_iter().map(|it| it.then_some(version).ok_or_else(conflict)).collect())
    }

    /// Another node may ask for the keys as soon as the commit is decided.
    fn remember(&self, batches: &[Arc<WriteBatch>]) {
        let writes = batches.iter().flat_map(|batch| batch.iter());
        let keys = writes.clone().map(|(key, _)| key).filter(|key| !is_own_key(key));
        let keys = keys.map(|key| ((self.blocks.family)(key), key));
        let published = writes.filter_map(|(key, value)| Record::families_of_write(key, value));
        self.recent_writes.record(self.head, self.commits + 1, keys, published.flatten());
    }

    /// The update that counts a commit in the head, if the term is still there.
    fn counting(&self, term: Term, batches: &[Arc<WriteBatch>]) -> Document {
        let mut families = BTreeSet::new();
        let mut counts = doc! { "commits": 1_i64 };
        for (key, value) in batches.iter().flat_map(|batch| batch.iter()) {
            if !is_own_key(key) {
                families.insert((self.blocks.family)(key));
            } else if let Some(published) = Record::families_of_write(key, value) {
                families.extend(published);
                counts.insert("record_changes", 1_i64);
            }
        }
        counts.extend(families.iter().map(|it| (format!("families.{it}"), 1_i64.into())));
        doc! { "q": { "_id": self.head, "term": term as i64 }, "u": { "$inc": counts } }
    }

    fn decide(&mut self) -> Attempt<()> {
        // If this panics, the session is gone, as after any other failure.
        let mut session = self.session.take().ok_or_else(|| internal("no session"))?;
        self.blocks.engine.wait(session.commit_transaction(), None)?;
        self.session = Some(session);
        self.commits += 1;
        self.known_commits.raise_one(self.head, self.commits);
        Ok(())
    }

    /// Unless MongoDB `has_answered` every command, the session's state is in doubt.
    fn abort(&mut self, has_answered: bool) {
        let engine = &self.blocks.engine;
        self.session
            .take_if(|it| !has_answered || engine.wait(it.abort_transaction(), None).is_err());
    }

    /// The commit may still happen, so its locks must not be freed unless this succeeds. Giving up
    /// the term leaves that to the leader, who first waits for the head.
    fn learn_outcome(&mut self, term: Term) -> Result<(), CommitError> {
        let engine = self.blocks.engine.clone();
        engine.retry(None, || self.renew(doc! { "token": self.token })).map_err(|error| {
            self.locks.give_up(term, error.message());
            CommitError::Unknown(errors::outcome_unknown(error.message()))
        })
    }

    /// Ends the last session's transaction, starts another session, and reads the head.
    fn renew(&mut self, filter: Document) -> Attempt<()> {
        let engine = &self.blocks.engine;
        let session = engine.wait(engine.client.start_session(), None)?;
        let update = doc! { "$set": { "token": self.token, "session": session.id().clone() } };
        let head =
            heads::preempt(engine, self.head, filter, update)?.ok_or_else(errors::expelled)?;
        self.known_commits.raise(&heads::Progress::of(std::slice::from_ref(&head)));
        self.session = Some(session);
        self.commits = head.commits;
        Ok(())
    }
}

/// The writes of the batches whose preconditions hold, each after those before it, and which they are.
fn merge<'a>(
    finder: &mut Finder,
    batches: &'a [Arc<WriteBatch>],
) -> Attempt<(Cow<'a, WriteBatch>, Vec<bool>)> {
    if let [only] = batches
        && only.preconditions().len() == 0
    {
        return Ok((Cow::Borrowed(only), vec![true]));
    }
    let mut writes = WriteBatch::of_store();
    let mut held = Vec::new();
    for batch in batches {
        let mut holds = true;
        for (key, expected) in batch.preconditions() {
            if writes.get(key).is_none() && (KeyRange::all().contains(key) || is_own_key(key)) {
                // Writing the value back makes a commit that changes it meanwhile conflict.
                let block = finder.locate(&|from| (from <= key).then(|| key.into()), key, 1)?.pop();
                match block.as_ref().and_then(|block| block.get(key)) {
                    Some(stored) => writes.put(key, &finder.value(key, stored)?),
                    None => writes.delete(key),
                }
            }
            holds &= writes.get(key).flatten() == expected;
        }
        if holds {
            writes.absorb(batch);
        }
        held.push(holds);
    }
    Ok((Cow::Owned(writes), held))
}
