//! Takes several locks at once for DDL and LOCK TABLES, at no transaction's expense.
//!
//! A waiter for a whole table holds up everyone who comes after it, and may close a cycle with those
//! who came before. So this one takes turns of two kinds. It *insists*: it queues for each lock as
//! anyone does. If that takes too long or deadlocks, it lets go of all, and *stands back*: it waits
//! only for the lock that it did not get, and lets later requests pass.

use std::sync::Arc;
use std::time::{Duration, Instant};

use reckon_error::{Error, Kind, Result};

use crate::lock::Standing;
use crate::{LockMode, LockTarget, LockWait, Transaction, Transactions};

/// It stands back twice as long each time.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);

type Wanted = (LockTarget, LockMode);

impl Transactions {
    /// Returns a new transaction that holds all of `wanted`. It holds others up for at most
    /// `insistence` at a time while it waits, and `wait` bounds the whole.
    ///
    /// It fails with 1213 only in a cycle through locks that its connection held before.
    pub fn lock_together(
        self: &Arc<Self>,
        wanted: &[Wanted],
        insistence: Duration,
        wait: &LockWait,
    ) -> Result<Transaction> {
        let started = Instant::now();
        let at_most = |longest: Duration| LockWait {
            timeout: longest.min(wait.timeout.saturating_sub(started.elapsed())),
            ..*wait
        };
        let is_passing =
            |error: &Error| error.is(Kind::LockWaitTimeout) && started.elapsed() < wait.timeout;
        let mut holder = self.begin();
        let mut pause = FIRST_PAUSE;
        loop {
            holder.weight.standing = Standing::GivesWay;
            let Err(((target, mode), error)) = insist(&mut holder, wanted, &at_most(insistence))
            else {
                return Ok(holder);
            };
            if !is_passing(&error) && !error.is(Kind::Aborted) {
                return Err(error);
            }
            holder = self.begin();
            holder.weight.standing = Standing::StandsBack;
            match holder.lock(target.clone(), *mode, &at_most(pause)) {
                Err(error) if !is_passing(&error) => return Err(error),
                _ => pause = LONGEST_PAUSE.min(2 * pause),
            }
        }
    }
}

/// While the holder waits for one lock, another may be lent to a transaction that it is waiting for.
/// So it has them all only after a pass in which it did not wait.
fn insist<'w>(
    holder: &mut Transaction,
    wanted: &'w [Wanted],
    wait: &LockWait,
) -> Result<(), (&'w Wanted, Error)> {
    let started = Instant::now();
    loop {
        let mut has_waited = false;
        for lock @ (target, mode) in wanted {
            let mut take =
                |timeout| holder.lock(target.clone(), *mode, &LockWait { timeout, ..*wait });
            let outcome = take(Duration::ZERO).or_else(|error| {
                has_waited = true;
                match error.is(Kind::LockWaitTimeout) {
                    true => take(wait.timeout.saturating_sub(started.elapsed())),
                    false => Err(error),
                }
            });
            outcome.map_err(|error| (lock, error))?;
        }
        if !has_waited {
            return Ok(());
        }
    }
}
