//! The digests that the profiler's labels stand for.

use std::sync::Arc;

use hashbrown::HashMap;

use crate::identity::Digests;

/// The key under which a profile's samples carry their SQL digest.
pub const SQL_DIGEST_LABEL: &str = "sql_digest";
/// The key under which a profile's samples carry their plan digest, if they have one.
pub const PLAN_DIGEST_LABEL: &str = "plan_digest";

/// The profiler asks a moment after the sample, so a label is remembered for at least this many
/// further registrations after it was last found in use.
const GRACE: u64 = 8192;

/// Keeps a label known for as long as it lives.
pub(crate) type Lease = Arc<Digests>;

#[derive(Default)]
pub(crate) struct Labels {
    /// Each with the count of registrations at which it was last found in use.
    known: HashMap<u64, (Lease, u64)>,
    registrations: u64,
}

impl Labels {
    pub(crate) fn register(&mut self, digests: Digests) -> Lease {
        self.registrations += 1;
        let now = self.registrations;
        if now.is_multiple_of(GRACE) {
            self.known.retain(|_, (lease, used)| {
                if Arc::strong_count(lease) > 1 {
                    *used = now;
                }
                now - *used <= GRACE
            });
        }
        let (lease, used) =
            self.known.entry(digests.label()).or_insert_with(|| (digests.into(), 0));
        *used = now;
        Arc::clone(lease)
    }

    pub(crate) fn resolve(&self, label: u64) -> Option<Vec<(&'static str, String)>> {
        let (digests, _) = self.known.get(&label)?;
        let mut pairs = vec![(SQL_DIGEST_LABEL, digests.sql.to_string())];
        pairs.extend(digests.plan.map(|plan| (PLAN_DIGEST_LABEL, plan.to_string())));
        Some(pairs)
    }
}
