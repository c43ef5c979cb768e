//! Carries samples from signal handlers to the drain thread.
//!
//! A queue would make one side wait for the other's half-written entry, and a handler may have
//! interrupted that very write. Here each slot has one owner at a time, and others pass over it.

use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};

use crate::label::Tag;

pub(super) const MAX_DEPTH: usize = 256;

const FREE: u8 = 0;
const WRITING: u8 = 1;
const FULL: u8 = 2;

struct RawSample {
    tag: Tag,
    weight: u64,
    addresses: Vec<u64>,
}

struct Slot {
    state: AtomicU8,
    /// Only the owner that `state` names tries this, so nobody ever waits for it.
    sample: Mutex<RawSample>,
}

pub(super) struct Buffer {
    slots: Box<[Slot]>,
    /// Restarts at each drain, so that the memory of slots that are not needed is never touched.
    cursor: AtomicUsize,
    lost_weight: AtomicU64,
}

impl Buffer {
    pub(super) fn new(capacity: usize) -> Buffer {
        let slot = |_| {
            let addresses = Vec::with_capacity(MAX_DEPTH);
            let sample = Mutex::new(RawSample { tag: Tag::Label(0), weight: 0, addresses });
            Slot { state: AtomicU8::new(FREE), sample }
        };
        Buffer {
            slots: (0..capacity).map(slot).collect(),
            cursor: AtomicUsize::new(0),
            lost_weight: AtomicU64::new(0),
        }
    }

    /// Adds a sample, or counts it as lost. `fill` may push up to [`MAX_DEPTH`] addresses.
    /// Never waits or allocates.
    pub(super) fn push(&self, weight: u64, fill: impl FnOnce(&mut Vec<u64>) -> Tag) {
        let start = self.cursor.fetch_add(1, Relaxed) % self.slots.len();
        let mut slots = self.slots[start..].iter().chain(&self.slots[..start]);
        let claim =
            |slot: &&Slot| slot.state.compare_exchange(FREE, WRITING, Acquire, Relaxed).is_ok();
        let Some(slot) = slots.find(claim) else {
            self.lost_weight.fetch_add(weight, Relaxed);
            return;
        };
        if let Ok(mut sample) = slot.sample.try_lock() {
            sample.addresses.clear();
            sample.tag = fill(&mut sample.addresses);
            sample.weight = weight;
        }
        slot.state.store(FULL, Release);
    }

    /// Visits and removes the samples, and returns the weight of those lost. For one thread only.
    pub(super) fn take(&self, mut visit: impl FnMut(Tag, u64, &[u64])) -> u64 {
        for slot in self.slots.iter().filter(|slot| slot.state.load(Acquire) == FULL) {
            if let Ok(sample) = slot.sample.try_lock() {
                visit(sample.tag, sample.weight, &sample.addresses);
            }
            slot.state.store(FREE, Release);
        }
        self.cursor.store(0, Relaxed);
        self.lost_weight.swap(0, Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_does_not_fit_is_counted_as_lost() {
        let buffer = Buffer::new(2);
        for _ in 0..2 {
            [1, 2, 4, 8].into_iter().for_each(|weight| buffer.push(weight, |_| Tag::Label(0)));
            let mut kept = 0;
            let lost = buffer.take(|_, weight, _| kept += weight);
            assert_eq!((kept, lost), (3, 12));
        }
    }
}
