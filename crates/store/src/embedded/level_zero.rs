//! Keeps the engine's level 0 from filling up for good.
//!
//! fjall looks for something to compact only after a flush or a large commit, and forgets the
//! request if a running merge is in the way. With level 0 full, neither comes again, and every writer
//! would wait for ever. So a thread here compacts whenever level 0 is crowded and fjall is idle.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use fjall::{AbstractTree, PersistMode};
use reckon_error::Result;
use reckon_meter::{NextRound, ServerOwned, Worker};

use super::engine::{Engine, describe};
use crate::errors;

/// From here on fjall slows journal writes down.
const CROWDED_RUNS: usize = 20;
/// fjall halts journal writes at 30 runs, but does not hold back large commits itself.
const FULL_RUNS: usize = 26;
const IDLE_PAUSE: Duration = Duration::from_secs(1);
const CROWDED_PAUSE: Duration = Duration::from_millis(10);

pub(super) struct LevelZero {
    worker: Worker,
    engine: ServerOwned<Engine>,
    /// Why the worker has given up.
    failure: Arc<OnceLock<String>>,
}

impl LevelZero {
    pub(super) fn watch(engine: &Engine) -> io::Result<Self> {
        let failure = Arc::new(OnceLock::new());
        let worker = Worker::new("level-zero", "compaction");
        let round = {
            let engine = engine.clone();
            let failure = failure.clone();
            move || {
                let outcome = catch_unwind(AssertUnwindSafe(|| compact_if_stuck(&engine)));
                outcome.unwrap_or(Err(fjall::Error::Poisoned)).unwrap_or_else(|error| {
                    let reason = failure.get_or_init(|| describe(&error));
                    tracing::error!("a compaction failed: {reason}");
                    NextRound::Never
                })
            }
        };
        worker.start(NextRound::Now, round)?;
        Ok(Self { worker, engine: ServerOwned::new(|| engine.clone()), failure })
    }

    /// Whether a large commit may add its run.
    pub(super) fn has_room(&self) -> bool {
        self.engine.with(|engine| engine.keyspace.tree.l0_run_count() < FULL_RUNS)
    }

    /// An error of `check` ends the wait.
    pub(super) fn wait_for_room(&self, check: impl Fn() -> Result<()>) -> Result<()> {
        while !self.has_room() {
            check()?;
            // This fails once one of fjall's own compactions has failed.
            let is_alive = self.engine.with(|engine| engine.database.persist(PersistMode::Buffer));
            is_alive.map_err(|error| errors::write_failed(describe(&error)))?;
            if let Some(reason) = self.failure.get() {
                return Err(errors::write_failed(reason));
            }
            self.worker.wake();
            std::thread::sleep(CROWDED_PAUSE);
        }
        Ok(())
    }
}

fn compact_if_stuck(Engine { database, keyspace }: &Engine) -> fjall::Result<NextRound> {
    if keyspace.tree.l0_run_count() < CROWDED_RUNS {
        return Ok(NextRound::After(IDLE_PAUSE));
    }
    if database.active_compactions() == 0 {
        let unread_before = database.supervisor.snapshot_tracker.get_seqno_safe_to_gc();
        keyspace.tree.compact(keyspace.config.compaction_strategy.clone(), unread_before)?;
    }
    Ok(NextRound::After(CROWDED_PAUSE))
}
