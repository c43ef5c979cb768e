//! Stacks with their labels and weights.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::symbols::{Function, Symbols};

const MAX_STACKS: usize = 16_384;
/// Further entries, which keep only their labels.
const MAX_OVERFLOW_LABELS: usize = 4096;

/// The keys and values that the resolver gave for a sample's label.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Labels(Arc<[(&'static str, String)]>);

impl Labels {
    pub(crate) fn new(pairs: Vec<(&'static str, String)>) -> Labels {
        Labels(pairs.into())
    }

    /// The value of `key`.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.iter().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    /// Every key with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.0.iter().map(|(key, value)| (*key, value.as_str()))
    }
}

/// Functions, innermost first.
pub(crate) type Frames = Arc<[Function]>;

#[derive(Clone)]
pub(crate) struct Sample {
    pub(crate) labels: Labels,
    pub(crate) frames: Frames,
    /// How many sampling periods it stands for.
    pub(crate) weight: u64,
    pub(crate) collected_at: SystemTime,
}

/// One distinct stack of a [`Profile`].
#[derive(Clone, Debug)]
pub struct Stack {
    /// Empty if the thread had no label, or if the resolver did not know it.
    pub labels: Labels,
    /// Names, from the thread's start to the function that was running.
    pub functions: Vec<Arc<str>>,
    /// How many sampling periods were spent here.
    pub samples: u64,
}

/// Where CPU time went, by stack and labels.
#[derive(Clone)]
pub struct Profile {
    weights: HashMap<(Labels, Frames), u64>,
    symbols: Arc<Symbols>,
    pub(crate) period: Duration,
    pub(crate) start: SystemTime,
    pub(crate) end: SystemTime,
}

impl Profile {
    pub(crate) fn new(symbols: Arc<Symbols>, period: Duration) -> Profile {
        let now = SystemTime::now();
        Profile { weights: HashMap::new(), symbols, period, start: now, end: now }
    }

    /// A full profile gives up a new sample's stack, and then its labels too, but never its weight.
    pub(crate) fn add(&mut self, sample: &Sample) {
        let mut key = (sample.labels.clone(), sample.frames.clone());
        if self.weights.len() >= MAX_STACKS && !self.weights.contains_key(&key) {
            key.1 = Arc::new([Function::OTHER]);
            let is_full = self.weights.len() >= MAX_STACKS + MAX_OVERFLOW_LABELS;
            if is_full && !self.weights.contains_key(&key) {
                key.0 = Labels::default();
            }
        }
        *self.weights.entry(key).or_default() += sample.weight;
        self.start = self.start.min(sample.collected_at);
    }

    /// Keeps only the stacks whose labels are `wanted`.
    pub fn retain(&mut self, mut wanted: impl FnMut(&Labels) -> bool) {
        self.weights.retain(|(labels, _), _| wanted(labels));
    }

    /// Whether it has no samples.
    pub fn is_empty(&self) -> bool {
        self.weights.is_empty()
    }

    /// How many sampling periods it holds.
    pub fn samples(&self) -> u64 {
        self.weights.values().sum()
    }

    /// The CPU time that its samples stand for.
    pub fn cpu_time(&self) -> Duration {
        self.period.mul_f64(self.samples() as f64)
    }

    /// Its stacks with their functions' names, heaviest first.
    pub fn stacks(&self) -> Vec<Stack> {
        let mut names: HashMap<Function, Arc<str>> = HashMap::new();
        let mut name = |&function: &Function| {
            names.entry(function).or_insert_with(|| self.symbols.name(function).into()).clone()
        };
        let mut entries: Vec<_> = self.weights.iter().collect();
        entries.sort_unstable_by_key(|&(key, weight)| (std::cmp::Reverse(weight), key));
        let stacks = entries.into_iter().map(|((labels, frames), &samples)| Stack {
            labels: labels.clone(),
            functions: frames.iter().rev().map(&mut name).collect(),
            samples,
        });
        stacks.collect()
    }
}

impl fmt::Debug for Profile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.stacks()).finish()
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) fn sample(label: u32, function: u32) -> Sample {
        Sample {
            labels: Labels::new(vec![("id", label.to_string())]),
            frames: Arc::new([Function(function)]),
            weight: 1,
            collected_at: SystemTime::UNIX_EPOCH,
        }
    }

    pub(crate) fn empty_profile() -> Profile {
        Profile::new(Arc::default(), Duration::from_millis(10))
    }

    #[test]
    fn a_full_profile_stays_bounded_and_its_totals_true() {
        let mut profile = empty_profile();
        (0..30_000).for_each(|function| profile.add(&sample(0, function)));
        (1..=30_000).for_each(|label| profile.add(&sample(label, 0)));
        assert_eq!(profile.weights.len(), MAX_STACKS + MAX_OVERFLOW_LABELS + 1);
        assert_eq!(profile.cpu_time(), Duration::from_secs(600));

        profile.retain(|labels| labels.get("id") == Some("0"));
        assert_eq!(profile.samples(), 30_000);
        assert_eq!(&*profile.stacks()[0].functions[0], "[other stacks]");
    }
}
