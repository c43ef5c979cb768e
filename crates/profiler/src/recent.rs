//! The samples that are always kept.
//!
//! One window over all labels keeps their true proportions, but a busy label soon pushes a quiet one
//! out of it. So the last few samples of each label are kept after they leave the window.

use std::collections::{HashMap, VecDeque};

use crate::profile::{Labels, Sample};

const WINDOW_SAMPLES: usize = 8192;
const OLDER_SAMPLES_PER_LABEL: usize = 32;
const OLDER_LABELS: usize = 256;

#[derive(Default)]
struct Older {
    samples: VecDeque<Sample>,
    last_turn: u64,
}

#[derive(Default)]
pub(crate) struct RecentProfile {
    window: VecDeque<Sample>,
    older: HashMap<Labels, Older>,
    turn: u64,
}

impl RecentProfile {
    pub(crate) fn add(&mut self, sample: Sample) {
        if self.window.len() == WINDOW_SAMPLES
            && let Some(oldest) = self.window.pop_front()
        {
            self.keep_older(oldest);
        }
        self.window.push_back(sample);
    }

    fn keep_older(&mut self, sample: Sample) {
        self.turn += 1;
        let older = self.older.entry(sample.labels.clone()).or_default();
        if older.samples.len() == OLDER_SAMPLES_PER_LABEL {
            older.samples.pop_front();
        }
        older.samples.push_back(sample);
        older.last_turn = self.turn;

        // The stalest quarter goes at once, so that the search is rare.
        if self.older.len() > OLDER_LABELS {
            let mut turns: Vec<u64> = self.older.values().map(|older| older.last_turn).collect();
            let (_, &mut oldest_kept, _) = turns.select_nth_unstable(OLDER_LABELS / 4);
            self.older.retain(|_, older| older.last_turn >= oldest_kept);
        }
    }

    pub(crate) fn window(&self) -> impl Iterator<Item = &Sample> {
        self.window.iter()
    }

    pub(crate) fn older(&self) -> impl Iterator<Item = &Sample> {
        self.older.values().flat_map(|older| &older.samples)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::tests::sample;

    #[test]
    fn a_busy_label_does_not_push_out_a_quiet_one() {
        let mut recent = RecentProfile::default();
        (0..5).for_each(|function| recent.add(sample(1, function)));
        (0..20_000).for_each(|function| recent.add(sample(2, function)));
        let older = |id| recent.older().filter(|kept| kept.labels.get("id") == Some(id)).count();
        assert_eq!((older("1"), older("2")), (5, OLDER_SAMPLES_PER_LABEL));
        assert_eq!(recent.window().count(), WINDOW_SAMPLES);
    }

    #[test]
    fn a_million_labels_leave_only_the_newest() {
        let mut recent = RecentProfile::default();
        (0..1_000_000).for_each(|label| recent.add(sample(label, 0)));
        let kept = recent.window().chain(recent.older());
        let mut ids: Vec<usize> =
            kept.map(|kept| kept.labels.get("id").unwrap().parse().unwrap()).collect();
        ids.sort_unstable();
        assert!((WINDOW_SAMPLES + 1..=WINDOW_SAMPLES + OLDER_LABELS).contains(&ids.len()));
        assert!(ids.iter().copied().eq(1_000_000 - ids.len()..1_000_000));
    }
}
