//! Who pays when the server is full: whoever holds the most, in statements or between them.
//!
//! The user is chosen first, and then one of their connections. Otherwise a hoard that is spread
//! over many connections would outlast every statement that is larger than one of its parts.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use reckon_insight::{Consumer, Insight};
use reckon_meter::{Interrupt, Ledger};

/// A smaller statement is never chosen, and need not wait: the server must still answer when it is full.
pub(super) const SMALL_STATEMENT_BYTES: u64 = 1 << 20;
/// Connections are closed only when what they all keep is at least this part of the limit.
/// Otherwise closing every one of them would not help.
const KEPT_SHARE: u64 = 16;
/// How long a victim has to let go. One that is stuck on its client would take much longer.
const PATIENCE: Duration = Duration::from_secs(5);

/// Work that wants more memory than there is.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub(super) ledger: &'a Ledger,
    pub(super) bytes: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Remedy {
    /// It has been cancelled for another reason, and will make the room.
    AwaitStatement,
    CancelStatement,
    CloseConnection,
}

/// A connection, with the bytes that stopping it could free.
struct Candidate {
    consumer: Consumer,
    running: u64,
    kept: u64,
}

impl Candidate {
    fn bytes(&self) -> u64 {
        self.running.saturating_add(self.kept)
    }
}

pub(super) fn connections_keep_much(limit_bytes: u64) -> bool {
    Ledger::server().reserved_bytes() >= limit_bytes / KEPT_SHARE
}

/// `None` if nobody holds enough to be worth stopping.
pub(super) fn choose(
    insight: &Insight,
    request: Option<Request>,
    limit_bytes: u64,
) -> Option<(Consumer, Remedy)> {
    let own_request = |it: &Consumer| {
        let statement = it.statement.as_deref()?;
        request.filter(|request| std::ptr::eq(statement, request.ledger))
    };
    let statement_bytes = |it: &Consumer| {
        let running = it.statement.as_ref();
        let asked = own_request(it).map_or(0, |request| request.bytes);
        let bytes = running.map_or(0, |ledger| ledger.own_bytes().saturating_add(asked));
        if bytes < SMALL_STATEMENT_BYTES { 0 } else { bytes }
    };
    let kept_counts = connections_keep_much(limit_bytes);
    let kept_bytes = |it: &Consumer| if kept_counts { it.connection.reserved_bytes() } else { 0 };

    let mut by_user = HashMap::<String, Vec<Candidate>>::new();
    for consumer in insight.consumers().into_iter().filter(|it| !it.is_killed) {
        let running = statement_bytes(&consumer);
        let kept = kept_bytes(&consumer);
        by_user.entry(consumer.user.clone()).or_default().push(Candidate {
            consumer,
            running,
            kept,
        });
    }
    let total =
        |all: &Vec<Candidate>| all.iter().map(Candidate::bytes).fold(0, u64::saturating_add);
    let candidates = by_user.into_values().max_by_key(total)?;
    let Candidate { consumer: largest, running, kept } =
        candidates.into_iter().max_by_key(Candidate::bytes)?;
    if running == 0 && kept == 0 {
        return None;
    }
    let is_ending = largest.statement.as_ref().is_some_and(|it| it.cancelled().is_some());
    // One that asks for more can be told so with an error, and keeps its connection for now.
    let remedy = match running >= kept || own_request(&largest).is_some() {
        true if is_ending => Remedy::AwaitStatement,
        true => Remedy::CancelStatement,
        false => Remedy::CloseConnection,
    };
    Some((largest, remedy))
}

/// A statement or a connection that has been told to end.
pub(super) struct Victim {
    connection_id: u32,
    remedy: Remedy,
    /// It lives as long as the memory that is to be freed.
    ledger: Weak<Ledger>,
    since: Instant,
}

impl Victim {
    pub(super) fn stop(consumer: &Consumer, remedy: Remedy, insight: &Insight) -> Self {
        if let Some(statement) = &consumer.statement {
            statement.cancel(Interrupt::OverServerQuota);
        }
        let ledger = match (remedy, &consumer.statement) {
            (Remedy::AwaitStatement | Remedy::CancelStatement, Some(statement)) => statement,
            _ => {
                // Its thread may be waiting here for room, between two statements.
                consumer.connection.cancel(Interrupt::OverServerQuota);
                insight.kill(consumer.connection_id, false);
                &consumer.connection
            }
        };
        let ledger = Arc::downgrade(ledger);
        Self { connection_id: consumer.connection_id, remedy, ledger, since: Instant::now() }
    }

    /// Whether it is worth waiting for. A statement that takes too long loses its connection, since
    /// otherwise the next largest would pay for it.
    pub(super) fn is_leaving(&mut self, insight: &Insight) -> bool {
        if self.ledger.strong_count() == 0 {
            return false;
        }
        if self.since.elapsed() >= PATIENCE && self.remedy != Remedy::CloseConnection {
            tracing::warn!(
                connection = self.connection_id,
                "closed a connection whose cancelled statement did not end"
            );
            insight.kill(self.connection_id, false);
            self.remedy = Remedy::CloseConnection;
            self.since = Instant::now();
        }
        self.since.elapsed() < PATIENCE
    }
}
