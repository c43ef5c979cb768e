//! The last hour, in memory.

use std::collections::VecDeque;
use std::ops::Range;

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use reckon_meter::ServerArc;

use super::costs::{Cost, Costs, Interval, Subject};
use crate::identity::Series;

pub(crate) const KEPT_SECONDS: usize = 3600;
/// An hour of the default number of rows takes 28 MiB, without their texts.
const MAX_BYTES: usize = 48 << 20;
const ROW_BYTES: usize = size_of::<(Subject, Cost)>();

/// When it is full, the oldest seconds lose their statement rows to `others`.
#[derive(Default)]
pub(crate) struct Seconds {
    /// In order of time.
    seconds: VecDeque<ServerArc<Interval>>,
    /// The one copy of each series, and how many rows refer to it.
    series: HashMap<ServerArc<Series>, usize>,
    bytes: usize,
}

impl Seconds {
    /// The newest `count`.
    pub(crate) fn latest(&self, count: usize) -> Vec<ServerArc<Interval>> {
        self.seconds.range(self.seconds.len().saturating_sub(count)..).cloned().collect()
    }

    pub(crate) fn within(&self, range: Range<i64>) -> Vec<ServerArc<Interval>> {
        let place = |second| self.seconds.partition_point(|kept| kept.start_second < second);
        self.seconds.range(place(range.start)..place(range.end)).cloned().collect()
    }

    pub(crate) fn first(&self) -> Option<i64> {
        self.seconds.front().map(|second| second.start_second)
    }

    pub(super) fn add(&mut self, mut second: Interval, top: usize) {
        let start = second.start_second;
        // A second comes twice if Top SQL was switched in it, or if the clock was set back.
        let at = self.seconds.partition_point(|kept| kept.start_second < start);
        if self.seconds.get(at).is_some_and(|kept| kept.start_second == start) {
            let mut both = Costs::new(top);
            both.add_all(&second);
            both.add_all(&self.remove(at));
            second = both.finish(start);
        }
        self.insert(at, second);

        let hour = start - KEPT_SECONDS as i64 + 1..=start + KEPT_SECONDS as i64;
        while self.seconds.back().is_some_and(|newest| !hour.contains(&newest.start_second)) {
            self.remove(self.seconds.len() - 1);
        }
        while self.seconds.front().is_some_and(|oldest| !hour.contains(&oldest.start_second)) {
            self.remove(0);
        }
        for at in 0..self.seconds.len() {
            if self.bytes <= MAX_BYTES {
                break;
            }
            if self.seconds[at].rows.iter().any(|(subject, _)| subject.series().is_some()) {
                let sums = self.remove(at).without_statements();
                self.insert(at, sums);
            }
        }
    }

    fn insert(&mut self, at: usize, mut second: Interval) {
        self.bytes += second.rows.len() * ROW_BYTES;
        for (subject, _) in &mut second.rows {
            let Subject::Statement(series) = subject else { continue };
            match self.series.entry(series.clone()) {
                Entry::Occupied(mut known) => {
                    *known.get_mut() += 1;
                    *series = known.key().clone();
                }
                Entry::Vacant(new) => {
                    new.insert(1);
                    self.bytes += series.bytes();
                }
            }
        }
        second.rows.shrink_to_fit();
        self.seconds.insert(at, ServerArc::share(|| second));
    }

    fn remove(&mut self, at: usize) -> ServerArc<Interval> {
        let second = self.seconds.remove(at).expect("the caller has seen this second");
        self.bytes -= second.rows.len() * ROW_BYTES;
        for series in second.rows.iter().filter_map(|(subject, _)| subject.series()) {
            if let Entry::Occupied(mut known) = self.series.entry(series.clone()) {
                *known.get_mut() -= 1;
                if *known.get() == 0 {
                    self.bytes -= known.remove_entry().0.bytes();
                }
            }
        }
        second
    }
}
