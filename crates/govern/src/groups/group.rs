//! One resource group while the server runs.

use std::ops::AddAssign;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use reckon_meter::ServerOwned;

use super::bucket::Bucket;
use super::definition::Definition;
use super::watches::WatchList;

pub(super) struct Group {
    pub(super) name: String,
    pub(super) definition: ArcSwap<ServerOwned<Definition>>,
    /// Unused while the group has no rate.
    pub(super) bucket: Mutex<Bucket>,
    pub(super) watches: WatchList,
    /// The sum of what its supervised statements held at their last reviews.
    pub(super) memory_bytes: AtomicU64,
    /// Held while a statement is chosen to make room, so that only one is.
    pub(super) making_room: Mutex<()>,
    /// Of ended statements, but for what their supervisors have yet to flush.
    pub(super) usage: Mutex<GroupUsage>,
    /// How much of `usage` the daily totals have.
    pub(super) units_in_daily_totals: Mutex<f64>,
    /// Connections in it move on when their next statement begins.
    pub(super) is_dropped: AtomicBool,
}

/// What a group's statements have used.
#[derive(Clone, Copy, Debug, Default)]
pub struct GroupUsage {
    pub request_units: f64,
    pub cpu_ns: u64,
    /// Time spent waiting for request units.
    pub wait_ns: u64,
    pub statements: u64,
}

impl AddAssign for GroupUsage {
    fn add_assign(&mut self, other: Self) {
        self.request_units += other.request_units;
        self.cpu_ns += other.cpu_ns;
        self.wait_ns += other.wait_ns;
        self.statements += other.statements;
    }
}

impl Group {
    pub(super) fn new(name: String, definition: &Definition) -> Arc<Self> {
        Arc::new(Self {
            name,
            bucket: Mutex::new(Bucket::new(definition.ru_per_sec.unwrap_or(0), Instant::now())),
            definition: ArcSwap::from_pointee(ServerOwned::new(|| definition.clone())),
            watches: WatchList::default(),
            memory_bytes: AtomicU64::new(0),
            making_room: Mutex::default(),
            usage: Mutex::default(),
            units_in_daily_totals: Mutex::default(),
            is_dropped: AtomicBool::new(false),
        })
    }

    pub(super) fn redefine(&self, definition: &Definition) {
        if definition.ru_per_sec != self.definition.load().ru_per_sec {
            self.bucket.lock().set_rate(definition.ru_per_sec.unwrap_or(0));
        }
        self.definition.store(Arc::new(ServerOwned::new(|| definition.clone())));
    }

    pub(super) fn needs_supervision(&self) -> bool {
        self.definition.load().restrains() || !self.watches.is_empty()
    }

    /// Replaces one statement's part of the memory.
    pub(super) fn report_memory(&self, reported_bytes: &mut u64, bytes: u64) {
        let change = bytes.wrapping_sub(std::mem::replace(reported_bytes, bytes));
        if change != 0 {
            self.memory_bytes.fetch_add(change, Relaxed);
        }
    }
}
