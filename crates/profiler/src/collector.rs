//! Gives raw samples their functions and labels, and hands them to every consumer.

use std::collections::{HashMap, VecDeque};
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::label::{Tag, take_announcements};
use crate::profile::{Labels, Profile, Sample};
use crate::recent::RecentProfile;
use crate::sampler::Sampler;
use crate::symbols::{Function, Symbols};

/// Past this many samples that wait for a deferred label, the oldest goes without one.
const MAX_WAITING: usize = 4096;

pub(crate) type Resolver = Box<dyn Fn(u64) -> Option<Vec<(&'static str, String)>> + Send>;

/// Subscriptions are numbered in the order in which they start.
pub(crate) type SubscriptionId = u64;

struct Unlabelled {
    tag: Tag,
    sample: Sample,
    /// Subscriptions from this one on started after the sample was taken.
    next_subscription: SubscriptionId,
}

pub(crate) struct Collector {
    sampler: Arc<Sampler>,
    period: Duration,
    symbols: Arc<Symbols>,
    resolver: Resolver,
    waiting: VecDeque<Unlabelled>,
    recent: RecentProfile,
    subscriptions: HashMap<SubscriptionId, Profile>,
    next_subscription: SubscriptionId,
}

impl Collector {
    pub(crate) fn new(sampler: Arc<Sampler>, period: Duration) -> Collector {
        Collector {
            symbols: Arc::new(Symbols::load(sampler.images())),
            sampler,
            period,
            resolver: Box::new(|_| None),
            waiting: VecDeque::new(),
            recent: RecentProfile::default(),
            subscriptions: HashMap::new(),
            next_subscription: 0,
        }
    }

    pub(crate) fn set_resolver(&mut self, resolver: Resolver) {
        self.resolver = resolver;
    }

    /// Empties the sampler's buffer. Returns whether anything was in it.
    pub(crate) fn collect(&mut self) -> bool {
        // Announcements first: then no sample can arrive after the one for its ticket has been used.
        let announced: HashMap<u64, u64> =
            take_announcements().into_iter().map(|each| (each.ticket, each.label)).collect();
        let fresh = self.take_samples();
        let found_any = !fresh.is_empty();
        let earlier =
            if announced.is_empty() { VecDeque::new() } else { mem::take(&mut self.waiting) };

        let mut resolved = HashMap::new();
        for mut unlabelled in earlier.into_iter().chain(fresh) {
            let label = match unlabelled.tag {
                Tag::Label(label) => Some(label),
                Tag::Ticket(ticket) => announced.get(&ticket).copied(),
            };
            let Some(label) = label else {
                self.waiting.push_back(unlabelled);
                continue;
            };
            let labels = resolved.entry(label).or_insert_with(|| self.resolve(label));
            unlabelled.sample.labels = labels.clone();
            self.deliver(unlabelled);
        }
        while self.waiting.len() > MAX_WAITING
            && let Some(oldest) = self.waiting.pop_front()
        {
            self.deliver(oldest);
        }
        found_any
    }

    fn take_samples(&self) -> Vec<Unlabelled> {
        let collected_at = SystemTime::now();
        let unlabelled = |tag, weight, frames| Unlabelled {
            tag,
            sample: Sample { labels: Labels::default(), frames, weight, collected_at },
            next_subscription: self.next_subscription,
        };
        let mut samples = Vec::new();
        let lost_weight = self.sampler.take_samples(|tag, weight, addresses| {
            let frames = addresses.iter().map(|&address| self.symbols.function_at(address));
            samples.push(unlabelled(tag, weight, frames.collect()));
        });
        if lost_weight > 0 {
            samples.push(unlabelled(Tag::Label(0), lost_weight, Arc::new([Function::LOST])));
        }
        samples
    }

    fn resolve(&self, label: u64) -> Labels {
        if label == 0 {
            return Labels::default();
        }
        let pairs = catch_unwind(AssertUnwindSafe(|| (self.resolver)(label)));
        pairs.ok().flatten().map(Labels::new).unwrap_or_default()
    }

    fn deliver(&mut self, Unlabelled { sample, next_subscription, .. }: Unlabelled) {
        for (_, profile) in self.subscriptions.iter_mut().filter(|(id, _)| **id < next_subscription)
        {
            profile.add(&sample);
        }
        self.recent.add(sample);
    }

    pub(crate) fn subscribe(&mut self) -> SubscriptionId {
        let id = self.next_subscription;
        self.next_subscription += 1;
        self.subscriptions.insert(id, self.profile_of([]));
        id
    }

    /// Samples whose label is still deferred are included without one.
    pub(crate) fn unsubscribe(&mut self, id: SubscriptionId) -> Option<Profile> {
        let mut profile = self.subscriptions.remove(&id)?;
        let waiting = self.waiting.iter().filter(|each| id < each.next_subscription);
        waiting.for_each(|each| profile.add(&each.sample));
        profile.end = SystemTime::now();
        Some(profile)
    }

    pub(crate) fn latest(&self) -> Profile {
        self.profile_of(self.recent.window())
    }

    pub(crate) fn recent(&self) -> Profile {
        self.profile_of(self.recent.window().chain(self.recent.older()))
    }

    fn profile_of<'a>(&self, samples: impl IntoIterator<Item = &'a Sample>) -> Profile {
        let mut profile = Profile::new(Arc::clone(&self.symbols), self.period);
        samples.into_iter().for_each(|sample| profile.add(sample));
        profile
    }
}
